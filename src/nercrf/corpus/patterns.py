"""Reading files of patterns: spaCy's and Prodigy's JSON, or a table of names and labels."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from nercrf.core.document import Place
from nercrf.core.errors import NercrfError, excerpt
from nercrf.core.settings import PatternFiles, as_paths
from nercrf.files import names
from nercrf.files.containers.json import Json
from nercrf.files.findings import LiveFindings
from nercrf.files.headers import named_table, report_titles, separators
from nercrf.files.inputs import open_input
from nercrf.files.json_values import Records
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source, Undecodable
from nercrf.files.tables import Table, table_records
from nercrf.text.patterns import Listed, Patterns

PERSONAL = "builtin:personal"
"""E-mail addresses, phone numbers, IBANs and card numbers."""
_NAME, _LABEL = ("pattern", "name", "names", "term", "text", "entity"), ("label", "type", "entitytype", "tag")
_ID = ("id", "entid", "entityid", "kbid")
_IS_CASED = {"text": True, "orth": True, "lower": False}
_SHAPES = 'Write a table under the header name,label or lines such as {"label": "ORG", "pattern": "Acme Wool"}'


def _has_columns(header: Sequence[str]) -> bool:
    return bool(names.find(header, (*_NAME, "regex")) and names.find(header, _LABEL))


def _records(source: Source) -> Records:
    container = open_input(source)
    if isinstance(container, Json):
        return container.values(source)
    if container.is_binary:
        return container.records(source)
    if not (lines := [entry for entry in source.head if entry[1].strip()]):
        return iter(())
    tables = [
        Table(separator=mark, quoted=True, row_per_line=mark == "\t") for mark in separators(source) if mark != " "
    ]
    if table := named_table(lines, tables, lambda table: _has_columns(table.header)):
        report_titles(source, table)
        return table_records(source, table)
    raise source.error(f"nothing says which are the names and which their labels. {_SHAPES}", lines[0][0])


def _token(source: Source, line: int, token: object) -> tuple[str, bool]:
    if not isinstance(token, dict):
        raise source.error(f'a token is an object such as {{"lower": "acme"}}, and not {excerpt(token)}.', line)
    operators = [key for value in token.values() if isinstance(value, dict) for key in value]
    if others := [key for key in token if key.lower() not in _IS_CASED] + operators:
        raise source.error(
            f"the attribute {excerpt(others[0])} is not supported: a token has text, orth or lower, with one string. "
            'For anything else, write a "regex".',
            line,
        )
    if [type(value) for value in token.values()] != [str]:
        raise source.error(f"a token has one of text, orth and lower, with a string, and not {excerpt(token)}.", line)
    ((key, value),) = token.items()
    return value, _IS_CASED[key.lower()]


@lru_cache
def _keys(fields: tuple[str, ...]) -> list[str | None]:
    """Those of the label, the name, the expression and the id. Most records of a file have the same."""
    return [names.find(fields, known) for known in (_LABEL, _NAME, ("regex",), _ID)]


def _add(patterns: Patterns, source: Source, line: int, record: object) -> None:
    if isinstance(record, NercrfError):
        raise NercrfError(f"{record} In JSON, each backslash is doubled.") if "\\escape" in str(record) else record
    fields, place = record if isinstance(record, dict) else {}, Place(source.name, line)
    label, name, expression, given_id = map(fields.get, _keys(tuple(fields)))
    if not isinstance(label, str) or (label := label.strip()) in ("", "O"):
        raise source.error(f"the pattern needs a label, other than O. {_SHAPES}", line)
    listed = Listed(label, "" if given_id is None else str(given_id).strip())
    if isinstance(expression, str) and expression and not name:
        patterns.add_expression(expression, listed, place)
        return
    if expression or not isinstance(name, str | int | float | list):
        raise source.error(f'give either a "pattern" or a "regex". {_SHAPES}', line)
    parts = [_token(source, line, token) for token in name] if isinstance(name, list) else [(str(name), True)]
    first = patterns.add_name(parts, listed, place)
    if first.label.casefold() != label.casefold():
        source.report("names with two labels", line, f"this name is listed earlier as {first.label}, and stays that.")
    elif first.id != listed.id:
        source.report("names with two ids", line, f"this name is listed earlier, and keeps the id {first.id!r}.")


def read_patterns(files: PatternFiles) -> Patterns:
    patterns = Patterns()
    for name in as_paths(files):
        path = Path(__file__).with_name("personal.jsonl") if name == PERSONAL else name
        source, before = Source(path, ReadOptions(), LiveFindings()), patterns.fingerprint
        try:
            for line, record in _records(source):
                _add(patterns, source, line, record)
        except Undecodable as error:  # --encoding is for the texts.
            raise source.error(
                "these bytes are not UTF-8. Save the file as that; Excel calls it CSV UTF-8.", error.line
            ) from None
        if patterns.fingerprint == before:
            raise source.error(f"the file holds no patterns. {_SHAPES}")
    return patterns
