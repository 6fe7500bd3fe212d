"""Excel's .xlsx. It is changed in its XML, so that all that is not edited stays as it was."""

import copy
import datetime
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import BinaryIO

from nercrf.core.document import beside
from nercrf.files import names
from nercrf.files.cells import Cell, Edits, Role, edited
from nercrf.files.containers.base import Field, Rewriter, whole_field
from nercrf.files.containers.formulas import constant_fields, margin_fields, names_in, renamed
from nercrf.files.containers.office_xml import (
    as_identifier,
    drop_unreadable,
    for_xml,
    link_fields,
    other_fields,
    paragraphs_in,
    runs_field,
)
from nercrf.files.containers.package import Element, has_member, local_name
from nercrf.files.containers.workbook import Sheet, Workbook, escaped_for_excel, runs_of
from nercrf.files.headers import sheet_header
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.files.tables import literal, unique_names
from nercrf.files.typed_tables import Rows, TypedTable

SHEET = "sheet"
"""The field that says which of several sheets a record is in."""
_HEAD_ROWS, _LONGEST_TITLE = 20, 31
_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")
_MARGINS = tuple(f"{pages}{edge}" for pages in ("odd", "even", "first") for edge in ("Header", "Footer"))
# Without these, the rest is whole. Any other part, such as a pivot table's cache, is needed and cannot be read.
_MAY_BE_LEFT_OUT = frozenset(
    [
        "extended-properties",
        "extendedProperties",
        "thumbnail",
        "customXml",
        "printerSettings",
        "oleObject",
        "package",
        "vbaProject",
        "classificationlabels",
        "customProperty",
        "FeaturePropertyBag",
    ]
)


def _value_rows(book: Workbook, sheet: Sheet, source: Source) -> Rows:
    for number, cells in book.rows(sheet):
        values = {column: book.value(cell) for column, cell in cells.items()}
        for column, cell in cells.items():
            if values[column] is None and cell.find("{*}f") is not None:
                message = (
                    f"the cell {cell.get('r')} has a formula but no result. Open the workbook in Excel, and save it."
                )
                raise source.error(message, number)
        if filled := [column for column, value in values.items() if value not in (None, "")]:
            yield number, [values.get(column) for column in range(filled[-1] + 1)]


def _shown_sheets(book: Workbook) -> list[Sheet]:
    return [sheet for sheet in book.sheets if not sheet.is_hidden and next(book.rows(sheet), None)]


def _sheet_records(source: Source, rows: Rows) -> Iterator[tuple[int, dict[str, object]]]:
    def parsed(name: str, cell: object) -> object:
        is_list = isinstance(cell, str) and names.find([name], (*names.LABELS, "tokens", "words"))
        return literal(str(cell)) if is_list else cell

    if not (head := list(islice(rows, _HEAD_ROWS))):
        return
    header_line, header = sheet_header(head)
    header = [*header, *[""] * (max(len(row) for _, row in head) - len(header))] if header else header
    for line, row in chain(head, rows):
        if line > header_line:
            header = unique_names([*header, *[""] * (len(row) - len(header))])
            yield line, {name: parsed(name, cell) for name, cell in zip_longest(header, row)}
        elif line < header_line or not header:
            source.report_title(line, " ".join(str(cell) for cell in row if cell is not None))


def _child(parent: Element, name: str) -> Element:
    child = parent.makeelement(parent.tag.replace(f"}}{local_name(parent.tag)}", f"}}{name}"))
    parent.append(child)
    return child


def _set_value(cell: Element, kind: str, written: str) -> None:
    cell[:] = cell.findall("{*}f")
    cell.set("t", "str" if kind == "inlineStr" and len(cell) else kind)
    holder = _child(_child(cell, "is"), "t") if cell.get("t") == "inlineStr" else _child(cell, "v")
    holder.text = escaped_for_excel(written)


def _put_value(cell: Element, text: str, edits: Edits) -> None:
    if edits[0].stored:
        _set_value(cell, *edits[0].stored.split(":", 1))
    else:
        _set_value(cell, "inlineStr", edited(text, edits))


def _shown(value: object) -> str:
    is_a_day = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return str(value)[:10] if is_a_day else str(value)


class _Rewriting:
    """One workbook's fields, and the new names that its formulas must follow."""

    def __init__(self, book: Workbook, rewriter: Rewriter) -> None:
        self._book, self._rewriter = book, rewriter
        self._sheets, self._names, self._columns = dict[str, str](), dict[str, str](), dict[str, str]()
        self._taken: set[object] = set()

    def _text_field(self, cell: Element, string: Element, column: tuple[str, ...]) -> Field:
        """A shared string moves into its cell, so that the table of them, with its unused ones, can go."""
        if cell.get("t") == "s":
            cell[:] = cell.findall("{*}f")
            cell.set("t", "inlineStr")
            _child(cell, "is").extend(copy.deepcopy(part) for part in string if local_name(part.tag) in ("t", "r"))
        field = runs_field(runs_of(cell.find("{*}is")), column, escaped_for_excel)

        def put(edits: Edits) -> None:
            if edits[0].stored:
                _put_value(cell, field.cell.text, edits)
            else:
                field.put(edits)
                self._columns[field.cell.text.casefold()] = edited(field.cell.text, edits)

        return Field(field.cell, put)

    def _cell_fields(self, cell: Element, column: tuple[str, ...]) -> Iterator[Field]:
        for formula in cell.iterchildren("{*}f"):
            yield from constant_fields(formula.text or "", partial(setattr, formula, "text"))
        if (string := self._book.string_of(cell)) is not None:
            yield self._text_field(cell, string, column)
        elif not isinstance(value := self._book.value(cell), bool | None):
            role = Role.NUMBER if isinstance(value, int | float) else Role.TEXT
            stored = "" if cell.get("t") == "str" else f"{cell.get('t', 'n')}:{cell.findtext('{*}v')}"
            yield Field(Cell(_shown(value), column, role, stored), partial(_put_value, cell, _shown(value)))

    def _rows(self, sheet: Sheet) -> Iterator[list[Field]]:
        rows = list(self._book.rows(sheet))
        head = [
            (line, [self._book.value(cells[at]) if at in cells else None for at in range(max(cells) + 1)])
            for line, cells in rows[:_HEAD_ROWS]
        ]
        header_line, header = sheet_header(head) if head else (0, [])
        columns = dict(enumerate(unique_names(header)))
        for line, cells in rows:
            named = {at: (columns.get(at, str(at + 1)),) if line >= header_line else () for at in cells}
            fields = [field for at, cell in cells.items() for field in self._cell_fields(cell, named[at])]
            if header and line == header_line:
                fields = [Field(field.cell._replace(role=Role.HEADING), field.put) for field in fields]
            yield fields

    def _rename_sheet(self, entry: Element, old: str, new: str) -> None:
        title = re.sub(r"[\\/?*:]", " ", new.replace("[", "(").replace("]", ")"))[:_LONGEST_TITLE]
        taken = {other.get("name", "").casefold() for other in entry.getparent() if other is not entry}
        if title.casefold() in taken:
            title = f"{title[: _LONGEST_TITLE - 5]} {entry.getparent().index(entry) + 1}"
        entry.set("name", for_xml(title))
        self._sheets[old.casefold()] = title

    def _name_field(self, element: Element, key: str) -> Field:
        """Of a sheet, a range or a table."""
        cell = Cell(element.get(key), role=Role.NAME)
        self._taken.add((element, key))

        def put(edits: Edits) -> None:
            self._names[cell.text.casefold()] = new = re.sub(r"[^\w.]", "_", edited(cell.text, as_identifier(edits)))
            element.set(key, new)

        is_sheet = local_name(element.tag) == "sheet"
        return whole_field(cell, partial(self._rename_sheet, element, cell.text)) if is_sheet else Field(cell, put)

    def _own_fields(self, element: Element) -> Iterator[Field]:
        name, put = local_name(element.tag), partial(setattr, element, "text")
        if name in ("sheet", "definedName", "table"):
            keys = (key for key in ("name", "displayName") if not element.get(key, "_xlnm.").startswith("_xlnm."))
            yield from (self._name_field(element, key) for key in keys)
        if name in (*_FORMULAS, *_MARGINS):
            self._taken.add(element)
            yield from (margin_fields if name in _MARGINS else constant_fields)(element.text or "", put)
        elif name == "hyperlink":
            self._taken.add((element, "location"))
        elif name == "text" and len(element):
            runs = runs_of(element)
            self._taken.update(run.element for run in runs)
            yield runs_field(runs, write=escaped_for_excel)

    def _outside_cells(self, root: Element) -> list[Field]:
        elements = [
            root,
            *(element for child in root if local_name(child.tag) != "sheetData" for element in child.iter()),
        ]
        paragraphs = list(paragraphs_in(root).values())
        self._taken.update(run.element for runs in paragraphs for run in runs)
        fields = [*map(runs_field, paragraphs), *(field for element in elements for field in self._own_fields(element))]
        return [*fields, *other_fields(elements, self._taken, self._rewriter)]

    def records(self) -> Iterator[list[Field]]:
        package = self._book.package
        for name in package.of_kind("sharedStrings"):
            package.remove(name)
        for root in package.parts.values():
            drop_unreadable(root, self._rewriter)
        for name in package.of_kind("worksheet"):
            yield from self._rows(Sheet("", package.parts[name], False))
        yield [*chain(*map(self._outside_cells, package.parts.values())), *link_fields(package, self._rewriter)]

    def follow_renaming(self) -> None:
        def followed(formula: str) -> str:
            for name in names_in(formula) if self._rewriter.is_looking else ():
                self._rewriter.note_unread(name)
            return renamed(formula, self._sheets, self._names, self._columns)

        for root in self._book.package.parts.values():
            for formula in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
                formula.text = formula.text and followed(formula.text)
            for link in (link for link in root.iter("{*}hyperlink") if link.get("location")):
                link.set("location", followed(link.get("location")))

    def name_columns_as_their_headers(self, before: dict[Element, str]) -> None:
        for column, name in before.items():
            if new := self._columns.get(name.casefold()):
                column.set("name", for_xml(new))


class Excel(TypedTable):
    formats = ("xlsx",)
    suffixes = (".xlsx", ".xlsm")
    is_one_whole = True

    def looks_like(self, source: Source) -> bool:
        return has_member(source, "xl/")

    def sheet_titles(self, source: Source) -> list[str]:
        return [sheet.title for sheet in _shown_sheets(Workbook(source))]

    def rows(self, source: Source) -> Rows:
        book = Workbook(source)
        sheets = _shown_sheets(book)
        return _value_rows(book, sheets[0], source) if len(sheets) == 1 else iter(())

    def records(self, source: Source) -> Records:
        book = Workbook(source)
        sheets = _shown_sheets(book)
        if hidden := [sheet.title for sheet in book.sheets if sheet.is_hidden]:
            source.report("hidden sheets", 0, f"the hidden sheets are not read: {', '.join(hidden)}.")
        for sheet in sheets:
            for line, record in _sheet_records(source, _value_rows(book, sheet, source)):
                yield line, beside(record, {SHEET: sheet.title}) if sheets[1:] else record

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        """Every sheet, hidden ones too."""
        book = Workbook(source, keeps_pictures=rewriter.keeps_pictures)
        package = book.package
        if unread := sorted(package.dropped_kinds - _MAY_BE_LEFT_OUT):
            message = (
                f"the workbook has parts that cannot be read ({', '.join(unread)}). Remove them, or save it as CSV."
            )
            raise source.error(message)
        rewriter.left_out.update(package.left_out)
        tables = (package.parts[name] for name in package.of_kind("table"))
        columns = {column: column.get("name", "") for table in tables for column in table.iter("{*}tableColumn")}
        rewriting = _Rewriting(book, rewriter)
        rewriter.change(rewriting.records())
        rewriting.name_columns_as_their_headers(columns)
        if len({(column.getparent(), column.get("name", "").casefold()) for column in columns}) < len(columns):
            raise source.error(
                "two columns of a table would get one name. Rename one, or convert the table to a range."
            )
        rewriting.follow_renaming()
        if not rewriter.is_looking:
            package.save(output)
