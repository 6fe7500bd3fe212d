"""Whether one system is better than another on the same data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Unpack

from nercrf.core.result import Result
from nercrf.core.settings import Running
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data
from nercrf.evaluation.bootstrap import interval, rates, resampled, unit_counts
from nercrf.evaluation.evaluate import (
    as_tagger,
    gold_for,
    predicted_pairs,
    read_gold,
    reading_for,
)
from nercrf.evaluation.score import as_prediction, pairs_from
from nercrf.evaluation.scores import Pair, Scores, span_scores
from nercrf.files.options import ReadOptions
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.protocol import AnyTagger

System = str | Path | AnyTagger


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


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """
    Attributes:
        difference: The second system's F1 less the first's.
        interval: The 95% paired bootstrap interval of the difference.
        significant: Whether that interval leaves out zero.
        examples: The sentences on which the systems differ, with the spans that only one of them has.
    """

    first: Scores
    second: Scores
    difference: float
    interval: tuple[float, float]
    significant: bool
    examples: list[Difference]


def _is_model(name: str | Path) -> bool:
    return is_description(name) or not Path(name).exists() or (Path(name) / "config.json").is_file()


def _pairs(
    system: System, gold: Corpus, split: str, type_map: Mapping[str, str] | None, running: Running
) -> list[Pair]:
    if not (isinstance(system, AnyTagger) or _is_model(system)):
        return pairs_from(
            gold, read_gold(system, as_prediction(ReadOptions(layers=gold.has_layers), gold), split), type_map
        )
    tagger = as_tagger(system, **running)
    return predicted_pairs(tagger, gold_for(tagger, gold, type_map), type_map)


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
    pairs = [_pairs(system, gold, split, type_map, running) for system in (first, second)]
    scores = [span_scores(system_pairs) for system_pairs in pairs]
    types = sorted({*scores[0].per_type, *scores[1].per_type})
    samples = [rates(resampled(unit_counts(system_pairs, types).sum(1)))[:, 2] for system_pairs in pairs]
    low, high = interval(samples[1] - samples[0])
    return Comparison(
        first=scores[0],
        second=scores[1],
        difference=scores[1].f1 - scores[0].f1,
        interval=(low, high),
        significant=low > 0 or high < 0,
        examples=[example for both in zip(*pairs, strict=True) for example in _differences(*both)],
    )
