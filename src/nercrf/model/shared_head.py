"""Letting tags learn from each other in training. What is saved is a plain projection."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from nercrf.core.tags import TagSet


class _SharedRows(nn.Module):
    members: Tensor

    def __init__(self, tag_set: TagSet, width: int) -> None:
        super().__init__()
        by_type = [[tag.label == label for label in tag_set.types] for tag in tag_set.tags]
        by_role = [[tag.role == role for role in "BIES"] for tag in tag_set.tags]
        self.register_buffer("members", torch.from_numpy(np.hstack([by_type, by_role])).float(), persistent=False)
        self.rows = nn.Parameter(torch.zeros(self.members.shape[1], width))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.members @ self.rows


def share_rows(projection: nn.Linear, tag_set: TagSet) -> None:
    """Add to each tag's row one for its type and one for its role, so that B-song learns from I-song and B-album."""
    parametrize.register_parametrization(projection, "weight", _SharedRows(tag_set, projection.in_features))


def with_plain_head(weights: dict[str, Tensor], projection: nn.Linear) -> dict[str, Tensor]:
    """A model's `weights`, with the shared rows added in."""
    plain = {name: weight for name, weight in weights.items() if not name.startswith("classifier.parametrizations.")}
    return plain | {"classifier.weight": projection.weight.detach()}
