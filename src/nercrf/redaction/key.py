"""What stands in for each removed value, and the key that keeps it."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_path, naming, open_text, sole_use
from nercrf.core.span import Span, SpanIndex
from nercrf.core.stored import require_version
from nercrf.files.cells import Edit, edited
from nercrf.files.json_values import to_json
from nercrf.redaction.journal import Journal, text_digest, undoing
from nercrf.redaction.mentions import Mentions, spelling_rank
from nercrf.redaction.placeholders import answered_pattern, type_as_written, type_of
from nercrf.redaction.recognizers import recognized
from nercrf.text.names import Names, units_of
from nercrf.text.people import is_person
from nercrf.text.view import escaper_for

KEY_VERSION = 2
_FORMAT = "nercrf redaction key"
_LONGEST_COMMON_NUMBER = 4
Entry = Mapping[str, Any]
_SHAPES = (
    {"placeholder"},  # One that stood in an input, and so is not given out.
    {"placeholder", "identity", "text"},  # A later entry for the same one has a better spelling.
    {"fake", "identity", "text"},
    {"full_name"},  # Of someone whose fake name is stored word by word.
    {"file", "name"},
    {"output", "name", "encoding", "passes", "cells"},  # A journal.
)


def _cased_like(written: str, fake: str, original: str) -> str:
    if written == fake:
        return original
    return original.upper() if written.isupper() else original.lower() if written.islower() else original


class Key:
    """One that has no file lasts as long as its results do. An `identity` is what all mentions of a value share."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._texts: dict[str, str | None] = {}
        """By placeholder or fake."""
        self._stand_ins: dict[str, str] = {}
        self._counts = Counter[str]()
        self._types: set[str] = set()
        self._fakes = Names[str]()
        self._journals = defaultdict[str, list[Journal]](list)
        self.file_names: dict[str, str] = {}
        """The original of each name that a redacted file was given."""
        self.people = Mentions()
        """The full names, which go from later texts too."""
        self.unknown = set[str]()
        """The placeholders that `restore` has met and could not."""
        for entry in entries:
            self._take(entry)

    @property
    def size(self) -> int:
        return len(self._stand_ins)

    def _take(self, entry: Entry) -> None:
        if "output" in entry:
            self._journals[entry["output"]].append(Journal(**entry))
        elif "file" in entry:
            self.file_names[entry["file"]] = entry["name"]
        elif "fake" in entry:
            self._texts[entry["fake"]], self._stand_ins[f"fake {entry['identity']}"] = entry["text"], entry["fake"]
            units = units_of(entry["fake"])
            self._fakes.add(units, (None,) * len(units), entry["fake"])
        elif "placeholder" in entry:
            self._texts[entry["placeholder"]] = entry.get("text")
            if "identity" in entry:
                self._stand_ins[entry["identity"]] = entry["placeholder"]
                self._types.add(type_of(entry["placeholder"]))

    def _add(self, **entry: Any) -> None:
        self._take(entry)

    def reserve(self, placeholder: str) -> bool:
        """Keep a placeholder that stands in the input from being given out. False if that is too late."""
        if placeholder not in self._texts:
            self._add(placeholder=placeholder)
        return self._texts[placeholder] is None

    def placeholder_for(self, identity: str, label: str, text: str) -> str:
        if placeholder := self._stand_ins.get(identity):
            known = self._texts[placeholder] or ""
            if text != known and spelling_rank(text) > spelling_rank(known):
                self._add(placeholder=placeholder, identity=identity, text=text)
            return placeholder
        name = type_as_written(label)
        self._counts[name] += 1
        while (new := f"[{name}_{self._counts[name]}]") in self._texts:
            self._counts[name] += 1
        self._add(placeholder=new, identity=identity, text=text)
        return new

    def fake_of(self, identity: str) -> str | None:
        return self._stand_ins.get(f"fake {identity}")

    def has(self, stand_in: str) -> bool:
        return stand_in in self._texts

    def add_fake(self, identity: str, fake: str, text: str) -> None:
        self._add(fake=fake, identity=identity, text=text)

    def add_full_name(self, name: str) -> None:
        if " " in name and not any(span.text == name for span in self.people.find(name)):
            self._add(full_name=name)

    def add_file_name(self, file: str, name: str) -> None:
        self._add(file=file, name=name)

    def add_journal(self, journal: Journal) -> None:
        self._add(**vars(journal))

    def journal_of(self, digest: str, name: str = "") -> Journal | None:
        """Of an output that has not been changed: the latest of that name, or else the latest."""
        return max(reversed(self._journals.get(digest, ())), key=lambda journal: journal.name == name, default=None)

    def values(self) -> Iterator[str]:
        return filter(None, self._texts.values())

    def forget_values(self) -> None:
        """Keeps memory flat where nothing will be restored. The numbers go on, so none gets a second meaning."""
        self._texts = {stand_in: None for stand_in, text in self._texts.items() if text is None}
        self._stand_ins, self._fakes = {}, Names()

    def _placeholder_edits(self, text: str) -> Iterator[Edit]:
        for match in answered_pattern(self._types).finditer(text) if "_" in text or "[" in text else ():
            written = "[{}]".format(re.sub(r"[ -](?=\d+$)", "_", match[match.lastindex or 0].replace("\\", "")))
            placeholder = written if written in self._texts else written.upper()
            if placeholder not in self._texts:
                self.unknown.add(written)
            elif value := self._texts[placeholder]:
                yield Edit(*match.span(), value)

    def _fake_edits(self, text: str) -> Iterator[Edit]:
        """A short number is a fake only where it stands as an age, a year or another value does."""
        found = list(self._fakes.find(text))
        values = SpanIndex(Span(*value) for value in (recognized(text) if found else ()))
        for start, end, fake in found:
            if fake.isdecimal() and len(fake) <= _LONGEST_COMMON_NUMBER and not values.overlapping(start, end):
                continue
            yield Edit(start, end, _cased_like(text[start:end], fake, self._texts[fake] or ""))

    def restoring(self, text: str) -> list[Edit]:
        """The edits that put each value back, in its best spelling."""
        found = sorted(
            [*self._placeholder_edits(text), *self._fake_edits(text)], key=lambda edit: (edit.start, -edit.end)
        )
        escaped, edits = escaper_for(text) if found else str, list[Edit]()
        for edit in found:
            if not edits or edits[-1].end <= edit.start:
                edits.append(edit._replace(text=escaped(edit.text)))
        return edits

    def restoring_text(self, text: str) -> list[Edit]:
        """A redacted text that has not been changed gives back exactly its original."""
        journal = self.journal_of(text_digest(text)) if self._journals else None
        return undoing(text, journal.cells[0][1]) if journal else self.restoring(text)

    def restore(self, text: str) -> str:
        return edited(text, self.restoring_text(text))

    def report_unknown(self) -> None:
        if unknown := sorted(self.unknown):
            more = f" and {len(unknown) - 10} more" * (len(unknown) > 10)
            notices.warning("The key does not have %s%s, so that stays.", ", ".join(unknown[:10]), more)
        self.unknown.clear()

    def save(self) -> None:
        """One that has no file has nothing to do."""


def _entries(path: Path) -> tuple[int, list[Entry], bytes]:
    """The version, the entries and their lines. A last line that was cut short was never used in any output."""
    head, _, body = path.read_bytes().partition(b"\n")
    body = body[: body.rfind(b"\n") + 1]
    if not (isinstance(header := _parsed(head), dict) and header.get("format") == _FORMAT):
        raise NercrfError("this is not a key that `nercrf redact --key` wrote.", str(path))
    require_version(header.get("version"), KEY_VERSION, "the key", path)
    entries = list(map(_parsed, body.split(b"\n")[:-1]))
    for line, entry in enumerate(entries, 2):
        if not (isinstance(entry, dict) and entry.keys() in _SHAPES):
            raise NercrfError("the key is damaged. Restore it from a copy.", str(path), line)
    return header["version"], entries, body


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def read_key(path: str | Path) -> Key:
    if not Path(path).is_file():
        raise NercrfError("there is no such key. Pass the file that `nercrf redact --key` wrote.", str(path))
    return Key(_entries(Path(path))[1])


class StoredKey(Key):
    """It only grows, so that saving it before each part of the output costs no more than the new entries."""

    def __init__(self, path: Path) -> None:
        version, entries, lines = _entries(path) if path.exists() else (0, [], b"")
        header = (json.dumps({"format": _FORMAT, "version": KEY_VERSION}) + "\n").encode()
        if version != KEY_VERSION or path.stat().st_size != len(header) + len(lines):
            with atomic_path(path, is_private=True) as staged:
                staged.write_bytes(header + lines)
        path.chmod(0o600)
        self._path, self._unsaved = path, list[Entry]()
        super().__init__(entries)

    def _take(self, entry: Entry) -> None:
        super()._take(entry)
        is_named = "identity" in entry and is_person(type_of(entry.get("placeholder", "")))
        if " " in (name := entry["text"] if is_named else entry.get("full_name", "")):
            self.people.add(name, Span(0, 1, type_of(entry["placeholder"]) if is_named else "PER", text=name))

    def _add(self, **entry: Any) -> None:
        self._take(entry)
        self._unsaved.append(entry)

    def save(self) -> None:
        if self._unsaved:
            with naming(self._path), open_text(self._path, "a") as file:
                file.writelines(f"{to_json(entry)}\n" for entry in self._unsaved)
                file.flush()
                os.fsync(file.fileno())
            self._unsaved.clear()


@contextmanager
def open_key(path: str | Path | None) -> Iterator[StoredKey | None]:
    """Two runs that added to one key at once would give a placeholder two meanings."""
    if path is None:
        yield None
        return
    with sole_use(Path(path), "--key"):
        yield StoredKey(Path(path))
