"""What every stored format is checked for: its version, and the settings that it was made with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError, excerpt, first_line


def require_version(found: object, known: int, what: str, source: str | Path) -> None:
    if not isinstance(found, int) or not 1 <= found <= known:
        raise NercrfError(
            f"{what} has format version {excerpt(found)}, and this nercrf reads up to {known}. Upgrade nercrf.",
            str(source),
        )


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    """A JSON object with a `version`."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        found = content["version"]
    except (ValueError, KeyError, TypeError) as error:
        raise NercrfError(f"the file is damaged ({first_line(error)}). Restore or remove it.", str(path)) from error
    require_version(found, known, "the file", path)
    return content


def refuse_changes(
    before: Mapping[str, object], now: Mapping[str, object], source: str | Path, otherwise: str = "start a new run"
) -> None:
    """Work goes on only under the settings with which it began."""
    # Keys that a later release adds have defaults that keep the earlier behaviour, so they are no change.
    if changed := [key for key in before if before[key] != now.get(key)]:
        details = [key if key.endswith(" data") else f"{key} (from {before[key]} to {now.get(key)})" for key in changed]
        raise NercrfError(
            f"cannot resume, because this changed: {', '.join(details)}. Restore it, or {otherwise}.", str(source)
        )
