"""A short YAML file of settings, with the line of each key."""

from pathlib import Path
from typing import Any

import yaml

from nercrf.core.errors import NercrfError, first_line
from nercrf.files.source import Source

_MAX_CHARACTERS = 100_000


def _key_lines(node: yaml.Node | None, source: str, prefix: str = "") -> dict[str, int]:
    lines: dict[str, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name, line = f"{prefix}{key.value}", key.start_mark.line + 1
        if name in lines:
            raise NercrfError(f"'{name}' is already set on line {lines[name]}. Merge the two.", source, line)
        lines |= {name: line, **_key_lines(value, source, f"{name}.")}
    return lines


def read_settings(path: Path) -> tuple[Any, dict[str, int]]:
    """Also the line of each key, under its dotted name."""
    text = Source(path).text()
    try:
        # Aliases can make a small file expand without bound, and settings are too short to need them.
        if len(text) > _MAX_CHARACTERS or any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise NercrfError(
                f"the file may have at most {_MAX_CHARACTERS:,} characters, and no YAML aliases.", str(path)
            )
        return yaml.safe_load(text) or {}, _key_lines(yaml.compose(text, yaml.SafeLoader), str(path))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or first_line(error)
        raise NercrfError(f"not valid YAML: {problem}.", str(path), mark.line + 1 if mark else 0) from error
