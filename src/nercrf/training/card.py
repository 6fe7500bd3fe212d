"""The model card that every checkpoint carries."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from nercrf.core.document import Document
from nercrf.evaluation.history import Epoch, History
from nercrf.evaluation.scores import Figures
from nercrf.training.folder import TrainingResult
from nercrf.training.labels.splits import Splits
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import dump_recipe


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


def model_card(splits: Splits, types: Sequence[str], history: History, result: TrainingResult) -> str:
    recipe, test, standings = splits.recipe, result.test, result.distillation
    header: dict[str, Any] = {
        "library_name": "nercrf",
        "pipeline_tag": "token-classification",
        "tags": ["ner", "crf"],
    }
    if not Path(recipe.model.backbone).exists():
        header["base_model"] = recipe.model.backbone
    recipe = _without_paths(recipe)
    scores: dict[str, Epoch | Figures] = {"validation": history.kept}
    if test:
        scores |= {"test": test} | {f"test, {_plain(label)}": figures for label, figures in test.per_type.items()}
    lines = [
        f"---\n{yaml.safe_dump(header)}---\n",
        f"# {_plain(recipe.model.backbone)} for {_plain(', '.join(types))}\n",
        "Trained with nercrf.\n",
        "```python\nfrom nercrf import Tagger\n",
        'print(Tagger.load("path or Hub id of this model").predict("Your text.").entities)\n```\n',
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
        f"\n## Recipe\n\n```yaml\n{dump_recipe(recipe)}```",
    ]
    return "\n".join(lines) + "\n"
