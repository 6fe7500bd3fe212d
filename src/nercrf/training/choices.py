"""Fitting a recipe's open keys to the data and the machine. The figures come from docs/results.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.text.language import language_shares
from nercrf.text.segment import segmented
from nercrf.training.labels.old_model import OldModel
from nercrf.training.recipe import Recipe
from nercrf.training.recipe_file import load_recipe, open_keys

# What roberta-base trains on in a quarter of an hour on two cores, and in a second on one.
_CPU_PIECES, _PIECES_A_SECOND = 160_000, 130
_BF16_GAIN, _GPU_GAIN, _FORWARD_SHARE = 1.6, 60, 0.37
_FEW_LABELS, _CHARACTERS_IN_A_PIECE = 40_000, 4
_MOST_PASSES, _MOST_EPOCHS, _SECOND_ROUND = 40, 4, 1.5
_MOST_COPIES, _COPIES_OF_SPARSE = 10, 3
# Beside weak labels, yours are learnt three times over, so each of those stages is short.
_GOLD_PIECES_AFTER_WEAK, _GOLD_STEPS_AFTER_WEAK = 30_000, 80
# Few labels are read many times and weak ones once. A smaller backbone would lose what the weak ones add.
_WEAK_SHARE_BESIDE_FEW = 0.2
LARGEST_HOLDOUT = 0.3
# For a trained tagger that meets few new labels, and should keep what it knows.
_SHARE_OF_OLD_WEIGHTS = 0.25
_GENTLE_SHARE_OF_THE_RATE = 0.5
_GENTLE_EPOCHS = 5
_GENTLE: dict[str, object] = {
    "training.head_rate": 1e-4,
    "training.crf_rate": 2e-3,
    "training.min_steps": 0,
    "distil.swapped_copies": 0,
}
_Keys = dict[str, object]


@dataclass(frozen=True)
class _Backbone:
    """`most_pieces` is the most text that it is chosen for."""

    name: str
    reason: str
    most_pieces: float = math.inf
    layers: int | None = None


_ENGLISH_ON_CPU = (
    _Backbone(
        "FacebookAI/roberta-large", "the text is English, and so little that a CPU can afford it", _FEW_LABELS, 18
    ),
    _Backbone("FacebookAI/roberta-base", "the text is English, and a CPU can afford it", 200_000),
    _Backbone("distilbert/distilroberta-base", "the text is English, and a larger one would be slow on so much"),
)
_ENGLISH_ON_GPU = _Backbone("FacebookAI/roberta-large", "the text is English, and there is a GPU")
_OTHER_ON_CPU = _Backbone("FacebookAI/xlm-roberta-base", "the text is not English ({language})")
_OTHER_ON_GPU = _Backbone("FacebookAI/xlm-roberta-large", "the text is not English ({language})")


@dataclass(frozen=True)
class _SizeClass:
    most_pieces: float
    batch_pieces: int
    gpu_batch_pieces: int | None


_SIZE_CLASSES = (_SizeClass(_FEW_LABELS, 192, None), _SizeClass(100_000, 192, 1024), _SizeClass(math.inf, 384, 1024))
_WITH_WEAK_LABELS = _SizeClass(math.inf, 256, None)


@dataclass(frozen=True)
class _RateClass:
    """By the cost of training, where roberta-base's is 1. A backbone bears more if its lowest layers are frozen."""

    most_cost: float
    rate: float
    rate_if_frozen: float


_RATE_CLASSES = (_RateClass(0.2, 1.5e-4, 1.5e-4), _RateClass(1.5, 5e-5, 5e-5), _RateClass(math.inf, 2e-5, 4e-5))


@dataclass(frozen=True)
class Workload:
    """All the text that a run must read. `is_taught` says that a model or patterns label some of it."""

    train: Sequence[Document]
    validation: Sequence[Document]
    weak: Sequence[Document]
    raw_characters: int
    is_taught: bool
    old: OldModel | None = None


@dataclass(frozen=True)
class _Job:
    """The sizes are in pieces."""

    language: str | None
    on_gpu: bool
    is_taught: bool
    size: float
    copy_size: float
    """Of the documents that have entities, since only those are copied with swapped names."""
    validation_size: float
    weak_size: float
    raw_size: float
    old: OldModel | None

    @property
    def has_few_labels(self) -> bool:
        return self.size < _FEW_LABELS

    @property
    def is_gentle(self) -> bool:
        """Whether a trained tagger only has to adjust to a few labels, of types that it knows."""
        return bool(self.old and not self.old.new_types and self.has_few_labels and not self.weak_size)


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


def _job(recipe: Recipe, workload: Workload) -> _Job:
    from nercrf.model.precision import choose_device

    language = _other_language([*workload.train, *workload.weak])

    def pieces(documents: Sequence[Document]) -> float:
        return sum(len(segmented(document).words) for document in documents) * (1.7 if language else 1.35)

    return _Job(
        language=language,
        on_gpu=choose_device(recipe.training.device, "training.device").type == "cuda",
        is_taught=workload.is_taught,
        size=pieces(workload.train),
        copy_size=pieces([document for document in workload.train if document.entities]),
        validation_size=pieces(workload.validation),
        weak_size=pieces(workload.weak),
        raw_size=workload.raw_characters / _CHARACTERS_IN_A_PIECE,
        old=workload.old,
    )


def _backbone(recipe: Recipe, job: _Job) -> _Backbone:
    if "model.backbone" not in open_keys(recipe):
        return _Backbone(recipe.model.backbone, "you chose it")
    if job.language:
        return _OTHER_ON_GPU if job.on_gpu else _OTHER_ON_CPU
    if job.on_gpu:
        return _ENGLISH_ON_GPU
    large, *others = _ENGLISH_ON_CPU
    # A limit on the steps asks for haste.
    is_costly = job.is_taught or not recipe.model.freeze_embeddings or recipe.training.max_steps
    weak_share = _WEAK_SHARE_BESIDE_FEW if job.size else 1
    if not is_costly and job.size + job.raw_size + job.weak_size * weak_share < large.most_pieces:
        return large
    pieces = job.size + job.raw_size + job.weak_size / 2  # Weak labels are read once, and the others at least twice.
    return next(backbone for backbone in others if pieces <= backbone.most_pieces)


def _backbone_keys(recipe: Recipe, backbone: _Backbone) -> _Keys:
    if backbone.layers is None:
        return {"model.backbone": backbone.name}
    frozen = min(recipe.model.layers or backbone.layers, backbone.layers) // 3
    return {"model.backbone": backbone.name, "model.layers": backbone.layers, "model.frozen_layers": frozen}


def _cost(recipe: Recipe) -> _Cost:
    from nercrf.model import huggingface

    config = huggingface.load_config(recipe.model.backbone)
    sizes = getattr(config, "backbone_config", None) or config.get_text_config()
    layers = min(sizes.num_hidden_layers, recipe.model.layers or sizes.num_hidden_layers)
    of_a_layer, trained = (sizes.hidden_size / 768) ** 2 / 12, max(0, layers - recipe.model.frozen_layers)
    tagging = of_a_layer * layers * _FORWARD_SHARE
    return _Cost(layers, tagging, tagging + of_a_layer * trained * (1 - _FORWARD_SHARE))


def _second_round(recipe: Recipe, job: _Job) -> float:
    holds_out_few = bool(job.size) and job.has_few_labels and not job.validation_size
    if recipe.data.patterns or job.is_gentle:
        return 0
    if job.weak_size:
        return 1 if holds_out_few else 0
    is_open = open_keys(recipe)
    if job.is_taught:
        return _SECOND_ROUND if "training.epochs" in is_open else 1
    # A further stage would train for longer than the user has said.
    return _SECOND_ROUND if holds_out_few and {"training.max_steps", "training.epochs"} <= is_open else 0


def _holdout(recipe: Recipe, job: _Job) -> float:
    if not (job.has_few_labels and recipe.training.second_round):
        return 0.1
    return LARGEST_HOLDOUT if job.weak_size else 0.2  # Two models are compared on it.


def _learning(recipe: Recipe, job: _Job, cost: _Cost) -> _Keys:
    size = _WITH_WEAK_LABELS if job.weak_size else next(row for row in _SIZE_CLASSES if job.size < row.most_pieces)
    rates = next(row for row in _RATE_CLASSES if cost.training < row.most_cost)
    keys: _Keys = {
        "model.shared_head": True,
        "data.holdout": _holdout(recipe, job),
        "training.batch_pieces": size.batch_pieces,
        "training.gpu_batch_pieces": size.gpu_batch_pieces,
        "training.backbone_rate": rates.rate_if_frozen if recipe.model.frozen_layers else rates.rate,
    }
    if job.old and job.has_few_labels:
        keys["training.blend"] = _SHARE_OF_OLD_WEIGHTS
    if job.is_gentle:
        keys["training.backbone_rate"] = rates.rate * _GENTLE_SHARE_OF_THE_RATE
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
    is_open = {"training.min_steps", "distil.swapped_copies"} <= open_keys(recipe)
    if passes > 1 and is_open and 0 < job.copy_size < job.size / 2:
        # Where most text has no entities, copies of the rest teach more than a second pass over all of it.
        return {"training.epochs": math.ceil(passes / 2), "distil.swapped_copies": _COPIES_OF_SPARSE}
    return {"training.epochs": passes}


def _length_for_few(recipe: Recipe, job: _Job, budget: float) -> _Keys:
    training, is_open, budget = recipe.training, open_keys(recipe), max(budget, 2 * job.size)
    steps = round(budget / (1 + training.second_round) / training.batch_pieces / training.accumulation)
    if "training.min_steps" not in is_open:
        passes = round(budget / (1 + training.second_round) / job.size)
        return {"training.epochs": max(1, min(_MOST_EPOCHS, passes))}
    # As many as a second round has time for. A batch is not always full, so one round has little more.
    copies = int(budget * _SECOND_ROUND / (1 + _SECOND_ROUND) / job.size) - 1
    if recipe.data.task == "segmentation":
        copies = 0
    keys: _Keys = {
        "distil.swapped_copies": min(_MOST_COPIES, copies),
        "training.epochs": 1 if training.second_round else 2,
        "training.min_steps": steps,
    }
    # Without a limit, the steps are rounded up to whole passes, so that all of the raw text is read.
    is_open_ended = job.is_taught or job.raw_size or "distil.swapped_copies" not in is_open
    return keys if is_open_ended else keys | {"training.max_steps": steps}


def _length_after_weak(job: _Job) -> _Keys:
    copies = min(_MOST_COPIES, round(_GOLD_PIECES_AFTER_WEAK / job.size) - 1) if job.size else 0
    return {"training.epochs": 1, "training.min_steps": _GOLD_STEPS_AFTER_WEAK, "distil.swapped_copies": max(0, copies)}


def _gentle_length(recipe: Recipe, job: _Job) -> _Keys:
    passes = 1 if job.raw_size > 2 * job.size else _GENTLE_EPOCHS
    if job.validation_size or "training.epochs" not in open_keys(recipe):
        return {"training.epochs": passes}
    # The few held-out sentences would choose among epochs by chance, and the last is usually the best.
    training = recipe.training
    a_step = training.pieces_on("cuda" if job.on_gpu else "cpu") * training.accumulation
    return {"training.epochs": 1, "training.min_steps": round(passes * (job.size + job.raw_size) / a_step)}


def _length(recipe: Recipe, job: _Job, cost: _Cost) -> _Keys:
    weak: _Keys = {"weak.epochs": 1} if job.weak_size and job.size else {}
    if job.is_gentle:
        return _GENTLE | _gentle_length(recipe, job)
    if "training.epochs" not in open_keys(recipe):
        return weak
    if not job.has_few_labels:
        return weak | _length_for_many(recipe, job, _budget(job, cost))
    return weak | (_length_after_weak(job) if job.weak_size else _length_for_few(recipe, job, _budget(job, cost)))


def _trained_pieces(recipe: Recipe, job: _Job) -> float:
    training = recipe.training
    a_step = training.batch_pieces * training.accumulation

    def in_a_stage(pieces: float) -> float:
        return min(max(training.min_steps * a_step, pieces), (training.max_steps or math.inf) * a_step) if pieces else 0

    a_pass = job.size + job.copy_size * recipe.distil.swapped_copies
    first = in_a_stage(training.epochs * (a_pass + (0 if training.second_round else job.raw_size)))
    second = max(training.second_round * first, a_pass + job.raw_size) if training.second_round else 0
    weak = in_a_stage((recipe.weak.epochs or training.epochs) * job.weak_size)
    return weak + first * (2 if weak else 1) + second


def _minutes(recipe: Recipe, job: _Job, cost: _Cost) -> float:
    import torch

    from nercrf.model.precision import choose_precision

    training = recipe.training
    validated = training.epochs * (job.validation_size or (job.size or job.weak_size) * recipe.data.holdout)
    is_bf16 = choose_precision("auto", torch.device("cpu")) == "bf16" and training.precision != "fp32"
    speed = _PIECES_A_SECOND * torch.get_num_threads() ** 0.8 * (_BF16_GAIN if is_bf16 else 1)
    return float((_trained_pieces(recipe, job) * cost.training + validated * cost.tagging) / speed / 60)


def _explanation(recipe: Recipe, job: _Job, cost: _Cost, backbone: _Backbone) -> str:
    model = recipe.model
    lines = [f"Backbone: {model.backbone}, since {backbone.reason.format(language=job.language)}."]
    if model.layers or model.frozen_layers:
        lines.append(f"It keeps {cost.layers} layers, of which the lowest {model.frozen_layers} are frozen.")
    if model.nested:
        lines.append("Entities lie inside others, so the model nests.")
    if job.old and job.has_few_labels:
        lines.append(
            "It stays near the old model, so that it forgets little. If your new labels follow other rules than "
            "the old ones, or if you have those still, pass all that are right as --train."
        )
    if job.weak_size and job.size:
        lines.append("It learns the weak labels first and yours last, and is compared with a model of yours alone.")
    if copies := recipe.distil.swapped_copies:
        lines.append(f"It also learns {copies} copies of the labels with swapped names.")
    if recipe.training.second_round:
        lines.append("A last stage adds what was held out, or what the teacher labels.")
    if not job.on_gpu:
        lines.append(f"Training will take about {math.ceil(_minutes(recipe, job, cost))} min.")
    return "\n".join(lines)


def _with_open(recipe: Recipe, chosen: _Keys) -> Recipe:
    is_open = open_keys(recipe)
    return load_recipe(recipe, {key: value for key, value in chosen.items() if key in is_open})


def adapted(recipe: Recipe, workload: Workload) -> Recipe:
    """Each choice builds on those before it, and on the keys that the user has set. Says what it chose."""
    job = _job(recipe, workload)
    backbone = _backbone(recipe, job)
    recipe = _with_open(
        recipe, _backbone_keys(recipe, backbone) | {"training.second_round": _second_round(recipe, job)}
    )
    cost = _cost(recipe)
    recipe = _with_open(recipe, _learning(recipe, job, cost))
    recipe = _with_open(recipe, _length(recipe, job, cost) | {"adapt": False})
    notices.info("%s recipe.yaml will hold every choice.", _explanation(recipe, job, cost, backbone))
    return recipe
