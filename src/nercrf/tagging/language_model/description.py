"""The YAML file that names a language model, and says what to ask it for."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.files import suffix_of

_VERSION, _MOST_PARALLEL = 1, 256
_KINDS: dict[str, tuple[Any, str]] = {
    "version": (int, "a number"),
    "url": (str, "the address of a server with OpenAI's chat API, such as http://localhost:11434/v1"),
    "model": (str, "the model's name on that server"),
    "key_variable": (str, "the name of the environment variable that holds the key"),
    "types": (dict, "a description under each type's name, such as `dish: a food that can be ordered`"),
    "parallel": (int, f"the number of requests at once, from 1 to {_MOST_PARALLEL}"),
    "replies": (str, "the file that keeps the replies"),
    "options": (dict, "further fields of each request, such as `max_tokens: 2000`"),
}
_REQUIRED = ("url", "model", "types")


def is_description(model: str | os.PathLike[str]) -> bool:
    return suffix_of(os.fspath(model)) in (".yaml", ".yml")


@dataclass(frozen=True, kw_only=True)
class Description:
    path: Path
    url: str
    model: str
    types: dict[str, str]
    replies: Path
    key_variable: str | None = None
    parallel: int = 8
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def fingerprint(self) -> str:
        """Of what decides a reply. The same model may move to another address."""
        asked = (self.model, sorted(self.types.items()), sorted(self.options.items()))
        return hashlib.sha256(ascii(asked).encode()).hexdigest()[:16]


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
        )
    except ValueError:
        return False


def _is_sound(key: str, value: Any) -> bool:
    if not isinstance(value, _KINDS[key][0]):
        return False
    if key == "url":
        return _is_address(value)
    if key == "types":
        has_strings = all(isinstance(part, str) and part.strip() for pair in value.items() for part in pair)
        return has_strings and 0 < len(value) == len({name.casefold() for name in value} - {"o"})
    if key == "key_variable":
        return bool(value.isidentifier())
    return bool(1 <= value <= _MOST_PARALLEL if key == "parallel" else value != "")


def read_description(path: Path) -> Description:
    """No message quotes a value, since a key may have been pasted in the wrong place."""
    from nercrf.core.stored import require_version
    from nercrf.files.yaml_file import read_settings

    settings, lines = read_settings(path)
    if not isinstance(settings, dict):
        raise NercrfError(f"a language model is a YAML mapping with the keys {', '.join(_REQUIRED)}.", str(path))
    settings = {key: value for key, value in settings.items() if value is not None}
    require_version(settings.pop("version", _VERSION), _VERSION, "the file", path)
    for key, value in settings.items():
        if key not in _KINDS:
            raise NercrfError(f"unknown key {key!r}. {suggestion(str(key), _KINDS)}", str(path), lines.get(key, 0))
        if not _is_sound(key, value):
            raise NercrfError(f"`{key}` must be {_KINDS[key][1]}.", str(path), lines.get(key, 0))
    if missing := next((key for key in _REQUIRED if key not in settings), None):
        raise NercrfError(f"`{missing}` is missing. It is {_KINDS[missing][1]}.", str(path))
    replies = path.parent / settings.pop("replies", f"{path.stem}.replies.jsonl")
    return Description(path=path, replies=replies.resolve(), **settings)
