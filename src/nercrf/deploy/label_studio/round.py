"""One round of learning from corrections, in a process of its own: python -m nercrf.deploy.label_studio.round

It reads an `Order` from the first line of standard input, ends when that closes, and prints an `Outcome`.
"""

import json
import os
import sys
import threading
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError
from nercrf.core.memory import keep_freed_memory
from nercrf.corpus.load import read_corpus
from nercrf.deploy.label_studio.client import tasks_of
from nercrf.deploy.label_studio.interface import Interface, read_interface
from nercrf.deploy.label_studio.learner import Order, Outcome
from nercrf.evaluation.evaluate import decoded_pairs
from nercrf.evaluation.scores import span_scores
from nercrf.tagging.engine import is_export
from nercrf.tagging.tagger import Tagger
from nercrf.training.run import train

_ONE_HELD_OUT_IN = 5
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
        if annotations:
            records.append({"id": task["id"], "data": {"text": interface.text_of(task)}, "annotations": annotations})
    documents = read_corpus(records).documents if records else []
    held = [document for document in documents if document.fields["id"] % _ONE_HELD_OUT_IN == 0]
    return [document for document in documents if document.fields["id"] % _ONE_HELD_OUT_IN], held


def _f1(model: str, documents: list[Document], interface: Interface) -> float:
    """In the project's names, and without the types that it lacks."""
    tagger = Tagger.load(model)
    names = {label: (interface.label_for(label) or ("", "O"))[1] for label in tagger.types}
    return span_scores(decoded_pairs(tagger.decoder, list(tagger.lattices(documents)), names)).f1


def learn(order: Order) -> Outcome:
    interface = read_interface(order.labelling)
    learnt, held = annotated_documents(tasks_of(order.url, order.project), interface)
    if not all(any(document.entities for document in part) for part in (learnt, held)):
        raise NercrfError(
            f"{len(learnt) + len(held)} tasks are annotated, which is too few. Every fifth is held out, "
            "and both those and the others need an entity."
        )
    steps = max(_FEWEST_STEPS, 2 * sum(len(document.words) for document in learnt) // _WORDS_IN_A_BATCH)
    keys: dict[str, object] = {"training.epochs": 1, "training.min_steps": steps, "training.max_steps": steps}
    keys |= {
        "training.batch_pieces": _BATCH_PIECES,
        "distil.swapped_copies": _SWAPPED_COPIES * (steps == _FEWEST_STEPS),
    }
    keys |= {} if is_export(order.live) else {"model.backbone": order.live}
    train("default", train=learnt, validation=held, output=order.output, overrides=keys | order.overrides)
    before, after = (_f1(model, held, interface) for model in (order.live, order.output))
    verdict = "took over" if after >= before else "was not taken"
    return Outcome(
        after >= before,
        f"A model of {len(learnt)} tasks {verdict}: its F1 on {len(held)} held-out ones is {100 * after:.1f}, "
        f"against {100 * before:.1f}.",
    )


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
    try:
        outcome = learn(given)
    except NercrfError as error:
        outcome = Outcome(False, f"The last round failed: {error}", may_quote=True)
    print(json.dumps(asdict(outcome)))
