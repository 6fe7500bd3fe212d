"""Telling what a column or field holds: by the names that it goes by, most telling first, or by its values."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from nercrf.text.words import has_spaceless_script

WORD = ("word", "token", "form", "words", "tokens", "text", "char", "character", "orth", "wort", "palabra", "mot")
WORD_LISTS = ("tokens", "words", "token", "word", "sentence", "text", "chars", "sequence", "tokenizedtext", "sentences")
TAG = (
    "nertags", "nertag", "ner", "ne", "nerlabels", "nerlabel", "biotags", "biotag", "iobtags", "iobtag", "bio", "iob",
    "tags", "tag", "labels", "label", "entitytag", "entity", "necoarselit", "gold", "target", "class",
    "wordlabels", "etiqueta",
)  # fmt: skip
PREDICTED = (
    "predicted", "prediction", "predictions", "pred", "preds", "ypred", "predtag", "predtags", "predlabel",
    "predlabels", "predictedtag", "predictedtags", "predictedlabel", "predictedlabels", "predictedentities",
    "predictedspans",
)  # fmt: skip
SENTENCE = (
    "sentenceid", "sentenceidx", "sentid", "sentenceno", "sentencenumber", "sentenceindex", "sentence", "sent", "sid",
)  # fmt: skip
DOCUMENT = ("documentid", "docid", "docidx", "document", "doc", "articleid")
TEXT = ("text", "content", "data", "sentence", "fulltext", "sourcetext", "document", "body")
SPANS = ("entities", "spans", "ents", "label", "labels", "annotations", "annotation", "ner", "entitymentions")
LABELS = (*TAG, *SPANS, *PREDICTED)


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).lower())


def ranked(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """The known ones of `names`, best first, ignoring case and punctuation. `Sentence` beats `Sentence #`."""
    found = [name for name in names if _plain(name) in known]
    return sorted(found, key=lambda name: (known.index(_plain(name)), not str(name).isalpha()))


def find(names: Iterable[str], known: Sequence[str]) -> str | None:
    return next(iter(ranked(names, known)), None)


def given(names: Iterable[str], wanted: object) -> str | None:
    """The name that the user asked for, in any letter case."""
    wanted = wanted[0] if isinstance(wanted, list | tuple) else wanted
    found = [name for name in names if str(name).casefold() == str(wanted).casefold()] if wanted is not None else []
    return str(wanted) if wanted in found else next(iter(found), None)


def numbered(wanted: object, width: int) -> int | None:
    """The index of a column that is given from 1, or from -1 for the last."""
    wanted = wanted[0] if isinstance(wanted, list | tuple) else wanted
    number = int(str(wanted)) if re.fullmatch(r"-?\d{1,6}", str(wanted)) else 0
    return (number - 1 if number > 0 else width + number) if 0 < abs(number) <= width else None


def share(values: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(count for value, count in Counter(values).items() if test(value)) / max(len(values), 1)


def is_prose(cells: Sequence[str]) -> bool:
    """Whether texts are typically three words or more."""
    written = [cell for cell in cells if cell.strip()]
    return (
        share(written, lambda cell: len(cell.split(None, 2)) > 2 or (len(cell) > 5 and has_spaceless_script(cell)))
        >= 0.5
    )
