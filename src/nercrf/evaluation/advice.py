"""The next step that an evaluation's errors point to."""

from nercrf.evaluation.analysis import Analysis
from nercrf.evaluation.mistakes import NOTHING

_BOUNDARY = "wrong boundaries. Check that the labels treat titles, articles and punctuation the same way throughout."
_BY_KIND = {
    "wrong_boundary": _BOUNDARY,
    "wrong_both": _BOUNDARY,
    "missed": "missed entities. Look for unmarked mentions in the training data.",
    "spurious": "spurious entities. Read some: they may be right and unlabelled.",
}
_WITH_A_MODEL = {
    "missed": " To trade precision for recall, run `nercrf evaluate` with --want-recall.",
    "spurious": " `nercrf audit` lists those. If they are wrong, run `nercrf evaluate` with --want-precision.",
}


def _lacking_types(evaluation: Analysis) -> list[str]:
    known = evaluation.model_types
    lacking = {label: row.support for label, row in evaluation.per_type.items() if row.support and label not in known}
    if not (known and lacking):
        return []
    return [
        f"The model does not know the types {', '.join(lacking)}, so those {sum(lacking.values())} entities count as "
        f"missed. It knows {', '.join(known)}; --map renames types."
    ]


def advice(evaluation: Analysis) -> list[str]:
    total = sum(evaluation.errors.values())
    silent = f"The labels are silent on {evaluation.unjudged} predictions, which precision and F1 leave out."
    caveats = ([silent] if evaluation.unjudged else []) + _lacking_types(evaluation)
    if not total:
        return caveats
    kind = max(evaluation.errors, key=lambda kind: evaluation.errors[kind])
    count, gold, predicted = max(
        (
            (count, gold, predicted)
            for gold, row in evaluation.confusion.items()
            for predicted, count in row.items()
            if NOTHING != gold != predicted != NOTHING
        ),
        default=(0, "", ""),
    )
    remedy = (
        _BY_KIND.get(kind)
        or f"wrong types, most often {gold} taken for {predicted} ({count}). Add examples that tell them apart."
    )
    flags = _WITH_A_MODEL.get(kind, "") if evaluation.calibration else ""
    lines = [*caveats, f"{evaluation.errors[kind]} of {total} errors are {remedy}{flags}"]
    labelled = {label: figures for label, figures in evaluation.per_type.items() if figures.support}
    if len(labelled) > 1:
        label = min(labelled, key=lambda label: labelled[label].f1)
        lines.append(
            f"{label} is the weakest type (F1 {100 * labelled[label].f1:.1f} on {labelled[label].support} entities)."
        )
    return lines
