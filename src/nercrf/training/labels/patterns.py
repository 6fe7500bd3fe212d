"""Labels from patterns. A match is an entity, and nothing is yet known of any other word."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from nercrf.core.coverage import NO_TYPES, Coverage
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.span import Span
from nercrf.core.type_map import TypeMap, renamed_spans, renamed_types
from nercrf.corpus.patterns import read_patterns
from nercrf.text.patterns import Patterns
from nercrf.text.segment import segmented
from nercrf.training.labels.complete import completed
from nercrf.training.recipe import Recipe


class PatternSource:
    def __init__(self, patterns: Patterns, type_map: TypeMap) -> None:
        self._patterns = patterns
        self._type_map = type_map
        self.types = renamed_types(patterns.types, type_map)
        self.fingerprint = patterns.fingerprint

    def _matches(self, document: Document) -> list[Span]:
        return renamed_spans(self._patterns.matched(document)[1], self._type_map)

    def label(self, documents: Sequence[Document]) -> list[Document]:
        coverage = Coverage(NO_TYPES, self.types)
        return [replace(document, entities=self._matches(document), coverage=coverage) for document in documents]


def pattern_source(recipe: Recipe, labelled: Iterable[Document]) -> PatternSource:
    """Its types are spelt as `labelled` spells them."""
    patterns = read_patterns(recipe.data.patterns)
    type_map = recipe.data.type_map
    patterns.spell_types_as([*(span.label for document in labelled for span in document.entities), *type_map])
    return PatternSource(patterns, type_map)


def with_pattern_labels(documents: Sequence[Document], recipe: Recipe) -> list[Document]:
    rule = "standard" if recipe.data.word_rule == "auto" else recipe.data.word_rule
    source = pattern_source(recipe, documents)
    split = [segmented(document, rule) for document in documents]
    labelled = completed(split, [source], nested=recipe.model.nested is True)
    spans = [span for document in labelled for span in document.entities]
    if not spans:
        message = "no pattern matches the text. Names match in their own letter case, as whole words."
        raise NercrfError(message, ", ".join(recipe.data.patterns))
    if missing := sorted(source.types - {span.label for span in spans}):
        notices.warning("No pattern of %s matches the text, so the model will not have that type.", ", ".join(missing))
    notices.info("The patterns match %d times.", sum(span.from_pattern for span in spans))
    return labelled
