"""Labels from patterns. A match is an entity, and nothing is yet known of any other word."""

from collections.abc import Sequence
from dataclasses import replace

from nercrf.core.coverage import NO_TYPES, Coverage
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.text.patterns import Patterns
from nercrf.text.segment import segmented
from nercrf.training.labels.complete import complete
from nercrf.training.recipe import Recipe


def with_pattern_labels(documents: Sequence[Document], recipe: Recipe, patterns: Patterns) -> list[Document]:
    rule = "standard" if recipe.data.word_rule == "auto" else recipe.data.word_rule
    patterns.spell_types_as([span.label for document in documents for span in document.entities])
    completed, coverage = [], Coverage(NO_TYPES, frozenset(patterns.types))
    for document in (segmented(document, rule) for document in documents):
        matches = replace(document, entities=patterns.matched(document)[1], coverage=coverage)
        completed.append(complete(document, matches, nested=recipe.model.nested is True))
    spans = [span for document in completed for span in document.entities]
    if not spans:
        message = "no pattern matches the text. Names match in their own letter case, as whole words."
        raise NercrfError(message, ", ".join(recipe.data.patterns))
    if missing := sorted(set(patterns.types) - {span.label for span in spans}):
        notices.warning("No pattern of %s matches the text, so the model will not have that type.", ", ".join(missing))
    notices.info("The patterns match %d times.", sum(span.from_pattern for span in spans))
    return completed
