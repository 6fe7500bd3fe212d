"""One round of learning from corrections, in a process of its own: python -m nercrf.serving.label_studio.round

It reads an `Order` from the first line of standard input, and ends when that closes. It prints its progress, and then
an `Outcome`.
"""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.memory import keep_freed_memory
from nercrf.corpus.load import read_corpus
from nercrf.evaluation.evaluate import predicted_pairs
from nercrf.evaluation.scores import span_scores
from nercrf.serving.label_studio.client import tasks_of
from nercrf.serving.label_studio.interface import Interface, read_interface
from nercrf.serving.label_studio.learner import Order, Outcome, without_quotations
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.language_model.tagger import LanguageModelTagger
from nercrf.tagging.model_folder import is_export, members_of, stored_tags
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger
from nercrf.text.alignment import aligned
from nercrf.training.run import train

_ONE_HELD_OUT_IN, _FEWEST_SUGGESTIONS = 5, 20
_PROGRESS = re.compile(r"Training (?:on \d+ tasks|\d+/\d+(?:, [\d:]+ left)?)")
# Under three minutes for a base-sized model on two cores, and two passes over the labels if that is more.
_FEWEST_STEPS, _BATCH_PIECES, _WORDS_IN_A_BATCH, _SWAPPED_COPIES = 150, 192, 140, 10


def annotated_documents(tasks: Iterable[dict[str, Any]], interface: Interface) -> tuple[list[Document], list[Document]]:
    """Those to train on, and those to hold out. A task's id decides, so no earlier model has learnt the second.

    Only what a person submitted is read, and never a prediction.
    """
    controls, records = {from_name for from_name, _ in interface.labels.values()}, []
    for task in tasks:
        annotations = [
            annotation
            | {"result": [region for region in annotation["result"] or () if region.get("from_name") in controls]}
            for annotation in task.get("annotations") or ()
            if not annotation.get("was_cancelled")
        ]
        if any(not region["value"].get("labels") for annotation in annotations for region in annotation["result"]):
            raise NercrfError(f"task {task['id']} has a span with no label. Give it one, or delete it.")
        if annotations and interface.text_of(task) is None:
            raise NercrfError(f"task {task['id']} has no text under ${interface.key}.")
        if annotations:
            records.append({"id": task["id"], "data": {"text": interface.text_of(task)}, "annotations": annotations})
    documents = read_corpus(records).documents if records else []
    held = [document for document in documents if document.fields["id"] % _ONE_HELD_OUT_IN == 0]
    return [document for document in documents if document.fields["id"] % _ONE_HELD_OUT_IN], held


def _f1(tagger: AnyTagger, documents: list[Document], interface: Interface) -> float:
    """In the project's names, and without the types that it lacks."""
    names = {label: interface.name_of(label) for label in tagger.types}
    return span_scores(predicted_pairs(tagger, documents, names)).f1


def _require_entities(learnt: list[Document], held: list[Document]) -> None:
    if not (learnt and held):
        raise NercrfError(f"{len(learnt) + len(held)} tasks are annotated, which is too few. Annotate about 20.")
    if not any(document.entities for document in learnt):
        raise NercrfError(f"none of the {len(learnt)} tasks to train on has an entity. Annotate some that do.")
    if not any(document.entities for document in held):
        raise NercrfError(
            f"none of the {len(held)} held-out tasks has an entity, so no model can be scored. "
            f"Annotate one that has, and whose id is a multiple of {_ONE_HELD_OUT_IN}."
        )


def _earlier_suggestions(
    language_model: LanguageModelTagger, tasks: list[dict[str, Any]], interface: Interface, types: set[str]
) -> list[Document] | None:
    """Its labels of the tasks that nobody has annotated. Only stored replies are used, so they cost nothing."""
    texts = [interface.text_of(task) or "" for task in tasks if not task.get("annotations")]
    documents = language_model.predict(language_model.answered(texts))
    for document in documents:
        renamed = (replace(span, label=interface.name_of(span.label)) for span in document.entities)
        document.entities = [span for span in renamed if span.label in types]
    return documents if sum(bool(document.entities) for document in documents) >= _FEWEST_SUGGESTIONS else None


def _recipe_keys(order: Order, interface: Interface, learnt: list[Document]) -> dict[str, object]:
    steps = max(_FEWEST_STEPS, 2 * sum(len(document.words) for document in learnt) // _WORDS_IN_A_BATCH)
    keys: dict[str, object] = {"training.epochs": 1, "training.min_steps": steps, "training.max_steps": steps}
    keys["training.batch_pieces"] = _BATCH_PIECES
    keys["distil.swapped_copies"] = _SWAPPED_COPIES if steps == _FEWEST_STEPS else 0
    if not (is_export(order.live) or is_description(order.live) or members_of(order.live)):
        keys["model.backbone"] = order.live
        if "model.backbone" not in order.overrides:  # Its types take the project's names, and the others go.
            keys["data.map"] = {label: interface.name_of(label) for label in stored_tags(order.live).types}
    return keys | order.overrides


def learn(order: Order) -> Outcome:
    interface = read_interface(order.labelling)
    tasks = list(tasks_of(order.url, order.project))
    learnt, held = annotated_documents(tasks, interface)
    _require_entities(learnt, held)
    notices.info("Training on %d tasks", len(learnt))
    live: AnyTagger = Tagger.load(order.live)
    weak = None
    before = _f1(live, held, interface)
    if isinstance(live, LanguageModelTagger):
        types = {span.label for document in learnt for span in document.entities}
        weak = _earlier_suggestions(live, tasks, interface, types)
    del live  # Training needs the memory.
    train(
        "default",
        train=learnt,
        validation=held,
        weak=weak,
        output=order.output,
        overrides=_recipe_keys(order, interface, learnt),
    )
    new = Tagger.load(order.output)
    after = _f1(new, held, interface)
    verdict = "took over" if after >= before else "was not taken"
    message = f"A model of {len(learnt)} tasks {verdict}: its F1 on {len(held)} held-out ones is {100 * after:.1f}, "
    message += f"against {100 * before:.1f}."
    if lost := sum(len(aligned(document, nested=new.is_nested).dropped) for document in learnt):
        message += f" {lost} spans overlap others in a way that it cannot learn."
    return Outcome(after >= before, message)


class _ProgressHandler(logging.Handler):
    """Passes on only the notices that count steps or tasks. Others may quote a task."""

    def emit(self, record: logging.LogRecord) -> None:
        if progress := _PROGRESS.match(record.getMessage()):
            print(json.dumps({"progress": progress[0].lower()}), flush=True)


def _end_with_the_server() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    given = Order(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)  # Suggestions come first.
    keep_freed_memory()
    notices.addHandler(_ProgressHandler())
    notices.setLevel(logging.INFO)
    try:
        outcome = learn(given)
    except NercrfError as error:
        outcome = Outcome(
            False, f"The last round failed: {error}", f"The last round failed: {without_quotations(error)}"
        )
    except Exception as error:  # Its message may quote a task.
        outcome = Outcome(False, f"The last round failed with {type(error).__name__}.")
    print(json.dumps(asdict(outcome)))
