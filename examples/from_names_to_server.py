"""From raw text and a list of names to a model to serve: python examples/from_names_to_server.py OUTPUT [BACKBONE]

It needs the extra `onnx`. The demo corpus gives the raw text, and its labels stand in for your corrections.
"""

import sys
from collections import Counter
from pathlib import Path

from nercrf import Tagger, export, read_corpus, select, train

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
labelled = read_corpus("demo", split="train").documents
(texts := folder / "texts.txt").write_text("".join(f"{document.text}\n" for document in labelled), encoding="utf-8")
counts = Counter(f"{span.text},{span.label}\n" for document in labelled for span in document.entities)
(names := folder / "names.csv").write_text("".join(["name,label\n", *dict(counts.most_common(40))]), encoding="utf-8")

overrides = {"model.backbone": sys.argv[2]} if len(sys.argv) > 2 else {}
options = {"unlabelled": texts, "patterns": names, "test": "demo", "overrides": overrides, "overwrite": True}
first = train("from-patterns", output=folder / "first", **options)
print(f"From 40 names: F1 {100 * first.test.f1:.1f}")

chosen = {document.text for document in select(Tagger.load(first), (document.text for document in labelled), 30)}
second = train(
    "from-patterns",
    train=[document for document in labelled if document.text in chosen],
    output=folder / "second",
    **options,
)
print(f"With 30 corrected texts: F1 {100 * second.test.f1:.1f}")

exported = export(second.output, folder / "int8", int8=True)
print(f"To serve it: nercrf serve {exported.output} --patterns {names}")
print(Tagger.load(exported.output, patterns=names).redact("Write to ada@example.org in London.").text)
