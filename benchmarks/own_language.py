"""A model for personal data, trained on every second record.

python benchmarks/own_language.py FILE OUTPUT [KEY=VALUE]...

FILE is as in personal_data.py. The other records are redacted with no options.
"""

import sys
import time
from pathlib import Path

from personal_data import figures, read_records

from nercrf import Document, Span, Tagger, train
from nercrf.training.recipe_file import parse_overrides


def labelled(record):
    spans = [span for span in record["spans"] if span["identifier"] != "NO_MASK"]
    return Document(record["text"], entities=[Span(span["start"], span["end"], span["label"]) for span in spans])


def main(path, output, *keys):
    records, began = read_records(path), time.perf_counter()
    train(train=list(map(labelled, records[::2])), output=output, overrides=parse_overrides(keys), overwrite=True)
    minutes = (time.perf_counter() - began) / 60
    results = Tagger.load(output).redact([record["text"] for record in records[1::2]])
    stretches = [[(span.start, span.end) for span in result.redactions] for result in results]
    print(f"{Path(path).name}: {figures(records[1::2], stretches)}, after {minutes:.1f} min of training")


if __name__ == "__main__":
    main(*sys.argv[1:])
