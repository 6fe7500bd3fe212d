"""A stock token classifier of transformers, with BIO labels, that has learnt one of our models' answers.

Ours scores only a word's first piece, and leans on Viterbi. A stock model is read by an argmax at every piece. So its
head and its top layers are fitted again.
"""

import copy
import random
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForTokenClassification, DataCollatorForTokenClassification, get_scheduler

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, first_line
from nercrf.core.progress import progress_bar
from nercrf.core.span import SpanIndex
from nercrf.core.tags import IGNORE, OUTSIDE, Tag, TagSet
from nercrf.model import huggingface
from nercrf.model.layers import layers_above
from nercrf.model.network import CrfForTokenClassification

_Example = dict[str, list[int]]
_TRAINED_LAYERS, _PIECES_IN_A_BATCH, _FEWEST_STEPS = 3, 512, 200
_LAYER_RATE, _HEAD_RATE, _WARMUP = 1e-4, 2e-3, 0.1


@torch.no_grad()
def _start_from_our_head(stock: Any, ours: CrfForTokenClassification, tags: TagSet) -> None:
    """A BIO tag starts as the mean of our tags that it stands for."""
    as_bio = [Tag({"S": "B", "E": "I"}.get(role, role), label) for role, label in ours.config.tag_set.tags]
    members = torch.tensor([[own == tag for own in as_bio] for tag in tags.tags]).float()
    shares = members / members.sum(1, keepdim=True).clamp(min=1)
    projection = huggingface.projection_of(stock)
    projection.weight.copy_(shares @ ours.classifier.weight.cpu())
    if projection.bias is not None:
        projection.bias.copy_(shares @ ours.classifier.bias.cpu())
    if ours.transform is not None:
        stock.get_submodule(huggingface.HEAD_TRANSFORM).load_state_dict(ours.transform.state_dict())


def stock_model(ours: CrfForTokenClassification) -> Any:
    """With our backbone, and a head that has yet to be fitted."""
    own_tags = ours.config.tag_set
    tags = TagSet.for_types(own_tags.types, "bio", outside=OUTSIDE in own_tags.tags)
    config = copy.deepcopy(ours.backbone.config)
    config.id2label = dict(enumerate(tags.names))
    config.label2id = {name: index for index, name in enumerate(tags.names)}
    config.name_or_path = ""
    torch.manual_seed(0)
    try:
        stock = AutoModelForTokenClassification.from_config(config, trust_remote_code=False)
    except ValueError as error:
        message = f"transformers has no token classifier for this backbone ({first_line(error)}). Export it as ONNX."
        raise NercrfError(message) from error
    stock.base_model.load_state_dict(ours.backbone.state_dict(), strict=False)  # Ours has no pooler.
    _start_from_our_head(stock, ours, tags)
    return stock


def _piece_labels(sentence: Document, offsets: Sequence[tuple[int, int]], tags: TagSet) -> list[int]:
    """An entity's first piece begins it, and every other piece is inside."""
    ids = {tag: index for index, tag in enumerate(tags.tags)}
    entities = SpanIndex(sentence.entities)
    labels = []
    before = None
    for start, end in offsets:
        entity = next(iter(entities.overlapping(start, max(end, start + 1))), None)
        if end == 0:  # A special token.
            labels.append(IGNORE)
        elif entity is None:
            labels.append(ids.get(OUTSIDE, IGNORE))
        else:
            labels.append(ids[Tag("I" if entity == before else "B", entity.label)])
        before = entity if end else None
    return labels


def _examples(sentences: Sequence[Document], tokenizer: Any, tags: TagSet) -> list[_Example]:
    """Cut as the pipeline will cut them. A sentence that is longer than a row gives several."""
    texts = [sentence.text.encode(errors="replace").decode() for sentence in sentences]
    encoded = tokenizer(texts, truncation=True, return_overflowing_tokens=True, return_offsets_mapping=True)
    rows = zip(encoded["overflow_to_sample_mapping"], encoded["input_ids"], encoded["offset_mapping"], strict=True)
    return [
        {"input_ids": ids, "labels": _piece_labels(sentences[owner], offsets, tags)} for owner, ids, offsets in rows
    ]


def _batches(examples: Sequence[_Example]) -> list[list[_Example]]:
    """Of similar lengths. Little text is read several times."""
    once: list[list[_Example]] = [[]]
    for example in sorted(examples, key=lambda example: len(example["input_ids"])):
        if once[-1] and (len(once[-1]) + 1) * len(example["input_ids"]) > _PIECES_IN_A_BATCH:
            once.append([])
        once[-1].append(example)
    generator = random.Random(0)
    batches: list[list[_Example]] = []
    while len(batches) < _FEWEST_STEPS:
        batches += generator.sample(once, len(once))
    return batches


def _optimizer(stock: Any) -> torch.optim.Optimizer:
    try:
        depths = layers_above(stock.base_model)
    except NercrfError:  # With no one stack of layers, only the head is fitted.
        depths = dict.fromkeys(stock.base_model.parameters(), _TRAINED_LAYERS)
    lowest = min(_TRAINED_LAYERS, max(depths.values()))  # The embeddings always stay.
    for weight, depth in depths.items():
        weight.requires_grad_(depth < lowest)
    layers = [weight for weight in depths if weight.requires_grad]
    head = [weight for weight in stock.parameters() if weight not in depths]
    return torch.optim.AdamW(
        [{"params": layers, "lr": _LAYER_RATE}, {"params": head, "lr": _HEAD_RATE}], weight_decay=0
    )


def fit(stock: Any, tokenizer: Any, sentences: Sequence[Document]) -> None:
    """The sentences have our model's entities."""
    tags = TagSet.from_names(stock.config.id2label.values())
    batches = _batches(_examples(sentences, tokenizer, tags))
    padded = DataCollatorForTokenClassification(tokenizer)
    optimizer = _optimizer(stock)
    schedule = get_scheduler("linear", optimizer, round(_WARMUP * len(batches)), len(batches))
    stock.eval()  # It is to copy answers, which dropout would only blur.
    with progress_bar("Fitting the stock model", len(batches)) as advance:
        for batch in batches:
            loss = stock(**padded(batch).to(stock.device)).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(stock.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            advance()
