"""Weak labels come first, a person's last, and they never make the model worse."""

import random

import pytest
import torch
from chat_server import chat_server, describe, knowing
from runs import Interrupt
from samples import lines
from tiny import flags, mentions, weights

from nercrf import Callback, NercrfError, Tagger, train
from nercrf.training.labels.splits import load_splits
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe_file import load_recipe
from nercrf.training.signals import TrainingInterrupted
from nercrf.training.stages import stages_of

PEOPLE = {"Ada": "PER", "Tom": "PER"}
# The teacher knows a place that the gold lacks, and takes music for a place too.
TEACHER = PEOPLE | {"Oslo": "LOC", "London": "LOC", "music": "LOC"}
TRUTH = PEOPLE | {"Oslo": "LOC"}


def records(lexicon, seen, numbers):
    texts = [f"{who} saw {what} on day {number}" for number in numbers for who in PEOPLE for what in seen]
    return [
        {
            "text": text,
            "label": [[at, at + len(name), label] for name, label in lexicon.items() if (at := text.find(name)) >= 0],
        }
        for text in texts
    ]


WEAK = records(TEACHER, ["Oslo", "London", "music"], range(20))
GOLD = records(TRUTH, ["Oslo", "music"], range(20, 30))


@pytest.fixture
def keys(tiny_recipe):
    return tiny_recipe | {"training.min_steps": 40, "training.second_round": 0.5, "training.batch_pieces": 128}


def found(run, text):
    return mentions([Tagger.load(run).predict(text)])


def test_gold_has_the_last_word_and_all_stand_side_by_side(keys, tmp_path):
    covering = WEAK + records(TEACHER, ["Oslo", "music"], range(20, 30))
    run = train(train=GOLD, weak=covering, output=tmp_path, overrides=keys | {"data.holdout": 0.3})
    assert found(run, "Tom saw music on day 3") == [("Tom", "PER")]
    standings = {name: standing.f1 for name, standing in run.distillation.items()}
    assert list(standings) == ["teacher", "weak labels alone", "your labels alone", "student"]
    assert standings["teacher"] == standings["weak labels alone"] < standings["student"] == run.estimated_f1.f1 == 1
    assert "your labels alone" in (tmp_path / "report.html").read_text()
    assert not list(tmp_path.glob(".*"))


def test_weak_labels_alone_measure_agreement_and_name_the_next_step(cli, keys, write, tmp_path):
    weak = write(lines(WEAK), "weak.jsonl")
    result = cli("train", "default", "--weak", weak, "--output", tmp_path / "run", *flags(keys))
    assert "only agreement with the weak labels" in result.out
    assert found(tmp_path / "run", "Tom saw London on day 3") == [("Tom", "PER"), ("London", "LOC")]
    command = result.out.partition("nercrf select")[2].replace("to-correct", str(tmp_path / "to-correct")).split()
    assert cli("select", *command).code == 0


@pytest.mark.slow
def test_the_model_of_gold_alone_stays_if_it_is_better(keys, tmp_path, notices):
    class Spoiling(Callback):
        def after_steps(self, run):
            if run.stage == "your labels after those":
                torch.nn.init.zeros_(run.model.classifier.weight)

    for name, more in (("held", {}), ("given", {"validation": records(TRUTH, ["Oslo", "music"], [31])})):
        more["overrides"] = keys | {"data.holdout": 0.3}
        run = train(train=GOLD, weak=WEAK, output=tmp_path / name, callbacks=[Spoiling()], **more)
        assert run.distillation["student"].f1 < run.distillation["your labels alone"].f1 == run.validation.f1 == 1
        assert found(run, "Tom saw Oslo on day 3") == [("Tom", "PER"), ("Oslo", "LOC")]
    assert notices.text.count("is kept") == 2


def test_shuffled_labels_give_the_very_model_of_gold_alone(keys, tmp_path, notices):
    generator = random.Random(0)

    def at_random(text):
        word = generator.choice(text.split())
        return {
            "text": text,
            "label": [[text.index(word), text.index(word) + len(word), generator.choice(["PER", "LOC"])]],
        }

    shuffled = [at_random(record["text"]) for record in WEAK]
    gold = records(TRUTH, ["Oslo", "music"], range(20, 40))
    taught, alone = (
        train(train=gold, weak=weak, output=tmp_path / str(bool(weak)), overrides=keys) for weak in (shuffled, None)
    )
    torch.testing.assert_close(weights(taught), weights(alone), atol=0, rtol=0)
    assert "hardly ever agree" in notices.text


@pytest.mark.slow
def test_a_language_model_teaches_as_its_file_of_labels_does_and_a_resume_asks_nothing(keys, write, tmp_path):
    texts = write("".join(f"{record['text']}\n" for record in WEAK))
    from_file = train(train=GOLD, weak=WEAK, output=tmp_path / "file", overrides=keys)
    with chat_server(knowing(TEACHER)) as server:
        teacher = describe(tmp_path, server.url, ["PER", "LOC"])
        options = {
            "train": GOLD,
            "teacher": teacher,
            "unlabelled": texts,
            "output": tmp_path / "run",
            "overrides": keys,
            "callbacks": [Interrupt(5, 100)],
        }
        for resume in (False, True):
            with pytest.raises(TrainingInterrupted):
                train(**options, resume=resume)
        run = train(**options, resume=True)
    torch.testing.assert_close(weights(run), weights(from_file), atol=0, rtol=0)
    assert sorted(server.texts) == sorted(record["text"] for record in WEAK)


def first_stage(tmp_path, keys=(), **given):
    splits = load_splits(load_recipe("default", {"adapt": False} | dict(keys)), given)
    return TrainingData(next(stages_of(splits, tmp_path)), "cpu")


def test_the_weak_stage_learns_no_text_that_a_person_labelled_and_patterns_overrule_it(tmp_path, write):
    names = str(write("name,label\nmusic,ART\n", "names.csv"))
    keys = {"data.patterns": names, "partial.types": "per-file"}
    data = first_stage(tmp_path, keys, train=GOLD, weak=[*WEAK, *GOLD], test=WEAK[:1])
    assert {document.text for document in data.documents} == {record["text"] for record in WEAK[1:]}
    assert {label for name, label in mentions(data.documents) if name == "music"} == {"ART"}


def test_types_are_matched_in_any_letter_case_and_other_names_are_refused(tmp_path):
    lower = records({name: label.lower() for name, label in TEACHER.items()}, ["Oslo"], range(20))
    assert first_stage(tmp_path, train=GOLD, weak=lower).tag_set.types == ("LOC", "PER")
    with pytest.raises(NercrfError, match="the weak labels have the types PERSON, and yours only LOC, PER"):
        first_stage(tmp_path, train=GOLD, weak=records(TEACHER | {"Ada": "PERSON"}, ["Oslo"], range(20)))


@pytest.mark.slow
def test_a_type_that_only_the_weak_labels_have_survives_gold_that_does_not_label_it(keys, tmp_path):
    gold = records(PEOPLE, ["Oslo", "music"], range(20, 30))
    run = train(train=gold, weak=WEAK, output=tmp_path, overrides=keys | {"partial.types": "per-file"})
    assert found(run, "Tom saw Oslo on day 3") == [("Tom", "PER"), ("Oslo", "LOC")]


def test_only_the_raw_text_is_sent_and_a_changed_description_sends_nothing(keys, write, tmp_path):
    texts = write("".join(f"{record['text']}\n" for record in WEAK))
    validation = records(TRUTH, ["Oslo"], [31])
    with chat_server(knowing(TEACHER)) as server:
        options = {"train": GOLD, "validation": validation, "unlabelled": texts, "output": tmp_path / "run"}
        teacher = describe(tmp_path, server.url, ["PER", "LOC"])
        with pytest.raises(TrainingInterrupted):
            train(teacher=teacher, overrides=keys, callbacks=[Interrupt(2)], **options)
        assert sorted(server.texts) == sorted(record["text"] for record in WEAK)
        describe(tmp_path, server.url, ["PER", "LOC"], model="another")
        with pytest.raises(NercrfError, match="the language model's `model`, `types` or `options` changed"):
            train(teacher=teacher, overrides=keys, resume=True, **options)
        assert len(server.texts) == len(WEAK)
        describe(tmp_path, server.url, ["PER", "LOC"])
        scored = train(teacher=teacher, overrides=keys | {"distil.score_teacher": True}, overwrite=True, **options)
    assert sorted(server.texts[len(WEAK) :]) == [record["text"] for record in validation]
    assert scored.distillation["teacher"].f1 == 1
