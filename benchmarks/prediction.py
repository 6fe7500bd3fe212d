"""Words a second against `pipeline("ner")`, on the same raw sentences in one run.

python benchmarks/prediction.py eng.testb [MODEL]...

dslim/bert-base-NER runs in the pipeline and in nercrf; each further MODEL, such as an export, runs in nercrf. spaCy's
en_core_web_sm runs too if it is installed.
"""

import random
import statistics
import subprocess
import sys
import time
from importlib.util import find_spec

from transformers import pipeline

from nercrf import Tagger, read_corpus
from nercrf.core.memory import keep_freed_memory
from nercrf.corpus.writers import json_line
from nercrf.text.segment import sentence_documents

PEER_MODEL = "dslim/bert-base-NER"
SPACY_MODEL = "en_core_web_sm"
SENTENCES = 400


def seconds(task, *arguments, **options):
    began = time.perf_counter()
    task(*arguments, **options)
    return time.perf_counter() - began


def latency(tag, texts):
    return 1000 * statistics.median(seconds(tag, text) for text in texts[:30])


def cold_start(*arguments):
    return seconds(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def run_tagger(tagger, texts):
    """The whole time from text to JSON, and the share of it outside the backbone."""
    emissions, inside = tagger.engine.emissions, 0.0

    def timed_emissions(batch):
        nonlocal inside
        began = time.perf_counter()
        scores = emissions(batch)
        inside += time.perf_counter() - began
        return scores

    tagger.engine.emissions = timed_emissions
    total = seconds(lambda: [json_line(document) for document in tagger.stream(texts)])
    tagger.engine.emissions = emissions
    return total, 1 - inside / total


def print_row(name, words, total, peer_total, outside, milliseconds, start):
    speed = f"{words / total:.0f} | {peer_total / total:.1f}"
    print(f"| {name} | {speed} | {outside} | {milliseconds:.0f} | {start:.1f} |", flush=True)


def main():
    keep_freed_memory()
    sentences = [part for document in read_corpus(sys.argv[1]).documents for part in sentence_documents(document)]
    sample = random.Random(0).sample(sentences, SENTENCES)
    texts, words = [own.text for own in sample], sum(len(own.words) for own in sample)
    peer = pipeline("ner", PEER_MODEL, aggregation_strategy="simple", device="cpu")
    peer_latency = latency(peer, texts)
    trials = {size: seconds(peer, texts[:96], batch_size=size) for size in (1, 2, 4, 8, 32)}
    best = min(trials, key=trials.get)
    peer_seconds = seconds(peer, texts, batch_size=best)
    peer_start = cold_start("-c", f"from transformers import pipeline; pipeline('ner', '{PEER_MODEL}')('Ada left.')")
    print(
        "| System | Words a second | Ratio | Outside the backbone | One sentence, ms | Cold start, s "
        "|\n|---|---|---|---|---|---|"
    )
    print_row(f"pipeline, batch size {best}", words, peer_seconds, peer_seconds, "", peer_latency, peer_start)
    for model in [PEER_MODEL, *sys.argv[2:]]:
        tagger = Tagger.load(model, device="cpu")
        tagger.predict("Ada Lovelace flew to Oslo.")
        total, outside = run_tagger(tagger, texts)
        start = cold_start("-m", "nercrf", "predict", model, "Ada left.")
        print_row(model, words, total, peer_seconds, f"{100 * outside:.1f}%", latency(tagger.predict, texts), start)
    if find_spec(SPACY_MODEL):
        import spacy

        nlp = spacy.load(SPACY_MODEL, enable="ner")
        total = seconds(lambda: list(nlp.pipe(texts)))
        start = cold_start("-c", f"import spacy; spacy.load('{SPACY_MODEL}', enable='ner')('Ada left.')")
        print_row(f"spaCy {SPACY_MODEL}", words, total, peer_seconds, "", latency(nlp, texts), start)


if __name__ == "__main__":
    main()
