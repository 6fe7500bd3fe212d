"""A run's folder: the files that it holds, and when they may be replaced or continued."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError

from nercrf.core.errors import NercrfError, first_line, option
from nercrf.core.files import STAGING_PREFIX, write_text
from nercrf.core.notebook import framed
from nercrf.core.outputs import refuse_replacing
from nercrf.core.result import Result
from nercrf.core.stored import read_versioned
from nercrf.evaluation.estimate import Estimate
from nercrf.evaluation.history import Epoch, Standing
from nercrf.evaluation.scores import Scores
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import dump_recipe

RECIPE_FILE, RESULTS_FILE, REPORT_FILE, CARD_FILE = "recipe.yaml", "results.json", "report.html", "README.md"
METRICS_FILE, STATE_FILE, LOCK_FILE = "metrics.jsonl", "resume.state", ".lock"
CACHE_FOLDER = ".teacher"
STAGES = WEAK_STAGE, GOLD_STAGE, STUDENT_STAGE = ".weak", ".first-round", ".student"
RESULTS_VERSION = 1
_RUN_FILES = (
    RESULTS_FILE, STATE_FILE, "config.json", "model.safetensors", METRICS_FILE, RECIPE_FILE, CARD_FILE, REPORT_FILE
)  # fmt: skip


@contextmanager
def explaining_writes(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise NercrfError(
            f"cannot write ({first_line(error)}). The last complete checkpoint is intact: "
            f"make room, and go on with {option('resume')}.",
            str(folder),
        ) from error


def require_free(folder: Path, recipe: Recipe, *, overwrite: bool) -> None:
    if not overwrite and (taken := [name for name in _RUN_FILES if (folder / name).exists()]):
        raise NercrfError(
            f"the folder already holds {taken[0]}. Choose another --output, continue that run with --resume, "
            "or replace it with --overwrite.",
            str(folder),
        )
    for path in (*recipe.data.learnt_paths, recipe.data.test):
        for name in _RUN_FILES if path and Path(path).is_file() else ():
            refuse_replacing(folder / name, path)


def prepare(folder: Path, recipe: Recipe, *, resuming: bool) -> None:
    if folder.name in STAGES:
        prepare(folder.parent, recipe, resuming=resuming)
    for stale in [*folder.glob(f"{STAGING_PREFIX}*"), *(folder / name for name in _RUN_FILES if not resuming)]:
        if stale.is_dir():
            shutil.rmtree(stale)
        stale.unlink(missing_ok=True)
    write_text(folder / RECIPE_FILE, dump_recipe(recipe))


def remove_scratch(folder: Path) -> None:
    for name in (CACHE_FOLDER, *STAGES):
        shutil.rmtree(folder / name, ignore_errors=True)


def write_metrics(folder: Path, epochs: Sequence[Epoch]) -> None:
    write_text(folder / METRICS_FILE, "".join(f"{json.dumps(epoch.to_dict())}\n" for epoch in epochs))


def read_metrics(folder: Path) -> list[Epoch]:
    return [Epoch.stored(json.loads(line)) for line in (folder / METRICS_FILE).read_bytes().splitlines()]


@dataclass(frozen=True, kw_only=True, repr=False)
class TrainingResult(Result):
    """A finished run, as its results.json holds it.

    Attributes:
        validation: The epoch that was kept.
        test: That model's scores, given test data.
        caveat: What the validation F1 is, if it is no plain count against a person's labels.
        estimated_f1: How good the model is likely to be, if the run had to hold out its own validation data.
        ending: Why the run stopped.
        distillation: The teacher and the student side by side.
        next_step: What to do about a model that no person's labels have scored.
    """

    output: Path = field(repr=False)
    validation: Epoch
    test: Scores | None
    caveat: str
    estimated_f1: Estimate | None
    ending: str
    distillation: dict[str, Standing]
    fingerprints: dict[str, str]
    test_fingerprint: str
    loss_curve: Sequence[tuple[int, float]]
    next_step: str = ""

    def __fspath__(self) -> str:
        return str(self.output)

    def __repr__(self) -> str:
        """What the command prints."""
        parts = ["trained" if self.estimated_f1 else f"validation F1 {100 * self.validation.f1:.2f}"]
        if self.caveat and not self.estimated_f1:
            parts[0] += f" ({self.caveat})"
        if self.test:
            parts.append(f"test F1 {100 * self.test.f1:.2f}")
        lines = [f"{self.output}: {', '.join(parts)}"]
        if standings := [f"{name} {100 * standing.f1:.1f}" for name, standing in self.distillation.items()]:
            lines.append(f"F1 on the same sentences: {', '.join(standings)}.")
        if self.estimated_f1:
            lines += self.estimated_f1.lines
        if self.next_step:
            lines.append(f"Next: {self.next_step}")
        return "\n".join(lines)

    def _repr_html_(self) -> str | None:
        report = self.output / REPORT_FILE
        return framed(report.read_text(encoding="utf-8")) if report.is_file() else None

    def write(self) -> None:
        write_text(self.output / RESULTS_FILE, json.dumps({"version": RESULTS_VERSION, **self.to_dict()}, indent=2))

    @classmethod
    def read(cls, folder: Path) -> "TrainingResult":
        stored = read_versioned(folder / RESULTS_FILE, RESULTS_VERSION)
        standings = stored.get("distillation", {}).items()
        return cls(
            output=folder,
            validation=Epoch.stored(stored["validation"]),
            test=stored["test"] and Scores.from_dict(stored["test"]),
            caveat=f"only agreement with {stored['agreement']}" if "agreement" in stored else stored.get("caveat", ""),
            estimated_f1=Estimate(**estimate) if (estimate := stored.get("estimated_f1")) else None,
            ending=stored.get("ending", ""),
            distillation={name: Standing(f1=model["f1"], megabytes=model["megabytes"]) for name, model in standings},
            next_step=stored.get("next_step", ""),
            fingerprints=stored["fingerprints"],
            test_fingerprint=stored.get("test_fingerprint", ""),
            loss_curve=stored.get("loss_curve") or [(epoch.step, epoch.loss) for epoch in read_metrics(folder)],
        )
