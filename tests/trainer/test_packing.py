"""Steps of one shape, which learn what the same windows would unpacked."""

import random
from dataclasses import replace

import pytest
import torch
from tiny import cutter, save_backbone

from nercrf import CrfForTokenClassification, Span, TagSet, read_corpus, train
from nercrf.model import masks
from nercrf.model.huggingface import load_tokenizer, use_plain_attention
from nercrf.model.tokenizer import cutter_of
from nercrf.text.pieces import PieceEncoder
from nercrf.trainer.examples import TrainingSet
from nercrf.trainer.inputs import Loader, Shape
from nercrf.trainer.losses import PartialLabels, whole_labels
from nercrf.trainer.packing import windows_in
from nercrf.trainer.plan import Plan
from nercrf.trainer.settings import Length, TrainerSettings
from nercrf.trainer.step import Objective

DOCUMENTS = read_corpus("demo", split="train").documents
TAGS = TagSet.for_types(["LOC", "MISC", "ORG", "PER"], "bioes")
PACKED = TrainerSettings(packs=True, batch_pieces=384, length=Length(epochs=2))
FAMILIES = ["bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta", "modernbert"]
DECODERS = ["llama", "qwen2", "qwen3", "gemma3_text"]


def sparsely_marked(document):
    rejected = (Span(*document.words[-2], "PER"),) if random.random() < 0.3 else ()
    coverage = replace(document.coverage.as_sample(), rejected=rejected)
    return replace(document, entities=document.entities[:1], coverage=coverage)


def loss_and_gradients(model, loss, block, *, is_packed):
    model.zero_grad()
    value = Objective(model, loss, is_packed=is_packed)(block.inputs())
    value.backward()
    return value, {name: weight.grad.clone() for name, weight in model.named_parameters()}


def assert_packing_changes_nothing(model, folder, documents, loss):
    weights = [random.choice([1.0, 0.7]) for _ in documents]
    examples = TrainingSet(documents, TAGS, PieceEncoder(cutter_of(load_tokenizer(folder)), 128), weights)
    plan = Plan([lambda: examples], PACKED)
    batch = max((step.batches[0] for step in plan.epoch(0)), key=lambda batch: len(windows_in(batch)))
    apart = [[window] for window in windows_in(batch)]
    assert len(apart) > 2 * len(batch)
    assert masks.can_pack(model.backbone, 128)
    packed = Loader(plan.shape.holding(Shape(sentences=40, rejections=30 * plan.is_partial)), plan.is_partial)
    unpacked = Loader(Shape(), plan.is_partial)
    torch.testing.assert_close(
        loss_and_gradients(model, loss, packed.load(examples, batch, 1), is_packed=True),
        loss_and_gradients(model, loss, unpacked.load(examples, apart, 1), is_packed=False),
        atol=2e-4,
        rtol=1e-4,
    )


def model_of(folder, family, **options):
    # Large weights, or a piece's state would hardly depend on what it attends to.
    save_backbone(folder, family, initializer_range=0.2)
    return CrfForTokenClassification.from_backbone(folder, TAGS.names, **options).eval()


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in FAMILIES + DECODERS),
        *((family, {"bidirectional": False}) for family in ("llama", "gemma3_text")),
        ("roberta", {"case_embedding": True}),
    ],
)
def test_loss_and_gradients_are_those_of_the_same_windows_unpacked(tmp_path, family, options):
    assert_packing_changes_nothing(model_of(tmp_path, family, **options), tmp_path, DOCUMENTS[:60], whole_labels)


def test_so_they_are_with_partial_labels_and_plain_attention(tmp_path):
    model = model_of(tmp_path, "bert")
    use_plain_attention(model.backbone)
    assert_packing_changes_nothing(model, tmp_path, list(map(sparsely_marked, DOCUMENTS[:60])), PartialLabels(0.4))


def test_a_run_has_one_shape_and_little_padding():
    examples = TrainingSet(DOCUMENTS, TAGS, PieceEncoder(cutter("wordpiece"), 128))
    plan = Plan([lambda: examples], PACKED)
    loader = Loader(plan.shape, plan.is_partial)
    steps = [loader.load(examples, step.batches[0], 1).inputs() for epoch in (0, 1) for step in plan.epoch(epoch)]
    assert len({tuple(tensor.shape for tensor in inputs) for inputs in steps}) == 1
    assert steps[0].input_ids.shape == (3, 128)
    assert sum(inputs.mask.sum() for inputs in steps) == 2 * sum(len(document.words) for document in DOCUMENTS)
    assert torch.stack([inputs.windows > 0 for inputs in steps]).float().mean() > 0.9


@pytest.mark.parametrize("family", ["convbert", "deberta-v2"])
def test_a_family_that_takes_no_block_mask_stays_unpacked(tiny_recipe, tmp_path, notices, family):
    keys = {"model.backbone": str(save_backbone(tmp_path / "bare", family)), "training.pack": True}
    shapes = set()

    def noting(batch):
        shapes.add(batch.labels.shape)
        return batch.losses

    train("demo", output=tmp_path / "run", loss=noting, overrides=tiny_recipe | keys | {"training.max_steps": 4})
    assert f"A {family} backbone cannot keep windows apart" in notices.text
    assert len(shapes) > 1
