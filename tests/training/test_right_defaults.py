"""Labels are learnt and scored for what they say, whichever recipe is named."""

import json

import pytest
from samples import lines
from tiny import corpus, cutter, keys, mentions

from nercrf import Document, NercrfError, Span, Tagger, evaluate, train
from nercrf.core.coverage import SOME_MENTIONS
from nercrf.core.nesting import nested_tag_set
from nercrf.core.tags import Tag
from nercrf.evaluation.scores import estimated_figures, paired
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.text.windows import whole_window
from nercrf.trainer.examples import TrainingSet
from nercrf.training.labels.splits import load_splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe_file import load_recipe
from nercrf.training.stages import Stage

TEXT = "Ada saw the old Oslo ."
ADA, OLD, OSLO = (0, 3, "PER"), (12, 15, "LOC"), (16, 20, "LOC")


def splits_of(recipe="default", given=None, **overrides):
    keys = {key.replace("__", "."): value for key, value in overrides.items()}
    return load_splits(load_recipe(recipe, {"adapt": False} | keys), given or {})


def test_yes_or_no_answers_need_a_ratio_and_rejections_are_learnt(tiny_recipe, write, tmp_path):
    answers = [("accept", ADA), ("accept", OSLO), *[("reject", OLD)] * 2]
    rows = (
        {
            "text": TEXT,
            "spans": [dict(zip(("start", "end", "label"), span, strict=True))],
            "answer": said,
            "_view_id": "ner",
        }
        for said, span in answers * 8
    )
    options = {"train": write(lines(rows), "answers.jsonl"), "output": tmp_path / "run"}
    with pytest.raises(NercrfError, match=r"answers.jsonl, line \d+: .*only some mentions.*partial.entity_ratio"):
        train("default", overrides=tiny_recipe, **options)
    # At this ratio a third word must be an entity, and only the rejections say which it is not.
    result = train(
        "default", overrides=tiny_recipe | {"partial.entity_ratio": 0.5, "training.min_steps": 80}, **options
    )
    tagged = Tagger.load(result).predict(TEXT, candidates=0.01)
    assert {ADA, OSLO} <= set(keys(tagged))
    assert OLD not in [span.key for span in (*tagged.entities, *tagged.candidates)]
    assert ("an estimate" in result.caveat, evaluate(result.output, options["train"]).unjudged > 0) == (True, True)


def test_some_mentions_is_one_run_however_it_is_said(write):
    path = str(write(lines(corpus("B-PER O O O O O", "O O O O B-LOC O") * 10), "a.jsonl"))
    one = splits_of(data__train=[{"path": path, "mentions": "some"}])
    other = splits_of(data__train=path, partial__mentions="some")
    assert (one.train, one.validation) == (other.train, other.validation)
    assert all(document.coverage == SOME_MENTIONS for document in one.validation)


def test_on_sampled_labels_right_answers_are_no_errors_and_tagging_everything_is():
    gold = [segmented(Document(TEXT, [Span(*span)], coverage=SOME_MENTIONS)) for span in (ADA, OSLO)]
    right, rest = [Span(*ADA), Span(*OSLO)], [Span(4, 7, "PER"), Span(*OLD)]
    f1 = [
        estimated_figures([paired(document, spans) for document in gold], 0.5).f1
        for spans in (right, right + rest, right[:1])
    ]
    assert f1 == pytest.approx([1, 2 / 3, 2 / 3])


def test_validation_data_as_sparse_as_the_training_data_is_a_sample_too():
    sparse, full = corpus("B-PER O O O O O", "O O O O O O"), corpus("B-PER O O O B-LOC O")
    keys = {"partial__mentions": "some", "partial__entity_ratio": 0.33}
    found = [splits_of(given={"train": sparse, "validation": rows}, **keys).caveat for rows in (sparse, full)]
    assert list(map(bool, found)) == [True, False]


def test_the_share_of_entity_words_is_held_only_where_mentions_are_unmarked(tmp_path, write):
    whole, sample = (
        str(write("".join(f"{name} B-PER\nleft O\n{n} O\n\n" for n in range(12)), name)) for name in ("Ada", "Tom")
    )
    splits = splits_of(data__train=[whole, {"path": sample, "mentions": "some"}], data__validation=whole)
    data = TrainingData(Stage.of(splits, tmp_path), "cpu")
    examples = TrainingSet(data.documents, data.tag_set, PieceEncoder(cutter("wordpiece"), 32))
    sentences = examples.sentences([whole_window(index, examples.pieces[index], 0, 3) for index in (0, 12)])
    assert ([sentence.openings.any() for sentence in sentences], data.entity_ratio) == (
        [False, True],
        pytest.approx(1 / 3),
    )


def test_two_files_over_one_text_nest(write):
    spans = ([0, 12, "ORG"], [8, 12, "LOC"])
    files = [str(write(lines([{"text": "Bank of Oslo", "label": [span]}]), f"{span[2]}.jsonl")) for span in spans]
    (document,) = splits_of("nested", data__train=files, data__validation=files[0]).train
    assert keys(document) == list(map(tuple, spans))


def test_a_stack_that_the_tags_lack_costs_only_its_inner_span():
    tag_set = nested_tag_set("AB", [(Tag("B", "A"), Tag("B", "B"))])
    document = segmented(Document("a b c d", [Span(0, 3, "B"), Span(2, 3, "A"), Span(6, 7, "A")]))
    examples = TrainingSet([document], tag_set, PieceEncoder(cutter("wordpiece"), 32))
    allowed = examples.allowed([whole_window(0, examples.pieces[0], 0, 4)])
    assert [[tag_set.names[tag] for tag in row.nonzero()[0]] for row in allowed[2:]] == [["O"], ["B-A"]]
    assert (examples.inexpressible, allowed[1, tag_set.names.index("I-B")]) == (1, True)


def test_test_text_is_not_trained_on(write, tmp_path, notices):
    shared, other = "Ada B-PER\nsaw O\nthe O\nold O\ntown O\n\n", "Tom B-PER\nleft O\n\n"
    train_file = write(f"-DOCSTART- O\n\n{shared}{other}-DOCSTART- O\n\n{shared}", "train.conll")
    splits = splits_of(data__train=str(train_file), data__validation=str(train_file), data__test=str(write(shared)))
    (document,) = TrainingData(Stage.of(splits, tmp_path), "cpu").documents
    assert (mentions([document]), document.can_judge(Span(4, 7, "PER"))) == ([("Tom", "PER")], False)
    assert "2 training sentences are also test data" in notices.text


@pytest.mark.parametrize(
    ("name", "content", "reading", "texts"),
    [
        ("raw.csv", b"id,note,memo\n1,Bo went to Rome,Cy went to Lima\n", {"text_column": "note"}, ["Bo went to Rome"]),
        ("raw.csv", b"id,note,memo\n1,Bo went to Rome,Cy went to Lima\n", {"text_column": 3}, ["Cy went to Lima"]),
        ("raw.txt", b"Bo went\nto Rome\n\nCy too\n", {"text_unit": "paragraph"}, ["Bo went\nto Rome", "Cy too"]),
        ("raw.txt", "Анна живёт тут\n".encode("cp1251"), {"encoding": "cp1251"}, ["Анна живёт тут"]),
    ],
)
@pytest.mark.parametrize(
    "labelled", ["Zoë B-PER\nleft O\n", json.dumps({"text": "Zoë left", "label": [[0, 3, "PER"]]})]
)
def test_labelled_and_raw_files_are_each_read_by_their_own_options(write, name, content, reading, texts, labelled):
    path = str(write(labelled, "labelled"))
    splits = splits_of(
        data__train=path, data__validation=path, data__unlabelled=str(write(content, name)), data__read=reading
    )
    assert (mentions(splits.train), [document.text for document in splits.unlabelled]) == ([("Zoë", "PER")], texts)


def test_gold_outranks_a_teacher(tiny_recipe, tmp_path):
    def learn(name, tags, recipe="default", **options):
        overrides = tiny_recipe | {"training.min_steps": 60, "distil.swapped_copies": 0}
        return train(
            recipe,
            train=corpus(tags) * 5,
            validation=corpus(tags),
            output=tmp_path / name,
            overrides=overrides,
            **options,
        )

    student = learn("student", "B-PER O O O B-LOC O", "distil", teacher=learn("teacher", "B-LOC O O O B-PER O").output)
    assert keys(Tagger.load(student).predict(TEXT)) == [ADA, OSLO]


def test_validation_text_is_left_out_of_the_raw_text(write):
    labelled = write("Ada B-PER\nsaw O\nthe O\nold O\ntown O\n", "dev.conll")
    raw = write("Ada saw the old town\nTom saw the new town\n", "raw.txt")
    splits = splits_of(
        data__train=str(write("Bo B-PER\nleft O\n")), data__validation=str(labelled), data__unlabelled=str(raw)
    )
    assert [document.text for document in splits.unlabelled] == ["Tom saw the new town"]


def test_a_teacher_does_not_hand_test_text_back(write, tmp_path, trained):
    shared = "Ada B-PER\nsaw O\nthe O\nold O\ntown O\n\n"
    file = {"path": str(write(f"-DOCSTART- O\n\n{shared}Tom B-PER\nleft O\n\n", "train.conll")), "types": ["PER"]}
    splits = splits_of(
        "distil", data__train=[file], data__validation=file["path"], data__test=str(write(shared)),
        distil__teacher=str(trained), distil__swapped_copies=0,
    )  # fmt: skip
    assert [document.text for document in TrainingData(Stage.of(splits, tmp_path), "cpu").documents] == ["Tom left"]


def test_validation_data_with_no_marked_mention_is_scored():
    whole = Document(TEXT, [Span(*ADA)])
    sampled = Document(TEXT, coverage=SOME_MENTIONS)
    pairs = [paired(segmented(document), [Span(*ADA)]) for document in (whole, sampled)]
    assert estimated_figures(pairs, 0.0).precision == 0.5
