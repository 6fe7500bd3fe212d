"""Word's .docx. A paragraph is one text, however it is split into runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator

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
_CUTS_REMEMBERED = 10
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


def _spots(root: Element) -> dict[Element, Spot]:
    """A form is often drawn as one table whose rows are cut in many ways. Rows that are cut alike belong together."""
    spots = {}
    rows = Counter[Element]()
    cuts = defaultdict[Element, list[frozenset[int]]](list)
    for row in root.iter("{*}tr"):
        table = _around(row, "tbl")
        rows[table] += 1
        columns = _columns(row)
        own = frozenset(columns.values())
        cut = next((cut for cut in reversed(cuts[table]) if own == cut or (len(own) > 1 and own < cut)), own)
        cuts[table] = [*(other for other in cuts[table][-_CUTS_REMEMBERED:] if other != cut), cut]
        spots |= {cell: Spot((table, cut), rows[table], column) for cell, column in columns.items()}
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
