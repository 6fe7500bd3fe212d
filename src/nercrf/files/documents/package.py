"""The zip of XML parts that Word and Excel write. Only parts of known kinds are kept, and no link is followed."""

import base64
import io
import posixpath
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from nercrf.core.errors import first_line
from nercrf.files.source import Source

MAX_UNPACKED_BYTES, MAX_PARTS = 500_000_000, 10_000
Element = Any
"""One of lxml's."""
_CONTENT_TYPES = "[Content_Types].xml"
_COMMON_KINDS = (
    "officeDocument core-properties custom-properties customProperties styles theme themeOverride comments chart "
    "chartStyle chartColorStyle chartUserShapes diagramData diagramLayout diagramQuickStyle diagramColors "
    "diagramDrawing"
)
_PICTURE_KINDS = ("image", "hdphoto")
_LEFT_OUT_AS = {
    **dict.fromkeys(("oleObject", "package", "aFChunk", "control", "font"), "embedded files"),
    **dict.fromkeys(("vbaProject",), "macros"),
}
# The schema lets none of these be empty.
_WRAPPERS = frozenset(
    [
        "oleObjects",
        "controls",
        "customProperties",
        "externalReferences",
        "embeddedFontLst",
        "ext",
        "extLst",
        "AlternateContent",
        "Choice",
        "Fallback",
        "oleObject",
    ]
)
_MAIN_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml",
    ".dotx": "application/vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml",
    ".docm": "application/vnd.ms-word.document.macroEnabled.main+xml",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_GREY_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGO4AwAA3gDdTOk2FAAAAABJRU5ErkJggg=="
)


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def remove(element: Element) -> None:
    """With each wrapper around it that then holds nothing."""
    parent = element.getparent()
    if parent is None:
        return
    parent.remove(element)
    if not len(parent) and local_name(parent.tag) in _WRAPPERS:
        remove(parent)


def _relations_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    """
    Attributes:
        parts: The root of each XML part, by its name.
        kinds: What each of those is, by the last word of its relationship's type.
        links: The relationships that lead out of the file.
        dropped_kinds: Those of the parts that are left out.
    """

    def __init__(self, source: Source, kinds: Collection[str], *, keeps_pictures: bool = False) -> None:
        self._source, self._wanted, self._keeps_pictures = source, {*_COMMON_KINDS.split(), *kinds}, keeps_pictures
        self.parts, self.kinds, self.links = dict[str, Element](), dict[str, str](), list[Element]()
        self.left_out, self.dropped_kinds = Counter[str](), set[str]()
        self._relations, self._targets = dict[str, Element](), dict[tuple[str, str], str]()
        self._pictures: dict[str, tuple[str, bytes]] = {}
        self._dropped: set[str] = set()
        try:
            with source.binary() as file, ZipFile(file) as self._archive:
                self._read()
        except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, UnicodeError, OSError) as error:
            raise source.error(f"the file is damaged ({first_line(error)}). Open it, and save it again.") from error

    def _read(self) -> None:
        members = self._archive.infolist()
        if len(members) > MAX_PARTS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            limits = f"{MAX_UNPACKED_BYTES // 10**6} MB or {MAX_PARTS:,} parts"
            raise self._source.error(f"unpacked, the file has more than {limits}. Split it.")
        self._members = {member.filename.lower(): member for member in members if not member.is_dir()}
        self._types = self._parsed(_CONTENT_TYPES)
        waiting = [""]
        while waiting:
            waiting += self._follow(waiting.pop(0))
        if "officeDocument" not in self.kinds.values():
            raise self._source.error("the file is damaged: it has no main part. Open it, and save it again.")
        known = {name.lower() for name in (_CONTENT_TYPES, *self.parts, *self._pictures, *self._dropped)}
        self.left_out["parts that hold no text of the document"] += sum(
            name not in known and not name.endswith(".rels") for name in self._members
        )

    def _bytes(self, name: str) -> bytes:
        if name.lower() not in self._members:
            raise self._source.error(f"the file is damaged: it lacks {name}. Open it, and save it again.")
        try:
            return self._archive.read(self._members[name.lower()])
        except ValueError as error:
            raise BadZipFile(first_line(error)) from error

    def _parsed(self, name: str) -> Element:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self._bytes(name), parser)
        except etree.XMLSyntaxError as error:
            message = f"{name} is damaged or nested too deeply, on its line {error.lineno}. Open it, and save it again."
            raise self._source.error(message) from None
        if root.getroottree().docinfo.doctype:
            raise self._source.error(f"{name} has a DOCTYPE, which no office program writes. Save it again.")
        return root

    def _follow(self, part: str) -> Iterator[str]:
        """Gives the parts that it newly leads to."""
        if _relations_of(part).lower() not in self._members:
            return
        relations = self._relations[part] = self._parsed(_relations_of(part))
        for relation in list(relations):
            kind, target = relation.get("Type", "").rpartition("/")[2], relation.get("Target", "")
            name = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")
            if relation.get("TargetMode") == "External" or kind == "hyperlink":
                self.links.append(relation)
            elif kind in _PICTURE_KINDS and name.lower() in self._members:
                relation.set("Target", posixpath.relpath(self._picture(name), posixpath.dirname(part) or "."))
            elif kind in self._wanted and name.lower() in self._members:
                self._targets[part, relation.get("Id")] = name
                if name not in self.parts:
                    self.parts[name], self.kinds[name] = self._parsed(name), kind
                    yield name
            else:
                self._drop(part, relation)
                self.dropped_kinds.add(kind)
                if kind in _LEFT_OUT_AS and name not in self._dropped:
                    self._dropped.add(name)
                    self.left_out[_LEFT_OUT_AS[kind]] += 1

    def _picture(self, name: str) -> str:
        """Its new name, since the old one may tell something. One that is left out becomes a grey box."""
        if name not in self._pictures:
            suffix = posixpath.splitext(name)[1].lower() if self._keeps_pictures else ".png"
            content = self._bytes(name) if self._keeps_pictures else _GREY_PIXEL
            self._pictures[name] = f"{name.partition('/')[0]}/media/image{len(self._pictures) + 1}{suffix}", content
            self.left_out["pictures"] += not self._keeps_pictures
        return self._pictures[name][0]

    def _drop(self, part: str, relation: Element) -> None:
        """The relationship, and whatever in the part refers to it."""
        relation.getparent().remove(relation)
        if part not in self.parts:
            return
        path = "//@*[contains(namespace-uri(), 'relationships') and . = $id]"
        for reference in self.parts[part].xpath(path, id=relation.get("Id", "")):
            element = reference.getparent()
            if local_name(element.tag) == "pageSetup" or element.getparent() is None:
                del element.attrib[reference.attrname]
            else:
                remove(element)

    @property
    def main(self) -> str:
        return next(name for name, kind in self.kinds.items() if kind == "officeDocument")

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def target_of(self, part: str, element: Element) -> str | None:
        """The part that an element of `part` refers to."""
        ids = (value for key, value in element.attrib.items() if key.endswith("relationships}id"))
        return self._targets.get((part, next(ids, "")))

    def parts_under(self, part: str) -> list[str]:
        return [name for (owner, _), name in self._targets.items() if owner == part]

    def remove(self, name: str) -> None:
        del self.parts[name], self.kinds[name]
        for part, relations in self._relations.items():
            relations[:] = [one for one in relations if self._targets.get((part, one.get("Id"))) != name]

    def _content_types(self, suffix: str | None) -> Element:
        """Stated anew, for exactly the parts that are written."""
        types, override = self._types, self._types.tag.replace("Types", "Override")
        by_name = {entry.get("PartName", "").lstrip("/").lower(): entry.get("ContentType") for entry in types}
        by_suffix = {f".{entry.get('Extension', '').lower()}": entry.get("ContentType") for entry in types}

        def type_of(name: str) -> str:
            stated = by_name.get(name.lower()) or by_suffix.get(posixpath.splitext(name)[1].lower())
            return stated or "application/xml"

        stated = {name: type_of(name) for name in self.parts}
        stated[self.main] = _MAIN_TYPES.get(suffix or "", stated[self.main])
        stated |= {
            new: type_of(old) if self._keeps_pictures else "image/png" for old, (new, _) in self._pictures.items()
        }
        relations = {"Extension": "rels", "ContentType": "application/vnd.openxmlformats-package.relationships+xml"}
        types[:] = [types.makeelement(types.tag.replace("Types", "Default"), relations)]
        types.extend(
            types.makeelement(override, PartName=f"/{name}", ContentType=kind) for name, kind in stated.items()
        )
        return types

    @property
    def written_names(self) -> Iterator[str]:
        """All that is copied without being an XML part's content."""
        yield from self.parts
        yield from (relation.get("Type", "").rpartition("/")[2] for relation in self.links)

    def save(self, output: BinaryIO, suffix: str | None) -> None:
        """Office opens a file only if its type fits the `suffix` of its name."""
        from lxml import etree

        roots = {_CONTENT_TYPES: self._content_types(suffix)} | self.parts
        roots |= {_relations_of(part): root for part, root in self._relations.items() if part in self.parts or not part}
        with ZipFile(content := io.BytesIO(), "w") as archive:
            for name, root in roots.items():
                xml = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
                archive.writestr(ZipInfo(name), xml, ZIP_DEFLATED)
            for name, picture in self._pictures.values():
                archive.writestr(ZipInfo(name), picture)
        output.write(content.getvalue())
