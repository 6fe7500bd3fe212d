"""The names that columns and fields go by, most telling first."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

WORD = ("word", "token", "form", "words", "tokens", "text", "char", "character", "orth", "wort", "palabra", "mot")
WORD_LISTS = ("tokens", "words", "token", "word", "sentence", "text", "chars", "sequence")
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
    "sentenceid",
    "sentenceidx",
    "sentid",
    "sentenceno",
    "sentencenumber",
    "sentenceindex",
    "sentence",
    "sent",
    "sid",
)
DOCUMENT = ("documentid", "docid", "docidx", "document", "doc", "articleid")
TEXT = ("text", "content", "data", "sentence", "fulltext", "sourcetext", "document", "body")
SPANS = ("entities", "spans", "ents", "label", "labels", "annotations", "annotation", "ner", "entitymentions")


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).lower())


def find(names: Iterable[str], known: Sequence[str]) -> str | None:
    """The best of `names`, ignoring case and punctuation. `Sentence` beats `Sentence #`, and else the first wins."""
    best_first = sorted(names, key=lambda name: not str(name).isalpha())
    plain = {_plain(name): name for name in reversed(best_first)}
    return next((plain[name] for name in known if name in plain), None)
