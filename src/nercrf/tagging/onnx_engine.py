"""Running an exported model, with neither torch nor transformers."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nercrf.core.errors import NercrfError, first_line, require_extra
from nercrf.core.settings import TaggingSettings
from nercrf.core.stored import require_version
from nercrf.text.batches import Batch
from nercrf.text.cutters import Cutter, FastCutter
from nercrf.text.pieces import FOREIGN_TOKENIZER

FORMAT_VERSION = 3
"""The newest. An export is stored in the oldest that can hold it, so that more releases read it."""
GRAPH_FILE = "model.onnx"
_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]  # On a CPU it takes several times as long as its two parts.
_MOST_BATCHES_AT_ONCE, _LARGEST_GRAPH_HELD_TWICE = 16, 200_000_000


def open_session(graph: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # It may have been imported before nercrf was.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_WHEN_FUSED
    )


class OnnxEngine:
    batch_pieces = 512

    def __init__(self, folder: Path, device: str = "auto", precision: str = "auto") -> None:
        require_extra("onnx", "onnxruntime")
        if device not in ("auto", "cpu") or precision != "auto":
            raise NercrfError(
                "an exported model runs on the CPU, in the precision that it was exported in.", str(folder)
            )
        # As torch does, so that several processes on one machine can be told to share its cores.
        threads = int(os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0] or 0)
        self._graph = folder.resolve() / GRAPH_FILE
        try:
            config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            require_version(config["format_version"], FORMAT_VERSION, "the export", folder)
            self.labels: list[str] = config["labels"]
            self.longest_row: int = config["longest_row"]
            self.settings = TaggingSettings(**config["tagging"])
            self.transitions = config["transitions"] and [np.array(part, np.float32) for part in config["transitions"]]
            self.sees_padding: bool = config.get("sees_padding", False)
            self.cutter: Cutter = FastCutter((folder / "tokenizer.json").read_text(encoding="utf-8"))
            self._session = open_session(self._graph, threads)
        except NercrfError:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise NercrfError(
                f"the export is damaged or incomplete ({first_line(error)}). Export it again.", str(folder)
            ) from error
        if config.get("vocabulary", self.cutter.digest) != self.cutter.digest:
            raise NercrfError(FOREIGN_TOKENIZER, str(folder))
        if (tags := self._session.get_outputs()[0].shape[-1]) != len(self.labels):
            raise NercrfError(
                f"config.json has {len(self.labels)} labels, and the graph {tags}. Restore it.", str(folder)
            )
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        # A small model's operators are too short to share out, so each core is better given batches of its own.
        self.least_batches_ahead = min(threads or os.cpu_count() or 1, _MOST_BATCHES_AT_ONCE)
        size = sum(path.stat().st_size for path in folder.glob(f"{GRAPH_FILE}*"))
        self.works_ahead = self.least_batches_ahead > 1 and size <= _LARGEST_GRAPH_HELD_TWICE
        self._stamp = self._graph.stat().st_mtime_ns
        self._workers: dict[int, ThreadPoolExecutor] = {}

    @cached_property
    def _on_one_core(self) -> Any:
        """Made when it is first needed, so that one short text does not wait for it. The file may be gone by then."""
        is_same = self._graph.is_file() and self._graph.stat().st_mtime_ns == self._stamp
        return open_session(self._graph, 1) if is_same else self._session

    def start(self, batch: Batch) -> Callable[[], NDArray[np.float32]]:
        if (process := os.getpid()) not in self._workers:  # A forked process has none of its parent's threads.
            self._workers[process] = ThreadPoolExecutor(self.least_batches_ahead, "nercrf-onnx")
        work = self._workers[process].submit(self.emissions, batch, self._on_one_core)
        return lambda: work.result()[batch.is_scored]

    def emissions(self, batch: Batch, session: Any = None) -> NDArray[np.float32]:
        inputs = {name: getattr(batch, name) for name in self._inputs}
        scores: NDArray[np.float32] = (session or self._session).run(None, inputs)[0]
        return scores
