"""How this folder was made, from its own directory with tests/ on PYTHONPATH. It is never made again."""

import json
import shutil
import tempfile
from pathlib import Path

from tiny import save_backbone

from nercrf import Tagger, export, train
from nercrf.tagging.model_folder import model_files

ROWS = (
    "Ada B-PER O\nleft O O\nBank B-ORG O\nof I-ORG O\nOslo I-ORG B-LOC\n\nTom B-PER B-PER\n's I-PER O\nson I-PER O\n\n"
)

with tempfile.TemporaryDirectory() as scratch:
    (data := Path(scratch, "data.conll")).write_text(ROWS * 3)
    keys = {"training.backbone_rate": 5e-3, "training.head_rate": 5e-3, "training.min_steps": 40, "windows.size": 64}
    keys["model.backbone"] = str(save_backbone(Path(scratch, "tiny"), "bert"))
    run = train("nested", train=data, validation=data, output=Path(scratch, "run"), overrides=keys).output
    Path("checkpoint").mkdir()
    for path in model_files(run):
        if path.name != "README.md":
            shutil.copy(path, "checkpoint")
export("checkpoint", "export")
tagged = Tagger.load("checkpoint").predict("Ada left Bank of Oslo\n\nTom's son")
Path("predicted.json").write_text(json.dumps(tagged.to_dict(), indent=1) + "\n")
