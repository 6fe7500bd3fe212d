"""Stand-ins that carry each removal through a file, so that it can be listed once the file is read again."""

import json
import re
import secrets
import string
from typing import IO, Any

from nercrf.files.cells import Edit, Edits
from nercrf.redaction.redacted import Redacted, without_text


class Marks:
    """A mark is one word, so every format keeps it whole. Its number says where `notes` has the rest."""

    def __init__(self, notes: IO[bytes]) -> None:
        self._notes = notes
        self._prefix = "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))
        self._mark = re.compile(rf"{self._prefix}(\d+)x")

    def edits_of(self, result: Redacted) -> Edits:
        edits = []
        spans = result.redactions[::-1]
        for edit in result.edits:
            inside = []
            while spans and spans[-1].start < edit.end:
                inside.append(without_text(spans.pop()))
            offset = self._notes.seek(0, 2)
            self._notes.write(json.dumps([edit.text, edit.end - edit.start, inside]).encode() + b"\n")
            edits.append(Edit(edit.start, edit.end, f"{self._prefix}{offset}x"))
        return edits

    def listed(self, marked: str) -> dict[str, Any]:
        """The redacted text, and its redactions with the offsets of the original."""
        redactions: list[dict[str, object]] = []
        shift = 0

        def placeholder(mark: re.Match[str]) -> str:
            nonlocal shift
            self._notes.seek(int(mark[1]))
            shown, size, spans = json.loads(self._notes.readline())
            start = mark.start() + shift
            redactions.extend(span | {"start": start, "end": start + size} for span in spans)
            shift += size - len(mark[0])
            return str(shown)

        return {"text": self._mark.sub(placeholder, marked), "redactions": redactions}

    def resolved(self, value: Any) -> Any:
        """With placeholders for the marks, at any depth."""
        if isinstance(value, dict):
            return {self.resolved(key): self.resolved(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.resolved, value))
        return self.listed(value)["text"] if isinstance(value, str) and self._prefix in value else value
