"""Scoring any system's output. This needs no model and no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from nercrf.core.errors import NercrfError
from nercrf.core.outputs import refuse_replacing
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.formats.column_jobs import NESTED_LAYER, tag_columns
from nercrf.corpus.formats.column_sample import sample_rows
from nercrf.corpus.load import Data, name_of, read_corpus
from nercrf.evaluation.evaluate import read_gold
from nercrf.evaluation.lineup import lined_up
from nercrf.evaluation.reports import write_evaluation_report
from nercrf.evaluation.result import Evaluation, analyse
from nercrf.evaluation.scores import Pair, paired
from nercrf.files.names import share
from nercrf.files.options import ReadOptions
from nercrf.files.source import Source


def pairs_from(gold: Corpus, predicted: Corpus, type_map: Mapping[str, str] | None) -> list[Pair]:
    for corpus in (gold, predicted):
        corpus.require_labels()
    return [
        paired(document, spans, type_map)
        for document, spans in zip(gold.documents, lined_up(gold, predicted), strict=True)
    ]


def as_prediction(reading: ReadOptions, gold: Corpus) -> ReadOptions:
    """Output often repeats the gold tags before its own; but where the gold has a nested layer, so may the output."""
    return replace(reading, is_prediction=all(problem.kind != NESTED_LAYER for problem in gold.findings.problems))


def _are_bare_types(gold: Sequence[str], predicted: Sequence[str]) -> bool:
    """IO tags in which no word is O. Unlike a word and its tag, the two columns have the same values."""
    shared = set(gold) & set(predicted)
    return all(share(column, shared.__contains__) >= 0.5 for column in (gold, predicted))


def _require_two_tag_columns(data: Data, reading: ReadOptions) -> None:
    source = Source(name_of(data), reading)
    if source.path.is_file():
        sample = sample_rows(source)
        width = sample.table.width
        if {width - 2, width - 1} <= set(tag_columns(sample.columns, reading.unknown_tag)):
            return
        if width > 2 and _are_bare_types(*sample.columns[-2:]):
            return
    raise NercrfError(
        "given alone, this must be a file in conlleval's layout, with the gold and the predicted tag as its last "
        "two columns. Otherwise pass two files: GOLD PREDICTED.",
        name_of(data),
    )


def score(
    gold: Data,
    predicted: Data | None = None,
    *,
    strict: bool = False,
    split: str = "test",
    reading: ReadOptions | None = None,
    predicted_column: int | str | None = None,
    train: Data | None = None,
    type_map: Mapping[str, str] | None = None,
    report: str | Path | None = None,
) -> Evaluation:
    """Compare predictions with gold labels, each in any format.

    Args:
        predicted: Leave it out for conlleval's single file, whose last two columns are the gold and the predicted tag.
        predicted_column: Where `predicted` has its labels. The column options of `reading` describe `gold`.
        strict: Leave out entities whose tags break the scheme, instead of reading them by conlleval's rule.
    """
    common = reading or ReadOptions()
    refuse_replacing(report, gold, predicted, train, common.labels)
    title = name_of(gold) if predicted is None else f"{name_of(predicted)} against {name_of(gold)}"
    gold_reading = common
    their_reading = replace(
        common,
        layers=common.reads_layers,
        format=None,
        word_column=None,
        text_column=None,
        tag_column=predicted_column,
        sentence_column=None,
    )
    if predicted is None:
        _require_two_tag_columns(gold, common)
        predicted, gold_reading, their_reading = (
            gold,
            replace(common, tag_column=-2),
            replace(common, tag_column=-1),
        )
    ours = read_gold(gold, gold_reading, split)
    their_reading = as_prediction(replace(their_reading, layers=their_reading.layers or ours.has_layers), ours)
    theirs = read_gold(predicted, their_reading, split)
    if strict:
        ours, theirs = (
            _read_strictly(gold, gold_reading, split, ours, ours),
            _read_strictly(predicted, their_reading, split, theirs, ours),
        )
    training = None if train is None else read_corpus(train, common, "train").documents
    evaluation = analyse(
        pairs_from(ours, theirs, type_map), mode="strict" if strict else "conlleval", training=training
    )
    if report:
        write_evaluation_report(evaluation, report, title)
    return evaluation


def _read_strictly(data: Data, reading: ReadOptions, split: str, lenient: Corpus, gold: Corpus) -> Corpus:
    theirs, expected = (next(iter(corpus.findings.detected.get("scheme", ())), None) for corpus in (lenient, gold))
    # Output that lacks B- tags looks like IO or IOB1. Beside BIO labels, it is broken BIO.
    scheme = "iob2" if theirs in ("io", "iob1") and expected not in ("io", "iob1", None) else theirs
    if scheme is None:
        return lenient
    return read_corpus(data, replace(reading, scheme=reading.scheme or scheme, strict=True), split)
