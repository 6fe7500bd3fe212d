"""Running an exported model, with neither torch nor transformers."""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from nercrf.core.errors import NercrfError, first_line, require_extra
from nercrf.core.settings import TaggingSettings
from nercrf.core.stored import require_version
from nercrf.text.batches import Batch
from nercrf.text.pieces import FOREIGN_TOKENIZER, vocabulary_digest

MODEL_TYPE = "nercrf-onnx"
FORMAT_VERSION = 2
GRAPH_FILE = "model.onnx"
_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]  # On a CPU it takes several times as long as its two parts.


class OnnxEngine:
    batch_pieces = 512

    def __init__(self, folder: Path, device: str = "auto", precision: str = "auto") -> None:
        require_extra("onnx", "onnxruntime")
        import onnxruntime

        if device not in ("auto", "cpu") or precision != "auto":
            raise NercrfError(
                "an exported model runs on the CPU, in the precision that it was exported in.", str(folder)
            )
        options = onnxruntime.SessionOptions()
        # As torch does, so that several processes on one machine can be told to share its cores.
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0] or 0)
        try:
            config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            require_version(config["format_version"], FORMAT_VERSION, "the export", folder)
            self.labels: list[str] = config["labels"]
            self.longest_row: int = config["longest_row"]
            self.settings = TaggingSettings(**config["tagging"])
            self.transitions = config["transitions"] and [np.array(part, np.float32) for part in config["transitions"]]
            self.sees_padding: bool = config.get("sees_padding", False)
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.tokenizer_json: str = tokenizer.to_str()
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH_FILE, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_WHEN_FUSED
            )
        except NercrfError:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise NercrfError(
                f"the export is damaged or incomplete ({first_line(error)}). Export it again.", str(folder)
            ) from error
        if config.get("vocabulary", digest := vocabulary_digest(tokenizer)) != digest:
            raise NercrfError(FOREIGN_TOKENIZER, str(folder))
        if (tags := self._session.get_outputs()[0].shape[-1]) != len(self.labels):
            raise NercrfError(
                f"config.json has {len(self.labels)} labels, and the graph {tags}. Restore it.", str(folder)
            )
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def emissions(self, batch: Batch) -> NDArray[np.float32]:
        scores: NDArray[np.float32] = self._session.run(None, {name: getattr(batch, name) for name in self._inputs})[0]
        return scores
