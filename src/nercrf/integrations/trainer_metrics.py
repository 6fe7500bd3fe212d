"""Span scores by Viterbi decoding, for Hugging Face's `Trainer`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from nercrf.core.document import Document
from nercrf.core.span import Span
from nercrf.core.tags import IGNORE, TagSet
from nercrf.evaluation.scores import RATES, Pair, span_scores
from nercrf.model.network import CrfForTokenClassification


def _spans(tag_set: TagSet, path: list[int]) -> list[Span]:
    return [Span(span.first, span.stop, span.label) for span in tag_set.decode(path)]


def viterbi_metrics(model: CrfForTokenClassification) -> Callable[[Any], dict[str, float]]:
    """A `compute_metrics` that gives `precision`, `recall` and `f1`, and each type's, such as `PER_f1`.

    An argmax of the logits would pass over the transitions.
    """

    def compute_metrics(prediction: Any) -> dict[str, float]:
        tag_set = model.config.tag_set
        labels = np.asarray(prediction.label_ids)
        device = model.crf.transitions.device
        emissions = torch.as_tensor(prediction.predictions, device=device)
        paths = model.crf.decode(emissions, torch.as_tensor(labels != IGNORE, device=device))
        pairs = []
        for row, path in zip(labels, paths, strict=True):
            # Each word stands as one character.
            gold = Document("w" * len(path), _spans(tag_set, row[row != IGNORE].tolist()))
            pairs.append(Pair(gold, _spans(tag_set, path)))
        scores = span_scores(pairs)
        named = {"": scores} | {f"{label}_": figures for label, figures in scores.per_type.items()}
        return {f"{name}{rate}": getattr(figures, rate) for name, figures in named.items() for rate in RATES}

    return compute_metrics
