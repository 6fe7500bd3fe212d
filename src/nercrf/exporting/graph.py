"""The files of an export, and their check against torch."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from nercrf.core.errors import NercrfError, first_line
from nercrf.model import huggingface
from nercrf.model.engine import TorchEngine, input_names
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.model_folder import EXPORT, write_config
from nercrf.tagging.onnx_engine import GRAPH_FILE, OnnxEngine
from nercrf.tagging.tagger import Tagger
from nercrf.text.batches import Batch, collate
from nercrf.text.cutters import FastCutter
from nercrf.text.windows import stop_that_fits, whole_window

_PROBE = "On 3 May , Maria Schmidt of Siemens AG flew from New York to meet Dr. Chen and the Brazilian team in Oslo ."
# How far a tag's probability may be from torch's: at any piece in float32, and on average in int8.
_FLOAT_TOLERANCE, _INT8_TOLERANCE = 1e-3, 0.1
_WORDS_OF_THE_EXAMPLE = 70


class _Emitter(nn.Module):
    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True))).logits


def _probe_batch(tagger: Tagger, lengths: list[int]) -> Batch:
    """With a row of so many words for each length, or of as many as fit a window."""
    encoder = tagger.encoder
    pieces = encoder.encode(_PROBE.split() * encoder.capacity)
    longest = stop_that_fits(pieces, 0, encoder.capacity)
    return collate([whole_window(0, pieces, 0, min(length, longest)) for length in lengths], [pieces], encoder)


def _probe_batches(tagger: Tagger) -> Iterator[Batch]:
    """Rows from one word to a whole window, with and without padding."""
    for lengths in ([4, 2], [1], [9], [tagger.encoder.capacity, 23, 3]):
        yield _probe_batch(tagger, lengths)


def _write_graph(model: Any, example: Batch, path: Path) -> None:
    inputs = {name: torch.from_numpy(getattr(example, name)) for name in input_names(model)}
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


def _format_version(tagger: Tagger) -> int:
    if tagger.settings.thresholds:
        return 3
    return 2 if tagger.is_nested else 1


def _write_description(engine: TorchEngine, tagger: Tagger, folder: Path, *, int8: bool) -> None:
    config = {
        "model_type": EXPORT,
        "format_version": _format_version(tagger),
        "int8": int8,
        "labels": engine.labels,
        "longest_row": engine.longest_row,
        "vocabulary": engine.cutter.digest,
        "sees_padding": engine.sees_padding,
        **abilities_of(tagger)._asdict(),
        "tagging": replace(tagger.settings, scheme=tagger.decoder.tag_set.scheme).to_dict(),
        "transitions": engine.transitions and [part.tolist() for part in engine.transitions],
    }
    write_config(config, folder)
    (folder / "tokenizer.json").write_text(engine.tokenizer.backend_tokenizer.to_str(), encoding="utf-8")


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


def write_checked(original: Tagger, staged: Path, *, int8: bool) -> None:
    engine = original.engine
    assert isinstance(engine, TorchEngine)
    if not isinstance(engine.cutter, FastCutter):
        remedy = "Use the model as it is, or distil it into another backbone."
        message = f"this backbone's tokenizer runs only in transformers, which an export lacks. {remedy}"
        raise NercrfError(message, original.location)
    huggingface.use_plain_attention(cast(PreTrainedModel, engine.model.base_model))  # It exports with fewer nodes.
    _write_graph(engine.model, next(_probe_batches(original)), staged / GRAPH_FILE)
    _write_description(engine, original, staged, int8=int8)
    _check(original, staged, int8=False)
    if int8:
        from nercrf.exporting.quantize import quantize

        example = _probe_batch(original, [_WORDS_OF_THE_EXAMPLE])
        quantize(staged / GRAPH_FILE, {name: getattr(example, name) for name in input_names(engine.model)})
        _check(original, staged, int8=True)
