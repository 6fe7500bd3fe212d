"""Each benchmark runs, on tiny models and data. No figure is checked, only that it is reached."""

import importlib
import json
import logging
import re
import runpy
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny import LABELS, save_backbone
from transformers import AutoModelForTokenClassification, TrainingArguments

from nercrf.training.recipe_file import dump_recipe, load_recipe

pytestmark = pytest.mark.slow
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SENTENCES = "-DOCSTART- O\n\nAda B-PER\nsaw O\nOslo B-LOC\n\nAn O\niPod B-product\n\n" * 40
SIZES = ("small", "distil", "cpu")
FIGURE = r"(?!0(?:\.0+)?\b(?!\.))\d"
"""Above zero: a benchmark that trains or scores nothing would print that."""
SCRIPTS = {
    "ablation": (["data", "out"], rf"\| CRF \| {FIGURE}"),
    "correction_loop": (["MODEL", "data/eng.train", "data/eng.testb", "out", "1", "10"], r"A model of 8 tasks"),
    "crf_share": (["data"], r"CRF [\d.]+ ms"),
    "ner_script": (["data", "out"], rf"(?s)the NER script \| {FIGURE}.*conll2003-cpu \| {FIGURE}"),
    "retraining": (
        ["MODEL", "data", "data/eng.train", "data/eng.testb", "out"],
        rf"new corpus: F1 [\d.]+, then {FIGURE}",
    ),
    "operating_point": (["MODEL", "MODEL", "data/eng.testb", "out", "3"], r"(?s)PER: precision \d.*alarms: 0 of 3"),
    "ensemble": (["data/eng.train", "data/eng.testa", "data/eng.testb", "out"], rf"taught: test F1 {FIGURE}"),
    "packing": (["data", "conll2003-small", "3"], r"packed \| 1 \|"),
    "default_recipe": (
        ["data/eng.train", "data/eng.testb", "out"],
        rf"(?s)estimated {FIGURE}.*plain: test F1 {FIGURE}",
    ),
    "host_share": (["EXPORT", "data/eng.testb"], r"sentences: [\d,]+ words a second"),
    "distillation": (["MODEL", "four-types.conll", "data/eng.testb", "out"], rf"distilled: validation F1 {FIGURE}"),
    "from_patterns": (
        ["data/eng.train", "data/eng.testb", "1", "out", "1"],
        rf"(?s)alone: F1 100.*seed 1: F1 {FIGURE}",
    ),
    "label_errors": (["MODEL", "mislabelled.conll", "data/eng.testa"], rf"by loss alone: {FIGURE}"),
    "new_types": (["MODEL", "data", "data", "out"], rf"test: F1 {FIGURE}"),
    "partial_labels": (["data", "out"], rf"(?s)marginal: .*full: validation F1 {FIGURE}.*rest-as-O: "),
    "own_language": (["personal.jsonl", "out"], rf"direct {FIGURE}.*precision {FIGURE}"),
    "raw_text": (["MODEL", "DEMO"], rf"raw text: F1 {FIGURE}"),
    "reading": (["data/eng.train"], r"10x: 2000 words"),
    "redaction": (["EXPORT", "demo", "PER", "0.5"], rf"test: {FIGURE}.* of other words"),
    "selection": (["DEMO", "out", "1"], rf"selected-\d+: F1 {FIGURE}"),
    "weak_labels": (
        ["recorded.conll", "data/eng.testb", "out"],
        rf"(?s)teacher: F1 100.*weak: test F1 {FIGURE}.*both: test F1 {FIGURE}.*server: test F1 {FIGURE}",
    ),
    "pattern_speed": (["EXPORT", "data/eng.testb"], r"matching \d"),
    "server_load": (["EXPORT", "data/eng.testb"], r"80 of 80 replies equal"),
}


def in_this_process(*_, **__):
    return ThreadPool(1)


@pytest.fixture(autouse=True)
def tiny_world(tmp_path, monkeypatch, write, tiny_recipe):
    """A file in the working folder takes the place of the shipped recipe or the Hub model of its name."""
    for name in ("eng.train", "eng.testa", "eng.testb"):
        write(SENTENCES.replace("saw", "met") if name == "eng.testb" else SENTENCES, f"data/{name}")
    rows = (f"Ada B-PER B-PER\nsaw O O\nOslo B-LOC B-LOC\n{number} O O\n\n" for number in range(60))
    write("".join(rows), "recorded.conll")
    spans = [{"start": 0, "end": 3, "label": "PER", "identifier": "DIRECT"}]
    spans += [{"start": 8, "end": 12, "label": "LOC", "identifier": "QUASI"}]
    records = (json.dumps({"text": f"Ada saw Oslo {number}", "spans": spans}) for number in range(60))
    write("\n".join(records), "personal.jsonl")
    write(SENTENCES.replace("Ada B-PER", "Ada B-LOC"), "mislabelled.conll")
    write(SENTENCES.replace("An O", "An B-MISC").replace("product", "ORG"), "four-types.conll")
    for name in ("default", "add-types", "distil", "from-patterns", *(f"conll2003-{size}" for size in SIZES)):
        keys = tiny_recipe | {"training.min_steps": 30, "training.max_steps": 30, "training.batch_pieces": 128}
        write(dump_recipe(load_recipe(name, keys)), name)
    (tmp_path / "distilbert").mkdir()
    (tmp_path / "distilbert/distilroberta-base").symlink_to(tiny_recipe["model.backbone"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(BENCHMARKS)
    # A random backbone learns nothing at the usual rate.
    monkeypatch.setattr("hugging_face_peer.TrainingArguments", partial(TrainingArguments, learning_rate=1e-2))
    monkeypatch.setattr(logging.getLogger("nercrf"), "handlers", [])


def test_every_benchmark_is_run_here():
    assert {path.stem for path in BENCHMARKS.glob("*.py")} == {
        *SCRIPTS,
        "crf_layer",
        "prediction",
        "training_speed",
        "gpu_check",
        "scaling",
        "file_formats",
        "hugging_face_peer",
        "own_trainer",
        # These need Ray and Spark, or Presidio.
        "engines",
        "personal_data",
    }


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(name, trained, exported, monkeypatch, capsys):
    arguments, expected = SCRIPTS[name]
    models = {"DEMO": "builtin:demo", "MODEL": str(trained), "EXPORT": str(exported.output)}
    monkeypatch.setattr("sys.argv", [name, *(models.get(argument, argument) for argument in arguments)])
    runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_crf_layer(monkeypatch, capsys):
    benchmark = importlib.import_module("crf_layer")
    monkeypatch.setattr(benchmark, "SHAPES", [(2, 8, 5)])
    monkeypatch.setattr(benchmark, "MEMORY_SHAPE", (2, 8, 5))
    monkeypatch.setattr(benchmark, "run_probe", lambda *probe, **_: benchmark.probe(*probe))
    monkeypatch.setattr("sys.argv", ["crf_layer"])
    benchmark.main()
    assert re.search(r"decode: geometric mean \d", capsys.readouterr().out)


def test_the_gpu_check_in_its_cpu_form(monkeypatch, capsys):
    """Its tests are in this suite already, and a cold start would import torch anew."""
    check, prediction, crf_layer = map(importlib.import_module, ("gpu_check", "prediction", "crf_layer"))
    save_backbone(prediction.PEER_MODEL, "bert", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    monkeypatch.setattr(crf_layer, "SHAPES", [(2, 8, 5)])
    monkeypatch.setattr("subprocess.run", lambda *_, **__: SimpleNamespace(returncode=0))
    monkeypatch.setattr("sys.argv", ["gpu-check", "data", "--cpu"])
    check.main()
    assert all((BENCHMARKS.parent / path).exists() for path in check.FILES)
    assert re.search(
        r"(?s)decode: geometric mean \d.*\| nercrf \| \d.*\| dslim/bert-base-NER \| \d", capsys.readouterr().out
    )


def test_scaling(exported, monkeypatch, cli):
    benchmark, codes = importlib.import_module("scaling"), []
    monkeypatch.setattr(benchmark, "report", lambda _, *arguments: codes.append(cli(*arguments).code))
    monkeypatch.setattr("sys.argv", ["scaling", str(exported.output), "data"])
    benchmark.main()
    assert codes == [0] * 4


def test_file_formats(exported, write, monkeypatch, capsys):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    benchmark = importlib.import_module("file_formats")
    monkeypatch.setattr(benchmark.multiprocessing, "get_context", lambda _: SimpleNamespace(Pool=in_this_process))
    benchmark.main(exported.output, write("Call O\n202-555-0143 O\nAda B-PER\n. O\n"), "1")
    assert len(re.findall(rf"times the .txt, {FIGURE}+ removed", capsys.readouterr().out)) == len(benchmark.WRITERS)
