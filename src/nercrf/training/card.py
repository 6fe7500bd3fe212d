"""The model card that every checkpoint carries."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import EvalResult, ModelCardData

from nercrf.core.document import Document
from nercrf.evaluation.history import Epoch, History
from nercrf.evaluation.scores import RATES, Figures
from nercrf.training.folder import TrainingResult
from nercrf.training.labels.splits import Splits
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import flattened, load_recipe


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|])", r"\\\1", " ".join(text.split()))


def _data_row(name: str, documents: Sequence[Document]) -> str:
    # Only file names: a card is meant to be published, and paths tell of the machine.
    sources = sorted(
        {Path(document.source).name if Path(document.source).exists() else document.source for document in documents}
        - {""}
    )
    listed = ", ".join(sources[:5]) + (f" and {len(sources) - 5} more" if len(sources) > 5 else "")
    words, entities = (
        sum(len(document.words) for document in documents),
        sum(len(document.entities) for document in documents),
    )
    return f"| {name} | {_plain(listed)} | {words} | {entities} |"


def _without_paths(recipe: Recipe) -> Recipe:
    def short(location: Any) -> Any:
        return Path(location).resolve().name if isinstance(location, str) and Path(location).exists() else location

    settings = recipe.model_dump(mode="json")
    data = settings["data"]
    for section, key in [
        (data, "source"),
        (data, "validation"),
        (data, "test"),
        (settings["distil"], "teacher"),
        (settings["distil"], "cache"),
        *(
            (files, index)
            for files in (data["unlabelled"], data["patterns"], data["weak"])
            for index in range(len(files))
        ),
        (data["read"], "labels"),
        (settings["model"], "backbone"),
        *((file, "path") for file in data["train"]),
    ]:
        section[key] = short(section[key])
    return Recipe.model_validate(settings)


def _data_name(splits: Splits) -> str:
    data = _without_paths(splits.recipe).data
    return (data.test or data.source or "the run's own data").removeprefix("builtin:")


def _opening(splits: Splits, types: Sequence[str], scores: Figures | None, about: str) -> list[str]:
    """The Hub's metadata, and how to use the model. `scores` are on the test data, or else on the validation data."""
    backbone = splits.recipe.model.backbone
    title = f"{_without_paths(splits.recipe).model.backbone} for {', '.join(types)}"
    name = _data_name(splits)
    results = [
        EvalResult(
            task_type="token-classification",
            dataset_type=name,
            dataset_name=name,
            dataset_split="test" if splits.test else "validation",
            metric_type=rate,
            metric_value=round(getattr(scores, rate), 4),
        )
        for rate in (RATES if scores else ())
    ]
    header = ModelCardData(
        library_name="nercrf",
        pipeline_tag="token-classification",
        tags=["ner", "crf"],
        base_model=None if Path(backbone).exists() else backbone,
        model_name=title if results else None,
        eval_results=results or None,
        inference=False,
    )
    return [
        f"---\n{header.to_yaml()}\n---\n",
        f"# {_plain(title)}\n",
        f"{about} It needs nercrf: run `pip install .` in a copy of nercrf's source, and then\n",
        "```python\nfrom nercrf import Tagger\n",
        'print(Tagger.load("path or Hub id of this model").predict("Your text.").entities)\n```\n',
    ]


def _changed_keys(recipe: Recipe) -> str:
    usual = dict(flattened(Recipe().model_dump(mode="json")))
    keys = flattened(_without_paths(recipe).model_dump(mode="json"))
    changed = {key: value for key, value in keys if value != usual[key]}
    return yaml.safe_dump(load_recipe({}, changed).model_dump(mode="json", exclude_unset=True), allow_unicode=True)


def ensemble_card(splits: Splits, types: Sequence[str], size: int, scores: Figures | None) -> str:
    about = f"{size} models with a CRF head, trained with different seeds and joined. Each has its card in its folder."
    return "\n".join(_opening(splits, types, scores, about))


def model_card(splits: Splits, types: Sequence[str], history: History, result: TrainingResult) -> str:
    test = result.test
    standings = result.distillation
    scores: dict[str, Epoch | Figures] = {"validation": history.kept}
    if test:
        scores |= {"test": test} | {f"test, {_plain(label)}": figures for label, figures in test.per_type.items()}
    lines = [
        *_opening(splits, types, test or (None if history.caveat else history.kept), "A transformer with a CRF head."),
        "transformers does not know this kind of model, whichever version you have. Call",
        '`nercrf.register_with_transformers()` before `pipeline("ner")`, or write a model that needs no nercrf with',
        "`nercrf export MODEL OUT --format transformers --data TEXT`.\n",
        f"## Scores\n\nExact spans, by Viterbi decoding. {history.story}\n",
        "| Data | Precision | Recall | F1 | Entities |\n|---|---|---|---|---|",
        *(
            f"| {name} | {100 * row.precision:.2f} | {100 * row.recall:.2f} | {100 * row.f1:.2f} | {row.support} |"
            for name, row in scores.items()
        ),
        "\n## Data\n\n| Split | Source | Words | Entities |\n|---|---|---|---|",
        *(
            _data_row(name, documents)
            for name in ("train", "validation", "test")
            if (documents := getattr(splits, name)) and not documents[0].coverage.is_blank
        ),
        *([_data_row("weak labels", splits.weak.documents)] if splits.weak else ()),
        *(["\n## Teacher and student\n\n| Model | F1 |\n|---|---|"] if standings else ()),
        *(f"| {name} | {100 * standing.f1:.2f} |" for name, standing in standings.items()),
        f"\n## Recipe\n\nThe keys that differ from their defaults:\n\n```yaml\n{_changed_keys(splits.recipe)}```",
    ]
    return "\n".join(lines) + "\n"
