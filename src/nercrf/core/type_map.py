"""Renaming, merging and dropping entity types. A type that is renamed to O is dropped."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.span import Span
from nercrf.core.tags import Tag

TypeMap = Mapping[str, str]


def parse_pairs(assignments: Iterable[str]) -> dict[str, str]:
    pairs = [part.partition("=") for assignment in assignments for part in assignment.split(",")]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise NercrfError("--map takes OLD=NEW pairs, such as PERSON=PER,MISC=O.")
    return {old.strip(): new.strip() for old, _, new in pairs}


def require_known(type_map: TypeMap, types: Iterable[str]) -> None:
    """A misspelt name would leave its type as it was."""
    known = set(types)
    if unknown := sorted(type_map.keys() - known):
        raise NercrfError(f"--map renames {unknown[0]!r}, but there is no such type. {suggestion(unknown[0], known)}")


def renamed_types(types: Iterable[str], type_map: TypeMap) -> frozenset[str]:
    return frozenset(type_map.get(label, label) for label in types) - {"O"}


def renamed_spans(spans: Iterable[Span], type_map: TypeMap) -> list[Span]:
    """Of those that become the same, the last stays."""
    named = (replace(span, label=type_map[span.label]) if span.label in type_map else span for span in spans)
    return list({span.key: span for span in named if span.label != "O"}.values())


def renamed(document: Document, type_map: TypeMap) -> Document:
    coverage = document.coverage.renamed(type_map)
    return replace(document, entities=renamed_spans(document.entities, type_map), coverage=coverage)


def renamed_stack(stack: Iterable[Tag], type_map: TypeMap) -> tuple[Tag, ...]:
    named = (tag._replace(label=type_map.get(tag.label, tag.label)) for tag in stack)
    return tuple(tag for tag in named if tag.label != "O")
