"""A student's texts, and whole runs."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from runs import Interrupt
from tiny import LABELS, cutter, flags, save_backbone, weights
from transformers import AutoModelForTokenClassification

from nercrf import CrfForTokenClassification, Document, NercrfError, Span, Tagger, read_corpus, train
from nercrf.text.alignment import aligned
from nercrf.text.pieces import PieceEncoder
from nercrf.text.segment import segmented
from nercrf.text.windows import whole_window
from nercrf.trainer.examples import TrainingSet
from nercrf.trainer.inputs import Loader, Shape
from nercrf.trainer.losses import whole_labels
from nercrf.trainer.step import Objective
from nercrf.training.labels.swapping import swapped
from nercrf.training.signals import TrainingInterrupted


def test_the_teachers_text_counts_by_its_weight(backbone):
    model = CrfForTokenClassification.from_backbone(backbone, LABELS)
    objective = Objective(model, whole_labels, is_packed=False).eval()
    documents = [segmented(Document(text, [Span(0, 3, "PER")])) for text in ("Ada left", "Tom left")]

    def loss(*weights):
        examples = TrainingSet(documents, model.config.tag_set, PieceEncoder(cutter("wordpiece"), 32), weights)
        windows = [whole_window(index, pieces, 0, 2) for index, pieces in enumerate(examples.pieces)]
        return objective(Loader(Shape(), False).load(examples, [[window] for window in windows], 1).inputs()).item()

    assert loss(1, 0.7) == pytest.approx(loss(1, 0) + 0.7 * loss(0, 1))
    assert loss(1, 0.7) < loss(1, 1) == loss()


def test_a_swapped_name_keeps_its_type_and_is_the_same_throughout():
    texts = [
        ("Ada Low met Ada Low. Then Oslo fell.", [(0, 7, "PER"), (12, 19, "PER"), (26, 30, "LOC")]),
        ("Bo saw New York", [(0, 2, "PER"), (7, 15, "LOC")]),
    ]
    documents = [aligned(segmented(Document(text, [Span(*span) for span in spans]))) for text, spans in texts]
    copies = list(swapped(documents, 30))[::2]
    assert {document.text for document in copies} == {
        f"{who} met {who}. Then {where} fell." for who in ("Ada Low", "Bo") for where in ("Oslo", "New York")
    }
    for copy in copies:
        again = segmented(Document(copy.text))
        assert (copy.words, copy.sentence_starts, [span.label for span in copy.entities]) == (
            again.words,
            again.sentence_starts,
            ["PER", "PER", "LOC"],
        )
        assert copy.entities[2].text in ("Oslo", "New York")


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text("\n".join(f"So {document.text}" for document in read_corpus("demo", split="train").documents))
    return path


def test_text_alone_teaches_and_the_teacher_reads_it_once(trained, tiny_recipe, text, tmp_path, monkeypatch, notices):
    read, lattices = [], Tagger.lattices

    student = save_backbone(tmp_path / "student", "roberta")
    teacher = Tagger.load(trained)
    monkeypatch.setattr(
        Tagger,
        "lattices",
        lambda tagger, documents: lattices(
            tagger,
            (
                read.append(document.text) or document if tagger.fingerprint == teacher.fingerprint else document
                for document in documents
            ),
        ),
    )
    overrides = tiny_recipe | {"model.backbone": str(student), "training.epochs": 8, "training.batch_pieces": 256}
    result = train("distil", teacher=trained, unlabelled=text, output=tmp_path / "run", overrides=overrides)
    assert (sorted(read), result.validation.f1 > 0.3) == (sorted(text.read_text().splitlines()), True)
    standings = json.loads((tmp_path / "run/results.json").read_text())["distillation"]
    assert (standings["teacher"]["f1"], standings["student"]["f1"]) == (1, result.validation.f1)
    for told in (notices.text, (tmp_path / "run/report.html").read_text(), (tmp_path / "run/README.md").read_text()):
        assert "only agreement with the teacher" in told
    assert not (tmp_path / "run/.teacher").exists()


@pytest.mark.slow
def test_a_run_in_several_parts_resumes_with_the_same_bits(exported, tiny_recipe, text, tmp_path, monkeypatch):
    monkeypatch.setattr("nercrf.training.labels.teacher._CHUNK_WORDS", 500)
    monkeypatch.setattr("nercrf.training.labels.training_data._CHUNKS_IN_MEMORY", 4)
    text = shutil.copy(text, tmp_path)
    options = {
        "data": "demo",
        "teacher": exported.output,
        "unlabelled": text,
        "overrides": tiny_recipe | {"training.batch_pieces": 1024},
    }
    whole = train("distil", output=tmp_path / "whole", **options)
    with pytest.raises(TrainingInterrupted):
        train("distil", output=tmp_path / "broken", callbacks=[Interrupt(whole.validation.step // 2)], **options)
    with pytest.raises(NercrfError, match="this changed: the unlabelled data"):
        train("distil", output=tmp_path / "broken", resume=True, **options | {"unlabelled": [text, text]})
    resumed = train("distil", output=tmp_path / "broken", resume=True, **options)
    assert all(torch.equal(tensor, weights(whole)[name]) for name, tensor in weights(resumed).items())


@pytest.mark.slow
def test_two_processes_distil_as_one(trained, tiny_recipe, text, tmp_path, two_processes):
    overrides = tiny_recipe | {"training.max_steps": 3, "training.device": "cpu", "training.backward_variance": 0}
    script = Path(__file__).parents[2] / "scripts/train.py"
    two_processes(
        script,
        "distil",
        "--teacher",
        trained,
        "--data",
        "demo",
        "--unlabelled",
        text,
        "--output",
        tmp_path / "two",
        *flags(overrides),
    )
    one = train(
        "distil",
        teacher=trained,
        data="demo",
        unlabelled=text,
        output=tmp_path / "one",
        overrides=overrides | {"training.accumulation": 2},
    )
    assert json.loads((tmp_path / "two/results.json").read_text())["validation"]["loss"] == pytest.approx(
        one.validation.loss, rel=1e-3
    )


def test_validation_data_alone_is_held_to_the_teachers_types(trained, text, write, tmp_path):
    with pytest.raises(NercrfError, match="differ from the data's"):
        train("distil", teacher=trained, unlabelled=text, validation=write("Ada B-PERSON\n"), output=tmp_path / "run")


def test_mistakes_are_told_before_any_training(cli, trained, tiny_recipe, write, tmp_path):
    other = save_backbone(
        tmp_path / "other", "bert", AutoModelForTokenClassification, id2label={0: "O", 1: "B-DRUG", 2: "I-DRUG"}
    )
    for arguments, message in [
        (["distil", "--teacher", other], "the teacher's types (DRUG) differ"),
        (
            ["distil", "--teacher", trained, "--unlabelled", write(" \n", "blank.txt")],
            "blank.txt: the unlabelled text is empty",
        ),
        (["distil", "--teacher", trained, "--unlabelled", write('{"text": "a"}\n{', "bad.jsonl")], "bad.jsonl, line 2"),
        (["distil"], "Pass --teacher"),
        (["default", "--unlabelled", trained / "README.md"], "nothing would label"),
    ]:
        result = cli("train", *arguments, "--data", "demo", "--output", tmp_path / "run", *flags(tiny_recipe))
        assert (result.code, message in result.err, (tmp_path / "run").exists()) == (2, True, False)
