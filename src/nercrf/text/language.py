"""Telling the languages of a text."""

from collections import Counter

_SAMPLES, _SAMPLE_CHARACTERS = 40, 500
# Log probability for each character. Foreign prose leads English by about 1; logs and addresses by under 0.1.
_LEAST_LEAD = 0.15


def _language_of(sample: str) -> str:
    """The detector always names a language, also for text that is mostly names and numbers."""
    import py3langid

    scores: dict[str, float] = dict(py3langid.rank(sample.encode(errors="ignore")))
    del scores["zxx"]  # The code for no language.
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] - scores["en"] > _LEAST_LEAD * len(sample) else "en"


def language_shares(text: str) -> dict[str, float]:
    """The share of the text in each language, the largest first. Text that shows no language counts as English."""
    stride = max(_SAMPLE_CHARACTERS, len(text) // _SAMPLES)
    starts = range(0, max(1, len(text) - _SAMPLE_CHARACTERS), stride)
    found = Counter(_language_of(text[start : start + _SAMPLE_CHARACTERS]) for start in starts)
    return {language: count / len(starts) for language, count in found.most_common()}
