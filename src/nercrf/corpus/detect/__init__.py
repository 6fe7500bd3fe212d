"""Every guess about a source. `detect` looks once, and what it returns is all that the readers know."""

import re
from dataclasses import replace

from nercrf.corpus.detect import prose
from nercrf.corpus.detect.columns import column_layout
from nercrf.corpus.detect.dialects import json_records
from nercrf.corpus.detect.fields import record_layout
from nercrf.corpus.detect.offsets import brat_layout
from nercrf.corpus.detect.table import sample_rows
from nercrf.corpus.detect.texts import table_of_texts
from nercrf.corpus.detect.webanno import webanno_layout
from nercrf.corpus.findings import CONVERT_HINT
from nercrf.corpus.formats import inline, pubtator, tables, webanno
from nercrf.corpus.formats.json_files import Records
from nercrf.corpus.layout import Layout
from nercrf.corpus.source import Source

_BY_SUFFIX = {".parquet": "parquet", ".arrow": "parquet", ".spacy": "spacy", ".xlsx": "xlsx", ".ann": "brat"}
UNREADABLE = {
    ".xls": "a spreadsheet in the old format. Save it as .xlsx or CSV",
    ".zip": "an archive. Unpack it and pass the folder",
    ".pkl": "a pickle, which could run code. Save it as JSON Lines",
    ".pdf": "a PDF. Extract its text first",
    ".docx": "a Word file. Save it as plain text",
}
_JSON_OPENING = re.compile(
    r'\s*(?:\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*(?:\{\s*"|\[\s*["\[]|"(?:[^"\\\n]|\\.)*"\s*[,\]]|\]\s*$))'
)
_XML = re.compile(r"\A\s*<(?:\?xml|!DOCTYPE (?!html))")
_MARKUP = re.compile(r"<([A-Z_]{3,}|collection|annotation|entity|\w+Name)\b[^<>]*>|\w\]\([A-Z_]{3,}\)")


def _opening(source: Source) -> str:
    return "".join(line[:10_000] for _, line in source.head[:50])


def _format_of(source: Source) -> tuple[str | None, str]:
    """The format that a flag, the name or the first lines state, and which of them does."""
    if source.options.format:
        return source.options.format, "it was asked for"
    if source.suffix in UNREADABLE:
        raise source.error(f"this is {UNREADABLE[source.suffix]}.")
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix], f"the name ends in {source.suffix}"
    if source.suffix == ".txt" and source.path.with_suffix(".ann").is_file():
        return "brat", "a .ann file is beside it"
    if source.options.text_unit != "line":
        return "text", "--text-unit was given"
    opening = _opening(source)
    if source.suffix in (".json", ".jsonl", ".ndjson") or _JSON_OPENING.match(opening):
        return "json", "it is named or starts like JSON"
    if opening.lstrip().startswith(webanno.SIGNATURE):
        return "webanno", "its first line says so"
    first, second, *_ = [*opening.strip().splitlines(), "", ""]
    if (
        (title := pubtator.PASSAGE.fullmatch(first))
        and title[2] == "t"
        and second.startswith((f"{title[1]}|a|", f"{title[1]}\t"))
    ):
        return "pubtator", "it starts with a title that has an id"
    return None, ""


def _has_inline_tags(source: Source) -> bool:
    lines = [cells for _, line in source.head[:200] if (cells := line.split())]
    tagged = [inline.TAGGED_WORD.fullmatch(cell) for line in lines for cell in line]
    return len(tagged) > 2 * len(lines) and sum(map(bool, tagged)) > 0.9 * len(tagged)


def _refuse_markup(source: Source, pattern: re.Pattern[str]) -> None:
    if not (source.options.ignore_labels or source.options.format) and (found := pattern.search(_opening(source))):
        message = f"labels in markup, such as {found[0].strip()!r}, are not read. {CONVERT_HINT}"
        raise source.error(message, found.string.count("\n", 0, found.end()) + 1)


def _lines_layout(source: Source, stated: str | None) -> tuple[Layout, Records | None]:
    """For files that are tables of texts, columns of words, or running text."""
    _refuse_markup(source, _XML)
    if stated in (None, "conll") and _has_inline_tags(source):
        prose.announce_corpus(source, "each word carries a tag")
        return record_layout(source, "inline tags", inline.records(source))
    sample = sample_rows(source)
    if stated in (None, "csv") and (table := table_of_texts(source, sample)):
        layout, records = record_layout(source, "csv", tables.table_records(source, table))
        return replace(layout, table=table), records
    if reason := prose.why_columns(source, sample):
        layout = column_layout(source, sample)
        prose.announce_corpus(source, reason)
        return replace(layout, evidence={"format": reason, **layout.evidence}), None
    _refuse_markup(source, _MARKUP)
    return Layout(format="text", evidence={"format": "nothing shows that it is more than text"}), None


def detect(source: Source) -> tuple[Layout, Records | None]:
    """The layout; and for formats of records, those, since looking at them uses the source up."""
    stated, reason = _format_of(source)
    records: Records | None = None
    if stated in ("json", "jsonl"):
        layout, records = record_layout(source, *json_records(source))
    elif stated == "parquet":
        class_names: tables.ClassNames = {}
        layout, records = record_layout(source, stated, tables.arrow_records(source, class_names), class_names)
    elif stated == "xlsx":
        layout, records = record_layout(source, stated, tables.sheet_records(source))
    elif stated == "brat":
        layout = brat_layout(source)
    elif stated == "webanno":
        layout = webanno_layout(source)
    elif stated in ("text", "pubtator", "spacy"):
        layout = Layout(format=stated)
    else:
        layout, records = _lines_layout(source, stated)
    if stated in ("webanno", "pubtator"):
        prose.announce_corpus(source, reason)
    return replace(layout, evidence={"format": reason or "its rows hold texts", **layout.evidence}), records
