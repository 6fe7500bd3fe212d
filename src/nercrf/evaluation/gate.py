"""Whether a new system is surely worse than the old one, overall or in any type."""

import numpy as np
from numpy.typing import NDArray

from nercrf.evaluation.bootstrap import Counts, rates

# One side of the 95% that the intervals have, for all of the tests together.
FALSE_ALARMS = 0.025
_SWAPS, _SWAPS_AT_ONCE = 4000, 200


def _differences(old: Counts, new: Counts) -> NDArray[np.float64]:
    return rates(new)[..., 2] - rates(old)[..., 2]


def surely_worse(old: Counts, new: Counts) -> NDArray[np.bool_]:
    """For each column of the counts, which are (units, columns, 3), whether its F1 fell by more than chance gives.

    If neither system were better, their answers could be swapped in any unit. Each column's fall is therefore set
    against the worst that any column shows under random swaps (Westfall and Young's maximum statistic).
    """
    old_total = old.sum(0)
    new_total = new.sum(0)
    changes = (new - old).reshape(len(old), -1)
    changes = changes[changes.any(1)]
    generator = np.random.default_rng(0)
    swapped = []
    for _ in range(_SWAPS // _SWAPS_AT_ONCE):
        is_swapped = generator.random((_SWAPS_AT_ONCE, len(changes))) < 0.5
        moved = (is_swapped @ changes).reshape(-1, *old_total.shape)
        swapped.append(_differences(old_total + moved, new_total - moved))
    by_chance = np.concatenate(swapped)
    spread = by_chance.std(0).clip(min=1e-12)
    worst_by_chance = (by_chance / spread).min(1)
    observed = _differences(old_total, new_total) / spread
    as_bad = (worst_by_chance[:, None] <= observed + 1e-9).sum(0)
    is_sure: NDArray[np.bool_] = (as_bad + 1) / (_SWAPS + 1) <= FALSE_ALARMS
    return is_sure
