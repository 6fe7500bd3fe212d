"""Everything that depends on how transformers loads and lays out its models."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import torch
from huggingface_hub.errors import GatedRepoError
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)
from transformers.utils import logging

import nercrf.model.config  # noqa: F401  It tells AutoConfig of our checkpoints.
from nercrf.core.errors import NercrfError, first_line, notices
from nercrf.text.cutters import Cutter
from nercrf.text.pieces import FOREIGN_TOKENIZER

AnyTokenizer: TypeAlias = Any
"""One of transformers. Their classes share no typed base."""
_NUMBER = re.compile(r"\d+")
HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
HEAD_TRANSFORM = "head"
"""Where a ModernBERT NER model keeps the layers between its backbone and its projection."""


@contextmanager
def quiet() -> Iterator[None]:
    """Without progress bars and load reports: what matters in those, `load_weights` turns into errors."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(name: str | Path, part: str) -> Iterator[None]:
    try:
        with quiet():
            yield
    except (NercrfError, MemoryError):
        raise
    except Exception as error:  # transformers, safetensors, tokenizers and the Hub share no base class.
        if isinstance(error.__cause__, GatedRepoError) or "gated repo" in str(error):
            message = "the model is gated. Accept its licence on its Hub page, and log in with `hf auth login`."
            raise NercrfError(message, str(name)) from error
        if "ignore_mismatched_sizes" in str(error):
            message = "config.json does not fit the weights: its labels (id2label) or its sizes differ. Restore it."
            raise NercrfError(message, str(name)) from error
        if Path(name).is_dir():
            remedy = "The folder is damaged or incomplete: copy it again, or train again."
        else:
            remedy = "There is no such folder, so it was taken as a Hub id: check the spelling and the connection."
        if part == "weights" and "safetensors" in str(error) and isinstance(error, OSError):
            remedy += " If the model has only pickled weights (.bin) that you trust, set NERCRF_ALLOW_PICKLE=1."
        raise NercrfError(f"cannot load the model's {part} ({first_line(error)}). {remedy}", str(name)) from error


def load_config(name: str | Path, **options: Any) -> PreTrainedConfig:
    if Path(name).exists() and not (Path(name) / options.get("subfolder", "") / "config.json").is_file():
        raise NercrfError("not a model, which is a folder with a config.json in it.", str(name))
    with _loading(name, "configuration"):
        config: PreTrainedConfig = AutoConfig.from_pretrained(name, trust_remote_code=False, **options)
    return config


def load_tokenizer(name: str | Path) -> AnyTokenizer:
    with _loading(name, "tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # With no files to read, transformers builds a tokenizer that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise NercrfError("the model has no tokenizer. Save its tokenizer's files beside it.", str(name))
    return tokenizer


def load_weights(loader: Any, name: str | Path, **options: Any) -> tuple[Any, dict[str, Any]]:
    """Call a `from_pretrained`, and refuse a model that it would have left partly random."""
    if os.environ.get("NERCRF_ALLOW_PICKLE") != "1":
        options.setdefault("use_safetensors", True)
    if "torch_dtype" not in options and options.get("dtype") is None:
        options["dtype"] = torch.float32  # Most updates are too small to move a bf16 weight.
    with _loading(name, "weights"):
        model, report = loader(name, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
        raise NercrfError(
            f"the checkpoint lacks {len(missing)} of its weights ({', '.join(missing[:3])}). "
            "It is damaged, or is not a trained token-classification model.",
            str(name),
        )
    layers = {_NUMBER.sub("", key) for key in model.state_dict()}
    extra = sorted(key for key in report["unexpected_keys"] if _NUMBER.sub("", key) in layers)
    if extra and model.base_model is not model:  # A bare backbone may have been cut short on purpose.
        raise NercrfError(f"config.json has fewer layers than the weights, such as {extra[0]}. Restore it.", str(name))
    return model, report


def require_own_tokenizer(model: PreTrainedModel, tokenizer: AnyTokenizer, cutter: Cutter, name: str | Path) -> None:
    rows = len(model.get_input_embeddings().state_dict()["weight"])
    pad = getattr(model.base_model.config, "pad_token_id", None)
    # Many models round their embeddings up, so a table that is larger proves nothing alone.
    is_small = len(tokenizer) < 0.97 * rows
    if digest := getattr(model.config, "vocabulary", None):
        is_foreign = digest != cutter.digest
    else:
        is_foreign = cutter.size > rows or (is_small and pad is not None and tokenizer.pad_token_id not in (None, pad))
    if is_foreign:
        raise NercrfError(FOREIGN_TOKENIZER, str(name))
    if is_small and not digest:
        notices.warning(
            "%s has %d embeddings and only %d tokens. Is this its own tokenizer?", name, rows, len(tokenizer)
        )


def without_pooler(backbone: Any) -> Any:
    """The pooler gets no gradient from tagging, which distributed training refuses."""
    if getattr(backbone, "pooler", None) is not None and backbone.config.model_type != "squeezebert":
        backbone.pooler = None
    return backbone


def build_backbone(config: PreTrainedConfig) -> Any:
    return without_pooler(AutoModel.from_config(config, trust_remote_code=False))


def set_attention_dropout(config: PreTrainedConfig, rate: float) -> None:
    for name in ("attention_probs_dropout_prob", "attention_dropout", "attn_pdrop"):
        if hasattr(config, name):
            setattr(config, name, rate)


def use_plain_attention(backbone: PreTrainedModel) -> None:
    """On a CPU in bf16, the fused attention's backward pass takes three times as long as plain products do."""
    with quiet():
        backbone.set_attn_implementation("eager")


def is_decoder(config: PreTrainedConfig) -> bool:
    kind = config.model_type
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES


def is_token_classifier(config: PreTrainedConfig) -> bool:
    return any(name.endswith("ForTokenClassification") for name in config.architectures or ())


def projection_of(model: PreTrainedModel) -> nn.Linear:
    """The last layer of a token-classification model."""
    projection = getattr(model, "classifier", None) or getattr(model, "score", None)
    if not isinstance(projection, nn.Linear):
        raise NercrfError(f"cannot find the tag projection of {type(model).__name__}.")
    return projection


def has_head_transform(model: PreTrainedModel) -> bool:
    """Whether an NER model has layers before its projection that we can keep. Any others get a notice."""
    kept = (model.base_model, projection_of(model))
    others = [
        name for name, part in model.named_children() if part not in kept and any(True for _ in part.parameters())
    ]
    if model.config.model_type == "modernbert" and others == [HEAD_TRANSFORM]:
        return True
    if others:
        message = "%s has layers that cannot be kept (%s), so training does not start from its answers."
        notices.warning(message, model.name_or_path, ", ".join(others))
    return False


def build_head_transform(config: Any) -> nn.Module:
    from transformers.models.modernbert.modeling_modernbert import ModernBertPredictionHead

    return ModernBertPredictionHead(config)


def _position_table(backbone: Any) -> nn.Embedding | None:
    table = getattr(getattr(backbone, "embeddings", None), "position_embeddings", None)
    return table if isinstance(table, nn.Embedding) else None


def first_position(backbone: Any) -> int:
    """RoBERTa counts from past its pad id."""
    table = _position_table(backbone)
    return 0 if table is None or table.padding_idx is None else table.padding_idx + 1


def longest_row(model: PreTrainedModel) -> int:
    """The most pieces that the model has positions for."""
    backbone = model.base_model
    if (table := _position_table(backbone)) and first_position(backbone):
        return table.num_embeddings - first_position(backbone)
    limit = getattr(backbone.config, "max_position_embeddings", None)
    return limit if isinstance(limit, int) and limit > 0 else 512


def use_for_ner(pipeline: type) -> None:
    """`register_pipeline` would also make every saved model name this class as its remote code."""
    from transformers.pipelines import PIPELINE_REGISTRY

    PIPELINE_REGISTRY.supported_tasks["token-classification"]["impl"] = pipeline


def in_batches(pipeline: Any, texts: list[str], **options: Any) -> list[Any]:
    """A stock pipeline's replies. Texts of a length go together, and a long one is read whole."""
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    with quiet(), warnings.catch_warnings(action="ignore"):  # It warns that it guesses where RoBERTa's words end.
        replies = pipeline([texts[index] for index in order], batch_size=16, stride=0, **options)
    return [reply for _, reply in sorted(zip(order, replies, strict=True), key=lambda pair: pair[0])]
