"""Scoring a model on labelled data."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from nercrf.core.document import Document
from nercrf.core.errors import notices, suggestion
from nercrf.core.nesting import NESTED
from nercrf.core.outputs import refuse_replacing
from nercrf.core.progress import progress_bar
from nercrf.core.settings import Running, as_paths
from nercrf.core.span import Span
from nercrf.core.tags import UNTYPED
from nercrf.core.type_map import renamed_types
from nercrf.corpus.corpus import Corpus
from nercrf.corpus.load import Data, name_of, read_corpus
from nercrf.decoding.decoder import DecodeOptions, Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.decoding.thresholds import MinScore, require_probabilities
from nercrf.evaluation.analysis import calibration_of
from nercrf.evaluation.operating_point import ThresholdSearch, Wish, wishes_of
from nercrf.evaluation.probabilities import CANDIDATE_FLOOR, token_softmax_spans
from nercrf.evaluation.reports import write_evaluation_report
from nercrf.evaluation.result import Evaluation, analyse
from nercrf.evaluation.scores import Pair, paired
from nercrf.files.findings import announce
from nercrf.files.options import ReadOptions
from nercrf.tagging.model_folder import stored_tags
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import as_segmentation


def require_known_keywords(running: Running) -> None:
    if unknown := sorted(running.keys() - Running.__optional_keys__):
        raise TypeError(f"unexpected keyword {unknown[0]!r}. {suggestion(unknown[0], Running.__optional_keys__)}")


def as_tagger(model: str | Path | AnyTagger, **running: Unpack[Running]) -> AnyTagger:
    require_known_keywords(running)
    return model.with_options(**running) if isinstance(model, AnyTagger) else Tagger.load(model, **running)


def model_name(model: str | Path | AnyTagger) -> str:
    return (model.location or "a model") if isinstance(model, AnyTagger) else os.fspath(model)


def reading_for(model: str | Path | AnyTagger | None, reading: ReadOptions | None) -> ReadOptions | None:
    """A nested model is judged on all layers of tags."""
    has_layers = (
        model.is_nested if isinstance(model, AnyTagger) else model is not None and stored_tags(model).scheme == NESTED
    )
    return replace(reading or ReadOptions(), layers=True) if has_layers else reading


def read_gold(
    data: Data, reading: ReadOptions | None, split: str | None, model: str | Path | AnyTagger | None = None
) -> Corpus:
    """Data with no labels is refused before `model` is loaded, unless that segments: then its words are the labels."""
    corpus = read_corpus(data, reading_for(model, reading), split)
    if isinstance(model, str | Path) and not corpus.has_labels and stored_tags(model).types != (UNTYPED,):
        corpus.require_labels()
    announce(corpus.findings.problems)
    return corpus


def labelled_for(tagger: AnyTagger, corpus: Corpus) -> list[Document]:
    """The documents that the model is to be judged on."""
    if tagger.is_segmenter:
        corpus = replace(corpus, documents=list(map(as_segmentation, corpus.documents)))
    corpus.require_labels()
    return corpus.documents


def gold_for(tagger: AnyTagger, corpus: Corpus, type_map: Mapping[str, str] | None = None) -> list[Document]:
    """The same, with a notice about the types that it cannot find."""
    documents, renamed = labelled_for(tagger, corpus), type_map or {}
    known = {"O", *(renamed.get(label, label) for label in tagger.types)}
    labels = (renamed.get(span.label, span.label) for document in documents for span in document.entities)
    if unknown := Counter(label for label in labels if label not in known):
        notices.warning(
            "The model does not know the types %s; those %d entities count as missed. It knows %s; --map "
            "renames types.",
            ", ".join(sorted(unknown)), unknown.total(), ", ".join(tagger.types),
        )  # fmt: skip
    return documents


def lattices_with_progress(tagger: Tagger, documents: Sequence[Document]) -> list[Lattice]:
    lattices = []
    with progress_bar("Tagging", len(documents)) as advance:
        for lattice in tagger.lattices(documents):
            advance()
            lattices.append(lattice)
    return lattices


def decoded_pairs(
    decoder: Decoder, lattices: Sequence[Lattice], type_map: Mapping[str, str] | None = None
) -> list[Pair]:
    """The lattices hold their gold entities."""
    return [
        paired(lattice.document, tagged.entities, type_map)
        for lattice, tagged in zip(lattices, decoder.decode_all(lattices), strict=True)
    ]


def predicted_pairs(
    tagger: AnyTagger, documents: Sequence[Document], type_map: Mapping[str, str] | None = None
) -> list[Pair]:
    """What a language model leaves unlabelled counts as missed."""
    if tagger.has_probabilities:
        model = tagger.with_probabilities()
        return decoded_pairs(model.decoder, lattices_with_progress(model, documents), type_map)
    tagged = tagger.predict(documents)
    return [paired(gold, found.entities, type_map) for gold, found in zip(documents, tagged, strict=True)]


def evaluate_lattices(
    decoder: Decoder,
    lattices: Sequence[Lattice],
    *,
    training: Sequence[Document] | None = None,
    type_map: Mapping[str, str] | None = None,
    wishes: Sequence[Wish] = (),
) -> Evaluation:
    """The lattices hold their gold entities."""
    batch = LatticeBatch(decoder, lattices)
    gold = batch.documents
    likely = decoder.unfiltered.decode_batch(batch, DecodeOptions(candidates=CANDIDATE_FLOOR))
    is_filtered = decoder.thresholds or decoder.floor

    def pairs_of(spans: Iterable[Iterable[Span]]) -> list[Pair]:
        return [paired(document, found, type_map) for document, found in zip(gold, spans, strict=True)]

    best = pairs_of(tagged.entities for tagged in (decoder.decode_batch(batch) if is_filtered else likely))
    # Of spans that renaming makes the same, the last is kept, and that should be the likeliest.
    everything = (sorted([*one.entities, *(one.candidates or ())], key=lambda span: span.score) for one in likely)
    search = ThresholdSearch(gold, likely, type_map or {})
    wanted = {str(wish): search.granting(wish, decoder.tag_set.types) for wish in wishes}
    by_softmax = pairs_of(token_softmax_spans(batch))
    calibration = calibration_of(best, pairs_of(everything), by_softmax, decoder.temperature, wanted)
    types = {*decoder.tag_set.types, *(span.label for lattice in lattices for span in lattice.matches)}
    return analyse(
        best, training=training, calibration=calibration, model_types=sorted(renamed_types(types, type_map or {}))
    )


def evaluate(
    model: str | Path | AnyTagger,
    data: Data,
    *,
    split: str = "test",
    reading: ReadOptions | None = None,
    train: Data | None = None,
    type_map: Mapping[str, str] | None = None,
    min_score: MinScore = 0.0,
    want_recall: float | None = None,
    want_precision: float | None = None,
    report: str | Path | None = None,
    **running: Unpack[Running],
) -> Evaluation:
    """Decode `data` with Viterbi and compare the entities with its labels, by type name.

    Args:
        split: Used when `data` is a folder or a dataset that has splits.
        train: The training data, to tell recall on entities seen there from recall on new ones.
        type_map: New names for types on both sides; `O` drops a type.
        min_score: As in `Tagger.predict`.
        want_recall, want_precision: Find the threshold at which each type has this, from 0 to 1.
        report: An HTML file to write.
        running: Options for `Tagger.load`.
    """
    wishes = wishes_of(want_recall, want_precision)
    require_probabilities(min_score)
    labels, patterns = reading and reading.labels, as_paths(running.get("patterns"))
    refuse_replacing(report, model_name(model), data, train, labels, *patterns)
    corpus = read_gold(data, reading, split, model)
    training = None if train is None else read_corpus(train, reading_for(model, reading), "train").documents
    tagger = as_tagger(model, **running)
    documents = gold_for(tagger, corpus, type_map)
    if tagger.has_probabilities or wishes or min_score:
        tagger = tagger.with_probabilities().at(min_score)
        evaluation = evaluate_lattices(
            tagger.decoder,
            lattices_with_progress(tagger, documents),
            training=training,
            type_map=type_map,
            wishes=wishes,
        )
    else:
        pairs = predicted_pairs(tagger, documents, type_map)
        evaluation = analyse(pairs, training=training, model_types=sorted(renamed_types(tagger.types, type_map or {})))
    if report:
        write_evaluation_report(evaluation, report, f"{model_name(model)} on {name_of(data)}")
    return evaluation
