"""One model's distribution over entities, in another model's tags."""

import numpy as np
from numpy.typing import NDArray

from nercrf.chain.linear_chain import Chain
from nercrf.chain.rows import Floats, Integers, Mask
from nercrf.core.tags import TagSet
from nercrf.decoding.chains import ChainModel, Chains


class Translation:
    """A chain over pairs of a source tag and a target tag, which must agree on types and on where entities go on.

    The target's scheme spells each labelling in one way, so each source path is exactly one path of pairs.
    """

    def __init__(self, source: ChainModel, target: TagSet) -> None:
        labels = [np.array([tag.label for tag in tag_set.tags]) for tag_set in (source.tag_set, target)]
        ours, theirs = np.nonzero(labels[0][:, None] == labels[1])
        agrees = source.tag_set.continuations[np.ix_(ours, ours)] == target.continuations[np.ix_(theirs, theirs)]
        start, moves, end = (
            np.where(target.constraints.start[theirs], source.chain.start[ours], -np.inf),
            np.where(
                target.constraints.transitions[np.ix_(theirs, theirs)] & agrees,
                source.chain.transitions[np.ix_(ours, ours)],
                -np.inf,
            ),
            np.where(target.constraints.end[theirs], source.chain.end[ours], -np.inf),
        )
        # Most pairs cannot be entered or left, and the kernels' time grows with the square of their number.
        used = (np.maximum(start, moves.max(0)) > -np.inf) & (np.maximum(end, moves.max(1)) > -np.inf)
        names = tuple(target.names[index] for index in theirs[used])
        chain = Chain(start[used], moves[np.ix_(used, used)], end[used])
        self._model = ChainModel(TagSet(names, target.scheme), chain, source.temperature)
        self._sources, self._target_ids = ours[used], theirs[used]
        self._targets = np.eye(len(target))[self._target_ids]
        reached = self._targets.T @ np.isfinite(chain.transitions) @ self._targets > 0
        self.is_whole = bool((reached == target.constraints.transitions).all())
        """Whether the source has a path for every labelling of the target's."""

    def expectations(self, edges: Integers, emissions: NDArray[np.float32], allowed: Mask) -> tuple[Floats, Floats]:
        """`Chains.expectations` of the source's emissions, for the target's tags and given that those are `allowed`."""
        chains = Chains(self._model, edges, emissions[:, self._sources], allowed[:, self._target_ids])
        marginals, counts = chains.expectations()
        counts = counts @ self._targets
        return marginals @ self._targets, np.vstack([self._targets.T @ counts[:-2], counts[-2:]])
