"""Working out the columns of a file that has one word on a line."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from nercrf.core.errors import excerpt
from nercrf.core.tags import Tag
from nercrf.corpus import field_names
from nercrf.corpus.source import Source
from nercrf.corpus.tag_reader import looks_like_tag

DOCUMENT_MARK = "-DOCSTART-"
NESTED_LAYER = "a nested layer"
_SEPARATORS = ("\t", " ", ",", ";", "|")
_BLANKS = re.compile(r"[ \t]+")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_INDEX = re.compile(r"\d+(?:[-.]\d+)?")
_CHUNK_TYPES = frozenset(
    ["NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "PC", "VC"]
)
_TYPED_TAG = re.compile(r"[BI][-_].|[SU]-[A-Z]{2}")
TITLE_LINES = 10
_CONLLU_COLUMNS = 10


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Columns count from 0. A separator of one space stands for any run of spaces and tabs."""

    separator: str
    quoted: bool = False
    width: int = 1
    header_line: int = 0
    header: Sequence[str] = ()
    word: int = 0
    tag: int | None = None
    index: int | None = None
    first_index: str = "1"
    word_prefix: str = ""
    sentence: int | None = None
    document: int | None = None
    is_conllu: bool = False
    misc_key: str | None = None

    def split(self, line: str) -> list[str]:
        line = line.rstrip("\r\n")
        if self.separator == " ":
            return _BLANKS.split(line.strip(" \t"))
        if self.separator == "\t" or not self.quoted or '"' not in line:
            cells = line.split(self.separator)
            if self.quoted and '"' in line:
                cells = [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
        else:
            try:
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            except csv.Error:
                return [line]
        cells = [cell.strip(" ") for cell in cells]
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        return cells

    def describe(self) -> str:
        tag = f"{self.misc_key}= in MISC" if self.misc_key else "none" if self.tag is None else self.tag + 1
        sentence = "" if self.sentence is None else f", sentence {self.sentence + 1}"
        return f"word {self.word + 1}, tag {tag}{sentence} (of {self.width})"


def misc_fields(cell: str) -> dict[str, str]:
    """The MISC column of CoNLL-U. A tag that stands there without a key is found under `tag`."""
    return {key or "tag": value for key, _, value in (part.rpartition("=") for part in cell.split("|") if part != "_")}


def _share(values: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(count for value, count in Counter(values).items() if test(value)) / len(values)


def _split_sample(source: Source, separator: str) -> tuple[Layout, list[list[str]], float]:
    """The head's rows of the usual width under one separator, and the share of lines that they are."""
    lines = [(number, line) for number, line in source.head if line.strip() and DOCUMENT_MARK not in line]
    # A quotation mark standing alone is a word, and shows that the file does not quote its cells.
    quoted = len(separator) == 1 and not any(
        '"' in line.rstrip("\r\n").split(separator) for _, line in lines if line.count('"') % 2
    )
    layout = Layout(separator=separator, quoted=quoted and (separator != "\t" or source.suffix in (".tsv", ".csv")))
    for number, line in lines[:TITLE_LINES]:
        cells = layout.split(line)
        word = (
            source.options.word_column
            if source.options.word_column in cells
            else field_names.find(cells, field_names.WORD)
        )
        named = source.options.tag_column in cells or field_names.find(cells, field_names.TAG + field_names.SENTENCE)
        is_row = any(looks_like_tag(cell) for cell in cells)
        # Blanks may also just surround the real separator.
        suits = separator != " " or (number == lines[0][0] and not any(mark in line for mark in ",;|"))
        if word and named and suits and not is_row and not line.startswith("# "):
            layout = replace(layout, header_line=number, header=cells, width=len(cells), quoted=quoted)
            break
    body = [line for number, line in lines if number > layout.header_line]
    rows = [layout.split(line) for line in [line for line in body if not line.startswith("#")] or body]
    rows = [row for row in rows if any(row)]
    if not rows:
        return layout, [], 0.0
    widths = Counter(map(len, rows))
    # On a tie the row that ends in a tag is the sound one.
    ends_in_tag = {len(row) for row in rows if looks_like_tag(row[-1])}
    width = len(layout.header) or max(widths, key=lambda width: (widths[width], width in ends_in_tag))
    return replace(layout, width=width), [row for row in rows if len(row) == width], widths[width] / len(rows)


def tag_columns(columns: Sequence[Sequence[str]], unknown_tag: str) -> list[int]:
    """The columns that hold entity tags; failing those, bare types or numbers."""

    def is_tag(value: str) -> bool:
        return value == unknown_tag or looks_like_tag(value)

    shares = {index: _share(column, is_tag) for index, column in enumerate(columns)}
    found = [index for index, share in shares.items() if share >= max(0.5, 0.9 * max(shares.values()))]
    for index, column in enumerate(columns):
        if index not in found and Counter(column).most_common(1)[0][0] == "O" and column.count("O") > len(column) / 5:
            found.append(index)
    entities = [index for index in found if not _is_chunks(columns[index])]
    return sorted(entities) or [index for index, column in enumerate(columns) if index and "O" in column][-1:] or found


def _is_chunks(column: Sequence[str]) -> bool:
    types = {Tag.parse(value).label for value in set(column) - {"O"}}
    return len(types & _CHUNK_TYPES) > len(types) / 2


def _is_index(column: Sequence[str]) -> bool:
    if _share(column, _INDEX.fullmatch) < 1:
        return False
    numbers = [int(value) for value in column if value.isdecimal()]
    return (
        sum(after == before + 1 for before, after in pairwise(numbers)) >= (len(numbers) - 1) / 2
        and min(numbers, default=2) <= 1
    )


def _is_sentence_id(column: Sequence[str]) -> bool:
    runs = [value for before, value in pairwise(["", *column]) if value and value != before]
    return (
        0 < len(runs) <= len(column) / 2 and len(set(runs)) == len(runs) and all(value[-1].isdigit() for value in runs)
    )


def _choose_tag_column(source: Source, columns: Sequence[Sequence[str]], found: list[int]) -> int:
    if source.options.is_prediction and len(found) > 1:
        message = f"of several tag columns, {found[-1] + 1} is read as the prediction. To change: --predicted-column."
        source.report("several tag columns", 0, message)
        return found[-1]
    marked = {index: [value != "O" for value in columns[index]] for index in found}
    used = [index for index in found if any(marked[index])] or found[-1:]
    outer, *others = used
    for other in others:
        within = all(inner <= around for inner, around in zip(marked[other], marked[outer], strict=True))
        if columns[other] != columns[outer] and not (within and sum(marked[other]) <= sum(marked[outer]) / 2):
            numbers = " and ".join(str(index + 1) for index in used)
            raise source.error(f"columns {numbers} hold different tags. Choose one with --tag-column.")
        if columns[other] != columns[outer]:
            message = (
                f"column {other + 1} holds entities nested in column {outer + 1}; to read it: --tag-column {other + 1}."
            )
            source.report(NESTED_LAYER, 0, message)
    return outer


def _named_column(source: Source, layout: Layout, flag: str, known: Sequence[str]) -> int | None:
    wanted = getattr(source.options, f"{flag}_column", None)
    if wanted is None:
        name = field_names.find(layout.header, known)
        return None if name is None else layout.header.index(name)
    if wanted in layout.header:
        return layout.header.index(wanted)
    if re.fullmatch(r"-?\d+", str(wanted)) and 0 < abs(int(wanted)) <= layout.width:
        return int(wanted) - 1 if int(wanted) > 0 else layout.width + int(wanted)
    raise source.error(
        f"--{flag}-column {excerpt(wanted)} is not one of the {layout.width} columns, which count from 1."
    )


def _predicted_column(source: Source, layout: Layout) -> int | None:
    name = field_names.find(layout.header, field_names.PREDICTED) if source.options.is_prediction else None
    return None if name is None else layout.header.index(name)


def _language_prefix(words: Sequence[str]) -> str:
    """WikiANN writes `en:Ada`."""
    prefix = re.match(r"[a-z]{2,3}:", words[0])
    return prefix[0] if prefix and len(words) > 2 and all(word.startswith(prefix[0]) for word in words) else ""


def _conllu(source: Source, layout: Layout, misc: Sequence[str]) -> Layout:
    values: dict[str, list[str]] = {}
    for cell in misc:
        for name, value in misc_fields(cell).items():
            values.setdefault(name, []).append(value)
    keys = [
        key
        for key, seen in values.items()
        if _share(seen, lambda value: value == "O" or (len(value) > 2 and looks_like_tag(value))) > 0.9
    ]
    key = source.options.tag_column or field_names.find(keys, field_names.TAG) or next(iter(keys), None)
    key = key or field_names.find(values, ("ner", "ne", "namedentity"))
    if key and key not in values:
        raise source.error(f"--tag-column {excerpt(key)} is no key of the MISC column, which has: {', '.join(values)}.")
    return replace(
        layout,
        is_conllu=True,
        index=0,
        word=1,
        tag=_CONLLU_COLUMNS - 1 if key else None,
        misc_key=key and str(key),
    )


def _has_tags(layout: Layout, rows: list[list[str]]) -> bool:
    """Words such as I, B or E-mail pass for tags one by one, so a column must show more than those."""
    for column in zip(*rows, strict=True) if layout.width > 1 else ():
        tags = {value for value in column if looks_like_tag(value)}
        is_telling = any(tag == "O" or _TYPED_TAG.match(tag) for tag in tags) or (len(tags) > 1 and len(rows) > 4)
        if is_telling and (_share(column, looks_like_tag) >= 0.5 or column.count("O") >= len(column) / 5):
            return True
    return False


class Sample(NamedTuple):
    layout: Layout
    rows: list[list[str]]
    is_regular: bool
    has_tags: bool


def sample_rows(source: Source) -> Sample:
    """The head of the file, split by the separator that suits it best."""
    given = source.options.separator
    ranked = []
    for separator in [given] if given else _SEPARATORS:
        layout, rows, regularity = _split_sample(source, separator)
        is_regular = layout.width > 1 and regularity >= 0.5
        sample = Sample(layout, rows, is_regular, is_regular and _has_tags(layout, rows))
        if layout.header or (sample.has_tags and regularity > 0.95):
            return sample
        ranked.append(((sample.has_tags, is_regular and separator == "\t", separator == " "), sample))
    return max(ranked, key=lambda entry: entry[0])[1]


def detect_layout(source: Source, layout: Layout, rows: list[list[str]]) -> Layout:
    """Complete what `sample_rows` found."""
    columns = list(zip(*rows, strict=True))
    if not columns:
        return layout
    free = list(range(layout.width))
    index = next((column for column in free[:2] if layout.width > 1 and _is_index(columns[column])), None)
    found = tag_columns(columns, source.options.unknown_tag) if layout.width > 1 else []
    wants_number = str(source.options.tag_column).lstrip("-").isdecimal()
    if layout.width == _CONLLU_COLUMNS and index == 0 and not layout.header and not wants_number and set(found) <= {9}:
        return _conllu(source, layout, columns[-1])

    word, tag, sentence, document = (
        _named_column(source, layout, flag, getattr(field_names, flag.upper()))
        for flag in ("word", "tag", "sentence", "document")
    )
    found = [column for column in found if column != word]
    if word is None and len(found) == layout.width:  # So short a file that its words pass for tags.
        found = found[-1:]
    if source.options.ignore_labels:
        tag = found[-1] if found else tag
    elif source.options.tag_column is None and (predicted := _predicted_column(source, layout)) is not None:
        tag = predicted
    elif found and source.options.tag_column is None and (tag not in found or source.options.is_prediction):
        tag = _choose_tag_column(source, columns, found)
    elif tag is None and layout.width > 1 + (index is not None) and not layout.header:
        tag = free[-1] if layout.width == 2 or _share(columns[-1], str.isdecimal) == 1 else None
    free = [column for column in free if column not in (tag, index, *found)] or [
        column for column in free if column != tag
    ]
    ids = [column for column in (free if layout.header else free[:1]) if _is_sentence_id(columns[column])]
    if sentence is None and len(free) > 1 and ids and ids[0] not in (word, document):
        has_blank_lines = not all(map(str.strip, "".join(line for _, line in source.head).strip().splitlines()))
        sentence = None if has_blank_lines else ids[0]
    if word is None:
        # Ids and offsets can precede the word; a column that is all numbers, or all the same, is not text.
        textual = [column for column in free if column != sentence and _share(columns[column], _INDEX.fullmatch) < 1]
        varied = [
            column
            for column in textual
            if len(rows) < 20 or len(set(columns[column])) > len(set(columns[textual[min(1, len(textual) - 1)]])) / 10
        ]
        word = (varied or free or [0])[0]
    return replace(
        layout,
        word=word,
        tag=tag,
        index=None if index in (word, sentence, tag) else index,
        first_index="0" if index is not None and "0" in columns[index] else "1",
        word_prefix=_language_prefix(columns[word]),
        sentence=sentence,
        document=document,
    )
