"""Low-rank adapters on the backbone, through peft."""

import torch
from torch import Tensor, nn

from nercrf.core.errors import NercrfError, first_line, require_extra


def add_adapters(backbone: nn.Module, *, rank: int, alpha: float, dropout: float, targets: list[str] | None) -> None:
    """Freeze the backbone, and give its linear layers, or those named in `targets`, adapters to train."""
    require_extra("lora", "peft")
    from peft import LoraConfig, inject_adapter_in_model

    config = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=targets or "all-linear")
    try:
        inject_adapter_in_model(config, backbone)
    except ValueError as error:
        raise NercrfError(f"model.lora.targets does not fit the backbone: {first_line(error)}.") from error


@torch.no_grad()
def merged_weights(model: nn.Module) -> dict[str, Tensor]:
    """The state of the same model without adapters, which loads and exports without peft.

    The model is left alone: merging and unmerging would round its weights, and a resumed run would then differ.
    """
    weights = model.state_dict()
    for name, layer in model.named_modules():
        if hasattr(layer, "lora_A"):
            adapted: dict[str, Tensor] = {key: weights.pop(f"{name}.{key}") for key in layer.state_dict()}
            plain = {key.removeprefix("base_layer."): weight for key, weight in adapted.items() if "lora_" not in key}
            plain["weight"] = plain["weight"] + layer.get_delta_weight("default")
            weights |= {f"{name}.{key}": weight for key, weight in plain.items()}
    return weights
