"""The attention masks that a backbone takes, made on the device."""

from typing import Any

import torch
from torch import Tensor

from nercrf.model import huggingface

# Given a mask of two dimensions, transformers reads it to see if it is needed, and so waits for a GPU.
# These families take one of four dimensions as it is, and derive nothing else from it.
_PLAIN_ENCODERS = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")
_DECODERS = ("llama", "qwen2", "qwen3", "gemma3_text")
_WITH_A_MASK_FOR_EACH_KIND_OF_LAYER = ("modernbert", "gemma3_text")


def takes_ready_mask(backbone: Any) -> bool:
    return backbone.config.model_type in _PLAIN_ENCODERS and backbone.config._attn_implementation == "sdpa"


def can_pack(backbone: Any, window: int) -> bool:
    """Whether windows that share a row can be kept from seeing each other, and each be read as if it were alone."""
    config = backbone.config
    if config._attn_implementation not in ("sdpa", "eager"):
        return False
    if config.model_type in _DECODERS:
        return (getattr(config, "sliding_window", None) or window) >= window
    return config.model_type in (*_PLAIN_ENCODERS, "modernbert") and not getattr(config, "is_decoder", False)


def for_padded_rows(backbone: Any, is_piece: Tensor) -> dict[str, Any]:
    """The backbone's keywords, for one window in each row."""
    return {"attention_mask": is_piece[:, None, None] if takes_ready_mask(backbone) else is_piece.long()}


def _is_causal(config: Any) -> bool:
    if config.model_type not in _DECODERS or getattr(config, "use_bidirectional_attention", False):
        return False
    return bool(getattr(config, "is_causal", True))


def _additive(sees: Tensor, backbone: Any) -> Tensor:
    """In the precision of attention, so that no layer has to convert it."""
    device = sees.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else backbone.dtype
    return torch.zeros_like(sees, dtype=dtype).masked_fill_(~sees, -torch.inf)


def for_packed_rows(backbone: Any, windows: Tensor, positions: Tensor) -> dict[str, Any]:
    """The backbone's keywords, given each piece's window and its position in that. Both are (rows, length)."""
    config = backbone.config
    sees = windows[:, None, :, None] == windows[:, None, None, :]
    behind = positions[:, None, :, None] - positions[:, None, None, :]
    if _is_causal(config):
        sees = sees & (behind >= 0)
    mask: Any = _additive(sees, backbone)
    if config.model_type in _WITH_A_MASK_FOR_EACH_KIND_OF_LAYER:
        near = _additive(sees & (behind.abs() <= config.sliding_window), backbone)
        mask = {"full_attention": mask, "sliding_attention": near}
    return {"attention_mask": mask, "position_ids": positions + huggingface.first_position(backbone)}
