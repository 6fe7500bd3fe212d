"""Whether one system is better than another on the same data."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from pathlib import Path
from statistics import fmean
from typing import Unpack

import numpy as np

from nercrf.core.result import Result
from nercrf.core.settings import Running
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data
from nercrf.evaluation.bootstrap import Counts, interval, rates, resampled, unit_counts
from nercrf.evaluation.costs import Cost, timed
from nercrf.evaluation.evaluate import (
    as_tagger,
    gold_for,
    labelled_for,
    predicted_pairs,
    read_gold,
    reading_for,
)
from nercrf.evaluation.gate import surely_worse
from nercrf.evaluation.score import as_prediction, pairs_from
from nercrf.evaluation.scores import Pair, Scores, paired, span_scores
from nercrf.files.options import ReadOptions
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.model_folder import CONFIG_FILE, local_folder, members_of
from nercrf.tagging.protocol import AnyTagger

System = str | Path | AnyTagger
OVERALL = "overall"
_FEWEST_DOCUMENTS_TO_SWAP = 10


@dataclass(frozen=True)
class Verdict(Result):
    text: str
    label: str
    correct: bool


@dataclass(frozen=True)
class Difference(Result):
    """A sentence, with the spans that only the `first` system has, and those that only the `second` has."""

    file: str
    line: int
    text: str
    first: list[Verdict]
    second: list[Verdict]


@dataclass(frozen=True)
class Change(Result):
    """The second system's F1 less the first's, with its 95% interval."""

    difference: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class SeedComparison(Result):
    """The F1 of each seed's model. The interval of the means' difference is Welch's, and covers the seeds' luck."""

    first: list[float]
    second: list[float]
    difference: float
    interval: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """
    Attributes:
        difference: The second system's F1 less the first's.
        interval: The 95% paired bootstrap interval of the difference.
        significant: Whether that interval leaves out zero.
        per_type: The same for each type.
        worse: Where the second is surely worse, allowing for the number of tests: `overall`, and any types.
        costs: For each system that is a trained model, what it takes to run.
        seeds: Present if both are folders of several seeds.
        examples: The sentences on which the systems differ, with the spans that only one of them has.
    """

    first: Scores
    second: Scores
    difference: float
    interval: tuple[float, float]
    significant: bool
    per_type: dict[str, Change]
    worse: list[str]
    costs: list[Cost | None]
    seeds: SeedComparison | None
    examples: list[Difference]


def _is_model(name: str | Path) -> bool:
    return (
        is_description(name)
        or not Path(name).exists()
        or (Path(name) / CONFIG_FILE).is_file()
        or bool(members_of(name))
    )


def _answers(
    system: System, gold: Corpus, split: str, type_map: Mapping[str, str] | None, running: Running
) -> tuple[list[Pair], Cost | None]:
    if not (isinstance(system, AnyTagger) or _is_model(system)):
        predicted = read_gold(system, as_prediction(ReadOptions(layers=gold.has_layers), gold), split)
        return pairs_from(gold, predicted, type_map), None
    tagger = as_tagger(system, **running)
    documents = gold_for(tagger, gold, type_map)
    if not tagger.has_probabilities:
        return predicted_pairs(tagger, documents, type_map), None
    tagged, cost = timed(tagger.with_probabilities(), documents)
    return [paired(one, found.entities, type_map) for one, found in zip(documents, tagged, strict=True)], cost


def _over_seeds(
    systems: Sequence[System], gold: Corpus, type_map: Mapping[str, str] | None, running: Running
) -> SeedComparison | None:
    names = [system.location if isinstance(system, AnyTagger) else os.fspath(system) for system in systems]
    if not all(name and members_of(name) for name in names):
        return None
    from scipy.stats import ttest_ind

    def f1_of(folder: Path) -> float:
        tagger = as_tagger(folder, **running)
        return span_scores(predicted_pairs(tagger, labelled_for(tagger, gold), type_map)).f1

    first, second = ([f1_of(local_folder(name) / member) for member in members_of(name)] for name in names)
    difference = fmean(second) - fmean(first)
    if len(set(first)) == len(set(second)) == 1:
        return SeedComparison(first, second, difference, (difference, difference))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # One side's seeds may all agree.
        low, high = ttest_ind(second, first, equal_var=False).confidence_interval()
    return SeedComparison(first, second, difference, (float(low), float(high)))


def _with_total(counts: Counts) -> Counts:
    """With the sum over all types as the first column."""
    return np.concatenate([counts.sum(1, keepdims=True), counts], axis=1)


def _changes(pairs: Sequence[Sequence[Pair]], types: Sequence[str]) -> list[Change]:
    """Overall, and then for each type."""
    first, second = (_with_total(unit_counts(side, types)) for side in pairs)
    differences = rates(second.sum(0))[:, 2] - rates(first.sum(0))[:, 2]
    samples = rates(resampled(second))[..., 2] - rates(resampled(first))[..., 2]
    return [Change(float(change), interval(column)) for change, column in zip(differences, samples.T, strict=True)]


def worse_in(old: Sequence[Pair], new: Sequence[Pair], types: Sequence[str]) -> list[str]:
    """A document's answers stand or fall together, so they are swapped together wherever there are enough."""
    counts = (_with_total(unit_counts(side, types, _FEWEST_DOCUMENTS_TO_SWAP)) for side in (old, new))
    return list(compress([OVERALL, *types], surely_worse(*counts)))


def _differences(first: Pair, second: Pair) -> Iterator[Difference]:
    gold, sides = first.gold, {"first": first.predicted, "second": second.predicted}
    right, shared = (
        {span.key for span in gold.entities},
        {s.key for s in first.predicted} & {s.key for s in second.predicted},
    )
    only = sorted(
        ((span, name) for name, spans in sides.items() for span in spans if span.key not in shared),
        key=lambda difference: difference[0].key,
    )
    sentences = list(gold.sentences())
    for index, group in groupby(only, key=lambda difference: gold.sentence_at(difference[0].start)):
        spans, sentence = list(group), gold.span_of_words(*sentences[index], "")
        verdicts = (
            [Verdict(span.text, span.label, span.key in right) for span, side in spans if side == name]
            for name in sides
        )
        yield Difference(gold.source, gold.line_at(sentence.start), sentence.text, *verdicts)


def compare(
    first: System,
    second: System,
    data: Data,
    *,
    split: str = "test",
    reading: ReadOptions | None = None,
    type_map: Mapping[str, str] | None = None,
    **running: Unpack[Running],
) -> Comparison:
    """Each system is a model, or a file of its predictions for `data`. `running` goes to `Tagger.load`."""
    gold = read_gold(data, reading_for(second, reading), split, first)
    pairs, costs = zip(*(_answers(system, gold, split, type_map, running) for system in (first, second)), strict=True)
    scores = [span_scores(system_pairs) for system_pairs in pairs]
    types = sorted({*scores[0].per_type, *scores[1].per_type})
    overall, *by_type = _changes(pairs, types)
    low, high = overall.interval
    return Comparison(
        first=scores[0],
        second=scores[1],
        difference=scores[1].f1 - scores[0].f1,
        interval=overall.interval,
        significant=low > 0 or high < 0,
        per_type=dict(zip(types, by_type, strict=True)),
        worse=worse_in(pairs[0], pairs[1], types),
        costs=list(costs),
        seeds=_over_seeds([first, second], gold, type_map, running),
        examples=[example for both in zip(*pairs, strict=True) for example in _differences(*both)],
    )
