"""Reading one file's tags: the names of integer ones, how they are spelt, and where they break their scheme."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nercrf.core.errors import NercrfError, excerpt
from nercrf.core.tags import OUTSIDE, Tag, WordSpan, has_prefix, infer_scheme, spans_of
from nercrf.files.source import Source

INTEGER = re.compile(r"-?\d+")
SPELLINGS = {
    "prefixed": (re.compile(r"([BIESLUM])([-_]\S.*)?"), r"\1\2"),
    "suffixed": (re.compile(r"(\S.*)[-_]([BIESLUM])"), r"\2-\1"),
    "lower-case": (re.compile(r"([bieslum])(-\S.*)"), r"\1\2"),
}


def looks_like_tag(value: str) -> bool:
    return value == "O" or any(pattern.fullmatch(value) for pattern, _ in SPELLINGS.values())


def tag_list(value: object) -> list[str | None]:
    """The tags in a list, or in a string that separates them by blanks or commas. `None` is an unknown one."""
    if isinstance(value, str):
        tags = value.replace(",", " ").split()
        return list(tags) if all(map(looks_like_tag, tags)) or (len(tags) > 1 and "O" in tags) else []
    if not isinstance(value, list) or (value and isinstance(value[0], dict | list | tuple)):
        return []
    # pandas turns ids into floats.
    return [None if tag is None else f"{tag:g}" if isinstance(tag, float) else str(tag).strip() for tag in value]


class TagReader:
    def __init__(self, source: Source, sample: Iterable[str], names: Mapping[str, str] | None = None) -> None:
        """`sample` is some of the file's tags, and `names` are those that the file itself gives its integers."""
        counts, unknown = Counter(sample), source.options.unknown_tag
        if any(map(INTEGER.fullmatch, counts)) and "O" not in counts and (names is None or source.options.labels):
            names = integer_names(source)
        spelt = Counter(names.values()) if names else counts
        self._spelling = _spelling({name: spelt[name] for name in spelt if name not in ("O", "o", unknown)})
        self._source, self._options, self._names = source, source.options, names or {}
        self._tags: dict[str, Tag | None] = {"O": OUTSIDE, self._options.unknown_tag: None}
        self._canonical = {OUTSIDE: "O"}
        self._pair_lines: defaultdict[tuple[Tag, Tag], array[int]] = defaultdict(lambda: array("I"))

    def _parse(self, value: str, line: int) -> Tag | None:
        name = value
        if INTEGER.fullmatch(value) and self._names:
            if value in ("-1", "-100") and value not in self._names:
                return None
            if value not in self._names:
                raise self._source.error(f"the tag id {value} is not among the {len(self._names)} label names.", line)
            name = self._names[value]
        elif INTEGER.fullmatch(value):
            letter = " If this is the letter O mistyped, correct it." if value == "0" else ""
            raise self._source.error(
                f"the tag {value} is a number, and nothing names the tags. Pass --labels with a file or a list "
                f"(O,B-PER,I-PER), or put label.json beside the data.{letter}",
                line,
            )
        if name == "O" or (name == "o" and self._spelling == "lower-case"):
            return OUTSIDE
        if self._spelling == "bare" and self._options.scheme in (None, "io"):
            if name and name not in ("o", "_", "-") and not name.startswith(("B-", "I-")) and "*" not in name:
                return self._canonical_tag(Tag("I", name), f"I-{name}")
        elif self._spelling != "bare":
            pattern, template = SPELLINGS[self._spelling]
            if match := pattern.fullmatch(name):
                prefixed = match.expand(template)
                prefixed = prefixed[0].upper() + prefixed[1:]
                return self._canonical_tag(Tag.parse(prefixed), prefixed)
        if name in ("-", "_"):
            message = f"unknown tag {name!r}. If it marks a word whose label is not known, pass --unknown-tag {name}"
            raise self._source.error(message, line)
        header = " If this is a header, pass its names as --word-column and --tag-column." if line == 1 else ""
        raise self._source.error(
            f"unknown tag {excerpt(name)}. A tag is O, or a prefix and a type such as B-PER, spelt the same way "
            f"throughout. Correct it, or name the right column with --tag-column.{header}",
            line,
        )

    def _canonical_tag(self, tag: Tag, name: str) -> Tag:
        self._canonical.setdefault(tag, name)
        return tag

    def sentence(self, values: Sequence[str], lines: Sequence[int]) -> tuple[list[WordSpan], list[int]]:
        """The entities of a sentence, and the indices of its words of unknown label."""
        tags, unknown = [OUTSIDE] * len(values), []
        previous: Tag | None = OUTSIDE
        for index, value in enumerate(values):
            if value == "O" and previous is OUTSIDE:
                continue
            if value not in self._tags:
                self._tags[value] = self._parse(value, lines[index])
            tag = self._tags[value]
            if tag is None:
                unknown.append(index)
            elif previous is not None and not (tag is OUTSIDE and previous is OUTSIDE):
                self._pair_lines[previous, tag].append(lines[index])
            tags[index], previous = tag or OUTSIDE, tag
        if previous not in (None, OUTSIDE):
            self._pair_lines[previous, OUTSIDE].append(lines[-1])
        return spans_of(tags, strict_scheme=self._options.scheme if self._options.strict else None), unknown

    def _scheme(self) -> str:
        scheme = infer_scheme(self._canonical.values())
        if scheme not in ("iob1", "iob2"):
            return scheme
        openings: Counter[str] = Counter()
        for (previous, tag), lines in self._pair_lines.items():
            if tag.label != previous.label:
                openings[tag.role] += len(lines)
        return "iob1" if openings["I"] > openings["B"] else "iob2"

    def finish(self) -> None:
        """Record the scheme, which only the whole file shows, and the tags that break it."""
        if len(self._canonical) == 1:
            return
        scheme = self._options.scheme or self._scheme()
        self._source.findings.detect("scheme", scheme)
        outcome = "the entity is left out" if self._options.strict else "read by conlleval's rule"
        broken = [
            (
                line,
                f"{self._canonical[tag]} cannot follow {self._canonical[previous]} in {scheme.upper()}; {outcome}.",
            )
            for (previous, tag), lines in self._pair_lines.items()
            if not tag.may_follow(previous, scheme)
            for line in lines
        ]
        for line, message in sorted(broken):
            self._source.report("ill-formed tags", line, message)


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
    source = Source(path)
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


def integer_names(source: Source) -> dict[str, str] | None:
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
