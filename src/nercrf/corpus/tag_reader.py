"""Reading one file's tags: how they are spelt, which scheme they follow, and where they break it."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from nercrf.core.errors import excerpt
from nercrf.core.tags import OUTSIDE, Tag, WordSpan, has_prefix, infer_scheme, spans_of
from nercrf.corpus.label_names import label_names
from nercrf.corpus.source import Source

_INTEGER = re.compile(r"-?\d+")
_RESPELLINGS = {
    "prefixed": (re.compile(r"([BIESLUM])([-_]\S.*)?"), r"\1\2"),
    "suffixed": (re.compile(r"(\S.*)[-_]([BIESLUM])"), r"\2-\1"),
    "lower-case": (re.compile(r"([bieslum])(-\S.*)"), r"\1\2"),
}


def looks_like_tag(value: str) -> bool:
    return value == "O" or any(pattern.fullmatch(value) for pattern, _ in _RESPELLINGS.values())


def _spelling(sample: Mapping[str, int]) -> str:
    """How most of the entity tags are spelt. `bare` tags, such as PER, have no prefix."""
    votes: Counter[str] = Counter()
    for name, count in sample.items():
        votes[next((kind for kind, (pattern, _) in _RESPELLINGS.items() if pattern.fullmatch(name)), "bare")] += count
    prefixed = {name[0] for name in sample if has_prefix(name)}
    # A type such as E-mail can pass for a prefixed tag, but B- and I- settle it.
    return "prefixed" if prefixed & {"B", "I"} else max(votes, key=lambda kind: (votes[kind], kind != "bare"))


class TagReader:
    def __init__(self, source: Source, sample: Iterable[str], names: Mapping[str, str] | None = None) -> None:
        """`sample` holds the first tags of the file, and `names` those that the file itself gives its integers."""
        self._source, self._options = source, source.options
        counts = Counter(sample)
        self._names = names
        if any(map(_INTEGER.fullmatch, counts)) and "O" not in counts and (names is None or self._options.labels):
            self._names = label_names(source)
        if self._names:
            counts = Counter(self._names.values())
        spelt = {name: count for name, count in counts.items() if name not in ("O", "o", self._options.unknown_tag)}
        self._spelling = _spelling(spelt) if spelt else None
        self._tags: dict[str, Tag | None] = {"O": OUTSIDE, self._options.unknown_tag: None}
        self._canonical = {OUTSIDE: "O"}
        self._pair_lines: defaultdict[tuple[Tag, Tag], array[int]] = defaultdict(lambda: array("I"))

    def _parse(self, value: str, line: int) -> Tag | None:
        name = value
        if _INTEGER.fullmatch(value) and self._names:
            if value in ("-1", "-100") and value not in self._names:
                return None
            if value not in self._names:
                raise self._source.error(f"the tag id {value} is not among the {len(self._names)} label names.", line)
            name = self._names[value]
        elif _INTEGER.fullmatch(value):
            letter = " If this is the letter O mistyped, correct it." if value == "0" else ""
            raise self._source.error(
                f"the tag {value} is a number, and nothing names the tags. Pass --labels with a file or a list "
                f"(O,B-PER,I-PER), or put label.json beside the data.{letter}",
                line,
            )
        self._spelling = self._spelling or _spelling({name: 1})
        if name == "O" or (name == "o" and self._spelling == "lower-case"):
            return OUTSIDE
        if self._spelling == "bare" and self._options.scheme in (None, "io"):
            if name and name not in ("o", "_", "-") and not name.startswith(("B-", "I-")) and "*" not in name:
                return self._canonical_tag(Tag("I", name), f"I-{name}")
        elif self._spelling != "bare":
            pattern, template = _RESPELLINGS[self._spelling]
            if match := pattern.fullmatch(name):
                prefixed = match.expand(template)
                prefixed = prefixed[0].upper() + prefixed[1:]
                return self._canonical_tag(Tag.parse(prefixed), prefixed)
        raise self._source.error(
            f"unknown tag {excerpt(name)}. A tag is O, or a prefix and a type such as B-PER, spelt the same way "
            "throughout. Correct it, or name the right column with --tag-column."
            + " If this is a header, pass its names as --word-column and --tag-column."
            * (line == 1),
            line,
        )

    def _canonical_tag(self, tag: Tag, name: str) -> Tag:
        self._canonical.setdefault(tag, name)
        return tag

    def sentence(self, values: Sequence[str], lines: Sequence[int]) -> tuple[list[WordSpan], list[int]]:
        """The entities of a sentence, and the indices of its words of unknown label."""
        tags, unknown = [], []
        previous: Tag | None = OUTSIDE
        for index, value in enumerate(values):
            if value not in self._tags:
                self._tags[value] = self._parse(value, lines[index])
            tag = self._tags[value]
            if tag is None:
                unknown.append(index)
            elif previous is not None and not (tag is OUTSIDE and previous is OUTSIDE):
                self._pair_lines[previous, tag].append(lines[index])
            tags.append(tag or OUTSIDE)
            previous = tag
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
