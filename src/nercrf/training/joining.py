"""Making the folder of several seeds a model of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_files
from nercrf.core.result import Result
from nercrf.evaluation.calibration import fit_temperature
from nercrf.evaluation.evaluate import decoded_pairs, lattices_with_progress
from nercrf.evaluation.scores import Scores, span_scores
from nercrf.tagging.model_folder import ensemble_config, write_config
from nercrf.tagging.tagger import Tagger
from nercrf.training.card import ensemble_card
from nercrf.training.folder import CARD_FILE, TrainingResult
from nercrf.training.labels.shared_text import without_trained_text
from nercrf.training.labels.splits import Splits


@dataclass(frozen=True, kw_only=True)
class Ensemble(Result):
    """The seeds as one model. It has no `validation` if some of them have learnt that data."""

    temperature: float
    validation: Scores | None
    test: Scores | None


def _is_unlearnt(splits: Splits, runs: Mapping[int, TrainingResult]) -> bool:
    """Whether a person's labels validated every seed, and the same ones."""
    same = {run.fingerprints["the validation data"] for run in runs.values()}
    return len(same) == 1 and not any(run.caveat for run in runs.values()) and bool(splits.validation)


def _store(config: dict[str, object], card: str, folder: Path) -> None:
    with atomic_files(folder) as staged:
        write_config(config, staged)
        (staged / CARD_FILE).write_text(card, encoding="utf-8")


def join(folder: Path, runs: Mapping[int, TrainingResult], splits: Splits) -> Ensemble | None:
    """`splits` are those of the first run."""
    config = ensemble_config(folder, [run.output.name for run in runs.values()])
    _store(config, "", folder)
    try:
        tagger = Tagger.load(folder, device=splits.recipe.training.device)
    except NercrfError as error:
        notices.warning("%s", error)
        return None
    validation = test = None
    settings = tagger.settings
    if _is_unlearnt(splits, runs):
        lattices = lattices_with_progress(tagger, without_trained_text(splits.validation, splits.train, "validation"))
        validation = span_scores(decoded_pairs(tagger.decoder, lattices))
        temperature = fit_temperature(tagger.decoder, lattices, splits.train)
        settings = replace(settings, temperature=temperature or settings.temperature)
    if splits.test:
        test = span_scores(decoded_pairs(tagger.decoder, lattices_with_progress(tagger, splits.test)))
    card = ensemble_card(splits, tagger.types, len(runs), test or validation)
    _store(config | {"tagging": settings.to_dict()}, card, folder)
    return Ensemble(temperature=settings.temperature, validation=validation, test=test)
