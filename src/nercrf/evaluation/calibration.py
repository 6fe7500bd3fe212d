"""Making entity scores mean what they say."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from nercrf.chain.rows import Mask
from nercrf.core.document import Document
from nercrf.decoding.chains import Chains, Spans
from nercrf.decoding.decoder import Decoder
from nercrf.decoding.lattices import Lattice, LatticeBatch
from nercrf.evaluation.mistakes import mention, mentions_in
from nercrf.evaluation.scores import paired

_TEMPERATURES = (0.5, 5.0)
# Fewer right or wrong answers than this say too little about how sure a model should be.
_FEWEST_OF_EACH = 5
# What models of few labels need on CrossNER's development sets, and the number of held-out entities that it is worth.
_USUAL_TEMPERATURE, _WORTH_OF_USUAL = 1.5, 150


def _best_temperature(chains: Chains, spans: Spans, outcomes: Mask) -> float | None:
    from scipy.optimize import minimize_scalar

    if min(outcomes.sum(), (~outcomes).sum()) < _FEWEST_OF_EACH:
        return None

    def log_loss(log_temperature: float) -> float:
        model = replace(chains.model, temperature=math.exp(log_temperature))
        scores = replace(chains, model=model).probabilities(spans)
        return float(-np.log(np.where(outcomes, scores, 1 - scores).clip(1e-9)).mean())

    best = minimize_scalar(log_loss, bounds=np.log(_TEMPERATURES), method="bounded", options={"xatol": 0.01})
    return round(math.exp(best.x), 3)


def fit_temperature(
    decoder: Decoder,
    lattices: Sequence[Lattice],
    training: Sequence[Document] = (),
    type_map: Mapping[str, str] | None = None,
) -> float | None:
    """The temperature at which the predicted entities' scores best foretell which are right, by log loss.

    The lattices hold their gold entities. Validation data shares more names with the training data than later text
    does, and a model is surest of those, so the fit leaves them out if enough others remain. `None` if too few do.
    """
    batch = LatticeBatch(decoder, lattices)
    spans = batch.chains.spans(batch.best_paths())
    known, verdicts = mentions_in(training), []
    for document, entities in zip(batch.documents, batch.by_document(spans, np.ones(len(spans))), strict=True):
        gold, predicted, _ = paired(document, entities, type_map)
        entities = [replace(span, label=(type_map or {}).get(span.label, span.label)) for span in entities]
        right, judged = {span.key for span in gold.entities}, set(predicted)
        # Where only some mentions are marked, the right answers can be told and the wrong ones cannot.
        judged = {span for span in judged if gold.coverage.has_all(span.label)}
        verdicts += [(span in judged, mention(span) not in known, span.key in right) for span in entities]
    is_judged, is_new, is_right = np.array(verdicts, bool).reshape(-1, 3).T
    for chosen in (is_judged & is_new, is_judged):
        if temperature := _best_temperature(batch.chains, spans[chosen], is_right[chosen]):
            return temperature
    return None


def steadied(temperature: float, entities: int) -> float:
    """One that was fitted on few entities is partly chance, so it is drawn towards the usual one."""
    trust = entities / (entities + _WORTH_OF_USUAL)
    return float(temperature**trust * _USUAL_TEMPERATURE ** (1 - trust))


def sharpness(lattices: Iterable[Lattice]) -> float:
    """How far a word's best tag leads its next, on average. It grows as a model trains on."""
    best_two = np.sort(np.concatenate([lattice.emissions for lattice in lattices]), axis=1)[:, -2:]
    return float(np.diff(best_two).mean())
