"""Labels that mark only some mentions: how many words lie in entities, and what share of those was marked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from nercrf.core.coverage import Coverage
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.training.recipe import Recipe

_USUAL_RATIO, _HIGHEST_RATE = 0.15, 0.95
_FEWEST_ENTITIES_TO_MEASURE = 10
_RATIO_MARGIN = 0.05


def entity_share(documents: Sequence[Document], is_counted: Callable[[Coverage, str], bool] | None = None) -> float:
    """The share of the documents' words that lie in entities, or in those of some types."""
    marked = {
        (index, word)
        for index, document in enumerate(documents)
        for span in document.entities
        if is_counted is None or is_counted(document.coverage, span.label)
        for word in range(*document.words_between(span.start, span.end))
    }
    return len(marked) / max(1, sum(len(document.words) for document in documents))


def _sampled(documents: Sequence[Document], types: Sequence[str]) -> list[Document]:
    return [document for document in documents if any(map(document.coverage.has_some, types))]


def entity_ratio(recipe: Recipe, documents: Sequence[Document], types: Sequence[str], *, is_needed: bool) -> float:
    """The recipe's; or else the share in the fully labelled documents; or else a usual one."""
    if recipe.partial.entity_ratio != "auto":
        return recipe.partial.entity_ratio
    if not (sampled := _sampled(documents, types)):
        return _USUAL_RATIO
    whole = [document for document in documents if all(map(document.coverage.has_all, types))]
    if sum(len(document.entities) for document in whole) >= _FEWEST_ENTITIES_TO_MEASURE:
        return entity_share(whole)
    if is_needed and not recipe.says_some_mentions:
        raise NercrfError(
            "these labels mark only some mentions, so no word is known to be outside an entity. Add a fully labelled "
            "file with --train, or state the share of words that lie in entities, as in --set "
            "partial.entity_ratio=0.05.",
            sampled[0].source,
            sampled[0].line,
        )
    complete_share = entity_share(sampled, Coverage.has_all)
    return max(_USUAL_RATIO, complete_share + 2 * entity_share(sampled, Coverage.has_some) * bool(complete_share))


def marking_rate(documents: Sequence[Document], types: Sequence[str], ratio: float) -> float:
    sampled = _sampled(documents, types)
    marked, expected = entity_share(sampled, Coverage.has_some), ratio - entity_share(sampled, Coverage.has_all)
    return min(marked / expected, _HIGHEST_RATE) if expected > 0 else _HIGHEST_RATE


def with_sampling_of(train: Sequence[Document], validation: list[Document], recipe: Recipe) -> list[Document]:
    """Validation data that is marked as sparsely as the training data marks only some mentions too."""
    if not (sampled := [document for document in train if document.coverage.is_sampled]):
        return validation
    types = sorted({span.label for document in train for span in document.entities})
    ratio, share = entity_ratio(recipe, train, types, is_needed=False), entity_share(validation)
    if share >= min(ratio - _RATIO_MARGIN, math.sqrt(ratio * entity_share(sampled))):
        return validation
    return [replace(document, coverage=document.coverage.as_sample()) for document in validation]
