"""Telling the languages of a text."""

from collections import Counter
from collections.abc import Collection

_SAMPLES, _SAMPLE_CHARACTERS = 40, 500
# Log probability for each character. Foreign prose leads English by about 1; logs and addresses by under 0.1.
_LEAST_LEAD = 0.15
# The codes for no language, and for Latin, which the detector takes filler text and medical terms for.
_NO_LANGUAGE = ("zxx", "la")


def language_of(sample: str, expected: Collection[str] = ("en",)) -> str:
    """One of `expected`, unless another clearly leads. The detector names a language even for names and numbers."""
    import py3langid

    ranked: list[tuple[str, float]] = py3langid.rank(sample.encode(errors="ignore"))
    # A dialect or a rare language has a longer code, and is what the detector makes of nonsense.
    scores = {language: score for language, score in ranked if len(language) == 2 or language in _NO_LANGUAGE}
    best = max(scores, key=scores.__getitem__)
    usual = max(scores.keys() & set(expected), key=scores.__getitem__, default=best)
    rival = max(scores[language] for language in (usual, *_NO_LANGUAGE) if language in scores)
    return best if scores[best] - rival > _LEAST_LEAD * len(sample) else usual


def language_shares(text: str) -> dict[str, float]:
    """The share of the text in each language, the largest first. Text that shows no language counts as English."""
    stride = max(_SAMPLE_CHARACTERS, len(text) // _SAMPLES)
    starts = range(0, max(1, len(text) - _SAMPLE_CHARACTERS), stride)
    found = Counter(language_of(text[start : start + _SAMPLE_CHARACTERS]) for start in starts)
    return {language: count / len(starts) for language, count in found.most_common()}
