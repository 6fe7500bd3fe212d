"""Excel's .xlsx. It is changed in its XML, so that all that is not edited stays as it was."""

import copy
import datetime
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, count

from nercrf.files.cells import Cell, Edits, Role, Spot, edited
from nercrf.files.containers.base import Batch, Field, Writing, groups_of, whole_field
from nercrf.files.documents.formulas import constant_fields, margin_fields, names_in, renamed
from nercrf.files.documents.office_xml import (
    as_identifier,
    drop_unreadable,
    for_xml,
    is_own_value,
    link_fields,
    other_fields,
    paragraphs_in,
    runs_field,
)
from nercrf.files.documents.package import Element, local_name
from nercrf.files.documents.workbook import Sheet, Workbook, escaped_for_excel, runs_of
from nercrf.files.source import Source

_LONGEST_TITLE = 31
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
        "workbookmetadata",
        "webextensiontaskpanes",
    ]
)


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
    if isinstance(value, float) and value.is_integer():  # Excel may store a long number as 4.47E+11.
        return str(int(value))
    is_a_day = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return str(value)[:10] if is_a_day else str(value)


class _Rewriting:
    """One workbook's fields, and the new names that its formulas must follow."""

    def __init__(self, book: Workbook, writing: Writing) -> None:
        self._book = book
        self._writing = writing
        self._sheets, self._names, self._columns = dict[str, str](), dict[str, str](), dict[str, str]()
        self._taken: set[object] = set()

    def _text_field(self, cell: Element, string: Element, spot: Spot) -> Field:
        """A shared string moves into its cell, so that the table of them, with its unused ones, can go."""
        if cell.get("t") == "s":
            cell[:] = cell.findall("{*}f")
            cell.set("t", "inlineStr")
            _child(cell, "is").extend(copy.deepcopy(part) for part in string if local_name(part.tag) in ("t", "r"))
        field = runs_field(runs_of(cell.find("{*}is")), escaped_for_excel, spot)

        def put(edits: Edits) -> None:
            if edits[0].stored:
                _put_value(cell, field.cell.text, edits)
            else:
                field.put(edits)

        return Field(field.cell, put)

    def _cell_fields(self, cell: Element, spot: Spot) -> Iterator[Field]:
        for formula in cell.iterchildren("{*}f"):
            yield from constant_fields(formula.text or "", partial(setattr, formula, "text"))
        if (string := self._book.string_of(cell)) is not None:
            yield self._text_field(cell, string, spot)
        elif not isinstance(value := self._book.value(cell), bool | None):
            stored = "" if cell.get("t") == "str" else f"{cell.get('t', 'n')}:{cell.findtext('{*}v')}"
            yield Field(Cell(_shown(value), stored=stored, spot=spot), partial(_put_value, cell, _shown(value)))

    def _rows(self, root: Element) -> Iterator[list[Field]]:
        for number, cells in self._book.rows(Sheet("", root, False)):
            yield [field for at, cell in cells.items() for field in self._cell_fields(cell, Spot(root, number, at))]

    def _rename_sheet(self, entry: Element, old: str, new: str) -> None:
        title = re.sub(r"[\\/?*:]", " ", new.replace("[", "(").replace("]", ")"))[:_LONGEST_TITLE]
        taken = {other.get("name", "").casefold() for other in entry.getparent() if other is not entry}
        if title.casefold() in taken:
            title = f"{title[: _LONGEST_TITLE - 5]} {entry.getparent().index(entry) + 1}"
        entry.set("name", for_xml(title))
        self._sheets[old.casefold()] = title

    def _new_name(self, old: str, wanted: str) -> str:
        """Of a range or a table. Two that differed still do."""
        if old.casefold() not in self._names:
            taken = {name.casefold() for name in self._names.values()}
            choices = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
            self._names[old.casefold()] = next(name for name in choices if name.casefold() not in taken)
        return self._names[old.casefold()]

    def _name_field(self, element: Element, key: str) -> Field:
        """Of a sheet, a range or a table."""
        cell = Cell(element.get(key), role=Role.NAME, stays=is_own_value(element.get(key)))
        self._taken.add((element, key))

        def put(edits: Edits) -> None:
            wanted = re.sub(r"[^\w.]", "_", edited(cell.text, as_identifier(edits)))
            element.set(key, self._new_name(cell.text, wanted))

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
        elif name == "tableColumn" and element.getparent().getparent().get("headerRowCount") != "0":
            self._taken.add((element, "name"))  # It follows its cell.
        elif name == "hyperlink":
            self._taken.add((element, "location"))
        elif name == "text" and len(element):
            runs = runs_of(element)
            self._taken.update(run.element for run in runs)
            yield runs_field(runs, escaped_for_excel)

    def _outside_cells(self, root: Element) -> list[Field]:
        elements = [
            root,
            *(element for child in root if local_name(child.tag) != "sheetData" for element in child.iter()),
        ]
        paragraphs = list(paragraphs_in(root).values())
        self._taken.update(run.element for runs in paragraphs for run in runs)
        fields = [*map(runs_field, paragraphs), *(field for element in elements for field in self._own_fields(element))]
        return [*fields, *other_fields(elements, self._taken, self._writing)]

    def records(self) -> Iterator[list[Field]]:
        package = self._book.package
        for name in package.of_kind("sharedStrings"):
            package.remove(name)
        for root in package.parts.values():
            drop_unreadable(root, self._writing)
        for name in package.of_kind("worksheet"):
            yield from self._rows(package.parts[name])
        yield [*chain(*map(self._outside_cells, package.parts.values())), *link_fields(package, self._writing)]

    def follow_renaming(self) -> None:
        def followed(formula: str) -> str:
            if self._writing.note_unread:
                for name in names_in(formula):
                    self._writing.note_unread(name)
            return renamed(formula, self._sheets, self._names, self._columns)

        for root in self._book.package.parts.values():
            for formula in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
                formula.text = formula.text and followed(formula.text)
            for link in (link for link in root.iter("{*}hyperlink") if link.get("location")):
                link.set("location", followed(link.get("location")))

    def _name_columns(self, table: Element, sheet: Element) -> None:
        from openpyxl.utils import column_index_from_string

        corner = re.match(r"\$?([A-Z]{1,3})\$?(\d+)", table.get("ref", ""))
        if table.get("headerRowCount") == "0" or not corner:
            return
        rows = self._book.rows(Sheet("", sheet, False))
        header = next((cells for number, cells in rows if number == int(corner[2])), {})
        for at, column in enumerate(table.iter("{*}tableColumn"), column_index_from_string(corner[1]) - 1):
            value = self._book.value(header[at]) if at in header else None
            name = f"Column{at + 1}" if value is None else _shown(value)
            if name != column.get("name"):
                self._columns[column.get("name", "").casefold()] = name
                column.set("name", escaped_for_excel(name).replace("\n", "_x000a_"))

    def name_columns_as_their_cells(self) -> None:
        """Excel repairs a workbook in which they differ."""
        package = self._book.package
        for sheet in package.of_kind("worksheet"):
            for part in package.parts_under(sheet):
                if package.kinds.get(part) == "table":
                    self._name_columns(package.parts[part], package.parts[sheet])


def batches(source: Source, writing: Writing) -> Iterator[Batch]:
    """Every sheet, hidden ones too."""
    book = Workbook(source, keeps_pictures=writing.keeps_pictures)
    package = book.package
    unread = sorted(package.dropped_kinds - _MAY_BE_LEFT_OUT)
    if unread and writing.suffix is not None:
        message = f"the workbook has parts that cannot be read ({', '.join(unread)}). Remove them, or save it as CSV."
        raise source.error(message)
    writing.left_out.update(package.left_out)
    rewriting = _Rewriting(book, writing)
    for records in groups_of(rewriting.records(), lambda record: sum(len(one.cell.text) for one in record)):
        yield Batch(records, whole=0)
    rewriting.name_columns_as_their_cells()
    rewriting.follow_renaming()
    if writing.output:
        package.save(writing.output, writing.suffix)
