"""pandas, datasets, transformers, the Hub and spaCy."""

import base64
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import datasets
import pandas as pd
import pytest
import spacy
from tiny import LABELS, keys, lexicon_tagger, save_backbone
from transformers import AutoModelForTokenClassification, pipeline

from nercrf import (
    NercrfError,
    Tagger,
    entity_features,
    entity_frame,
    entity_lists,
    push_to_hub,
    register_with_transformers,
    train,
)

ROOT = Path(__file__).parents[2]
TEXT = "Marie Curie left London and flew to Paris with Tom."


@pytest.mark.slow
def test_spacy_component_by_entry_point(exported, python):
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


def test_spacy_keeps_earlier_entities_and_stores_the_model(exported, tmp_path):
    model, nlp = shutil.copytree(exported.output, tmp_path / "model"), spacy.blank("en")
    ours = Tagger.load(model).predict(TEXT).entities
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "RULE", "pattern": word} for word in ("and", ours[0].text)])
    nlp.add_pipe("nercrf", config={"model": str(model)})
    nlp.to_disk(tmp_path / "stored")
    shutil.rmtree(model)
    expected = {
        ("and", "RULE"),
        (ours[0].text, "RULE"),
        *((span.text, span.label) for span in ours[1:] if "and" not in span.text),
    }
    assert {(span.text, span.label_) for span in spacy.load(tmp_path / "stored")(TEXT).ents} == expected
    assert len(expected) > 2


def test_a_column_gives_a_frame_and_a_dataset_of_entities():
    tagger, texts = lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), ["no one", "Ada in Oslo", None]
    frame = pd.DataFrame({"text": texts, "id": [7, 8, 9]}, index=list("abc"))
    joined = frame.join(entity_frame(tagger, frame["text"]), how="inner")
    assert joined[["id", "entity", "label", "start"]].to_numpy().tolist() == [
        [8, "Ada", "PER", 0],
        [8, "Oslo", "LOC", 7],
    ]
    assert list(entity_frame(tagger, frame["text"][:1])) == ["start", "end", "entity", "label", "score"]
    dataset = datasets.Dataset.from_dict({"text": texts})
    mapped = dataset.map(
        lambda rows: {"entities": entity_lists(tagger, rows["text"])},
        batched=True,
        batch_size=1,
        features=entity_features(dataset),
    )
    assert [[span["text"] for span in row] for row in mapped["entities"]] == [[], ["Ada", "Oslo"], []]


def test_the_pipeline_gives_the_taggers_entities(trained, tmp_path):
    register_with_transformers()
    cased = train(
        "demo",
        output=tmp_path / "run",
        overrides={"model.backbone": str(trained), "model.case_embedding": True, "training.max_steps": 2},
    )
    expected = [
        {
            "entity_group": span.label,
            "score": pytest.approx(span.score),
            "word": span.text,
            "start": span.start,
            "end": span.end,
        }
        for span in Tagger.load(cased.output).predict(TEXT).entities
    ]
    tag = pipeline("ner", str(cased.output), aggregation_strategy="simple")
    assert (tag(TEXT), tag([TEXT, ""], batch_size=2), list(tag(document for document in [TEXT]))) == (
        expected,
        [expected, []],
        [expected],
    )
    assert tag(TEXT, aggregation_strategy="none")[0]["entity"] == f"B-{expected[0]['entity_group']}"
    plain = save_backbone(tmp_path / "plain", "bert", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    assert "index" in pipeline("ner", str(plain))("Ada left")[0]


@pytest.fixture
def hub(tmp_path):
    """A stand-in on loopback, which keeps what is committed in `received`."""
    state = SimpleNamespace(private=True, status=200, received=tmp_path / "received")
    state.received.mkdir()

    class Hub(BaseHTTPRequestHandler):
        def reply(self, value, status=200):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def do_GET(self):
            self.reply({"id": "me/ner", "private": state.private})

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if "/preupload/" in self.path:
                files = [
                    {"path": file["path"], "uploadMode": "regular", "shouldIgnore": False}
                    for file in json.loads(body)["files"]
                ]
                self.reply({"files": files}, state.status)
            elif "/commit/" in self.path:
                for item in (entry["value"] for entry in map(json.loads, body.splitlines()) if entry["key"] == "file"):
                    (state.received / item["path"]).write_bytes(base64.b64decode(item["content"]))
                self.reply({"commitUrl": f"{state.endpoint}/me/ner/commit/1", "commitOid": "1"})
            else:
                self.reply({"url": f"{state.endpoint}/me/ner"})

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        state.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield state
        server.shutdown()


def test_push_to_hub_sends_the_model_and_nothing_else(trained, tmp_path, hub):
    folder = shutil.copytree(trained, tmp_path / "model")
    (folder / "patients.jsonl").write_text("private")
    assert push_to_hub(folder, "me/ner", token="mock", endpoint=hub.endpoint) == f"{hub.endpoint}/me/ner"
    assert {file.name for file in hub.received.iterdir()} == {
        "README.md",
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    }
    assert keys(Tagger.load(hub.received).predict(TEXT)) == keys(Tagger.load(trained).predict(TEXT))


@pytest.mark.parametrize(
    ("state", "message"), [({"private": False}, "exists and is public"), ({"status": 403}, "upload failed")]
)
def test_push_to_hub_explains_why_nothing_arrived(trained, hub, state, message):
    vars(hub).update(state)
    with pytest.raises(NercrfError, match=message):
        push_to_hub(trained, "me/ner", token="mock", endpoint=hub.endpoint)
    assert list(hub.received.iterdir()) == []
