"""`redact` beside Presidio, in one run: python benchmarks/personal_data.py MODEL[,MODEL]... FILE...

Each line of FILE has a `text`, and `spans` whose `identifier` is DIRECT, QUASI or NO_MASK. The only option is
`any_language`. It needs presidio-analyzer and spaCy's en_core_web_lg.
"""

import json
import re
import sys
import time
from pathlib import Path

from nercrf import Tagger

WORD = re.compile(r"[^\W_]+")


def presidio():
    import tldextract
    from presidio_analyzer import AnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # Or it would wait for a download.
    engine = AnalyzerEngine()
    return lambda texts: [[(found.start, found.end) for found in engine.analyze(text, "en")] for text in texts]


def nercrf(model):
    tagger = Tagger.load(model)

    def find(texts):
        results = tagger.redact(texts, any_language=True)
        return [[(span.start, span.end) for span in result.redactions] for result in results]

    return find


def read_records(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def words_in(records, stretches):
    """The words that the stretches of each record touch."""
    found = set()
    for number, (record, marked) in enumerate(zip(records, stretches, strict=True)):
        covered = {offset for start, end in marked for offset in range(start, end)}
        words = WORD.finditer(record["text"])
        found |= {(number, word.span()) for word in words if covered.intersection(range(*word.span()))}
    return found


def marked(records, *kinds):
    spans = ([(span["start"], span["end"]) for span in row["spans"] if span["identifier"] in kinds] for row in records)
    return words_in(records, spans)


def figures(records, stretches):
    removed, direct, quasi = words_in(records, stretches), marked(records, "DIRECT"), marked(records, "QUASI")
    precision = len(removed & marked(records, "DIRECT", "QUASI", "NO_MASK")) / max(1, len(removed))
    shares = (len(removed & direct) / len(direct), len(removed & quasi) / len(quasi), precision)
    return "direct {:.1%}, quasi {:.1%}, precision {:.1%}".format(*shares)


if __name__ == "__main__":
    systems = {Path(model).name: nercrf(model) for model in sys.argv[1].split(",")} | {"Presidio": presidio()}
    for path in sys.argv[2:]:
        records = read_records(path)
        texts = [record["text"] for record in records]
        for name, find in systems.items():
            find(["Mr Ada Lovelace flew to Oslo on 4 May 1981. Call 202-555-0143.", "Nobody saw any text here today"])
            began = time.perf_counter()
            stretches = find(texts)
            speed = sum(len(WORD.findall(text)) for text in texts) / (time.perf_counter() - began)
            print(f"{Path(path).name}, {name}: {figures(records, stretches)}, {speed:.0f} words a second")
            print(f"  every second record: {figures(records[1::2], stretches[1::2])}", flush=True)
