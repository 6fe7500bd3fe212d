"""Overrides for what the readers detect."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.tags import scheme_named

Format = Literal[
    "conll", "conllu", "csv", "json", "jsonl", "parquet", "brat", "text", "webanno", "pubtator", "spacy", "xlsx",
    "docx", "eml", "mbox", "pdf",
]  # fmt: skip
OffsetUnit = Literal["code-points", "utf-16", "inclusive", "words", "words-inclusive"]
TextUnit = Literal["line", "paragraph", "file"]
Duplicates = Literal["merge", "keep"]
Unannotated = Literal["skip", "empty"]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ","}

_CHOICES = {
    "format": Format,
    "offsets": OffsetUnit,
    "text_unit": TextUnit,
    "duplicates": Duplicates,
    "unannotated": Unannotated,
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`None` means: detect it.

    Attributes:
        format: The kind of file.
        encoding: Any name that Python knows.
        scheme: The tag scheme of the files.
        separator: What separates columns; `tab` and `space` may be spelt out.
        word_column, tag_column, sentence_column: A number from 1 (or from -1, the last), or a name.
        labels: The names of integer tags in the order of their ids, or a file that lists them.
        offsets: What the offsets of spans count.
        unknown_tag: The tag of a word whose label is not known.
        text_unit: How much of a plain text file is one text.
        strict: Leave out entities whose tags break `scheme`, instead of reading them by conlleval's rule.
        is_prediction: The data is a system's output, so where it holds gold labels too, read the predicted ones.
        text_column: The column or field, by name or number, in which each record holds a whole text.
        duplicates: Whether copies of one annotated text are merged or kept.
        unannotated: Whether a record with no labels, among labelled ones, is skipped or has no entities.
        layers: Read every column of tags, as `tag_column="all"` does, unless `tag_column` chooses.
    """

    format: Format | None = None
    encoding: str | None = None
    scheme: str | None = None
    separator: str | None = None
    word_column: int | str | None = None
    tag_column: int | str | Sequence[int | str] | None = None
    sentence_column: int | str | None = None
    labels: str | Path | Sequence[str] | None = None
    offsets: OffsetUnit | None = None
    unknown_tag: str = "?"
    text_unit: TextUnit = "line"
    strict: bool = False
    is_prediction: bool = False
    text_column: int | str | None = None
    duplicates: Duplicates = "merge"
    unannotated: Unannotated = "skip"
    layers: bool = False

    @property
    def reads_layers(self) -> bool:
        return self.layers or bool(self.tag_columns[1:])

    @property
    def tag_columns(self) -> list[int | str]:
        given = self.tag_column
        return [] if given is None else [given] if isinstance(given, int | str) else list(given)

    @property
    def merges_copies(self) -> bool:
        return self.duplicates == "merge" and not self.is_prediction

    def __post_init__(self) -> None:
        for name, kind in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise NercrfError(f"{value!r} is no choice for {name}. {suggestion(value, get_args(kind))}")
        if len(self.tag_columns) < 2:
            object.__setattr__(self, "tag_column", next(iter(self.tag_columns), None))
        if self.tag_column == "all":
            object.__setattr__(self, "tag_column", None)
            object.__setattr__(self, "layers", True)
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        if self.scheme:
            object.__setattr__(self, "scheme", scheme_named(self.scheme))
        elif self.strict:
            raise NercrfError("strict reading needs a scheme.")
