"""Rounds of corrections through the server, with a corpus's labels for a person and a stand-in for Label Studio.

python benchmarks/correction_loop.py MODEL TRAIN_FILE TEST_FILE OUTPUT [ROUNDS [SENTENCES]]
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from fastapi.testclient import TestClient

from nercrf import evaluate, read_corpus
from nercrf.serving.label_studio.client import KEY_VARIABLE
from nercrf.serving.label_studio.interface import read_interface
from nercrf.serving.label_studio.learner import Learner
from nercrf.serving.server import create_app


def studio_with(tasks):
    class Tasks(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"tasks": tasks, "total": len(tasks)}).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Tasks)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def marks(regions):
    return {(region["value"]["start"], region["value"]["end"], *region["value"]["labels"]) for region in regions}


def main(model, corpus, test, output, rounds="5", size="20"):
    documents, tasks, size = read_corpus(corpus).documents, [], int(size)
    labels = "".join(f'<Label value="{label}"/>' for label in sorted({s.label for d in documents for s in d.entities}))
    labelling = f'<View><Labels name="label" toName="text">{labels}</Labels><Text name="text" value="$text"/></View>'
    os.environ[KEY_VARIABLE] = "none"
    learner = Learner(studio_with(tasks), model, Path(output))
    with TestClient(create_app(model, learner=learner)) as server:

        def suggested(document):
            request = {"tasks": [{"data": {"text": document.text}}], "label_config": labelling}
            return marks(server.post("/label-studio/predict", json=request).json()["results"][0]["result"])

        for number in range(int(rounds)):
            right = offered = 0
            for document in documents[number * size : (number + 1) * size]:
                regions, found = read_interface(labelling).regions(document.entities), suggested(document)
                right, offered = right + len(found & marks(regions)), offered + len(found)
                tasks.append(
                    {"id": len(tasks) + 1, "data": {"text": document.text}, "annotations": [{"result": regions}]}
                )
            began, waits = time.perf_counter(), []
            server.post(
                "/label-studio/webhook",
                json={"action": "START_TRAINING", "project": {"id": 1, "label_config": labelling}},
            )
            while "under way" in learner.status:
                asked = time.perf_counter()
                suggested(documents[len(waits) % len(documents)])
                waits.append(time.perf_counter() - asked)
                time.sleep(2)
            minutes = (time.perf_counter() - began) / 60
            print(
                f"round {number + 1}: {right} of {offered} suggestions needed no change; {minutes:.1f} min; "
                f"slowest suggestion {max(waits):.2f} s; test F1 {100 * evaluate(learner.live, test).f1:.2f}. "
                f"{learner.status}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
