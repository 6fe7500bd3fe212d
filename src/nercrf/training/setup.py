"""Building what a run needs from its recipe: the accelerator, the model and the trainer."""

import math
import warnings
from dataclasses import replace
from typing import NamedTuple

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import AutocastKwargs

from nercrf.core.errors import NercrfError, first_line, notices, suggestion
from nercrf.core.nesting import NestedTagSet
from nercrf.core.settings import TaggingSettings
from nercrf.crf.backends import TRITON_MAX_TAGS
from nercrf.model import huggingface, masks
from nercrf.model.huggingface import AnyTokenizer
from nercrf.model.layers import freeze_layers, keep_layers
from nercrf.model.lora import add_adapters
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.precision import choose_device, choose_precision
from nercrf.model.shared_head import share_rows
from nercrf.model.tokenizer import cutter_of
from nercrf.tagging.model_folder import stored_config
from nercrf.text.pieces import PieceEncoder
from nercrf.trainer.examples import Examples
from nercrf.trainer.loop import Trainer
from nercrf.trainer.losses import Loss
from nercrf.trainer.sampled_backward import use_sampled_backward
from nercrf.trainer.settings import TrainerSettings
from nercrf.training.blending import Blending
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.recipe import GRAPH, Recipe, TrainingSection
from nercrf.training.resume import train_as_saved
from nercrf.training.stages import Stage

_STEPS_BETWEEN_READS = 20


def build_accelerator(recipe: Recipe, logging_dir: str, begun_in: str | None = None) -> tuple[Accelerator, str]:
    """`begun_in` is a resumed run's precision, which holds even where `auto` would now choose another."""
    device = choose_device(recipe.training.device, "training.device")
    precision = choose_precision(begun_in or recipe.training.precision, device)
    # accelerate keeps one state for the process, and would refuse a second run in another precision.
    AcceleratorState._reset_state(reset_partial_state=True)
    try:
        accelerator = Accelerator(
            cpu=device.type == "cpu",
            mixed_precision="no" if precision == "fp32" else precision,
            gradient_accumulation_steps=1,
            log_with=recipe.training.tracker,
            project_dir=logging_dir,
            # A graph would keep the cached casts of the weights as they were when it was captured.
            kwargs_handlers=[AutocastKwargs(cache_enabled=recipe.training.compile != GRAPH)],
        )
    except ValueError as error:
        raise NercrfError(f"accelerate refuses the settings: {first_line(error)}.") from error
    if recipe.training.tracker and not accelerator.log_with:
        raise NercrfError(f"training.tracker: {recipe.training.tracker} is not installed. Install it with pip.")
    return accelerator, precision


def _is_uncased(tokenizer: AnyTokenizer) -> bool:
    return bool(tokenizer.tokenize("Ada") == tokenizer.tokenize("ada"))


def _has_seen_context(stage: Stage) -> bool:
    """Whether the model that is trained on has."""
    stored = dict(stored_config(stage.backbone).get("tagging") or {})
    return bool(stage.old_model and stage.splits.recipe.model.keep_types) and stored.get("context") == "document"


def build_model(data: TrainingData) -> tuple[CrfForTokenClassification, AnyTokenizer]:
    recipe = data.stage.splits.recipe
    section = recipe.model
    tag_set = data.tag_set
    settings = TaggingSettings(
        scheme=tag_set.scheme,
        window=recipe.windows.size,
        overlap=recipe.windows.overlap,
        # A model that never saw two sentences together should not be given them.
        context=recipe.windows.context if data.has_context or _has_seen_context(data.stage) else "sentence",
        word_rule=data.sources.word_rule,
        constrained=section.constrained,
    )
    tokenizer = huggingface.load_tokenizer(data.stage.backbone)
    torch.manual_seed(recipe.seed)
    model = CrfForTokenClassification.from_backbone(
        data.stage.backbone,
        tag_set.names,
        type_map=data.stage.type_map_for(data.stage.backbone),
        head=section.head,
        case_embedding=_is_uncased(tokenizer) if section.case_embedding == "auto" else section.case_embedding,
        head_dropout=section.dropout,
        attention_dropout=section.attention_dropout,
        bidirectional=section.bidirectional,
        tagging=settings.to_dict(),
        languages=data.languages,
        reads_any_case=recipe.data.recased_share > 0,
    )
    if settings.window > (longest := huggingface.longest_row(model)):
        notices.warning("%s has %d positions, so windows.size is lowered to that.", data.stage.backbone, longest)
        model.config.tagging = replace(settings, window=longest).to_dict()
    model.backbone.get_input_embeddings().requires_grad_(not section.freeze_embeddings)
    if section.layers:
        keep_layers(model.backbone, section.layers)
    if section.lora.rank:
        add_adapters(model.backbone, **section.lora.model_dump())
    if section.frozen_layers:
        freeze_layers(model.backbone, section.frozen_layers)
        if model.case_embedding is not None and section.case_embedding == "auto":  # It lies below them all.
            model.case_embedding.requires_grad_(False)
    if section.shared_head and not isinstance(tag_set, NestedTagSet):  # A nested head always shares its outputs.
        share_rows(model.classifier, tag_set)
    return model, tokenizer


def fit_to_device(
    model: CrfForTokenClassification, training: TrainingSection, device: torch.device, precision: str, *, packs: bool
) -> None:
    """The settings that trade time and memory."""
    is_compiled = training.compile not in (False, GRAPH)
    # A sample's size is known only in the backward pass: a GPU would wait for it, and a compiled graph break at it.
    if training.backward_variance and device.type == "cpu" and not is_compiled:
        use_sampled_backward(model.backbone, training.backward_variance)
    elif training.backward_variance:
        notices.info("The gradient is exact: training.backward_variance applies only to an uncompiled model on a CPU.")
    if device.type == "cuda" and model.crf.num_tags > TRITON_MAX_TAGS:
        notices.warning("With over %d tags, the CRF runs in plain torch on a GPU, which is slower.", TRITON_MAX_TAGS)
    if device.type == "cpu" and precision == "bf16":
        huggingface.use_plain_attention(model.backbone)
    if training.gradient_checkpointing:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # All of transformers 5 has this name.
            model.backbone.gradient_checkpointing_enable({"use_reentrant": False})
    if not is_compiled:
        return
    backend = "inductor" if training.compile is True else str(training.compile)
    if backend not in (backends := torch.compiler.list_backends(exclude_tags=())):
        raise NercrfError(
            f"training.compile is true, false, graph or a back end of torch's. {suggestion(backend, backends)}"
        )
    model.backbone.compile(backend=backend, dynamic=not packs)  # Batches by length come in every shape.


def _packs(model: CrfForTokenClassification, training: TrainingSection, device: torch.device) -> bool:
    window = model.config.settings.window
    can_pack = masks.can_pack(model.backbone, window)
    if training.pack is True and not can_pack:
        family = model.backbone.config.model_type
        notices.warning("A %s backbone cannot keep windows apart in one row, so its steps are not packed.", family)
    if training.pack != "auto":
        return training.pack and can_pack
    return can_pack and training.pieces_on(device.type) >= window


def _settings(stage: Stage, device: torch.device, *, packs: bool) -> TrainerSettings:
    recipe = stage.splits.recipe
    training = recipe.training
    return TrainerSettings(
        seed=recipe.seed,
        length=stage.length,
        batch_pieces=training.pieces_on(device.type),
        accumulation=training.accumulation,
        context=recipe.windows.context,
        single_sentence_share=recipe.windows.single_sentence_share,
        packs=packs,
        backbone_rate=training.backbone_rate,
        head_rate=training.head_rate,
        crf_rate=training.crf_rate,
        layer_decay=training.layer_decay,
        weight_decay=training.weight_decay,
        schedule=training.schedule,
        warmup=training.warmup,
        clip=training.clip,
        replays=training.compile == GRAPH,
        # On a CPU a read costs nothing. Elsewhere there must be one wherever the state is saved.
        read_every=1 if device.type == "cpu" else math.gcd(_STEPS_BETWEEN_READS, training.save_every or 0),
    )


def _require_figure(keep_by: str, data: TrainingData) -> None:
    label = keep_by.rpartition(".")[0]
    scored = {span.label for document in data.validation for span in document.entities}
    if data.validation and label not in {"", "macro", *scored}:
        raise NercrfError(f"training.keep_by: the validation data has no {label}. {suggestion(label, scored)}")


class Setup(NamedTuple):
    trainer: Trainer
    tokenizer: AnyTokenizer
    precision: str
    blending: Blending | None


def set_up(
    data: TrainingData,
    accelerator: Accelerator,
    precision: str,
    loss: Loss | None = None,
    *,
    resumed_packed: bool | None = None,
) -> Setup:
    """`resumed_packed` is given if the stage goes on from a saved state, and says how its batches were made."""
    stage = data.stage
    recipe = stage.splits.recipe
    device = accelerator.device
    _require_figure(recipe.training.keep_by, data)
    model, tokenizer = build_model(data)
    if resumed_packed is None:
        packs = _packs(model, recipe.training, device)
    else:
        packs = resumed_packed
        train_as_saved(model, stage.folder)
    fit_to_device(model, recipe.training, device, precision, packs=packs)
    encoder = PieceEncoder(cutter_of(tokenizer), model.config.settings.window)
    parts, words = data.parts(encoder, accelerator)
    if recipe.model.nested and (lost := sum(part().inexpressible for part in parts)):
        notices.warning("%d inner spans nest in a way that the tags lack. The labels around them are learnt.", lost)
    examples = Examples(parts, data.marking_rate)
    trainer = Trainer(model, examples, _settings(stage, device, packs=packs), accelerator, loss)
    trainer.run.stage = stage.title
    passes = f"{round(trainer.plan.passes, 1 if trainer.plan.passes > 1 else 2):g}"
    notices.info(
        "Training %s on %s in %s: %d words, types %s, %s %s in %d steps.",
        stage.backbone, device, precision, words, ", ".join(data.tag_set.types),
        passes, "pass" if passes == "1" else "passes", trainer.plan.steps,
    )  # fmt: skip
    blending = Blending(model.backbone, recipe.training.blend) if recipe.training.blend else None
    return Setup(trainer, tokenizer, precision, blending)
