"""Fitting a recipe's open keys to the data and the machine. The figures come from docs/results.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.text.language import language_shares
from nercrf.text.segment import segmented
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import load_recipe, open_keys

_SMALL, _BASE, _LARGE = "distilbert/distilroberta-base", "FacebookAI/roberta-base", "FacebookAI/roberta-large"
_MULTILINGUAL_BASE, _MULTILINGUAL_LARGE = "FacebookAI/xlm-roberta-base", "FacebookAI/xlm-roberta-large"
# What roberta-base trains on in a quarter of an hour on two cores, and in a second on one.
_CPU_PIECES, _PIECES_A_SECOND = 160_000, 130
_BF16_GAIN, _GPU_GAIN, _FORWARD_SHARE = 1.6, 60, 0.37
# The largest corpora, in pieces, that get two rounds and roberta-large on a CPU; small batches; and roberta-base there.
_FEW_LABELS, _MOST_FOR_SMALL_BATCHES, _MOST_FOR_BASE = 40_000, 100_000, 200_000
_MOST_PASSES, _MOST_EPOCHS, _SECOND_ROUND, _LAYERS_OF_LARGE = 40, 4, 1.5, 18
_MOST_COPIES, _COPIES_OF_SPARSE = 10, 3
_Keys = dict[str, object]


@dataclass(frozen=True)
class _Job:
    """The sizes are in pieces."""

    language: str | None
    on_gpu: bool
    size: float
    copy_size: float
    """Of the documents that have entities, since only those are copied with swapped names."""
    validation_size: float

    @property
    def has_few_labels(self) -> bool:
        return self.size < _FEW_LABELS


@dataclass(frozen=True)
class _Cost:
    """Of a piece that passes through so many layers, where training roberta-base on one costs 1."""

    layers: int
    tagging: float
    training: float


def _other_language(documents: Sequence[Document]) -> str | None:
    """The commonest that is not English, if a fifth of the text is in such."""
    shares = language_shares(" ".join(document.text for document in documents))
    shares.pop("en", None)
    return next(iter(shares)) if sum(shares.values()) > 1 / 5 else None


def _job(recipe: Recipe, train: Sequence[Document], validation: Sequence[Document]) -> _Job:
    from nercrf.model.precision import choose_device

    language = _other_language(train)
    sizes, validation_sizes = (
        [len(segmented(document).words) * (1.7 if language else 1.35) for document in documents]
        for documents in (train, validation)
    )
    copy_size = sum(size for size, document in zip(sizes, train, strict=True) if document.entities)
    on_gpu = choose_device(recipe.training.device, "training.device").type == "cuda"
    return _Job(language, on_gpu, sum(sizes), copy_size, sum(validation_sizes))


def _backbone(recipe: Recipe, job: _Job) -> tuple[_Keys, str]:
    """Also the reason."""
    if "model.backbone" not in open_keys(recipe):
        return {}, "you chose it"
    if job.language:
        name = _MULTILINGUAL_LARGE if job.on_gpu else _MULTILINGUAL_BASE
        return {"model.backbone": name}, f"the text is not English ({job.language})"
    if job.on_gpu:
        return {"model.backbone": _LARGE}, "the text is English, and there is a GPU"
    # A teacher and patterns label raw text, of which there may be any amount. A limit on the steps asks for haste.
    is_costly = recipe.distil.teacher or recipe.data.patterns or not recipe.model.freeze_embeddings
    if job.has_few_labels and not (is_costly or recipe.training.max_steps):
        frozen = min(recipe.model.layers or _LAYERS_OF_LARGE, _LAYERS_OF_LARGE) // 3
        keys = {"model.backbone": _LARGE, "model.layers": _LAYERS_OF_LARGE, "model.frozen_layers": frozen}
        return keys, "the text is English, and so little that a CPU can afford it"
    if job.size <= _MOST_FOR_BASE:
        return {"model.backbone": _BASE}, "the text is English, and a CPU can afford it"
    return {"model.backbone": _SMALL}, "the text is English, and a larger one would be slow on so much"


def _cost(recipe: Recipe) -> _Cost:
    from nercrf.model import huggingface

    config = huggingface.load_config(recipe.model.backbone)
    sizes = getattr(config, "backbone_config", None) or config.get_text_config()
    layers = min(sizes.num_hidden_layers, recipe.model.layers or sizes.num_hidden_layers)
    of_a_layer, trained = (sizes.hidden_size / 768) ** 2 / 12, max(0, layers - recipe.model.frozen_layers)
    tagging = of_a_layer * layers * _FORWARD_SHARE
    return _Cost(layers, tagging, tagging + of_a_layer * trained * (1 - _FORWARD_SHARE))


def _rounds(recipe: Recipe, job: _Job) -> _Keys:
    learns_text = recipe.data.unlabelled or recipe.distil.teacher
    has_labels_to_add = job.has_few_labels and not job.validation_size and "training.max_steps" in open_keys(recipe)
    return {
        "training.second_round": _SECOND_ROUND * bool((learns_text or has_labels_to_add) and not recipe.data.patterns)
    }


def _learning(recipe: Recipe, job: _Job, cost: _Cost) -> _Keys:
    keys: _Keys = {
        "model.shared_head": True,
        "data.holdout": 0.2 if job.has_few_labels and recipe.training.second_round else 0.1,
        "training.batch_pieces": 192 if job.size <= _MOST_FOR_SMALL_BATCHES else 384,
        "training.gpu_batch_pieces": None if job.has_few_labels else 1024,
        "training.backbone_rate": 5e-5 if cost.training < 1.5 else 4e-5 if recipe.model.frozen_layers else 2e-5,
    }
    if recipe.model.nested:
        nested = load_recipe("nested")
        keys |= {"windows.size": nested.windows.size, "windows.overlap": nested.windows.overlap}
        keys |= {"training.crf_rate": nested.training.crf_rate}
    return keys


def _budget(job: _Job, cost: _Cost) -> float:
    """The pieces that there is time, and reason, to train on."""
    return min(_CPU_PIECES * (_GPU_GAIN if job.on_gpu else 1) / cost.training, _MOST_PASSES * max(job.size, 1000))


def _length_for_many(recipe: Recipe, job: _Job, budget: float) -> _Keys:
    least = 1 if job.language or recipe.model.frozen_layers else 2
    passes = max(least, min(_MOST_EPOCHS, round(budget / job.size)))
    is_open = {"training.epochs", "training.min_steps", "distil.swapped_copies"} <= open_keys(recipe)
    if passes > 1 and is_open and 0 < job.copy_size < job.size / 2:
        # Where most text has no entities, copies of the rest teach more than a second pass over all of it.
        return {"training.epochs": math.ceil(passes / 2), "distil.swapped_copies": _COPIES_OF_SPARSE}
    return {"training.epochs": passes}


def _length_for_few(recipe: Recipe, job: _Job, budget: float) -> _Keys:
    training, is_open, budget = recipe.training, open_keys(recipe), max(budget, 2 * job.size)
    steps = round(budget / (1 + training.second_round) / training.batch_pieces / training.accumulation)
    if not {"training.min_steps", "training.epochs"} <= is_open:
        passes = round(budget / (1 + training.second_round) / job.size)
        return {"training.min_steps": steps, "training.epochs": max(1, min(_MOST_EPOCHS, passes))}
    # As many as a second round has time for. A batch is not always full, so one round has little more.
    copies = int(budget * _SECOND_ROUND / (1 + _SECOND_ROUND) / job.size) - 1
    keys: _Keys = {
        "distil.swapped_copies": min(_MOST_COPIES, copies) * (recipe.data.task == "entities"),
        "training.epochs": 1 if training.second_round else 2,
        "training.min_steps": steps,
    }
    # Without a limit, the steps are rounded up to whole passes. That is needed where the data's size is not known here.
    is_open_ended = recipe.distil.teacher or recipe.data.patterns or recipe.data.unlabelled
    return keys if is_open_ended or "distil.swapped_copies" not in is_open else keys | {"training.max_steps": steps}


def _minutes(recipe: Recipe, job: _Job, cost: _Cost) -> float:
    import torch

    from nercrf.model.precision import choose_precision

    training = recipe.training
    a_pass = job.size + job.copy_size * recipe.distil.swapped_copies
    a_step = training.batch_pieces * training.accumulation
    trained = min(max(training.min_steps * a_step, training.epochs * a_pass), (training.max_steps or math.inf) * a_step)
    if training.second_round:
        trained += max(training.second_round * trained, a_pass * (2 if recipe.data.unlabelled else 1))
    validated = training.epochs * (job.validation_size or job.size * recipe.data.holdout)
    is_bf16 = choose_precision("auto", torch.device("cpu")) == "bf16" and training.precision != "fp32"
    speed = _PIECES_A_SECOND * torch.get_num_threads() ** 0.8 * (_BF16_GAIN if is_bf16 else 1)
    return float((trained * cost.training + validated * cost.tagging) / speed / 60)


def _story(recipe: Recipe, job: _Job, cost: _Cost, reason: str) -> str:
    model = recipe.model
    lines = [f"Backbone: {model.backbone}, since {reason}."]
    if model.layers or model.frozen_layers:
        lines.append(f"It keeps {cost.layers} layers, of which the lowest {model.frozen_layers} are frozen.")
    if model.nested:
        lines.append("Entities lie inside others, so the model nests.")
    if copies := recipe.distil.swapped_copies:
        lines.append(f"It also learns {copies} copies of the labels with swapped names.")
    if recipe.training.second_round:
        lines.append("A second round adds what the first held out or had no labels for.")
    if not job.on_gpu:
        lines.append(f"Training will take about {math.ceil(_minutes(recipe, job, cost))} min.")
    return "\n".join(lines)


def _with_open(recipe: Recipe, chosen: _Keys) -> Recipe:
    is_open = open_keys(recipe)
    return load_recipe(recipe, {key: value for key, value in chosen.items() if key in is_open})


def adapted(recipe: Recipe, train: Sequence[Document], validation: Sequence[Document]) -> Recipe:
    """Each choice builds on those before it, and on the keys that the user has set. Says what it chose."""
    job = _job(recipe, train, validation)
    backbone, reason = _backbone(recipe, job)
    recipe = _with_open(recipe, backbone | _rounds(recipe, job))
    cost = _cost(recipe)
    recipe = _with_open(recipe, _learning(recipe, job, cost))
    length = _length_for_few if job.has_few_labels else _length_for_many
    recipe = _with_open(recipe, length(recipe, job, _budget(job, cost)) | {"adapt": False})
    notices.info("%s recipe.yaml will hold every choice.", _story(recipe, job, cost, reason))
    return recipe
