"""Using part of a backbone: leaving out its top layers, and holding its lowest still."""

from typing import Any

from torch import nn

from nercrf.core.errors import NercrfError


def _stack(backbone: Any, key: str) -> nn.ModuleList:
    depth = backbone.config.num_hidden_layers
    stacks = [module for module in backbone.modules() if isinstance(module, nn.ModuleList) and len(module) == depth]
    if len(stacks) != 1:
        raise NercrfError(f"{key} needs one stack of layers, which a {backbone.config.model_type} backbone lacks.")
    return stacks[0]


def keep_layers(backbone: Any, count: int) -> None:
    """The lowest stay. The top ones mostly serve the task that the backbone was pretrained on."""
    config, depth = backbone.config, backbone.config.num_hidden_layers
    if count < depth:
        del _stack(backbone, "model.layers")[count:]
        # Some families list a setting for each layer, such as its kind of attention.
        listed = {name: value for name, value in vars(config).items() if isinstance(value, list)}
        config.update({name: value[:count] for name, value in listed.items() if len(value) == depth})
        config.num_hidden_layers = count


def freeze_layers(backbone: Any, count: int) -> None:
    """All but the layers above them, so the backward pass ends there. Families put many things beside the stack."""
    stack = _stack(backbone, "model.frozen_layers")
    if count >= len(stack):
        raise NercrfError(
            f"model.frozen_layers is {count}, which leaves none of the model's {len(stack)} layers to train. "
            "Lower it, or raise model.layers if that is set."
        )
    trained = set(stack[count:].modules())
    for module in backbone.modules():
        if module in trained:
            continue
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(False)
        if isinstance(module, nn.Dropout):
            module.p = 0.0


def layers_above(backbone: Any) -> dict[nn.Parameter, int]:
    """For each weight, the layers of the stack that come after it. The embeddings lie below them all."""
    stack = _stack(backbone, "training.layer_decay")
    in_stack = {weight: len(stack) - 1 - index for index, layer in enumerate(stack) for weight in layer.parameters()}
    depths = {}
    outside = len(stack)
    for weight in backbone.parameters():
        if weight in in_stack:
            outside = 0
        depths[weight] = in_stack.get(weight, outside)
    return depths
