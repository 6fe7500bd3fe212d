"""Storing a temperature, and a threshold for each type, in a copy of a model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import atomic_files
from nercrf.core.result import Result
from nercrf.core.settings import Running, TaggingSettings
from nercrf.corpus.load import Data, read_corpus
from nercrf.evaluation.calibration import fit_temperature
from nercrf.evaluation.evaluate import (
    as_tagger,
    decoded_pairs,
    evaluate_lattices,
    gold_for,
    lattices_with_progress,
    model_name,
    read_gold,
    reading_for,
)
from nercrf.evaluation.operating_point import OperatingPoint, wishes_of
from nercrf.evaluation.probabilities import reliability
from nercrf.exporting.outputs import require_new_folder
from nercrf.files.options import ReadOptions
from nercrf.tagging import model_folder
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger

_VERSIONS_WITH_THRESHOLDS = {model_folder.CHECKPOINT: 4, model_folder.EXPORT: 3, model_folder.ENSEMBLE: 1}
_CARD_HEADING = "\n## Calibration\n\n"
_PROBE = "On 3 May, Maria Schmidt of Siemens flew from New York to Oslo."


@dataclass(frozen=True, kw_only=True)
class Calibrated(Result):
    """
    Attributes:
        ece_before, ece: The calibration error on the data, at the old temperature and at the new.
        point: With a wish, the thresholds and what they give on the data.
    """

    output: str
    temperature: float
    ece_before: float
    ece: float
    wish: str | None = None
    point: OperatingPoint | None = None

    def __fspath__(self) -> str:
        return self.output


def _kind_of(model: str) -> str:
    """That of its calibrated copy."""
    stored = model_folder.stored_config(model).get("model_type")
    return str(stored) if stored in _VERSIONS_WITH_THRESHOLDS else model_folder.CHECKPOINT


def _write_as_ours(tagger: Tagger, folder: Path) -> None:
    """A token classifier is a CRF with no transitions. In its own format, nothing would say that it has settings."""
    from nercrf.model.checkpoint import save_checkpoint
    from nercrf.model.engine import TorchEngine
    from nercrf.model.network import CrfForTokenClassification

    assert isinstance(tagger.engine, TorchEngine)
    languages = list(abilities_of(tagger).languages) or None
    model = CrfForTokenClassification.from_backbone(
        tagger.location, tagger.engine.labels, head="softmax", languages=languages
    )
    save_checkpoint(model, tagger.engine.tokenizer, folder)
    original, copy = (
        next(Tagger(engine, scheme="iob2").lattices([_PROBE])).emissions
        for engine in (
            TorchEngine.load(tagger.location, "cpu"),
            TorchEngine(model.train(False), tagger.engine.tokenizer),
        )
    )
    if not np.allclose(original, copy, atol=1e-3):
        message = "its head has layers that nercrf cannot store. Pass its thresholds as --min-score, from `evaluate`."
        raise NercrfError(message, tagger.location)


def _add_to_card(card: Path, settings: TaggingSettings) -> None:
    """In place of what an earlier calibration added."""
    before = card.read_text(encoding="utf-8").partition(_CARD_HEADING)[0] if card.is_file() else ""
    thresholds = json.dumps(dict(settings.thresholds), indent=1, ensure_ascii=False)
    lines = [f"This copy loads with `nercrf.Tagger.load`, and has a temperature of {settings.temperature:.3g}."]
    if settings.thresholds:
        lines += ["Any scores above were measured without its thresholds:", "", "```json", thresholds, "```"]
    card.write_text(before + _CARD_HEADING + "\n".join(lines) + "\n", encoding="utf-8")


def _write(tagger: Tagger, settings: TaggingSettings, folder: Path) -> None:
    with atomic_files(folder) as staged:
        if model_folder.stored_config(tagger.location).get("model_type") in _VERSIONS_WITH_THRESHOLDS:
            model_folder.copy_model(tagger.location, staged)
        else:
            _write_as_ours(tagger, staged)
        config = model_folder.stored_config(staged)
        config["tagging"] = settings.to_dict()
        if settings.thresholds:
            config["format_version"] = _VERSIONS_WITH_THRESHOLDS[config["model_type"]]
        model_folder.write_config(config, staged)
        _add_to_card(staged / "README.md", settings)


def calibrate(
    model: str | Path | AnyTagger,
    data: Data,
    output: str | Path,
    *,
    want_precision: float | None = None,
    want_recall: float | None = None,
    split: str = "validation",
    reading: ReadOptions | None = None,
    train: Data | None = None,
    type_map: Mapping[str, str] | None = None,
    overwrite: bool = False,
    **running: Unpack[Running],
) -> Calibrated:
    """Fit the model's temperature to `data`, and with a wish each type's threshold, and write a model that has them.

    Args:
        train: The training data. The temperature is then fitted on the names that it lacks, as new text has many.
        type_map: New names for types on both sides, for the scoring alone.
    """
    wishes = wishes_of(want_recall, want_precision)
    if len(wishes) > 1:
        raise NercrfError("a threshold trades precision for recall, so give only one of the two wishes.")
    if running.get("patterns"):
        raise NercrfError("a model stores no patterns, so it is calibrated without them.")
    require_new_folder(Path(output), model_name(model), _kind_of(model_name(model)), overwrite=overwrite)
    corpus = read_gold(data, reading, split, model)
    training = [] if train is None else read_corpus(train, reading_for(model, reading), "train").documents
    tagger = as_tagger(model, **running).with_probabilities()
    if not tagger.location or tagger.patterns:
        raise NercrfError("only a tagger that Tagger.load made, with no patterns, can be copied. Pass its folder.")
    lattices = lattices_with_progress(tagger, gold_for(tagger, corpus, type_map))
    decoder = tagger.decoder.unfiltered
    ece_before = reliability(decoded_pairs(decoder, lattices, type_map))[0]
    if temperature := fit_temperature(decoder, lattices, training, type_map):
        decoder = replace(decoder, temperature=temperature)
    else:
        notices.warning("The data has too few right or wrong answers to fit a temperature, so the old one stays.")
    if tagger.settings.thresholds and not wishes:
        notices.warning("The old thresholds belong to the old temperature, so the new model has none.")
    calibration = evaluate_lattices(decoder, lattices, type_map=type_map, wishes=wishes).calibration
    assert calibration is not None
    wish, point = next(iter(calibration.wanted.items()), (None, None))
    settings = replace(
        tagger.settings,
        scheme=decoder.tag_set.scheme,
        temperature=decoder.temperature,
        thresholds={label: value for label, value in point.thresholds.items() if value} if point else {},
    )
    _write(tagger, settings, Path(output))
    return Calibrated(
        output=str(output),
        temperature=decoder.temperature,
        ece_before=ece_before,
        ece=calibration.ece,
        wish=wish,
        point=point,
    )
