"""Fitting a recipe's open keys to the data and the machine. The figures come from docs/results.md."""

import math
from collections import Counter
from collections.abc import Sequence

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.text.segment import segmented
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import load_recipe, open_keys

_SMALL, _BASE, _LARGE = "distilbert/distilroberta-base", "FacebookAI/roberta-base", "FacebookAI/roberta-large"
_MULTILINGUAL_BASE, _MULTILINGUAL_LARGE = "FacebookAI/xlm-roberta-base", "FacebookAI/xlm-roberta-large"
# What roberta-base trains on in a quarter of an hour on two cores, and in a second on one.
_CPU_PIECES, _PIECES_A_SECOND, _BF16_GAIN = 200_000, 160, 1.6
_GPU_FACTOR, _LONGEST_OVERRUN = 50, 2.0
_SMALL_CORPUS_PIECES, _MOST_PASSES, _MOST_COPIES = 40_000, 40, 10
_LANGUAGE_SAMPLES, _SAMPLE_CHARACTERS = 40, 500


def _other_language(documents: Sequence[Document]) -> str | None:
    """The commonest that is not English, if a fifth of the text is in such."""
    import py3langid

    text = " ".join(document.text for document in documents)
    starts = range(0, max(1, len(text) - _SAMPLE_CHARACTERS), max(_SAMPLE_CHARACTERS, len(text) // _LANGUAGE_SAMPLES))
    found = Counter(
        py3langid.classify(text[start : start + _SAMPLE_CHARACTERS].encode(errors="ignore"))[0] for start in starts
    )
    del found["en"]
    return found.most_common(1)[0][0] if found.total() > len(starts) / 5 else None


def _backbone(language: str | None, pieces: float, *, on_gpu: bool) -> tuple[str, str]:
    """Also the reason."""
    if language:
        return _MULTILINGUAL_LARGE if on_gpu else _MULTILINGUAL_BASE, f"the text is not English ({language})"
    if on_gpu:
        return _LARGE, "the text is English, and there is a GPU"
    if 2 * pieces > _LONGEST_OVERRUN * _CPU_PIECES:
        return _SMALL, "the text is English, and a larger one would be slow on so much"
    return _BASE, "the text is English, and a CPU can afford it"


def _cost(backbone: str) -> float:
    """Of a piece, beside roberta-base's."""
    from nercrf.model import huggingface

    config = huggingface.load_config(backbone)
    sizes = getattr(config, "backbone_config", None) or config.get_text_config()
    return float(sizes.num_hidden_layers / 12 * (sizes.hidden_size / 768) ** 2)


def _minutes(recipe: Recipe, pieces: float, cost: float) -> float:
    import torch

    from nercrf.model.precision import choose_precision

    training = recipe.training
    steps = max(
        training.min_steps, training.epochs * pieces * (1 + recipe.distil.swapped_copies) / training.batch_pieces
    )
    steps = min(steps, training.max_steps or steps) * (1 + training.second_round)
    is_bf16 = choose_precision("auto", torch.device("cpu")) == "bf16" and training.precision != "fp32"
    speed = _PIECES_A_SECOND * torch.get_num_threads() ** 0.8 * (_BF16_GAIN if is_bf16 else 1)
    return float(steps * training.batch_pieces * cost / speed / 60)


def adapted(recipe: Recipe, documents: Sequence[Document], *, has_validation: bool) -> Recipe:
    """`documents` are the training data. Says what it chose."""
    from nercrf.model.precision import choose_device

    is_open, language = open_keys(recipe).__contains__, _other_language(documents)
    on_gpu = choose_device(recipe.training.device, "training.device").type == "cuda"
    pieces = sum(len(segmented(document).words) for document in documents) * (1.7 if language else 1.35)
    backbone, reason = _backbone(language, pieces, on_gpu=on_gpu)
    backbone, reason = (backbone, reason) if is_open("model.backbone") else (recipe.model.backbone, "you chose it")
    cost, is_small = _cost(backbone), pieces < _SMALL_CORPUS_PIECES
    budget = min(_CPU_PIECES * (_GPU_FACTOR if on_gpu else 1) / cost, _MOST_PASSES * max(pieces, 1000))
    learns_text = recipe.data.unlabelled or recipe.distil.teacher
    has_labels_to_add = is_small and not has_validation and is_open("training.max_steps")
    has_rounds = (learns_text or has_labels_to_add) and not recipe.data.patterns
    second_round = recipe.training.second_round if not is_open("training.second_round") else 1.5 * bool(has_rounds)
    batch_pieces = recipe.training.batch_pieces if not is_open("training.batch_pieces") else 192 if is_small else 384
    copies = (
        min(_MOST_COPIES, int(budget / pieces / 3))
        if is_small and is_open("training.min_steps") and is_open("training.epochs")
        else 0
    )
    chosen: dict[str, object] = {
        "adapt": False,
        "model.backbone": backbone,
        "data.holdout": 0.2 if is_small and second_round else 0.1,
        "distil.swapped_copies": copies * (recipe.data.task == "entities"),
        "training.epochs": 1
        if copies and second_round
        else max(1 + (not language), min(4, round(budget / pieces / (1 + copies)))),
        "training.min_steps": round(budget / batch_pieces / (1 + second_round)) * is_small,
        "training.second_round": second_round,
        "training.batch_pieces": batch_pieces,
        "training.gpu_batch_pieces": None if is_small else 1024,
        "training.backbone_rate": 2e-5 if cost > 2 else 5e-5,
    }
    if copies and not (learns_text or recipe.data.patterns):  # Or the steps would be rounded up to whole passes.
        chosen["training.max_steps"] = chosen["training.min_steps"]
    if recipe.model.nested:  # As the recipe `nested` has them.
        chosen |= {"windows.size": 192, "windows.overlap": 48, "training.crf_rate": 2e-3}
    recipe = load_recipe(recipe, {key: value for key, value in chosen.items() if is_open(key)})
    told = [
        f"Backbone: {backbone}, since {reason}.",
        *["Entities lie inside others, so the model nests."] * bool(recipe.model.nested),
        *[f"The labels are few, so it also learns {recipe.distil.swapped_copies} copies with swapped names."]
        * bool(recipe.distil.swapped_copies),
        *["A second round adds what the first held out or had no labels for."] * bool(second_round),
        *[f"Training will take about {math.ceil(_minutes(recipe, pieces, cost))} min."] * (not on_gpu),
    ]
    notices.info("%s recipe.yaml will hold every choice.", "\n".join(told))
    return recipe
