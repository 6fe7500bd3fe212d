"""How a file spells its tags, and the names of integer ones."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError
from nercrf.core.tags import has_prefix
from nercrf.corpus.findings import Findings
from nercrf.corpus.formats.tags import INTEGER, SPELLINGS
from nercrf.corpus.layout import Layout
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import Source

LABEL_FILES = (
    "label.json", "labels.json", "label2id.json", "id2label.json", "label_map.json", "tag2id.json", "label_config.json",
    "labels.txt", "label.txt", "tags.txt", "classes.txt",
)  # fmt: skip


def _from_json(value: Any) -> dict[str, str]:
    if isinstance(value, list) and all(isinstance(label, dict) for label in value):  # doccano's label export
        return {str(label["id"]): label["text"] for label in value}
    if isinstance(value, list):
        return {str(index): str(name) for index, name in enumerate(value)}
    for key in ("id2label", "label2id", "labels", "names"):
        if key in value:
            return _from_json(value[key])
    if all(key.isdecimal() for key in value):
        return {key: str(name) for key, name in value.items()}
    return {str(int(index)): name for name, index in value.items()}


def _from_file(path: Path) -> dict[str, str]:
    source = Source(path, ReadOptions(), Findings())
    text = source.text().strip()
    if not text.startswith(("[", "{")):
        rows = [line.split() for line in text.splitlines() if line.strip()]
        if all(len(row) == 2 and row[0].isdecimal() != row[1].isdecimal() for row in rows):
            return dict(row if row[0].isdecimal() else row[::-1] for row in rows)
        return _from_json([" ".join(row) for row in rows])
    try:
        return _from_json(json.loads(text))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise source.error("a label file holds a list of tag names, or an object that maps names to ids.") from error


def label_names(source: Source) -> dict[str, str] | None:
    """Each id's name, from the options or from a label file beside the data."""
    labels = source.options.labels
    if labels is None:
        beside = (source.path.with_name(name) for name in LABEL_FILES if source.path.is_file())
        return next((_from_file(path) for path in beside if path.is_file()), None)
    if not isinstance(labels, str | Path):
        return _from_json(list(labels))
    if "," in str(labels) and not Path(str(labels)[:200]).exists():
        return _from_json([name.strip() for name in str(labels).split(",")])
    if not Path(labels).is_file():
        raise NercrfError(
            "there is no such label file. --labels takes a file, or names such as O,B-PER,I-PER.", str(labels)
        )
    return _from_file(Path(labels))


def _spelling(counts: Mapping[str, int]) -> str:
    """That of most entity tags. `bare` tags, such as PER, have no prefix."""
    # A type such as E-mail can pass for a prefixed tag, but B- and I- settle it.
    if not counts or any(has_prefix(name) and name[0] in "BI" for name in counts):
        return "prefixed"
    votes: Counter[str] = Counter()
    for name, count in counts.items():
        votes[next((kind for kind, (pattern, _) in SPELLINGS.items() if pattern.fullmatch(name)), "bare")] += count
    return max(votes, key=lambda kind: (votes[kind], kind != "bare"))


def with_tags(
    source: Source, layout: Layout, tags: Iterable[str], own_names: Mapping[str, str] | None = None
) -> Layout:
    """`own_names` are those that the file itself gives its integers."""
    counts, names = Counter(tags), own_names
    if any(map(INTEGER.fullmatch, counts)) and "O" not in counts and (names is None or source.options.labels):
        names = label_names(source)
    spelt = Counter(names.values()) if names else counts
    spelling = _spelling({name: spelt[name] for name in spelt if name not in ("O", "o", source.options.unknown_tag)})
    return replace(layout, spelling=spelling, names=names or {})
