"""Finding the text in a part of a Word or Excel file. A value is read unless its place or its shape is safe."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from nercrf.files.cells import Cell, Edit, Edits, Role, Shown, Spot, edited
from nercrf.files.containers.base import Field, Writing, whole_field
from nercrf.files.documents.package import Element, Package, local_name, remove


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Fonts, geometry, references to cells and the like. Nobody types into these.
_LAYOUT_ELEMENTS = _names(
    "rFonts rFont font altName panose1 sig latin ea cs sym buFont lang themeFontLang compatSetting lsdException "
    "fileVersion posOffset align pctWidth pctHeight pctPosHOffset pctPosVOffset col row colOff rowOff sqref revision "
    "created modified lastPrinted language Anchor Row Column AutoFill MoveWithCells SizeWithCells formatCode"
)
_LAYOUT_ATTRIBUTES = _names(
    "style path eqn adj coordsize connectlocs connectangles textboxrect position fillcolor strokecolor color color2 "
    "typeface script uri Ignorable Requires fmtid fmla sqref ref spans activeCell topLeftCell ObjectType space"
)
# A keyword of the format, a number, a measure, an id, a time or a cell.
_KEYWORD = re.compile(
    r"[a-z][A-Za-z\d]*|[\d\s.,:;%+-]*(?:pt|in|cm|mm|px|f)?|#?[\dA-Fa-f]+|\{[\dA-Fa-f-]+\}|[a-z]{2,3}-[A-Z]{2}|"
    r"[\d:TZ.+-]+|#?_x0000_\w+|(?:\$?[A-Z]{1,3}\$?\d+:?)+|dcterms:W3CDTF|_xlnm\.\w+|"
    r"(?:urn:microsoft\.com|urn:schemas-microsoft-com|http://schemas\.(?:microsoft\.com|openxmlformats\.org))\S*"
)
# What Office writes by itself, wherever it stands, though it may look like a secret, a link or a name.
_OWN_VALUE = re.compile(
    r"_GoBack|_(?:Toc|Ref|Hlk|Hlt)\d+|OLE_LINK\d+|MSIP_Label_[\dA-Fa-f-]+_\w+|microsoft\.com:\w+|_xl(?:fn|chart|pm)\.[\w.]+|"
    r"(?:tc=)?\{[\dA-Fa-f-]{36}\}|Office(?: \d{4}(?: ?- ?\d{4})?)?(?:[ -]Theme)?|Microsoft (?:Office User|Excel|Word)"
)
_OWN_ATTRIBUTE = re.compile(
    r"(?:workbook|revisions|reservation)?(?:[Hh]ashValue|[Ss]altValue|[Aa]lgorithmName|[Ss]pinCount|[Pp]assword)|"
    r"hash|salt|crypt[A-Z]\w+|providerId"
)
_OWN_PROPERTY = re.compile(
    r"MSIP_Label_[\dA-Fa-f-]+_(?:Enabled|SetDate|Method|SiteId|ActionId|ContentBits|Tag)|ContentTypeId"
)
_TEXT_ATTRIBUTES = _names(
    "descr title alt tooltip string displayText value href instr prompt promptTitle error errorTitle text display "
    "comment description altText altTextSummary totalsRowLabel"
)
_ELEMENTS_WITH_TEXT_VALUES = _names(
    "alias tag docVar default listEntry statusText helpText tblCaption tblDescription lvlText filter customFilter attr"
)
_NAMED_ELEMENTS = _names("bookmarkStart docPr cNvPr")
_COLUMNS = {"author": "name", "creator": "name", "lastModifiedBy": "name", "displayName": "name", "userId": "login"}
# Copies of other content, in forms that cannot be read, and links to parts that are left out.
_DROPPED_ELEMENTS = _names("binData fldData dataBinding absPath rPh ink annotation")
_DROPPED_ATTRIBUTES = _names("gfxdata initials equationxml")
_BRACKETED = re.compile(r"\[([\w/.-]+)\]")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def as_identifier(edits: Edits) -> list[Edit]:
    """Names, addresses and codes of fields cannot hold brackets."""
    return [edit._replace(text=_BRACKETED.sub(r"\1", edit.text)) for edit in edits]


def for_xml(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


class Run(NamedTuple):
    """A part of a paragraph's text. With no element it is a tab or a break, and `mark` is what makes that."""

    text: str
    element: Element | None
    mark: Element | None = None


def _put_in_runs(runs: Sequence[Run], write: Callable[[str], str], edits: Edits) -> None:
    """An edit's new text goes into the first run that it touches, and takes that one's formatting."""
    start, index, placed = 0, 0, -1
    for text, element, mark in runs:
        end, own = start + len(text), []
        while index < len(edits) and edits[index].end <= start:
            index += 1
        if mark is not None and index < len(edits) and edits[index].start < start:
            mark.getparent().remove(mark)
        for number in range(index, len(edits) if element is not None and text else 0):
            if edits[number].start >= end:
                break
            new = edits[number].text if number > placed else ""
            own.append(Edit(max(0, edits[number].start - start), min(end, edits[number].end) - start, new))
            placed = number
        if own and element is not None:
            element.text = write(edited(text, own))
            if "drawingml" not in element.tag:
                element.set(_SPACE, "preserve")
        start = end


def runs_field(
    runs: Sequence[Run], write: Callable[[str], str] = for_xml, spot: Spot | None = None, shown: Shown | None = None
) -> Field:
    cell = Cell("".join(run.text for run in runs), spot=spot, shown=shown)
    return Field(cell, partial(_put_in_runs, runs, write))


def code_field(runs: Sequence[Run]) -> Field:
    """The instruction of one of Word's fields, such as a link's address."""
    cell, put = runs_field(runs)
    return Field(cell._replace(role=Role.KEYWORD), lambda edits: put(as_identifier(edits)))


def is_own_value(text: str) -> bool:
    return _OWN_VALUE.fullmatch(text) is not None


def attribute_field(
    element: Element, key: str, role: Role, column: tuple[str, ...] = (), *, is_free: bool = False
) -> Field:
    """`is_free` says that any text may stand there."""
    is_own = is_own_value(element.get(key)) or bool(_OWN_ATTRIBUTE.fullmatch(local_name(key)))
    cell = Cell(element.get(key), column, role, stays=is_own)
    return Field(
        cell, lambda edits: element.set(key, for_xml(edited(cell.text, edits if is_free else as_identifier(edits))))
    )


@lru_cache(maxsize=1 << 14)
def _attribute_role(element: str, key: str, value: str) -> Role | None:
    name = local_name(key)
    if name in _COLUMNS or name in _TEXT_ATTRIBUTES or (name == "val" and element in _ELEMENTS_WITH_TEXT_VALUES):
        return Role.KEYWORD if name == "instr" else Role.TEXT
    if (name == "anchor" and element == "hyperlink") or (name == "name" and element in _NAMED_ELEMENTS):
        return Role.NAME
    return None if _KEYWORD.fullmatch(value) else Role.KEYWORD


def _is_layout(element: Element, name: str, key: str) -> bool:
    is_font_name = name == "name" and local_name(element.getparent().tag) == "font"
    return name in _LAYOUT_ELEMENTS or is_font_name or local_name(key) in _LAYOUT_ATTRIBUTES or "relationships}" in key


def _text_field(element: Element, name: str) -> Field:
    is_property = "docPropsVTypes" in element.tag

    def put(edits: Edits) -> None:
        element.text = for_xml(edited(cell.text, edits))
        if is_property:  # It may have been a number or a date.
            element.tag = element.tag.replace(f"}}{name}", f"}}{edits[0].stored or 'lpwstr'}")

    column = (_COLUMNS[name],) if name in _COLUMNS else ()
    is_own = is_own_value(element.text)
    if is_property:
        column = (element.getparent().get("name", ""),)
        is_own |= _OWN_PROPERTY.fullmatch(column[0]) is not None
    cell = Cell(element.text, column, stored=name if is_property else "", stays=is_own)
    return Field(cell, put)


def drop_unreadable(root: Element, writing: Writing) -> None:
    dropped = list(root.iter(*(f"{{*}}{name}" for name in _DROPPED_ELEMENTS)))
    for element in dropped:
        remove(element)
    attributes = root.xpath("|".join(f"//@*[local-name() = '{name}']" for name in _DROPPED_ATTRIBUTES))
    for attribute in attributes:
        del attribute.getparent().attrib[attribute.attrname]
    writing.left_out["hidden copies and initials"] += len(dropped) + len(attributes)


def other_fields(elements: Iterable[Element], taken: Collection[object], writing: Writing) -> Iterator[Field]:
    """Every text and attribute that is not safe. The caller reads the elements and (element, key) in `taken`."""
    for element in elements:
        name = local_name(element.tag)
        for key, value in element.items():
            role = _attribute_role(name, key, value)
            if not (role or writing.note_unread) or _is_layout(element, name, key) or (element, key) in taken:
                continue
            if role is None and writing.note_unread:
                writing.note_unread(value)
            elif role and value.strip():
                column = (_COLUMNS[local_name(key)],) if local_name(key) in _COLUMNS else ()
                yield attribute_field(
                    element, key, role, column, is_free=role is Role.TEXT and local_name(key) != "href"
                )
        if element.text and element.text.strip() and element not in taken and name not in _LAYOUT_ELEMENTS:
            yield _text_field(element, name)
        if element.tail and element.tail.strip():
            yield whole_field(Cell(element.tail), partial(setattr, element, "tail"))


def link_fields(package: Package, writing: Writing) -> Iterator[Field]:
    if writing.note_unread:
        for name in package.written_names:
            writing.note_unread(name)
    return (attribute_field(link, "Target", Role.TEXT) for link in package.links if link.get("Target"))


_BREAKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_STREAMS = {"t": "text", "delText": "deleted", "instrText": "code", "delInstrText": "code"}


def paragraphs_in(root: Element) -> dict[tuple[Element, str], list[Run]]:
    """The runs of each paragraph, in order. Its text, its deleted text and its fields' codes are apart."""
    found: dict[tuple[Element, str], list[Run]] = {}
    for element in root.iter(*(f"{{*}}{name}" for name in (*_STREAMS, *_BREAKS, "fldChar"))):
        name, paragraph = local_name(element.tag), next(element.iterancestors("{*}p"), None)
        if paragraph is None or local_name(element.getparent().tag) in ("tabs", "tabLst"):
            continue
        if name in _STREAMS:
            found.setdefault((paragraph, _STREAMS[name]), []).append(Run(element.text or "", element))
        elif name == "fldChar":
            found.setdefault((paragraph, "code"), []).append(Run("\n", None))
        else:
            found.setdefault((paragraph, "text"), []).append(Run(_BREAKS[name], None, element))
        # What is deleted in two places is no one word.
        if name == "t" and (paragraph, "deleted") in found:
            found[paragraph, "deleted"].append(Run(" ", None))
    return found
