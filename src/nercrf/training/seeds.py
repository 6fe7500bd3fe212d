"""The same run with several seeds, to tell a real gain from luck."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

from nercrf.core.errors import NercrfError, notices, without_notices
from nercrf.core.files import write_text
from nercrf.core.notebook import showing_notices
from nercrf.core.processes import is_first_process
from nercrf.core.stored import read_versioned
from nercrf.tagging.model_folder import CONFIG_FILE, SEEDS_FILE, members_of
from nercrf.training.folder import CARD_FILE, RECIPE_FILE, RESULTS_VERSION, TrainingResult, require_free
from nercrf.training.identity import recipe_to_resume
from nercrf.training.joining import Ensemble, join
from nercrf.training.labels.splits import load_splits
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import RecipeSource, load_recipe
from nercrf.training.run import (
    RunOptions,
    checked_callbacks,
    default_output,
    require_usable_output,
    train,
    with_options,
)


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
    """It can stand wherever a model's path does. `ensemble` has the scores of all seeds as one model."""

    output: Path
    runs: dict[int, TrainingResult]
    validation: Spread
    test: Spread | None
    ensemble: Ensemble | None

    def __fspath__(self) -> str:
        return str(self.output)

    def __repr__(self) -> str:
        """What the command prints."""
        named = (("validation", self.validation), ("test", self.test))
        spreads = [f"{name} F1 {100 * row.mean:.2f} ± {100 * row.deviation:.2f}" for name, row in named if row]
        lines = [*map(repr, self.runs.values()), f"Mean ± standard deviation: {', '.join(spreads)}"]
        if self.ensemble:
            scored = (("validation", self.ensemble.validation), ("test", self.ensemble.test))
            scores = [f"{name} F1 {100 * row.f1:.2f}" for name, row in scored if row]
            lines.append(f"{self.output}: {', '.join([f'all {len(self.runs)} as one model', *scores])}")
        return "\n".join(lines)


def _make_room(folder: Path, seeds: Sequence[int], recipe: Recipe, *, overwrite: bool) -> None:
    """Every refusal comes before the first run. Old and new members must never load as one model."""
    for place in (folder, *(folder / f"seed-{seed}" for seed in seeds)):
        require_usable_output(place, recipe)
        require_free(place, recipe, overwrite=overwrite)
    for name in (CONFIG_FILE, SEEDS_FILE, CARD_FILE) if is_first_process() else ():
        (folder / name).unlink(missing_ok=True)


@showing_notices()
def train_seeds(
    recipe: RecipeSource,
    seeds: Sequence[int],
    *,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    **options: Unpack[RunOptions],
) -> SeedResults:
    """Call `train` with `options` for each seed, into `output`/seed-N. `output` is then a model too."""
    if len(set(seeds)) < max(2, len(seeds)):
        raise NercrfError("a spread needs two or more seeds, all different.")
    folder = Path(output or default_output(recipe))
    resolved, given = with_options(recipe, overrides or {}, options)
    require_usable_output(folder, resolved)
    if (folder / RECIPE_FILE).exists() or ((folder / CONFIG_FILE).exists() and not members_of(folder)):
        raise NercrfError("the folder holds a single model. Choose another --output for several seeds.", str(folder))
    options["callbacks"] = checked_callbacks(options.get("callbacks", ()), options.get("loss"))
    if not options.get("resume"):
        _make_room(folder, seeds, resolved, overwrite=options.get("overwrite", False))
    runs = {}
    if options.get("resume") and (folder / SEEDS_FILE).is_file():
        read_versioned(folder / SEEDS_FILE, RESULTS_VERSION)
    for seed in seeds:
        notices.info("Seed %d", seed)
        keys = {**(overrides or {}), "seed": seed}
        runs[seed] = train(recipe, output=folder / f"seed-{seed}", overrides=keys, **options)
    validation = Spread.of([run.validation.f1 for run in runs.values()])
    tested = [run.test.f1 for run in runs.values() if run.test]
    test = Spread.of(tested) if tested else None
    ensemble = None
    if is_first_process():
        with without_notices():  # The runs have given them.
            first = recipe_to_resume(runs[seeds[0]].output, load_recipe(resolved, {"seed": seeds[0]}))
            splits = load_splits(first, given)
        ensemble = join(folder, runs, splits)
        summary: dict[str, object] = {
            "seeds": list(seeds),
            "validation": asdict(validation),
            "test": test and asdict(test),
        }
        summary["ensemble"] = ensemble and ensemble.to_dict()
        write_text(folder / SEEDS_FILE, json.dumps({"version": RESULTS_VERSION, **summary}, indent=2))
    return SeedResults(folder, runs, validation, test, ensemble)
