"""`train default` on a language model's recorded labels.

python benchmarks/weak_labels.py TRAIN_FILE TEST_FILE OUTPUT [RUN]... [KEY=VALUE]...

TRAIN_FILE has three columns: the word, the model's tag and the gold tag. Of its sentences, 100 random ones are gold,
and up to 5,000 others have the model's labels. The runs are weak, gold, both, shuffled and server; by default, all.
In the last, a server on this machine answers with the recorded labels as quotes.
"""

import random
import sys
import time
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from chat_server import chat_server, describe, entities

from nercrf import ReadOptions, read_corpus, score, train
from nercrf.core.memory import keep_freed_memory
from nercrf.text.segment import sentence_documents
from nercrf.training.recipe_file import parse_overrides

GOLD_SENTENCES, WEAK_SENTENCES = 100, 5000


def sentences(path, column):
    documents = read_corpus(path, ReadOptions(tag_column=column)).documents
    return [sentence for document in documents for sentence in sentence_documents(document)]


def shuffled(documents, generator):
    """Each entity moves to a random word of its sentence."""

    def moved(document):
        words = generator.sample(range(len(document.words)), len(document.entities))
        spans = [
            document.span_of_words(word, word + 1, span.label)
            for word, span in zip(words, document.entities, strict=True)
        ]
        return replace(document, entities=spans)

    return list(map(moved, documents))


def main(labels, test, output, *arguments):
    generator, output = random.Random(0), Path(output)
    pairs = list(zip(sentences(labels, 2), sentences(labels, 3), strict=True))
    generator.shuffle(pairs)
    gold = [truth for _, truth in pairs[: min(GOLD_SENTENCES, len(pairs) // 2)]]
    weak, truths = map(list, zip(*pairs[len(gold) :][:WEAK_SENTENCES], strict=True))
    print(f"teacher: F1 {100 * score(truths, weak).f1:.2f} on its {len(weak)} sentences", flush=True)
    recorded = {document.text: [(span.text, span.label) for span in document.entities] for document, _ in pairs}
    output.mkdir(parents=True, exist_ok=True)
    (output / "texts.txt").write_text("".join(f"{document.text}\n" for document in weak), encoding="utf-8")
    overrides = parse_overrides([argument for argument in arguments if "=" in argument])
    with chat_server(lambda text, _: entities(*recorded[text])) as server:
        teacher = describe(output, server.url, {span.label for document in weak for span in document.entities})
        runs = {
            "weak": {"weak": weak},
            "gold": {"train": gold},
            "both": {"train": gold, "weak": weak},
            "shuffled": {"train": gold, "weak": shuffled(weak, generator)},
            "server": {"train": gold, "teacher": teacher, "unlabelled": output / "texts.txt"},
        }
        for name in [argument for argument in arguments if "=" not in argument] or runs:
            began = time.perf_counter()
            run = train(**runs[name], test=test, output=output / name, overrides=overrides, overwrite=True)
            print(
                f"{name}: test F1 {100 * run.test.f1:.2f} in {(time.perf_counter() - began) / 60:.1f} min", flush=True
            )


if __name__ == "__main__":
    keep_freed_memory()
    main(*sys.argv[1:])
