"""The examples run."""

import json
from pathlib import Path

import pytest

from nercrf import Tagger

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
TEXT = "Marie Curie left London and flew to Paris with Tom."


@pytest.fixture
def example(monkeypatch, capsys):
    import runpy

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_crf_example(example):
    assert "best path: ['B-PER', 'I-PER', 'O']" in example("crf_layer.py")


def test_training_example(example, trained, tmp_path):
    score, *entities = example("train_and_tag.py", tmp_path, trained).splitlines()
    assert score == f"F1: {100 * json.loads((tmp_path / 'results.json').read_text())['test']['f1']:.1f}" != "F1: 0.0"
    expected = Tagger.load(tmp_path).predict("Ada Lovelace flew from London to Oslo.").entities
    assert [line.split()[:2] for line in entities] == [[str(span.start), str(span.end)] for span in expected] != []


def test_trainer_example(example, backbone, tmp_path):
    *_, f1, change, entities = example("huggingface_trainer.py", tmp_path, backbone).splitlines()
    assert (f1, entities) == ("F1 by Viterbi: 1.00", "[('Ada Lovelace', 'PER'), ('Oslo', 'LOC')]")
    assert float(change.split()[-1]) > 0.2


def test_the_example_with_a_loss_of_its_own(example, trained, tmp_path):
    *epochs, summary = example("own_loss.py", tmp_path, trained).splitlines()
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [epoch.split()[-1] for epoch in epochs] == [f"{line['per_type']['MISC']['recall']:.2f}" for line in lines]
    assert (lines[0]["logged"]["largest transition"] > 0, "validation F1" in summary) == (True, True)


def test_hmm_example(example, write):
    for split in ("train", "test"):
        path = write("李明\tO\n住\tO\n在\tO\n北京\tO\n\n" * 5, f"words/{split}.txt")
    assert example("hmm_vs_crf.py", path.parent).count("word F1 100.00") == 2


def test_the_example_that_starts_from_names(example, backbone, tmp_path):
    *_, serving, redacted = example("from_names_to_server.py", tmp_path, backbone).splitlines()
    served = Tagger.load(serving.split()[5])
    assert set(served.types) == {"LOC", "MISC", "ORG", "PER"}
    assert served.redact("Write to ada@example.org.", types=["EMAIL"]).text == "Write to [EMAIL_1]."
    # The tiny model may take the address for a part of a longer name, so its placeholder is open.
    assert redacted.endswith("_1].")
    assert "example.org" not in redacted
    assert "London" not in redacted
