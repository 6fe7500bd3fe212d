"""`redact` on each format beside the same text as .txt, and at ten times the size.

python benchmarks/file_formats.py MODEL CORPUS [PARAGRAPHS]

Each run is a process of its own, on one core. Its time leaves out loading the model.
"""

import csv
import io
import multiprocessing
import os
import resource
import sys
import tempfile
import textwrap
import time
from email.message import EmailMessage
from itertools import cycle, islice
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests"))

from documents import paragraph, pdf, word_members, zipped

from nercrf import Tagger, read_corpus, redact_files
from nercrf.text.segment import sentence_documents


def as_mail(texts):
    message = EmailMessage()
    message["Subject"] = "news"
    message.set_content("\n\n".join(texts))
    return message.as_bytes()


def as_pdf(texts):
    """A paragraph on each page."""
    return pdf(*(textwrap.wrap(text, 45) for text in texts))


def as_csv(texts):
    csv.writer(content := io.StringIO()).writerows([("id", "text"), *enumerate(texts)])
    return content.getvalue().encode()


WRITERS = {
    "a.txt": lambda texts: "\n\n".join(texts).encode(),
    "one-line.txt": lambda texts: " ".join(texts).encode(),
    "a.docx": lambda texts: zipped(word_members("".join(map(paragraph, texts)))),
    "a.eml": as_mail,
    "a.pdf": as_pdf,
    "a.csv": as_csv,
    "a.mbox": lambda texts: b"".join(b"From a Mon May  4 10:00:00 1981\n" + as_mail([text]) for text in texts),
}


def measured(model, path):
    """Seconds, peak megabytes and removals. A PDF's text is written, so its rendering does not count."""
    tagger, output = Tagger.load(model), path.with_name(f"safe-{path.name}".replace(".pdf", ".txt"))
    tagger.redact("Mr Ada Lovelace left Oslo on 4 May 1981, with no word.")
    began = time.process_time()
    counts = redact_files(tagger, path, output, any_language=True)
    return time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, counts.total()


def main(model, corpus, paragraphs="200"):
    sentences = (one.text for document in read_corpus(corpus).documents for one in sentence_documents(document))
    plain = [text for text in sentences if len(text) < 400 and text.endswith(".") and not set(text) & set("()<&\\")]
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        peer = None
        for name, write in WRITERS.items():
            runs = []
            for count in (int(paragraphs), 10 * int(paragraphs)):
                Path(folder, name).write_bytes(write(list(islice(cycle(plain), count))))
                runs.append(pool.apply(measured, (model, Path(folder, name))))
            (short, least, _), (long, most, removed) = runs
            peer = peer or long
            print(
                f"{name}: {long / peer:.2f} times the .txt, {removed} removed; at ten times the size "
                f"{long / short:.1f} times as long, and {least:.0f} to {most:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
