"""Labels inside the text, as Rasa writes them: some [thai](cuisine) food."""

import re
from collections.abc import Iterator
from typing import Any

from nercrf.files.json_values import Records
from nercrf.files.source import Source

# A link's target has a dot, a slash or a hash. Rasa may add a value after a colon, or write the label as JSON.
_LABEL = r"[^\W\d][\w-]*"
_MARKED = re.compile(
    rf"""(?<!!)\[(?P<name>[^\[\]\n]+)\]"""
    rf"""(?:\((?!mailto:|tel:)(?P<label>{_LABEL})(?::(?!//)[^()\n]*)?\)"""
    r"""|\{[^{}\n]*?"entity":\s*"(?P<key>[^"]+)"[^{}\n]*\})"""
)
_SECTION = re.compile(r"\s*(?:##|-)\s*(intent|synonym|regex|lookup):")
_BULLET = re.compile(r"\s*[-*]\s+")


def is_marked(text: object) -> bool:
    return isinstance(text, str) and _MARKED.search(text) is not None


def unmarked(marked: str) -> dict[str, Any]:
    """The text without its marks, and the entities that they gave."""
    parts, entities, size, copied = [], [], 0, 0
    for match in _MARKED.finditer(marked):
        parts += [marked[copied : match.start()], match["name"]]
        start = size + match.start() - copied
        size, copied = start + len(match["name"]), match.end()
        entities.append({"start": start, "end": size, "label": match["label"] or match["key"]})
    return {"text": "".join([*parts, marked[copied:]]), "entities": entities}


def looks_like(source: Source) -> bool:
    return source.options.format is None and any(is_marked(line) for _, line in source.head)


def _examples(source: Source) -> Iterator[tuple[int, str]]:
    """In a file of Rasa's, the examples of its intents; in any other, every line."""
    is_rasas, section = any(_SECTION.match(line) for _, line in source.head), ""
    for number, line in source.lines():
        bullet = _BULLET.match(line)
        if heading := _SECTION.match(line):
            section = heading[1]
        elif is_rasas and not line[:1].isspace() and not bullet and line.strip():
            section = section if line.startswith("#") else ""
        elif line.strip() and (not is_rasas or (bullet and section == "intent")):
            yield number, line[bullet.end() if bullet else 0 :].strip()


def records(source: Source) -> Records:
    return ((number, unmarked(example)) for number, example in _examples(source))
