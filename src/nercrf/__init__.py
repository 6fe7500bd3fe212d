"""Named-entity recognition with a transformer and a CRF head.

Names load on first use, so that `import nercrf` costs neither torch nor transformers.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nercrf.core.document import Document as Document
    from nercrf.core.errors import NercrfError as NercrfError
    from nercrf.core.span import Span as Span
    from nercrf.core.tags import TagSet as TagSet
    from nercrf.core.tags import constraints_for as constraints_for
    from nercrf.corpus.convert import convert as convert
    from nercrf.corpus.load import read_corpus as read_corpus
    from nercrf.corpus.summary import inspect_data as inspect_data
    from nercrf.crf.layer import CRF as CRF
    from nercrf.evaluation.compare import compare as compare
    from nercrf.evaluation.evaluate import evaluate as evaluate
    from nercrf.evaluation.score import score as score
    from nercrf.exporting.calibrate import calibrate as calibrate
    from nercrf.exporting.export import export as export
    from nercrf.exporting.publish import push_to_hub as push_to_hub
    from nercrf.files.options import ReadOptions as ReadOptions
    from nercrf.integrations.batch_tagger import BatchTagger as BatchTagger
    from nercrf.integrations.frames import entity_features as entity_features
    from nercrf.integrations.frames import entity_frame as entity_frame
    from nercrf.integrations.frames import entity_lists as entity_lists
    from nercrf.integrations.trainer_metrics import viterbi_metrics as viterbi_metrics
    from nercrf.model.config import CrfConfig as CrfConfig
    from nercrf.model.network import CrfForTokenClassification as CrfForTokenClassification
    from nercrf.redaction.files import redact_files as redact_files
    from nercrf.redaction.leaks import redaction_threshold as redaction_threshold
    from nercrf.redaction.restoring import restore_files as restore_files
    from nercrf.tagging.selection import select as select
    from nercrf.tagging.tagger import Tagger as Tagger
    from nercrf.trainer.callbacks import Callback as Callback
    from nercrf.trainer.callbacks import Run as Run
    from nercrf.trainer.losses import LossBatch as LossBatch
    from nercrf.trainer.optimizer import parameter_groups as parameter_groups
    from nercrf.training.auditing import audit as audit
    from nercrf.training.run import train as train
    from nercrf.training.seeds import train_seeds as train_seeds

__version__ = "0.1.0"

# Libraries read these as they are imported. Each turns off a report to their makers, or a request that we do not need.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

_HOMES = {
    "BatchTagger": "integrations.batch_tagger",
    "CRF": "crf.layer",
    "Callback": "trainer.callbacks",
    "CrfConfig": "model.config",
    "CrfForTokenClassification": "model.network",
    "Document": "core.document",
    "LossBatch": "trainer.losses",
    "NercrfError": "core.errors",
    "ReadOptions": "files.options",
    "Run": "trainer.callbacks",
    "Span": "core.span",
    "TagSet": "core.tags",
    "Tagger": "tagging.tagger",
    "audit": "training.auditing",
    "calibrate": "exporting.calibrate",
    "compare": "evaluation.compare",
    "constraints_for": "core.tags",
    "convert": "corpus.convert",
    "entity_features": "integrations.frames",
    "entity_frame": "integrations.frames",
    "entity_lists": "integrations.frames",
    "evaluate": "evaluation.evaluate",
    "export": "exporting.export",
    "inspect_data": "corpus.summary",
    "parameter_groups": "trainer.optimizer",
    "push_to_hub": "exporting.publish",
    "read_corpus": "corpus.load",
    "redact_files": "redaction.files",
    "redaction_threshold": "redaction.leaks",
    "restore_files": "redaction.restoring",
    "score": "evaluation.score",
    "select": "tagging.selection",
    "train": "training.run",
    "train_seeds": "training.seeds",
    "viterbi_metrics": "integrations.trainer_metrics",
}
__all__ = [*_HOMES, "register_with_transformers"]


def register_with_transformers() -> None:
    """Let `AutoConfig`, `AutoModelForTokenClassification` and `pipeline("ner")` take our checkpoints."""
    import_module("nercrf.integrations.pipeline")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nercrf' has no attribute {name!r}")
    return getattr(import_module(f"nercrf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
