"""The Label Studio backend, against the requests and tasks that the real one gave in test_real_label_studio.py."""

import copy
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from chat_server import chat_server, describe, knowing
from fastapi import Body, FastAPI, Header, HTTPException
from fastapi.responses import RedirectResponse
from fastapi.testclient import TestClient
from serving import served, wait_until
from studio import LABELLING, SPANS, TEXTS, first_model, round_keys
from tiny import lexicon_tagger

from nercrf import NercrfError
from nercrf.serving.label_studio import client
from nercrf.serving.label_studio.interface import read_interface
from nercrf.serving.label_studio.learner import Learner, Order, without_quotations
from nercrf.serving.label_studio.round import annotated_documents, learn
from nercrf.serving.server import create_app
from nercrf.tagging.model_folder import fingerprint

TRAFFIC = json.loads(Path(__file__).with_name("label_studio_traffic.json").read_text())
SETUP, PREDICT, START = (TRAFFIC["requests"][f"/label-studio/{route}"] for route in ("setup", "predict", "webhook"))
LEXICON = {"Tom": "B-PER", "London": "B-LOC", "said": "B-ORG", "Oslo": {"O": 8.5, "B-LOC": 9}}


def suggestions(backend, *texts, **changes):
    tasks = [PREDICT["tasks"][0] | {"data": {"body": text}} for text in texts]
    return backend.post("/label-studio/predict", json=PREDICT | {"tasks": tasks} | changes).json()["results"]


def spans(result):
    values = (region["value"] for region in result["result"])
    return [(value["start"], value["end"], *value["labels"]) for value in values]


@pytest.fixture
def backend():
    with TestClient(create_app(lexicon_tagger(LEXICON))) as backend:
        yield backend


def test_every_task_is_answered_in_the_projects_names(backend, notices):
    version = backend.post("/label-studio/setup", json=SETUP).json()["model_version"]
    sure, empty, doubtful = suggestions(backend, TEXTS[0], "", "Oslo")
    assert (spans(sure), spans(empty), spans(doubtful)) == (SPANS[::2], [], [(0, 4, "LOC")])
    assert (sure["result"][0]["from_name"], sure["result"][0]["to_name"]) == ("kinds", "story")
    assert (sure["model_version"], doubtful["score"] < sure["score"] <= empty["score"]) == (version, True)
    assert "no label for ORG" in notices.text
    assert (SETUP["access_token"] in notices.text, "London" in notices.text) == (False, False)


def test_a_label_may_be_spelt_differently(backend):
    labelling = LABELLING.replace('"PER"', '"Person" predicted_values="per"').replace('"LOC"', '"loc"')
    labelling = labelling.replace('"per"', '"per,LOC"')
    assert spans(*suggestions(backend, "Tom London", label_config=labelling)) == [(0, 3, "Person"), (4, 10, "loc")]


@pytest.mark.parametrize(
    "labelling",
    [
        "<View",
        '<!DOCTYPE v [<!ENTITY e "x">]>' + LABELLING,
        '<View><Text name="t" value="$t"/><Choices name="c" toName="t"><Choice value="a"/></Choices></View>',
        LABELLING.replace('value="$body"', 'value="$body" valueType="url"'),
        LABELLING.replace("$body", "$title: $body"),
    ],
)
def test_a_configuration_that_cannot_be_served_is_told_what_is_needed(backend, labelling):
    reply = backend.post("/label-studio/setup", json=SETUP | {"schema": labelling})
    assert (reply.status_code, 'needs <Labels name="label"' in reply.json()["error"]) == (422, True)


def test_the_token_guards_the_routes():
    with TestClient(create_app(lexicon_tagger(LEXICON), token="secret")) as guarded:
        logins = (None, ("anyone", "wrong"), ("anyone", "secret"))
        codes = [guarded.post("/label-studio/predict", json=PREDICT, auth=login).status_code for login in logins]
        assert (codes, guarded.get("/label-studio/health").json()) == ([401, 401, 200], {"status": "UP"})


def test_training_needs_the_flag(backend):
    assert "--label-studio URL" in backend.post("/label-studio/webhook", json=START).json()["error"]


def test_only_what_a_person_submitted_is_gold():
    tasks = json.loads(json.dumps(TRAFFIC["tasks"]))
    tasks[1]["annotations"][0]["was_cancelled"] = True
    assert any(task["predictions"] and not task["annotations"] for task in tasks)
    learnt, held = annotated_documents(tasks, read_interface(LABELLING))
    assert [[document.fields["id"] for document in part] for part in (learnt, held)] == [[1, 3, 4, 6, 7, 8, 9], [5, 10]]
    assert {tuple(span.key for span in document.entities) for document in (*learnt, *held)} == {tuple(SPANS)}
    tasks[2]["annotations"][0]["result"][0]["value"]["labels"] = []
    with pytest.raises(NercrfError, match="task 3 has a span with no label"):
        annotated_documents(tasks, read_interface(LABELLING))


@pytest.fixture
def studio(monkeypatch):
    """It gives five tasks on a page, and takes both kinds of token."""
    monkeypatch.setenv(client.KEY_VARIABLE, "a.personal.token")
    app = FastAPI()
    app.post("/api/token/refresh/")(lambda: {"access": "short-lived"})
    app.get("/moved/api/tasks/")(lambda: RedirectResponse("/api/tasks/?project=1&page=1"))

    listed = copy.deepcopy(TRAFFIC["tasks"])
    listed[10]["predictions"] = [{"id": 1, "model_version": "nercrf"}, {"id": 2, "model_version": "somebody's"}]
    listed[11]["predictions"] = [{"id": 3, "model_version": "nercrf-0123abcd"}]
    predictions = {prediction["id"]: prediction for task in listed[10:] for prediction in task["predictions"]}
    app.get("/predictions")(lambda: list(predictions.values()))
    app.patch("/api/predictions/{number}/")(lambda number, body=Body(): predictions[int(number)].update(body))  # noqa: B008

    @app.get("/api/projects/")
    def projects(authorization: str = Header()):
        return tasks(1, 1, authorization)

    @app.get("/api/tasks/")
    def tasks(project: int, page: int, authorization: str = Header()):
        if project != 1 or authorization not in ("Bearer short-lived", "Token legacy"):
            raise HTTPException(401 if project == 1 else 404)
        return {"total": len(listed), "tasks": listed[5 * page - 5 : 5 * page]}

    with served(app) as url:
        yield url


def test_tasks_are_fetched_page_by_page_from_one_address(studio, monkeypatch):
    assert [task["data"] for task in client.tasks_of(studio, 1)] == [task["data"] for task in TRAFFIC["tasks"]]
    monkeypatch.setenv(client.KEY_VARIABLE, "legacy")
    for url, project, message in ((studio, 2, "no project 2"), (f"{studio}/moved", 1, "answered 307")):
        with pytest.raises(NercrfError, match=message):
            list(client.tasks_of(url, project))


@pytest.fixture(scope="module")
def model(tmp_path_factory, tiny_recipe):
    return first_model(tmp_path_factory.mktemp("first"), tiny_recipe)


def test_a_worse_model_does_not_take_over(studio, model, tiny_recipe, tmp_path):
    untrained = tiny_recipe | {"training.min_steps": 1, "training.max_steps": 1}
    outcome = learn(Order(studio, 1, LABELLING, model, str(tmp_path), untrained))
    assert (outcome.takes_over, outcome.message.endswith("against 80.0.")) == (False, True)


@pytest.mark.slow
def test_a_round_takes_over_unless_it_is_killed_and_stays_after_a_restart(
    studio, model, tiny_recipe, tmp_path, monkeypatch
):
    children, popen = [], subprocess.Popen

    def noting(*given, **options):
        children.append(popen(*given, **options))
        return children[-1]

    monkeypatch.setattr("subprocess.Popen", noting)

    def started():
        return TestClient(create_app(model, learner=Learner(studio, model, tmp_path, round_keys(tiny_recipe))))

    def press(backend):
        return backend.post("/label-studio/webhook", json=START).json()["status"]

    def state_after_the_round(backend):
        wait_until(lambda: "under way" not in backend.get("/info").json()["learning"], seconds=200)
        return backend.get("/info").json(), spans(*suggestions(backend, TEXTS[11]))

    with started() as backend:
        assert (press(backend), press(backend)) == ("training", "already training")
        assert spans(*suggestions(backend, TEXTS[11])) == SPANS[::2]
        wait_until(lambda: children)
        os.kill(children[0].pid, signal.SIGKILL)
        info, found = state_after_the_round(backend)
        assert ("ended early" in info["learning"], found, list(tmp_path.glob("round-*"))) == (True, SPANS[::2], [])
        assert Learner(studio, model, tmp_path).status == info["learning"]
        press(backend)
        wait_until(lambda: "training on 8 tasks" in backend.get("/info").json()["learning"], seconds=200)
        assert "was stopped before it ended" in Learner(studio, model, tmp_path).status
        info, found = state_after_the_round(backend)
        assert (info["model"], found, len(children)) == ("round-1", SPANS, 2)
        written, foreign, earlier = httpx.get(f"{studio}/predictions").json()
        assert (spans(written), spans(earlier), "result" in foreign) == (SPANS, SPANS, False)
    with started() as backend:
        assert state_after_the_round(backend) == (info, SPANS)


def test_a_language_model_suggests_until_a_round_beats_it(studio, tiny_recipe, tmp_path):
    with chat_server(knowing({"Tom": "per", "London": "LOC"})) as server:
        model = describe(tmp_path, server.url, ["per", "LOC"])
        with TestClient(create_app(model)) as backend:
            (suggested,) = suggestions(backend, TEXTS[0])
        assert (spans(suggested), "score" in json.dumps(suggested)) == (SPANS[::2], False)
        keys = round_keys(tiny_recipe) | {"model.backbone": tiny_recipe["model.backbone"]}
        outcome = learn(Order(studio, 1, LABELLING, str(model), str(tmp_path / "round"), keys))
    assert (outcome.takes_over, outcome.message.endswith("is 100.0, against 80.0.")) == (True, True)


def test_a_wrong_key_or_address_and_a_lost_model_are_told_at_the_start(
    cli, studio, model, monkeypatch, write, tmp_path
):
    assert "no Label Studio at this address" in cli("serve", model, "--label-studio", f"{studio}/projects/1").err
    monkeypatch.setenv(client.KEY_VARIABLE, "wrong")
    assert "answered 401" in cli("serve", model, "--label-studio", studio).err
    write(json.dumps({"version": 1, "began_with": fingerprint(model), "live": "round-1", "status": "?"}), "live.json")
    assert "the live model, round-1, is gone" in cli("serve", model, "--label-studio", studio, "--output", tmp_path).err
    (tmp_path / "round-1").mkdir()
    assert Learner(studio, model, tmp_path).live == str(tmp_path / "round-1")


def test_held_out_tasks_with_no_entity_are_named_as_the_cause(model, monkeypatch):
    tasks = json.loads(json.dumps(TRAFFIC["tasks"]))
    for task in (task for task in tasks if task["id"] % 5 == 0):
        task["annotations"][0]["result"] = []
    monkeypatch.setattr("nercrf.serving.label_studio.round.tasks_of", lambda *_: tasks)
    with pytest.raises(NercrfError, match="none of the 2 held-out tasks has an entity"):
        learn(Order("", 1, LABELLING, model, "", {}))


def test_a_text_may_lie_in_a_list(backend, notices):
    tasks = [{"data": {"turns": [{"text": "Tom"}]}}, {"data": {"turns": []}}]
    request = {"tasks": tasks, "label_config": LABELLING.replace("$body", "$turns[0].text")}
    assert list(map(spans, backend.post("/label-studio/predict", json=request).json()["results"])) == [
        [(0, 3, "PER")],
        [],
    ]
    assert "1 tasks have no text under $turns[0].text" in notices.text


def test_earlier_suggestions_give_way_when_a_project_connects(studio, model, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with TestClient(create_app(model, learner=Learner(studio, model, tmp_path))) as backend:
        version = backend.post("/label-studio/setup", json={"project": "1.1700000000", "schema": LABELLING}).json()

        def versions():
            return [one["model_version"] for one in httpx.get(f"{studio}/predictions", trust_env=False).json()]

        wait_until(lambda: versions() == [version["model_version"], "somebody's", version["model_version"]])


def test_an_edited_description_is_served_after_a_restart(studio, tmp_path, write, notices):
    model = str(describe(tmp_path, "http://127.0.0.1:9/v1", ["PER"]))
    (tmp_path / "round-1").mkdir()
    for version, began_with in ((2, "e3b0c44298fc1c14"), (3, fingerprint(model))):
        write(json.dumps({"version": version, "began_with": began_with, "live": "round-1", "status": "?"}), "live.json")
        assert Learner(studio, model, tmp_path).live == str(tmp_path / "round-1")
    describe(tmp_path, "http://127.0.0.1:9/v1", ["PER", "LOC"])
    assert Learner(studio, model, tmp_path).live == model
    assert "is not what the rounds" in notices.text


def test_a_slow_or_unreadable_reply_holds_up_no_other_task_and_stores_nothing(tmp_path, notices):
    released, usual = threading.Event(), knowing({"Tom": "PER"})
    odd = {"prose": lambda: "There is Tom.", "slow": lambda: released.wait(20) and "{}", "lost": lambda: (404, {})}
    with (
        chat_server(lambda text, request: odd[text]() if text in odd else usual(text, request)) as server,
        TestClient(create_app(describe(tmp_path, server.url, ["PER"]))) as backend,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(suggestions, backend, "slow")
        wait_until(lambda: server.texts)
        prose, plain = suggestions(backend, "prose", "Tom")
        assert (prose, spans(plain), slow.done()) == ([], [(0, 3, "PER")], False)
        released.set()
        backend.post("/label-studio/predict", json={"tasks": [{"data": {"body": "lost"}}], "label_config": LABELLING})
        backend.post("/label-studio/webhook", json=START)
    assert "answered 404. Check `model`" in notices.text
    assert "start the server with --label-studio" in notices.text


def test_the_log_has_a_failed_rounds_cause_and_no_text():
    error = NercrfError("the span's text 'Tom Smith' isn't at its offsets.")
    assert without_quotations(error) == "the span's text …"
