"""Word's .docx. A paragraph is one text, however it is split into runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from nercrf.core.errors import require_extra
from nercrf.files.cells import Shown, Spot
from nercrf.files.containers.base import Batch, Field, Writing
from nercrf.files.documents.office_xml import (
    code_field,
    drop_unreadable,
    link_fields,
    other_fields,
    paragraphs_in,
    runs_field,
)
from nercrf.files.documents.package import Element, Package
from nercrf.files.source import Source

_PARTS_WITH_TEXT = {
    "officeDocument": "body",
    "header": "header",
    "footer": "footer",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "comments": "comments",
    "diagramData": "diagram",
    "chart": "chart",
}
_SECTIONS_REMEMBERED = 10
_OTHER_KINDS = (
    "commentsExtended commentsIds commentsExtensible people stylesWithEffects numbering settings webSettings fontTable "
    "glossaryDocument"
)


def _around(element: Element, name: str) -> Element | None:
    return next(element.iterancestors(f"{{*}}{name}"), None)


def _count(element: Element, path: str, default: int) -> int:
    values = [value for setting in element.iterfind(path) for value in setting.values() if value.isdecimal()]
    return int(values[0]) if values else default


def _columns(row: Element) -> dict[Element, int]:
    """The first column of each cell. One may span several."""
    columns = {}
    column = _count(row, "{*}trPr/{*}gridBefore", 0)
    for cell in row.iter("{*}tc"):
        if _around(cell, "tr") is row:
            columns[cell] = column
            column += max(1, _count(cell, "{*}tcPr/{*}gridSpan", 1))
    return columns


@dataclass(eq=False)
class _Section:
    """Rows that are cut alike."""

    cut: frozenset[int]
    rows: int = 0

    def takes(self, cut: frozenset[int]) -> bool:
        return cut == self.cut or (len(cut) > 1 and cut < self.cut)

    def is_a_merged_header_of(self, cut: frozenset[int]) -> bool:
        return self.rows == 1 and len(self.cut) > 1 and self.cut < cut


def _section_of(cut: frozenset[int], sections: list[_Section]) -> _Section:
    """`sections` are the table's latest ones, and the result becomes the last of them."""
    section = next((section for section in reversed(sections) if section.takes(cut)), None)
    if section is None and sections and sections[-1].is_a_merged_header_of(cut):
        section = sections[-1]
        section.cut = cut
    section = section or _Section(cut)
    section.rows += 1
    sections[:] = [*(other for other in sections[-_SECTIONS_REMEMBERED:] if other is not section), section]
    return section


def _spots(root: Element) -> dict[Element, Spot]:
    """A form is often drawn as one table whose rows are cut in many ways. Each way is a table of its own."""
    spots: dict[Element, Spot] = {}
    rows = Counter[Element]()
    sections = defaultdict[Element, list[_Section]](list)
    for row in root.iter("{*}tr"):
        table = _around(row, "tbl")
        rows[table] += 1
        columns = _columns(row)
        section = _section_of(frozenset(columns.values()), sections[table])
        spots |= {cell: Spot(section, rows[table], column) for cell, column in columns.items()}
    return spots


def _shown(kind: str, paragraph: Element, stream: str) -> Shown | None:
    # A text box is stored a second time, for old programs.
    if kind not in _PARTS_WITH_TEXT or _around(paragraph, "Fallback") is not None:
        return None
    part = _PARTS_WITH_TEXT[kind] if stream == "text" else "deleted text"
    return Shown({"part": part}, rank=list(_PARTS_WITH_TEXT).index(kind))


def _fields_in(root: Element, kind: str, writing: Writing) -> Iterator[Field]:
    drop_unreadable(root, writing)
    paragraphs = paragraphs_in(root)
    spots = _spots(root)
    for (paragraph, stream), runs in paragraphs.items():
        if all(run.element is None for run in runs):
            continue
        if stream == "code":
            yield code_field(runs)
        else:
            yield runs_field(runs, spot=spots.get(_around(paragraph, "tc")), shown=_shown(kind, paragraph, stream))
    yield from other_fields(root.iter(), {run.element for runs in paragraphs.values() for run in runs}, writing)


def batches(source: Source, writing: Writing) -> Iterator[Batch]:
    require_extra("documents", "lxml")
    package = Package(source, (*_PARTS_WITH_TEXT, *_OTHER_KINDS.split()), keeps_pictures=writing.keeps_pictures)
    if not package.parts[package.main].tag.endswith("}document"):
        raise source.error("this is no Word document, whatever its name says.")
    writing.left_out.update(package.left_out)
    fields = [field for name, root in package.parts.items() for field in _fields_in(root, package.kinds[name], writing)]
    yield Batch([[*fields, *link_fields(package, writing)]], whole=0)
    if writing.output:
        package.save(writing.output, writing.suffix)
