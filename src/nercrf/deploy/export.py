"""Writing a model as ONNX, to run without torch."""

import json
import logging
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from nercrf.core.errors import NercrfError, first_line, notices, require_extra
from nercrf.core.files import atomic_files
from nercrf.core.settings import Running
from nercrf.corpus.load import Data
from nercrf.corpus.options import ReadOptions
from nercrf.evaluation.evaluate import decoded_pairs, gold_for, lattices_with_progress, read_gold
from nercrf.evaluation.scores import span_scores
from nercrf.model.engine import TorchEngine, model_inputs
from nercrf.tagging.onnx_engine import FORMAT_VERSION, GRAPH_FILE, MODEL_TYPE, OnnxEngine
from nercrf.tagging.tagger import Tagger
from nercrf.text.batches import Batch, collate
from nercrf.text.pieces import vocabulary_digest
from nercrf.text.windows import stop_that_fits, whole_window

_PROBE = "On 3 May , Maria Schmidt of Siemens AG flew from New York to meet Dr. Chen and the Brazilian team in Oslo ."
# How far a tag's probability may be from torch's: at any piece in float32, and on average in int8.
_FLOAT_TOLERANCE, _INT8_TOLERANCE = 1e-3, 0.1
_ACCEPTABLE_F1_LOSS = 0.003
_FILES = ("config.json", GRAPH_FILE, "tokenizer.json", "README.md")


@dataclass(frozen=True)
class ExportResult:
    """The F1 of the original and of the export are present if data was given."""

    output: Path
    megabytes: float
    original_f1: float | None = None
    exported_f1: float | None = None


class _Emitter(nn.Module):
    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True))).logits


def _probe_batches(tagger: Tagger) -> Iterator[Batch]:
    """Rows from one word to a whole window, with and without padding."""
    encoder = tagger.encoder
    pieces = encoder.encode(_PROBE.split() * encoder.capacity)
    longest = stop_that_fits(pieces, 0, encoder.capacity)
    for lengths in ([4, 2], [1], [9], [longest, 23, 3]):
        yield collate([whole_window(0, pieces, 0, min(length, longest)) for length in lengths], [pieces], encoder)


def _write_graph(model: Any, example: Batch, path: Path) -> None:
    inputs = model_inputs(model, example)
    shape = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Emitter(model, list(inputs)).eval(),
                tuple(tensor.clone() for tensor in inputs.values()),
                input_names=list(inputs),
                output_names=["emissions"],
                dynamic_shapes=(tuple(shape for _ in inputs),),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise NercrfError(
            f"torch cannot export this backbone to ONNX ({first_line(error.__cause__ or error)})."
        ) from error
    finally:
        exporter_log.setLevel(level)
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    program.save(path)


def _write_description(engine: TorchEngine, tagger: Tagger, folder: Path, *, int8: bool) -> None:
    config = {
        "model_type": MODEL_TYPE,
        "format_version": FORMAT_VERSION,
        "int8": int8,
        "labels": engine.labels,
        "longest_row": engine.longest_row,
        "vocabulary": vocabulary_digest(engine.tokenizer.backend_tokenizer),
        "sees_padding": engine.sees_padding,
        "tagging": asdict(replace(tagger.settings, scheme=tagger.decoder.tag_set.scheme)),
        "transitions": engine.transitions and [part.tolist() for part in engine.transitions],
    }
    (folder / "config.json").write_text(json.dumps(config, indent=1), encoding="utf-8")
    (folder / "tokenizer.json").write_text(engine.tokenizer_json, encoding="utf-8")


def _check(original: Tagger, folder: Path, *, int8: bool) -> None:
    exported = OnnxEngine(folder)
    differences = []
    for batch in _probe_batches(original):
        try:
            emitted = [torch.from_numpy(engine.emissions(batch)).softmax(2) for engine in (original.engine, exported)]
        except Exception as error:  # onnxruntime raises plain exceptions.
            raise NercrfError(
                f"the export fails on rows of {batch.input_ids.shape[1]} pieces ({first_line(error)}). "
                "Nothing was written."
            ) from error
        differences += (emitted[0] - emitted[1]).abs().amax(2).numpy()[batch.attention_mask == 1].tolist()
    difference, tolerance = (np.mean(differences), _INT8_TOLERANCE) if int8 else (np.max(differences), _FLOAT_TOLERANCE)
    if not difference <= tolerance:
        remedy = " Export without --int8." if int8 else ""
        raise NercrfError(
            f"the export's probabilities differ from torch's by {difference:.3g}, so nothing was written.{remedy}"
        )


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
    corpus = None if data is None else read_gold(data, reading, split)
    settings.update({"device": "cpu", "precision": "auto"})
    original = Tagger.load(model, **settings)
    engine = original.engine
    if not isinstance(engine, TorchEngine):
        raise NercrfError("this is an export already. Pass the model that it was made from.", str(model))
    with atomic_files(folder) as staged:
        _write_graph(engine.model, next(_probe_batches(original)), staged / GRAPH_FILE)
        _write_description(engine, original, staged, int8=int8)
        _check(original, staged, int8=False)
        if int8:
            from nercrf.deploy.quantize import quantize

            quantize(staged / GRAPH_FILE)
            _check(original, staged, int8=True)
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
