"""What each word may be tagged as, and learning from unfinished annotation."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from tiny import LABELS, corpus, cutter

from nercrf import Document, Span, Tagger, TagSet, read_corpus, train
from nercrf.core.coverage import SOME_MENTIONS, WHOLE, Coverage
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.text.windows import whole_window
from nercrf.trainer.examples import TrainingSet
from nercrf.trainer.inputs import Loader
from nercrf.trainer.plan import Plan
from nercrf.trainer.settings import TrainerSettings
from nercrf.training.labels.splits import load_splits
from nercrf.training.recipe_file import load_recipe

ROOT = Path(__file__).parents[2]


def training_set(documents, window=16, labels=LABELS):
    encoder = PieceEncoder(cutter("wordpiece"), window)
    return TrainingSet(map(segmented, documents), TagSet.from_names(labels), encoder)


@pytest.mark.parametrize("packs", [False, True])
def test_every_word_is_trained_once_on_its_first_piece(packs):
    demo = read_corpus("demo", split="test").documents
    long_name = Document("see " + "Ada " * 40, [Span(4, 163, "PER")])
    examples = training_set(
        [
            *(replace(document, entities=[s for s in document.entities if s.label != "MISC"]) for document in demo),
            long_name,
        ]
    )
    plan, trained = Plan([lambda: examples], TrainerSettings(batch_pieces=64, packs=packs)), []
    for _, (batch,) in plan.epoch(0):
        inputs = Loader(plan.shape, plan.is_partial).load(examples, batch, 1).inputs()
        assert inputs.input_ids.numel() <= 64
        assert examples.tag_set.constraints.start[inputs.labels[:, 0][inputs.mask[:, 0]].tolist()].all()
        pieces = inputs.input_ids.flatten()[inputs.first_pieces[inputs.mask]]
        trained += zip(pieces.tolist(), inputs.labels[inputs.mask].tolist(), strict=True)
    whole = [whole_window(index, pieces, 0, len(pieces.starts) - 1) for index, pieces in enumerate(examples.pieces)]
    firsts = [piece for pieces in examples.pieces for piece in pieces.ids[pieces.starts[:-1]].tolist()]
    expected = zip(firsts, examples.allowed(whole).argmax(1).tolist(), strict=True)
    assert sorted(trained) == sorted(expected)
    assert len(trained) == sum(len(document.words) for document in demo) + 41
    assert list(plan.epoch(0)) != list(plan.epoch(1))


@pytest.mark.parametrize(
    ("coverage", "expected"),
    [
        (WHOLE, ["B-PER", "O", "O"]),
        (Coverage(open_ranges=((8, 12),)), ["B-PER", "O", "O B-PER I-PER B-LOC I-LOC"]),
        (Coverage(doubtful=(Span(8, 12, "LOC"),)), ["B-PER", "O", "O B-LOC I-LOC"]),
        (Coverage(frozenset(["PER"])), ["B-PER", "O B-LOC I-LOC", "O B-LOC I-LOC"]),
        (SOME_MENTIONS, ["B-PER", "O B-PER B-LOC I-LOC", "O B-PER I-PER B-LOC I-LOC"]),
    ],
)
def test_what_unfinished_annotation_allows(coverage, expected):
    examples = training_set([Document("Ada saw Oslo", [Span(0, 3, "PER")], coverage=coverage)], labels=LABELS[:5])
    assert [
        " ".join(name for name, on in zip(LABELS, row, strict=False) if on)
        for row in examples.allowed([whole_window(0, examples.pieces[0], 0, 3)])
    ] == expected


def found(result):
    return [(span.text, span.label) for span in Tagger.load(result.output).predict("Ada saw the old Oslo.").entities]


KEPT = {"data.read.duplicates": "keep"}
BOTH, PEOPLE, PLACES = "B-PER O O O B-LOC O", "B-PER O O O O O", "O O O O B-LOC O"


@pytest.fixture
def learn(tiny_recipe, tmp_path):
    def learn(name, data, validation=BOTH, **overrides):
        overrides = tiny_recipe | {"training.min_steps": 60} | overrides
        return train("default", train=data, validation=corpus(validation), output=tmp_path / name, overrides=overrides)

    return learn


def test_corpora_that_each_annotate_some_types(learn, write):
    files = [
        write("".join(json.dumps(document) + "\n" for document in corpus(tags) * 5), f"{index}.jsonl")
        for index, tags in enumerate([PEOPLE, PLACES, PLACES])
    ]
    assert found(learn("plain", files, **KEPT)) == [("Oslo", "LOC")]
    assert {("Ada", "PER"), ("Oslo", "LOC")} <= set(
        found(learn("partial", files, **KEPT, **{"partial.types": "per-file"}))
    )


def test_only_some_mentions_marked(learn):
    data = corpus(PEOPLE, PLACES, *["O O O O O O"] * 4) * 3
    assert found(learn("plain", data)) == []
    assert found(learn("partial", data, **{"partial.mentions": "some", "partial.entity_ratio": 0.33})) == [
        ("Ada", "PER"),
        ("Oslo", "LOC"),
    ]


def test_a_new_type_keeps_the_old_ones(learn):
    old = learn("old", corpus(PEOPLE) * 5, PEOPLE)
    new = learn("new", corpus(PLACES) * 5, PLACES, **{"model.backbone": str(old.output), "partial.types": "new"})
    assert (found(new), new.validation.f1) == ([("Ada", "PER"), ("Oslo", "LOC")], 1)


def test_a_new_type_is_tested_alone(learn, tiny_recipe, tmp_path):
    old, places = learn("old", corpus(PEOPLE) * 5, PEOPLE), corpus(PLACES)
    overrides = tiny_recipe | {"training.min_steps": 60, "model.backbone": str(old.output)}
    new = train(
        "add-types", train=places * 5, validation=places, test=places, output=tmp_path / "new", overrides=overrides
    )
    assert (found(new), new.test.f1) == ([("Ada", "PER"), ("Oslo", "LOC")], 1)


def test_a_text_in_two_files_is_learnt_once(write, notices):
    files = [str(write(json.dumps(corpus(tags)[0]), f"{index}.jsonl")) for index, tags in enumerate([PEOPLE, PLACES])]
    keys = {"data.train": files, "data.validation": files[0]}
    (document,) = load_splits(load_recipe("default", keys), {}).train
    assert ([span.label for span in document.entities], "the two are merged" in notices.text) == (["PER", "LOC"], True)
    assert len(load_splits(load_recipe("default", keys | {"data.read.duplicates": "keep"}), {}).train) == 2
