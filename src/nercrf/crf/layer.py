"""A linear-chain conditional random field."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nercrf.chain.linear_chain import Chain, NoPathError
from nercrf.chain.viterbi import MASKED, NO_PATH
from nercrf.crf import ops, reference
from nercrf.crf.base import ChainModule, Inputs

REDUCTIONS = ("none", "sum", "mean", "token_mean")


def _reduce(losses: Tensor, mask: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    if reduction == "mean":
        return losses.mean() if len(losses) else losses.sum()
    if reduction == "token_mean":
        return losses.sum() / mask.sum().clamp(min=1)
    raise ValueError(f"reduction must be one of {REDUCTIONS}, got {reduction!r}")


class CRF(ChainModule):
    """A linear-chain CRF over the scores that a network emits.

    Args:
        num_tags: The number of tags.
        batch_first: Tensors are (batch, length, ...), as the shapes below are written; or else (length, batch, ...).
        constraints: Which tags may start, follow each other and end, as `nercrf.constraints_for` gives them.
        backend: `auto`, `cpu`, `triton` or `reference`.

    The methods share these arguments:
        emissions: The score of each tag at each position. Shape: (batch, length, tags).
        tags: Tag ids; anything under the mask. With no mask, -100 marks the holes. Shape: (batch, length).
        mask: Nonzero where a position counts, in any pattern. One transition bridges each hole.
            Shape: (batch, length).
        allowed: True for the tags that a position may take. Shape: (batch, length, tags).

    Results are float32 whatever the input or autocast say, and float64 for float64 emissions.
    """

    checks_labels = True
    """If false, the losses never make the host wait for a GPU, and impossible labels give one that is not finite."""

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "mean") -> Tensor:
        """The negative log-likelihood of `tags`, reduced by `none`, `sum`, `mean` or `token_mean`."""
        inputs, tags = self._gold_inputs(emissions, tags, mask)
        expectations = ops.expectations if self.checks_labels else ops.unchecked_expectations
        losses = expectations(inputs.emissions, tags, *inputs[1:], self.backend)[0]
        return _reduce(losses, inputs.mask, reduction)

    def marginal_loss(
        self, emissions: Tensor, allowed: Tensor, mask: Tensor | None = None, reduction: str = "mean"
    ) -> Tensor:
        """The loss for partial labels: the negative log-probability that every tag is an allowed one."""
        free, held = self._inputs(emissions, mask), self._inputs(emissions, mask, allowed)
        # Measuring from each position's best score keeps both log partitions small, and their difference precise.
        best = free.emissions.detach().amax(2, keepdim=True).nan_to_num(0, 0, 0)
        everything = self._expectations(free._replace(emissions=free.emissions - best))[0]
        permitted = self._expectations(held._replace(emissions=held.emissions - best))[0]
        is_checked = self.checks_labels and not torch.compiler.is_compiling()
        if is_checked and (impossible := (permitted == -math.inf).nonzero()).numel():
            raise NoPathError(int(impossible[0]))
        return _reduce(everything - permitted, free.mask, reduction)

    def decode(
        self, emissions: Tensor, mask: Tensor | None = None, *, allowed: Tensor | None = None
    ) -> list[list[int]]:
        """The best path of each sequence, over its unmasked positions."""
        paths = []
        for row, padded in enumerate(self._best_paths(emissions, mask, allowed).numpy(force=True)):
            path = padded[padded != MASKED].tolist()
            if NO_PATH in path[:1]:
                raise NoPathError(row)
            paths.append(path)
        return paths

    def decode_tensor(self, emissions: Tensor, mask: Tensor | None = None, *, allowed: Tensor | None = None) -> Tensor:
        """The best paths as (batch, length), with no host sync: -100 under the mask, -1 where no path exists."""
        return self._layout(self._best_paths(emissions, mask, allowed))

    def forward_and_decode(
        self,
        emissions: Tensor,
        tags: Tensor,
        loss_mask: Tensor | None = None,
        decode_mask: Tensor | None = None,
        reduction: str = "mean",
    ) -> tuple[Tensor, list[list[int]]]:
        """`forward` and `decode`, each under its own mask."""
        return self(emissions, tags, loss_mask, reduction), self.decode(emissions, decode_mask)

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None, *, allowed: Tensor | None = None) -> Tensor:
        """The log of the sum of all paths' exponentiated scores. Shape: (batch,)."""
        return self._expectations(self._inputs(emissions, mask, allowed))[0]

    def path_score(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """The unnormalised log score of `tags`. Shape: (batch,)."""
        inputs, tags = self._gold_inputs(emissions, tags, mask)
        scores = reference.path_score(inputs.emissions, tags, *inputs[1:])
        if not torch.compiler.is_compiling() and not scores.isfinite().all():
            ops.explain_bad_path(tags, *inputs[1:])
        return scores

    def marginals(self, emissions: Tensor, mask: Tensor | None = None, *, allowed: Tensor | None = None) -> Tensor:
        """The probability of each tag at each position, zero under the mask. Shape: (batch, length, tags)."""
        return self._layout(self._expectations(self._inputs(emissions, mask, allowed))[1])

    def entropy(self, emissions: Tensor, mask: Tensor | None = None, *, allowed: Tensor | None = None) -> Tensor:
        """The entropy of each sequence's distribution over paths, in nats. Shape: (batch,)."""
        inputs = self._inputs(emissions, mask, allowed, wide=True)
        log_partition, marginals, counts = self._expectations(inputs)
        # What is forbidden or masked has no probability, and must not add 0 * inf.
        emitted = inputs.emissions.where(inputs.mask[..., None] & (inputs.emissions != -math.inf), 0)
        moved = reference.stacked(*inputs[2:]).nan_to_num(math.nan, math.inf, 0)
        expected_score = (marginals * emitted).sum((1, 2)) + (counts * moved).sum((1, 2))
        return (log_partition - expected_score).clamp(min=0).to(torch.promote_types(emissions.dtype, torch.float32))

    def span_probability(
        self,
        emissions: Tensor,
        start: int,
        tags: Sequence[int],
        mask: Tensor | None = None,
        *,
        not_preceded_by: Sequence[int] = (),
        not_followed_by: Sequence[int] = (),
    ) -> Tensor:
        """The probability that a path holds `tags` from its `start`-th unmasked position on. Shape: (batch,).

        In BIO an entity ends only where no I- tag of its type follows, so pass that tag as `not_followed_by`.
        A sequence too short for the span gives zero.
        """
        named = [*tags, *not_preceded_by, *not_followed_by]
        if start < 0 or len(tags) == 0 or not all(0 <= tag < self.num_tags for tag in named):
            raise ValueError(
                f"a span needs a start from 0 and tags from 0 to {self.num_tags - 1}, got {start}, {named}"
            )
        inputs = self._inputs(emissions, mask, wide=True)
        # One row for each of: elsewhere, just before, the span's positions, just after, elsewhere.
        rows = torch.ones(len(tags) + 4, self.num_tags, dtype=torch.bool, device=emissions.device)
        rows[2:-2] = torch.eye(self.num_tags, dtype=torch.bool, device=emissions.device)[list(tags)]
        rows[1, list(not_preceded_by)] = False
        rows[-2, list(not_followed_by)] = False
        allowed = rows[(inputs.mask.cumsum(1) + 1 - start).clamp(0, len(rows) - 1)]
        held = self._expectations(inputs._replace(emissions=inputs.emissions.where(allowed, -math.inf)))[0]
        probability = (held - self._expectations(inputs)[0]).exp().clamp(max=1)
        fits = inputs.mask.sum(1) >= start + len(tags)
        return (probability * fits).to(torch.promote_types(emissions.dtype, torch.float32))

    def n_best(
        self, emissions: Tensor, n: int, mask: Tensor | None = None, *, allowed: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """For each sequence, its `n` most likely (path, probability) pairs, or all if there are fewer."""
        if n < 1:
            raise ValueError(f"n must be positive, got {n}")
        scores, active, *parameters = [part.numpy(force=True) for part in self._inputs(emissions, mask, allowed)]
        chain, results = Chain(*parameters), []
        for row, sequence in enumerate(scores):
            ranked = chain.posterior(sequence[active[row]]).n_best(n) if active[row].any() else [([], 0.0)]
            if not ranked:
                raise NoPathError(row)
            results.append([(path, math.exp(log_probability)) for path, log_probability in ranked])
        return results

    @torch.no_grad()
    def sample(
        self,
        emissions: Tensor,
        n: int = 1,
        mask: Tensor | None = None,
        *,
        allowed: Tensor | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """`n` exact draws of each sequence's path, with -100 under the mask. Shape: (n, batch, length)."""
        if n < 1:
            raise ValueError(f"n must be positive, got {n}")
        paths, log_partition = reference.sample(*self._inputs(emissions, mask, allowed), n, generator)
        if (impossible := (~log_partition.isfinite()).nonzero()).numel():
            raise NoPathError(int(impossible[0]))
        return paths if self.batch_first else paths.transpose(1, 2)

    def _expectations(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        return ops.expectations(inputs.emissions, None, *inputs[1:], self.backend)

    @torch.no_grad()
    def _best_paths(self, emissions: Tensor, mask: Tensor | None, allowed: Tensor | None) -> Tensor:
        return ops.best_paths(*self._inputs(emissions, mask, allowed), self.backend)
