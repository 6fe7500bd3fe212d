"""The same run with several seeds, to tell a real gain from luck."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import write_text
from nercrf.core.notebook import showing_notices
from nercrf.core.processes import is_first_process
from nercrf.core.stored import read_versioned
from nercrf.training.folder import RESULTS_VERSION, TrainingResult
from nercrf.training.recipe_file import RecipeSource
from nercrf.training.run import RunOptions, default_output, train

SUMMARY_FILE = "seeds.json"


@dataclass(frozen=True)
class Spread:
    """F1 over the seeds. `deviation` is the sample standard deviation."""

    mean: float
    deviation: float
    each: list[float]

    @classmethod
    def of(cls, scores: list[float]) -> "Spread":
        return cls(statistics.mean(scores), statistics.stdev(scores), scores)


@dataclass(frozen=True, repr=False)
class SeedResults:
    runs: dict[int, TrainingResult]
    validation: Spread
    test: Spread | None

    def __repr__(self) -> str:
        """What the command prints."""
        named = (("validation", self.validation), ("test", self.test))
        spreads = [f"{name} F1 {100 * row.mean:.2f} ± {100 * row.deviation:.2f}" for name, row in named if row]
        return "\n".join([*map(repr, self.runs.values()), f"Mean ± standard deviation: {', '.join(spreads)}"])


@showing_notices()
def train_seeds(
    recipe: RecipeSource,
    seeds: Sequence[int],
    *,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    **options: Unpack[RunOptions],
) -> SeedResults:
    """Call `train` with `options` for each seed, into `output`/seed-N."""
    if len(set(seeds)) < max(2, len(seeds)):
        raise NercrfError("a spread needs two or more seeds, all different.")
    folder, runs = Path(output or default_output(recipe)), {}
    if options.get("resume") and (folder / SUMMARY_FILE).is_file():
        read_versioned(folder / SUMMARY_FILE, RESULTS_VERSION)
    for seed in seeds:
        notices.info("Seed %d", seed)
        keys = {**(overrides or {}), "seed": seed}
        runs[seed] = train(recipe, output=folder / f"seed-{seed}", overrides=keys, **options)
    validation = Spread.of([run.validation.f1 for run in runs.values()])
    tested = [run.test.f1 for run in runs.values() if run.test]
    test = Spread.of(tested) if tested else None
    if is_first_process():
        summary = {"seeds": list(seeds), "validation": asdict(validation), "test": test and asdict(test)}
        write_text(folder / SUMMARY_FILE, json.dumps({"version": RESULTS_VERSION, **summary}, indent=2))
    return SeedResults(runs, validation, test)
