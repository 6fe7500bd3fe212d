"""How this folder was made, from its own directory with tests/ on PYTHONPATH. It is never made again."""

import json
import tempfile
from pathlib import Path

from tiny import LABELS, save_backbone
from transformers import AutoModelForTokenClassification

from nercrf import CrfForTokenClassification, Tagger
from nercrf.model.checkpoint import save_checkpoint
from nercrf.model.huggingface import load_tokenizer

with tempfile.TemporaryDirectory() as scratch:
    save_backbone(scratch, "modernbert", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    model = CrfForTokenClassification.from_backbone(scratch, LABELS)
    model.config.backbone_config.name_or_path = "tiny"
    save_checkpoint(model, load_tokenizer(scratch), Path("checkpoint"))
tagged = Tagger.load("checkpoint").predict("Ada left Bank of Oslo")
Path("predicted.json").write_text(json.dumps(tagged.to_dict(), indent=1) + "\n")
