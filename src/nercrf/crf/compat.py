"""A stand-in for pytorch-crf: change `from torchcrf import CRF` to `from nercrf.crf.compat import CRF`."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from nercrf.crf import layer


class CRF(layer.CRF):
    """`nercrf.CRF` with pytorch-crf's conventions: time first, and `forward` gives the summed log-likelihood."""

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        constraints: Sequence[Any] | None = None,
        backend: str = "auto",
    ) -> None:
        super().__init__(num_tags, batch_first, constraints=constraints, backend=backend)

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum") -> Tensor:
        return -super().forward(emissions, tags, mask, reduction)
