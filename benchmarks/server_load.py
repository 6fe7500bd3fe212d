"""64 clients against `nercrf serve` on loopback, beside a bulk run: python benchmarks/server_load.py MODEL eng.testb"""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from nercrf import Tagger, read_corpus
from nercrf.text.segment import sentence_documents

CLIENTS, SENTENCES, PASSES = 64, 1280, 3


def ask(port, requests):
    connection, replies = http.client.HTTPConnection("127.0.0.1", port, timeout=120), []
    for path, body in requests:
        connection.request(
            "POST" if body else "GET", path, body and json.dumps(body), {"Content-Type": "application/json"}
        )
        replies.append(connection.getresponse().read().decode())
    return replies


def spans(record):
    return record.get("text"), [
        (entity["start"], entity["end"], entity["label"]) for entity in record.get("entities", ())
    ]


def main():
    model, data = sys.argv[1:]
    sentences = [part for document in read_corpus(data).documents for part in sentence_documents(document)][:SENTENCES]
    texts, words, tagger = (
        [sentence.text for sentence in sentences],
        sum(len(sentence.words) for sentence in sentences),
        Tagger.load(model),
    )
    tagger.predict(texts[:100])
    began = time.perf_counter()
    expected = [spans(document.to_dict()) for document in tagger.stream(texts)]
    bulk = time.perf_counter() - began
    print(f"bulk: {words / bulk:.0f} words a second")
    with subprocess.Popen(
        [sys.executable, "-m", "nercrf", "serve", model, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(next(line for line in server.stderr if "Serving on" in line).rpartition(":")[2])
            for _ in range(PASSES):
                began, health = time.perf_counter(), []
                with ThreadPoolExecutor(CLIENTS) as pool:
                    clients = [
                        pool.submit(ask, port, [("/predict", {"text": text}) for text in texts[number::CLIENTS]])
                        for number in range(CLIENTS)
                    ]
                    while not all(client.done() for client in clients):
                        asked = time.perf_counter()
                        ask(port, [("/health", None)])
                        health.append(time.perf_counter() - asked)
                        time.sleep(0.1)
                elapsed = time.perf_counter() - began
                right = sum(
                    spans(json.loads(reply)) == wanted
                    for number, client in enumerate(clients)
                    for reply, wanted in zip(client.result(), expected[number::CLIENTS], strict=True)
                )
                memory = float(
                    re.search(r"^process_resident_memory_bytes (\S+)", ask(port, [("/metrics", None)])[0], re.M)[1]
                )
                print(
                    f"server: {words / elapsed:.0f} words a second, {100 * bulk / elapsed:.0f}% of bulk; "
                    f"{right} of {len(texts)} "
                    f"replies equal bulk's; slowest health check {1000 * max(health):.0f} ms; {memory / 1e6:.0f} MB"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
