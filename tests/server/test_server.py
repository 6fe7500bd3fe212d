"""The HTTP API, on loopback."""

import asyncio
import http.client
import json
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from huggingface_hub import InferenceClient
from prometheus_client import CollectorRegistry
from serving import served
from tiny import lexicon_tagger

from nercrf import Tagger
from nercrf.serving.server import create_app
from nercrf.serving.service import Service

LEXICON = {"Ada": "B-PER", "Lovelace": "I-PER", "Oslo": {"O": 8, "B-LOC": 9}}
TEXT = "😀 <b>Marie Curie left London and flew to Paris with Tom."


@pytest.fixture
def client():
    with TestClient(create_app(lexicon_tagger(LEXICON), max_body_bytes=10_000)) as client:
        yield client


def test_one_text_or_a_list(client):
    one = client.post("/predict", json={"text": "😀 Ada in Oslo"}).json()
    assert [(span["start"], span["end"], span["text"]) for span in one["entities"]] == [
        (2, 5, "Ada"),
        (9, 13, "Oslo"),
    ]
    for key in ("text", "texts"):
        many = client.post("/predict", json={key: ["Oslo", "", "Ada"], "min_score": 0.9}).json()
        assert [len(document["entities"]) for document in many] == [0, 0, 1]
    assert client.post("/predict", json={"texts": []}).json() == []
    assert client.post("/predict", content=b'{"text": "\\ud800"}').json()["text"] == "\ud800"
    assert 'nercrf_requests_total{route="/predict",status="200"} 5.0' in client.get("/metrics").text
    assert client.get("/info").json()["types"] == ["PER", "LOC", "ORG"]
    assert "/predict" in client.get("/openapi.json").json()["paths"]


def test_a_mounted_application_answers():
    outer = FastAPI()
    outer.mount("/ner", create_app(lexicon_tagger(LEXICON)))
    assert len(TestClient(outer).post("/ner/predict", json={"text": "Ada"}).json()["entities"]) == 1


def test_hub_route_can_give_words(client):
    reply = client.post(
        "/models/any/name",
        json={
            "inputs": "Ada Lovelace Oslo",
            "parameters": {"aggregation_strategy": "none", "ignore_labels": ["LOC"]},
        },
    )
    assert [(answer["entity"], answer["word"]) for answer in reply.json()] == [("B-PER", "Ada"), ("I-PER", "Lovelace")]


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"",
        b"\xff\xfe\xfd",
        b"[" * 9000,
        b'{"text": 5}',
        b"{}",
        b'{"text": "a", "n_best": 0}',
        b'{"\\ud800": 1}',
        b'{"text": "a", "min_score": NaN}',
    ],
    ids=lambda body: repr(body[:20]),
)
def test_bad_json_is_a_client_error(client, body):
    assert client.post("/predict", content=body, headers={"Content-Type": "application/json"}).status_code in (400, 422)


def test_a_large_body_is_refused_also_in_chunks(client):
    assert client.post("/predict", json={"text": "a" * 10_000}).status_code == 413
    assert client.post("/predict", content=iter([b" " * 6000] * 2)).status_code == 413


def test_the_token_guards_all_but_health_and_the_page():
    with TestClient(create_app(lexicon_tagger(LEXICON), token="secret")) as client:
        assert [client.get(path).status_code for path in ("/health", "/", "/info", "/metrics")] == [
            200,
            200,
            401,
            401,
        ]
        statuses = [
            client.post("/", json={"inputs": "a"}, headers={"Authorization": header}).status_code
            for header in ("", "Bearer no", "Bearer secret")
        ]
        assert statuses == [401, 401, 200]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_requests_share_a_batch_and_a_full_queue_refuses():
    tagger, started, release = lexicon_tagger(LEXICON), threading.Event(), threading.Event()
    with TestClient(create_app(tagger, max_queue=3)) as client, ThreadPoolExecutor(4) as pool:
        emissions = tagger.engine.emissions
        tagger.engine.emissions = lambda batch: (started.set(), release.wait(60), emissions(batch))[-1]
        replies = [pool.submit(client.post, "/predict", json={"text": "Ada 0"})]
        started.wait(60)
        replies += [pool.submit(client.post, "/predict", json={"text": f"Ada {number}"}) for number in (1, 2, 3)]
        wait_for(lambda: "nercrf_queue 3.0" in client.get("/metrics").text)
        assert (
            client.get("/health").status_code,
            client.post("/predict", json={"text": "a"}).status_code,
        ) == (200, 503)
        release.set()
        assert [answer.result().json()["text"] for answer in replies] == [f"Ada {number}" for number in range(4)]
        assert len(tagger.engine.batches[-1].windows) == 3


def test_a_failure_spares_the_server_and_logs_no_text(notices):
    tagger = lexicon_tagger(LEXICON)
    with TestClient(create_app(tagger)) as client:
        emissions, tagger.engine.emissions = tagger.engine.emissions, lambda batch: int("private")
        assert client.post("/predict", json={"text": "private"}).status_code == 500
        tagger.engine.emissions = emissions
        assert client.post("/predict", json={"text": "Ada"}).status_code == 200
    assert ("ValueError" in notices.text, "private" in notices.text) == (True, False)


@contextmanager
def running(model):
    with subprocess.Popen(
        [sys.executable, "-m", "nercrf", "serve", model, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, re.search(r"127\.0\.0\.1:\d+", process.stderr.readline())[0]
        finally:
            process.kill()


def test_inference_client_and_the_page(exported, page):
    expected = Tagger.load(exported.output).predict(TEXT).entities
    with running(exported.output) as (_, address):
        reply = InferenceClient(f"http://{address}", token="unused").token_classification(TEXT)
        assert [(span.start, span.end, span.entity_group) for span in reply] == [span.key for span in expected] != []
        page.goto(f"http://{address}")
        page.fill("#text", TEXT)
        page.click("button")
        page.wait_for_selector("#result mark")
        assert page.locator("#rows th").all_inner_texts() == [span.text for span in expected]
        page.locator("#threshold").fill("1")
        assert (page.locator("#result mark").count(), page.inner_text("#result")) == (0, TEXT)


def test_sigterm_finishes_accepted_requests_but_not_a_stalled_upload(exported):
    with running(exported.output) as (process, address):
        busy, watcher = (
            http.client.HTTPConnection(address, timeout=60),
            http.client.HTTPConnection(address, timeout=60),
        )
        busy.request("POST", "/predict", json.dumps({"text": "Private Ada left. " * 20_000}))
        stalled = socket.create_connection(("127.0.0.1", busy.port))
        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        watcher.request("GET", "/health")
        assert watcher.getresponse().status == 200
        process.terminate()
        assert len(json.load(busy.getresponse())["text"]) == 360_000
        assert (process.wait(30), process.stderr.read(), stalled.recv(12)) == (0, "", b"HTTP/1.1 503")


def test_errors_have_both_fields_and_curls_content_type_works(client):
    for reply in (
        client.post("/predict", json={}),
        client.get("/nowhere"),
        client.post("/", json={"inputs": "a" * 10_000}),
    ):
        assert (type(reply.json()["error"]), bool(reply.json()["detail"])) == (str, True)
    reply = client.post(
        "/predict", content='{"text": "Ada"}', headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert len(reply.json()["entities"]) == 1


def test_a_request_whose_client_has_left_is_not_tagged():
    tagger, started, release = lexicon_tagger(LEXICON), threading.Event(), threading.Event()
    with served(create_app(tagger)) as url:
        emissions = tagger.engine.emissions
        tagger.engine.emissions = lambda batch: (started.set(), release.wait(60), emissions(batch))[-1]
        tagger.engine.batches.clear()
        first, leaving = (http.client.HTTPConnection(url.removeprefix("http://")) for _ in range(2))
        first.request("POST", "/predict", '{"text": "Ada"}')
        started.wait(60)
        leaving.request("POST", "/predict", '{"text": "Oslo"}')
        wait_for(lambda: "nercrf_queue 1.0" in httpx.get(f"{url}/metrics", trust_env=False).text)
        leaving.close()
        wait_for(lambda: "nercrf_queue 0.0" in httpx.get(f"{url}/metrics", trust_env=False).text)
        release.set()
        assert first.getresponse().status == 200
    assert len(tagger.engine.batches) == 1


def test_metrics_count_entities_by_type_and_score(client):
    client.post("/predict", json={"texts": ["Ada in Oslo", "Oslo"]})
    client.post("/redact", json={"text": "Write to ada@example.com"})
    lines = client.get("/metrics").text.splitlines()
    assert {
        'nercrf_entities_total{type="LOC"} 2.0',
        'nercrf_entities_total{type="ORG"} 0.0',
        'nercrf_entity_score_bucket{le="0.9",type="LOC"} 2.0',
        'nercrf_entity_score_bucket{le="0.9",type="PER"} 0.0',
        'nercrf_redactions_total{type="EMAIL"} 1.0',
    } <= set(lines)


def test_info_has_the_models_fingerprint(trained):
    assert TestClient(create_app(trained)).get("/info").json()["fingerprint"] == Tagger.load(trained).fingerprint != ""


def test_redactions_take_turns_and_end_when_their_client_leaves():
    service, done = Service(lexicon_tagger(LEXICON), {}, 0.0, 99, CollectorRegistry()), []

    async def scene():
        staying, leaving = (SimpleNamespace(receive=asyncio.Event().wait) for _ in range(2))
        has_left, loop = asyncio.Event(), asyncio.get_running_loop()
        leaving.receive = has_left.wait

        def work(texts):
            done.append(texts[0][0])
            if texts[0][0] == "L":
                loop.call_soon_threadsafe(has_left.set)
                time.sleep(0.2)
            return texts

        async def short():
            await service.work_on(staying, "s", work)
            return len(done)

        long_ones = [service.work_on(leaving, ["L" * 20_000] * 5, work) for _ in range(30)]
        return await asyncio.gather(short(), *long_ones, return_exceptions=True)

    with ThreadPoolExecutor(1) as thread:  # Playwright keeps a loop running in the main one.
        done_before_the_answer, *others = thread.submit(asyncio.run, scene()).result()
    assert (done_before_the_answer <= 2, done) == (True, ["s", "L"])
    assert {error.status_code for error in others} == {499}
