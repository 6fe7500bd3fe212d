"""Examples, spaCy, the Hub, and installations outside the checkout."""

import base64
import json
import os
import subprocess
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from tiny import keys

from nercrf import Tagger, push_to_hub

ROOT = Path(__file__).parents[2]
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
    assert "[('Ada Lovelace', 'PER'), ('Oslo', 'LOC')]" in example("huggingface_trainer.py", tmp_path, backbone)


def test_hmm_example(example, write):
    for split in ("train", "test"):
        path = write("李明\tO\n住\tO\n在\tO\n北京\tO\n\n" * 5, f"words/{split}.txt")
    assert example("hmm_vs_crf.py", path.parent).count("word F1 100.00") == 2


def test_spacy_component_by_entry_point(exported, python):
    pytest.importorskip("spacy")
    script = (
        "import json, sys, spacy; nlp = spacy.blank('en'); nlp.add_pipe('nercrf', config={'model': sys.argv[1]});"
        "print(json.dumps([[(e.start_char, e.end_char, e.label_, e._.score) for e in doc.ents] for doc in "
        "nlp.pipe(sys.argv[2:])]))"
    )
    expected = [
        [*span.key, pytest.approx(span.score, abs=1e-4)] for span in Tagger.load(exported.output).predict(TEXT).entities
    ]
    assert json.loads(python("-c", script, exported.output, TEXT, "")) == [expected, []]
    assert expected


def test_push_to_hub_sends_a_loadable_folder(trained, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_POST(self):
            body, reply = self.rfile.read(int(self.headers["Content-Length"])), {"url": f"{endpoint}/me/ner"}
            if "/preupload/" in self.path:
                reply = {
                    "files": [
                        {"path": own["path"], "uploadMode": "regular", "shouldIgnore": False}
                        for own in json.loads(body)["files"]
                    ]
                }
            elif "/commit/" in self.path:
                for item in (own["value"] for own in map(json.loads, body.splitlines()) if own["key"] == "file"):
                    (tmp_path / item["path"]).write_bytes(base64.b64decode(item["content"]))
                reply = {"commitUrl": f"{endpoint}/me/ner/commit/1", "commitOid": "1"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert push_to_hub(trained, "me/ner", token="mock", endpoint=endpoint) == f"{endpoint}/me/ner"
        finally:
            server.shutdown()
    assert {own.name for own in tmp_path.iterdir()} == {
        "README.md",
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    }
    assert keys(Tagger.load(tmp_path).predict(TEXT)) == keys(Tagger.load(trained).predict(TEXT))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_trains_the_demo_outside_the_checkout(wheel, backbone, tmp_path, python):
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert python("-c", "import nercrf; print(nercrf.__file__)", **options).startswith(str(tmp_path))
    output = python(
        "-m",
        "nercrf",
        "train",
        "demo",
        "--set",
        f"model.backbone={backbone}",
        "--set",
        "training.max_steps=2",
        **options,
    )
    assert output.startswith("runs/demo: validation F1")


def test_an_export_runs_in_the_light_install(wheel, exported, trained, tmp_path, python):
    venv.create(tmp_path)
    install = [
        "-m",
        "pip",
        "--python",
        tmp_path / "bin/python",
        "install",
        "--no-compile",
        "-c",
        ROOT / "requirements/constraints.txt",
    ]
    python(*install, "-r", ROOT / "requirements/light.txt")
    python(*install, "--no-deps", wheel)

    def run(*arguments):
        return subprocess.run([tmp_path / "bin/nercrf", *arguments], capture_output=True, text=True, cwd=tmp_path)

    assert json.loads(run("evaluate", exported.output, "demo", "--json").stdout)["f1"] == exported.exported_f1
    assert "needs torch" in run("predict", trained, TEXT).stderr
    assert subprocess.run([tmp_path / "bin/python", "-c", "import nercrf.deploy.server"], check=False).returncode == 0
