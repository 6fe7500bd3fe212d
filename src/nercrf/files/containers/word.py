"""Word's .docx. A paragraph is one text, however it is split into runs."""

from collections.abc import Iterator
from typing import BinaryIO

from nercrf.core.errors import require_extra
from nercrf.files.containers.base import Container, Field, Rewriter, in_units
from nercrf.files.containers.office_xml import (
    code_field,
    drop_unreadable,
    link_fields,
    other_fields,
    paragraphs_in,
    runs_field,
)
from nercrf.files.containers.package import Element, Package, has_member
from nercrf.files.json_values import Records
from nercrf.files.source import Source
from nercrf.text.cues import is_role, kind_of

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
_OTHER_KINDS = (
    "commentsExtended commentsIds commentsExtensible people stylesWithEffects numbering settings webSettings fontTable "
    "glossaryDocument"
)


def _opened(source: Source, *, keeps_pictures: bool = False) -> Package:
    require_extra("documents", "lxml")
    package = Package(source, (*_PARTS_WITH_TEXT, *_OTHER_KINDS.split()), keeps_pictures=keeps_pictures)
    if not package.parts[package.main].tag.endswith("}document"):
        raise source.error("this is no Word document, whatever its name says.")
    return package


def _text_of(cell: Element) -> str:
    return "".join(cell.itertext("{*}t", with_tail=False)).strip()


def _columns_in(root: Element) -> dict[Element, str]:
    """For each cell of a table, the heading beside or above it, if that tells what the cell holds."""
    columns: dict[Element, str] = {}
    for table in root.iter("{*}tbl"):
        rows = [list(row.iterchildren("{*}tc")) for row in table.iterchildren("{*}tr")]
        header = [_text_of(cell) for cell in rows[0]] if rows else []
        labels = [_text_of(row[0]) for row in rows if len(row) == 2]
        if sum(bool(kind_of(label)) for label in labels) >= max(1, sum(bool(kind_of(name)) for name in header)):
            columns |= {row[1]: _text_of(row[0]) for row in rows if len(row) == 2}
        else:
            columns |= {cell: name for row in rows[1:] for cell, name in zip(row, header, strict=False)}
    return {cell: name for cell, name in columns.items() if kind_of(name) or is_role(name)}


def _fields_in(root: Element, rewriter: Rewriter) -> Iterator[Field]:
    drop_unreadable(root, rewriter)
    paragraphs, columns = paragraphs_in(root), _columns_in(root)
    for (paragraph, stream), runs in paragraphs.items():
        if any(run.element is not None for run in runs):
            name = columns.get(paragraph.getparent())
            yield code_field(runs) if stream == "code" else runs_field(runs, (name,) if name else ())
    yield from other_fields(root.iter(), {run.element for runs in paragraphs.values() for run in runs}, rewriter)


def _paragraph_texts(package: Package) -> Iterator[tuple[dict[str, object], str]]:
    for kind, part in _PARTS_WITH_TEXT.items():
        for name in package.of_kind(kind):
            for (paragraph, stream), runs in paragraphs_in(package.parts[name]).items():
                # A text box is stored a second time, for old programs.
                if stream != "code" and next(paragraph.iterancestors("{*}Fallback"), None) is None:
                    yield {"part": part if stream == "text" else "deleted text"}, "".join(run.text for run in runs)


class Word(Container):
    formats = ("docx",)
    suffixes = (".docx", ".docm", ".dotx")
    is_binary = is_document = True

    def looks_like(self, source: Source) -> bool:
        return has_member(source, "word/")

    def records(self, source: Source) -> Records:
        return in_units(source, _paragraph_texts(_opened(source)))

    def write_back(self, source: Source, output: BinaryIO, rewriter: Rewriter) -> None:
        package = _opened(source, keeps_pictures=rewriter.keeps_pictures)
        rewriter.left_out.update(package.left_out)
        fields = [field for root in package.parts.values() for field in _fields_in(root, rewriter)]
        rewriter.change([[*fields, *link_fields(package, rewriter)]])
        if not rewriter.is_looking:
            package.save(output)
