"""Words a second against `pipeline("ner")`, on the same raw sentences in one run.

python benchmarks/prediction.py eng.testb [MODEL]...

dslim/bert-base-NER runs in the pipeline and in nercrf; each further MODEL, such as an export, runs in nercrf. spaCy's
en_core_web_sm runs too if it is installed. If there is a GPU, the pipeline and the checkpoints run on it in bf16.
"""

import random
import statistics
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec

import torch
from transformers import pipeline

from nercrf import Tagger, read_corpus
from nercrf.core.memory import keep_freed_memory
from nercrf.corpus.formats.jsonl import json_line
from nercrf.text.segment import sentence_documents

PEER_MODEL = "dslim/bert-base-NER"
SPACY_MODEL = "en_core_web_sm"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SENTENCES, BATCH_SIZES = (3400, (32, 128, 512)) if DEVICE == "cuda" else (400, (1, 4, 8, 32))
ROUNDS = 3


def seconds(task, *arguments, **options):
    began = time.perf_counter()
    task(*arguments, **options)
    return time.perf_counter() - began


def latency(tag, texts):
    return 1000 * statistics.median(seconds(tag, text) for text in texts[:30])


def cold_start(*arguments):
    return seconds(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def run_tagger(tagger, texts):
    """The whole time from text to JSON, and the share of it in which the backbone runs on no core."""
    emissions, runs = tagger.engine.emissions, []

    def timed_emissions(*arguments):
        began = time.perf_counter()
        scores = emissions(*arguments)
        runs.append((began, time.perf_counter()))
        return scores

    tagger.engine.emissions = timed_emissions
    total = seconds(lambda: [json_line(document) for document in tagger.stream(texts)])
    tagger.engine.emissions = emissions
    inside = reached = 0.0
    for began, ended in sorted(runs):
        inside, reached = inside + max(0, ended - max(began, reached)), max(reached, ended)
    return total, 1 - inside / total if inside else None  # A GPU works beside the host, so there is no such share.


def run_peer(tag):
    return seconds(tag), None


def systems(texts):
    """For each: how to tag all the texts, how to tag one, and the arguments of a cold start."""
    peer = pipeline(
        "ner",
        PEER_MODEL,
        aggregation_strategy="simple",
        device=DEVICE,
        dtype=torch.bfloat16 if DEVICE == "cuda" else torch.float32,
    )
    peer(texts[:8])
    best = min(BATCH_SIZES, key=lambda size: seconds(peer, texts[: 3 * BATCH_SIZES[-1]], batch_size=size))
    start = ["-c", f"from transformers import pipeline; pipeline('ner', '{PEER_MODEL}')('Ada left.')"]
    yield f"pipeline, batch size {best}", (partial(run_peer, partial(peer, texts, batch_size=best)), peer, start)
    for model in [PEER_MODEL, *sys.argv[2:]]:
        tagger = Tagger.load(model)
        tagger.predict(texts[:100])
        yield (
            model,
            (partial(run_tagger, tagger, texts), tagger.predict, ["-m", "nercrf", "predict", model, "Ada left."]),
        )
    if find_spec(SPACY_MODEL):
        import spacy

        nlp = spacy.load(SPACY_MODEL, enable="ner")
        start = ["-c", f"import spacy; spacy.load('{SPACY_MODEL}', enable='ner')('Ada left.')"]
        yield f"spaCy {SPACY_MODEL}", (partial(run_peer, lambda: list(nlp.pipe(texts))), nlp, start)


def main():
    keep_freed_memory()
    sentences = [part for document in read_corpus(sys.argv[1]).documents for part in sentence_documents(document)]
    sample = random.Random(0).sample(sentences, min(SENTENCES, len(sentences)))
    texts, words = [document.text for document in sample], sum(len(document.words) for document in sample)
    chosen = dict(systems(texts))
    # The systems take turns, so that a slow minute of the machine does not fall on one of them.
    rounds = [{name: run() for name, (run, _, _) in chosen.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median_low(timing[name] for timing in rounds) for name in chosen}
    peer_total = next(iter(medians.values()))[0]
    print("| System | Words a second | Ratio | Outside the backbone | One sentence, ms | Cold start, s |")
    print("|---|---|---|---|---|---|")
    for name, (_, tag, start) in chosen.items():
        total, outside = medians[name]
        speed = f"{words / total:.0f} | {peer_total / total:.1f} | {f'{outside:.1%}' if outside else ''}"
        print(f"| {name} | {speed} | {latency(tag, texts):.0f} | {cold_start(*start):.1f} |", flush=True)


if __name__ == "__main__":
    main()
