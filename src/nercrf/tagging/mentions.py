"""Which stretches of one text mention the same name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nercrf.core.document import Span
from nercrf.text.names import Names, key_of, units_of
from nercrf.text.patterns import MAX_NAME_UNITS

_PERSON_TYPES = ("per", "pers", "person", "people", "name")
_AFTER_SURNAME = ("jr", "sr", "ii", "iii", "iv", "phd", "md", "esq")


def _own_names(span: Span) -> list[list[str]]:
    """A person's names, surname last, each as its units. Initials are none."""
    words = map(units_of, span.text.replace(",", " ").split()) if span.label.casefold() in _PERSON_TYPES else ()
    bare = (own[:-2] if own[-2:] == ["'", "s"] else own[:-1] if own[-1:] == ["."] else own for own in words)
    return [own for own in bare if max(map(len, own), default=0) > 1 and key_of(own) not in _AFTER_SURNAME]


def other_mentions(text: str, names: Sequence[Span]) -> Iterator[Span]:
    """Each name and each surname in any letter case, and a person's other names as they are written.

    They are found inside longer words too, as in an e-mail address, though not inside a run of letters.
    """
    index = Names[Span]()
    for span in sorted(names, key=lambda span: -span.score):
        units, own = units_of(span.text), _own_names(span)
        # A lone letter or mark is everywhere, and tells nothing.
        if len(units) <= MAX_NAME_UNITS and sum(map(str.isalnum, span.text)) > 1:
            for name in (units, *own[-1:]):
                index.add(name, (None,) * len(name), span)
            for name in (name for name in own[:-1] if name[0][0].isupper()):
                index.add(name, tuple(name), span)
    return (replace(span, start=start, end=end, text=text[start:end]) for start, end, span in index.find(text))


def identities(names: Sequence[Span]) -> list[tuple[str, str]]:
    """For each, a key that all mentions of its name share, and the one type that they go by.

    Part of a person's name is that person, unless the text has two whose name it is part of.
    """
    keys = [key_of(units_of(span.text)) for span in names]
    surest = dict(sorted(zip(keys, names, strict=True), key=lambda pair: pair[1].score))
    parts = {key: frozenset(map(key_of, _own_names(span))) for key, span in surest.items()}
    holders: dict[str, set[str]] = {}
    for key, own in parts.items():
        for part in own:
            holders.setdefault(part, set()).add(key)

    def fullest(key: str) -> str:
        own = parts[key] or {key}
        fuller = sorted(
            (other for other in set.intersection(*(holders.get(part, set()) for part in own)) if len(other) > len(key)),
            key=lambda other: (len(other), other),
        )
        # Initials are not among the parts, yet "J. Smith" is not "Mary Smith".
        fuller = [
            other
            for other in fuller
            if {unit[0] for unit in key.split() if unit.isalpha()} <= {unit[0] for unit in other.split()}
        ]
        return fuller[-1] if fuller and all(parts[other] <= parts[fuller[-1]] for other in fuller) else key

    owners = {key: fullest(key) for key in surest}
    return [(owners[key], surest[owners[key]].label) for key in keys]
