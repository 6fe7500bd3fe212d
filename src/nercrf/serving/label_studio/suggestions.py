"""A model's entities as Label Studio's predictions, and putting them in the place of an earlier model's."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from nercrf.core.document import Document
from nercrf.serving.label_studio import client
from nercrf.serving.label_studio.interface import OUR_VERSIONS, Interface, version_of
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.selection import with_doubt

Suggestion = dict[str, object]
_TASKS_AT_ONCE = 32


def suggestion(tagger: AnyTagger, interface: Interface, document: Document, doubt: float | None) -> Suggestion | None:
    """There is none for a text that a language model has left unlabelled, since an empty one says "no entities"."""
    if document.unlabelled:
        return None
    found: Suggestion = {"result": interface.regions(document.entities), "model_version": version_of(tagger)}
    if doubt is not None:
        found["score"] = 1 - doubt  # Uncertainty sampling shows the lowest score first.
    return found


def _suggestions(tagger: AnyTagger, interface: Interface, texts: Sequence[str]) -> list[Suggestion | None]:
    if not tagger.has_probabilities:
        return [suggestion(tagger, interface, document, None) for document in tagger.predict(texts)]
    model = tagger.with_probabilities()
    ranked = with_doubt(model.decoder, list(model.lattices(texts)))
    return [suggestion(tagger, interface, document, doubt) for doubt, document in ranked]


def _stale_in(task: dict[str, Any], live: str) -> list[int]:
    """An annotated task keeps the suggestion that its annotation began from."""
    predictions = () if task.get("annotations") else task.get("predictions") or ()
    versions = {prediction["id"]: prediction.get("model_version") or "" for prediction in predictions}
    return [number for number, version in versions.items() if version != live and OUR_VERSIONS.fullmatch(version)]


def renew(url: str, project: int, interface: Interface, tagger: AnyTagger) -> int:
    """Rewrite our earlier suggestions as this tagger's, since Label Studio asks only about a task that has none.

    They are never deleted: a task that is open names its suggestion when it is submitted. Returns how many changed.
    """
    live = version_of(tagger)
    # All are fetched first, since a task that is annotated meanwhile could move the pages.
    stale = iter([task for task in client.tasks_of(url, project) if _stale_in(task, live) and interface.text_of(task)])
    renewed = 0
    while tasks := list(islice(stale, _TASKS_AT_ONCE)):
        answers = _suggestions(tagger, interface, [interface.text_of(task) or "" for task in tasks])
        changes = {
            number: {"score": None, **answer}
            for task, answer in zip(tasks, answers, strict=True)
            for number in _stale_in(task, live)
            if answer
        }
        client.change_predictions(url, changes)
        renewed += len(changes)
    return renewed
