"""Building what a run needs from its recipe: the accelerator, the model and the loop."""

import warnings
from dataclasses import asdict
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from nercrf.core.errors import NercrfError, first_line, notices, suggestion
from nercrf.core.nesting import NestedTagSet
from nercrf.core.settings import TaggingSettings
from nercrf.crf.backends import TRITON_MAX_TAGS
from nercrf.model import huggingface
from nercrf.model.huggingface import FastTokenizer
from nercrf.model.layers import freeze_layers, keep_layers
from nercrf.model.lora import add_adapters
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.precision import choose_device, choose_precision
from nercrf.model.shared_head import share_rows
from nercrf.text.pieces import PieceEncoder
from nercrf.training.labels.training_data import TrainingData
from nercrf.training.loop.cpu_dropout import use_cpu_dropout
from nercrf.training.loop.plan import Plan
from nercrf.training.loop.resume import train_as_saved
from nercrf.training.loop.sampled_backward import use_sampled_backward
from nercrf.training.loop.stepping import Loop
from nercrf.training.recipe import Recipe, TrainingSection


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
        )
    except ValueError as error:
        raise NercrfError(f"accelerate refuses the settings: {first_line(error)}.") from error
    if recipe.training.tracker and not accelerator.log_with:
        raise NercrfError(f"training.tracker: {recipe.training.tracker} is not installed. Install it with pip.")
    return accelerator, precision


def _is_uncased(tokenizer: FastTokenizer) -> bool:
    return bool(tokenizer.tokenize("Ada") == tokenizer.tokenize("ada"))


def build_model(recipe: Recipe, data: TrainingData) -> tuple[CrfForTokenClassification, FastTokenizer]:
    section, tag_set = recipe.model, data.tag_set
    settings = TaggingSettings(
        scheme=tag_set.scheme,
        window=recipe.windows.size,
        overlap=recipe.windows.overlap,
        # A model that never saw two sentences together should not be given them.
        context=recipe.windows.context if data.has_context else "sentence",
        word_rule=data.sources.word_rule,
        constrained=section.constrained,
    )
    tokenizer = huggingface.load_tokenizer(section.backbone)
    torch.manual_seed(recipe.seed)
    model = CrfForTokenClassification.from_backbone(
        section.backbone,
        tag_set.names,
        head=section.head,
        case_embedding=_is_uncased(tokenizer) if section.case_embedding == "auto" else section.case_embedding,
        head_dropout=section.dropout,
        attention_dropout=section.attention_dropout,
        bidirectional=section.bidirectional,
        tagging=asdict(settings),
        languages=data.languages,
        reads_any_case=recipe.data.recased_share > 0,
    )
    if settings.window > (longest := huggingface.longest_row(model)):
        notices.warning("%s has %d positions, so windows.size is lowered to that.", section.backbone, longest)
        model.config.tagging = asdict(settings) | {"window": longest}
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
    model: CrfForTokenClassification, training: TrainingSection, device: torch.device, precision: str
) -> None:
    """The settings that trade time and memory."""
    # A sample's size is known only in the backward pass: a GPU would wait for it, and a compiled graph break at it.
    if training.backward_variance and device.type == "cpu" and not training.compile:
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
    if not training.compile:
        use_cpu_dropout(model)
        return
    backend = "inductor" if training.compile is True else training.compile
    if backend not in (backends := torch.compiler.list_backends(exclude_tags=())):
        raise NercrfError(f"training.compile is true, false or a back end of torch's. {suggestion(backend, backends)}")
    model.backbone.compile(backend=backend, dynamic=True)  # Batches by length come in every shape.


def build_loop(
    recipe: Recipe, data: TrainingData, accelerator: Accelerator, precision: str, resumed: Path | None = None
) -> Loop:
    """`resumed` is the folder of the run to go on with."""
    model, tokenizer = build_model(recipe, data)
    if resumed:
        train_as_saved(model, resumed)
    fit_to_device(model, recipe.training, accelerator.device, precision)
    encoder = PieceEncoder(tokenizer.backend_tokenizer.to_str(), model.config.settings.window)
    parts, words = data.parts(encoder, accelerator)
    if recipe.model.nested and (lost := sum(part().inexpressible for part in parts)):
        notices.warning("%d inner spans nest in a way that the tags lack. The labels around them are learnt.", lost)
    plan = Plan(parts, recipe, accelerator.num_processes, accelerator.device.type, data.stage.reads_all)
    notices.info(
        "Training %s on %s in %s: %d words, types %s, %d steps.",
        recipe.model.backbone, accelerator.device, precision, words,
        ", ".join(data.tag_set.types), plan.epoch_ends[-1],
    )  # fmt: skip
    return Loop(accelerator, model, tokenizer, precision, plan, data.entity_ratio, data.marking_rate)
