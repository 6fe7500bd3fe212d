"""The gold path's part of the likelihood."""

import numpy as np

from nercrf.chain.compiling import kernel
from nercrf.chain.rows import Floats, Integers, Mask


@kernel
def subtract_gold(
    emissions: Floats,
    tags: Integers,
    mask: Mask,
    start: Floats,
    transitions: Floats,
    end: Floats,
    values: Floats,
    marginals: Floats,
    counts: Floats,
) -> None:
    """Turn log partitions into losses, and expectations into their gradients. A tag out of range gives NaN."""
    batch, length, size = emissions.shape
    for row in range(batch):
        score, previous = 0.0, -1
        for position in range(length):
            if not mask[row, position]:
                continue
            tag = tags[row, position]
            if not 0 <= tag < size:
                score = np.nan
                break
            score += emissions[row, position, tag]
            score += start[tag] if previous < 0 else transitions[previous, tag]
            marginals[row, position, tag] -= 1
            counts[row, size if previous < 0 else previous, tag] -= 1
            previous = tag
        if previous >= 0:
            score += end[previous]
            counts[row, size + 1, previous] -= 1
        # Rounding can take the loss of a certain path just under zero.
        values[row] = 0.0 if values[row] < score else values[row] - score
