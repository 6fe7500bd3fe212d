"""Writing a model as ONNX, to run without torch."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from nercrf.core.errors import NercrfError, notices, require_extra
from nercrf.core.files import atomic_files
from nercrf.core.settings import Running
from nercrf.corpus.load import Data
from nercrf.evaluation.evaluate import decoded_pairs, gold_for, lattices_with_progress, read_gold
from nercrf.evaluation.scores import span_scores
from nercrf.files.options import ReadOptions
from nercrf.tagging.onnx_engine import GRAPH_FILE
from nercrf.tagging.tagger import Tagger
from nercrf.text.cutters import FastCutter

_ACCEPTABLE_F1_LOSS = 0.003
_FILES = ("config.json", GRAPH_FILE, "tokenizer.json", "README.md")


@dataclass(frozen=True)
class ExportResult:
    """The F1 of the original and of the export are present if data was given."""

    output: Path
    megabytes: float
    original_f1: float | None = None
    exported_f1: float | None = None


def export(
    model: str | Path,
    output: str | Path,
    *,
    int8: bool = False,
    data: Data | None = None,
    split: str = "test",
    reading: ReadOptions | None = None,
    overwrite: bool = False,
    **settings: Unpack[Running],
) -> ExportResult:
    """Export the backbone and its projection, check them against torch, and with `data` measure the F1 of both.

    `settings` override the `TaggingSettings` that the export stores.
    """
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    folder = Path(output)
    if folder.is_file() or (folder / "model.safetensors").exists():
        raise NercrfError("the output is a file or a trained model. Export to a new folder.", str(folder))
    if not overwrite and (taken := [name for name in _FILES if (folder / name).exists()]):
        raise NercrfError(f"the folder already holds {taken[0]}. Choose another, or pass --overwrite.", str(folder))
    corpus = None if data is None else read_gold(data, reading, split, model)
    from nercrf.exporting.graph import write_checked  # These import torch, which a mistake above need not wait for.
    from nercrf.model.engine import TorchEngine

    settings.update({"device": "cpu", "precision": "auto"})
    original = Tagger.load(model, **settings).with_probabilities()
    engine = original.engine
    if not isinstance(engine, TorchEngine):
        raise NercrfError("this is an export already. Pass the model that it was made from.", str(model))
    if not isinstance(engine.cutter, FastCutter):
        message = "this backbone's tokenizer runs only in transformers, which an export lacks. Use the model as it "
        raise NercrfError(f"{message}is, or distil it into another backbone.", str(model))
    with atomic_files(folder) as staged:
        write_checked(original, engine, staged, int8=int8)
        if (card := Path(model) / "README.md").is_file():
            shutil.copyfile(card, staged / card.name)
        result = ExportResult(folder, sum(file.stat().st_size for file in staged.iterdir()) / 1e6)
    if corpus is None:
        return result
    documents = gold_for(original, corpus)
    before, after = (
        span_scores(decoded_pairs(tagger.decoder, lattices_with_progress(tagger, documents))).f1
        for tagger in (original, Tagger.load(folder))
    )
    if before - after > _ACCEPTABLE_F1_LOSS:
        notices.warning("The export loses %.2f F1 on this data. One without --int8 loses none.", 100 * (before - after))
    return replace(result, original_f1=before, exported_f1=after)
