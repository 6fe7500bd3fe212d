"""Auditing labels with a trained model, or with models that are trained for the purpose."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from nercrf.core.errors import NercrfError
from nercrf.core.outputs import refuse_replacing
from nercrf.core.settings import Running
from nercrf.corpus.load import Data, name_of
from nercrf.evaluation.audit import Audit, audit_with, write_audit_report
from nercrf.evaluation.evaluate import as_tagger, model_name, read_gold, require_known_keywords
from nercrf.files.options import ReadOptions
from nercrf.tagging.protocol import AnyTagger


def audit(
    model: str | Path | AnyTagger,
    data: Data,
    *,
    top: int = 100,
    split: str | None = None,
    reading: ReadOptions | None = None,
    folds: int | None = None,
    overrides: Mapping[str, object] | None = None,
    report: str | Path | None = None,
    **running: Unpack[Running],
) -> Audit:
    """Of the sentences whose labels the model disputes, the `top` least likely.

    Args:
        folds: Train this many models by the recipe of `model`, each to judge the part that it was not given. A model
            believes what it was trained on, so training data needs this. `model` may then also be a recipe.
        split: By default `test`, and with `folds`, `train`.
        overrides: Keys to replace in that recipe.
        report: An HTML file to write.
    """
    require_known_keywords(running)
    name, types = model_name(model), tuple[str, ...]()
    refuse_replacing(report, name, data, reading and reading.labels)
    if folds is not None:
        from nercrf.training.folds import audit_by_folds

        suspects = audit_by_folds(
            name, data, folds=folds, top=top, split=split or "train", reading=reading, overrides=overrides, **running
        )
    elif overrides:
        raise NercrfError("--set changes the recipe that --folds trains, so it needs --folds.")
    else:
        corpus = read_gold(data, reading, split or "test", model)
        tagger = as_tagger(model, **running).with_probabilities()
        suspects, types = audit_with(tagger, corpus, top), tagger.types
    if report:
        write_audit_report(suspects, report, f"Audit of {name_of(data)}", types)
    return suspects
