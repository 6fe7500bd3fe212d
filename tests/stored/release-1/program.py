"""A program written from the manual of release d0c3501. It runs in this folder, and printed program.json."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import torch
from fastapi.testclient import TestClient

import nercrf
from nercrf import CRF, Document, ReadOptions, Span, Tagger, TagSet, constraints_for
from nercrf.cli import main
from nercrf.crf.compat import CRF as CompatibleCRF
from nercrf.deploy.server import create_app

TEXTS = ["Ada Low flew to New York. Rome met Di.", "Orr York met a Bo " * 9, ""]
found = {}

for model in ("checkpoint", "export", "export-int8"):
    found[model] = [own.to_dict() for own in Tagger.load(model, device="cpu").predict(TEXTS, candidates=0.05, n_best=2)]

tagger = Tagger.load("checkpoint", device="cpu", window=12, overlap=2, context="sentence")
found["stream"] = [len(own.entities) for own in tagger.stream(iter(TEXTS), min_score=0.5)]

corpus = nercrf.read_corpus("dev.conll", ReadOptions(separator="space", word_column=1, tag_column=-1, scheme="bio"))
wrong = [Document("Bo flew to New York", [Span(0, 2, "LOC"), Span(11, 19, "LOC")])]
evaluation = nercrf.evaluate("checkpoint", "dev.conll", train="train.conll", want_recall=0.5, device="cpu")
found["corpus"] = [[own.text, own.words, [span.key for span in own.entities]] for own in corpus.documents]
found["inspect"] = {key: nercrf.inspect_data("train.conll")[key] for key in ("format", "sentences", "words", "types")}
found["evaluate"] = {key: evaluation.to_dict()[key] for key in ("f1", "support", "per_type", "errors", "novelty")}
found["audit"] = [
    {key: getattr(own, key) for key in ("sentence", "score", "loss", "words", "gold", "suggested")}
    for own in nercrf.audit(tagger, wrong, top=1)
]
found["compare"] = nercrf.compare("checkpoint", "dev.conll", "dev.conll").to_dict()

with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()) as printed:
    nercrf.convert("dev.conll", Path(scratch, "out.conll"), scheme="bioes")
    found["convert"] = Path(scratch, "out.conll").read_text()
    found["score"] = nercrf.score("dev.conll", Path(scratch, "out.conll"), strict=True).f1
    with contextlib.suppress(SystemExit):
        main(["predict", "export", "--input", "texts.jsonl", "--format", "jsonl", "--min-score", "0.1"])
found["command line"] = [json.loads(line) for line in printed.getvalue().splitlines()]

client = TestClient(create_app("export", token="key", max_queue=4), headers={"Authorization": "Bearer key"})
found["server"] = [
    client.post("/predict", json={"text": TEXTS[0]}).json(),
    client.post("/models/any", json={"inputs": TEXTS[0]}).json(),
    client.get("/health").json(),
]

labels = TagSet.for_types(["PER"], "bio").names
emissions, tags = torch.linspace(-1, 1, 12).cos().view(1, 4, 3), torch.tensor([[1, 2, 0, 1]])
for layer in (CRF(3, constraints=constraints_for(labels)), CompatibleCRF(3, batch_first=True)):
    for parameter in layer.parameters():
        parameter.data = torch.linspace(0, 1, parameter.numel()).view_as(parameter)
    found[type(layer).__module__] = [layer(emissions, tags).item(), layer.decode(emissions)]

print(json.dumps(found, indent=1))
