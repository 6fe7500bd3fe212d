"""The whole loop against the real Label Studio, which `scripts/label-studio` installs.

With NERCRF_RECORD=1 it rewrites label_studio_traffic.json, which test_label_studio.py replays.
"""

import json
import os
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from chat_server import chat_server, describe, knowing
from fastapi import Request
from playwright.sync_api import expect
from serving import served, wait_until
from studio import LABELLING, SPANS, TEXTS, round_keys

from nercrf.serving.label_studio.client import KEY_VARIABLE
from nercrf.serving.label_studio.learner import Learner
from nercrf.serving.server import create_app

ROOT = Path(__file__).parents[2]
ENVIRONMENT = Path(os.environ.get("LABEL_STUDIO_VENV", ROOT / ".venv-label-studio"))
USER, PASSWORD, TOKEN = "tester@example.org", "a-password-for-tests", "the-backend-token"


pytestmark = pytest.mark.skipif(not (ENVIRONMENT / "bin/label-studio").exists(), reason="run scripts/label-studio once")


@pytest.fixture
def studio(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    flags = ["--port", str(port), "--data-dir", tmp_path / "studio", "--username", USER, "--password", PASSWORD]
    with subprocess.Popen([ROOT / "scripts/label-studio", *flags], stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(is_up, seconds=400)
            yield url
        finally:
            process.terminate()


def recording(app, requests):
    @app.middleware("http")
    async def record(request: Request, answer):
        # It also reports each annotation to the webhook, with no token.
        if request.method == "POST" and "authorization" in request.headers:
            requests.setdefault(request.url.path, await request.json())
        return await answer(request)

    return app


def region(start, end, label):
    value = {"start": start, "end": end, "labels": [label]}
    return {"from_name": "kinds", "to_name": "story", "type": "labels", "value": value}


@pytest.fixture
def language_model():
    with chat_server(knowing({"Tom": "PER", "London": "LOC"})) as server:
        yield server


def test_suggest_correct_train_and_suggest_again(studio, language_model, browser, tiny_recipe, tmp_path, monkeypatch):
    page, requests = browser.new_page(viewport={"width": 1200, "height": 620}), {}
    page.set_default_timeout(40_000)
    # Its pages ask for tips and fonts from elsewhere.
    page.route(lambda url: not url.startswith(studio) or "heidi-tips" in url, lambda route: route.abort())
    page.goto(f"{studio}/user/login/")
    page.fill("#email", USER)
    page.fill("#password", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "login" not in url)

    def api(path, body=None):
        reply = page.request.fetch(f"{studio}/api/{path}", method="GET" if body is None else "POST", data=body)
        assert reply.ok, reply.text()
        return reply.text() and reply.json()

    def marked(label):
        return page.get_by_role("treeitem").filter(has_text=label)

    monkeypatch.setenv(KEY_VARIABLE, api("token/", {"name": "nercrf"})["token"])
    model = str(describe(tmp_path, language_model.url, ["PER", "LOC"]))
    keys = round_keys(tiny_recipe) | {"model.backbone": tiny_recipe["model.backbone"]}
    learner = Learner(studio, model, tmp_path / "rounds", keys)
    learner.require_access()
    with served(recording(create_app(model, token=TOKEN, learner=learner), requests)) as backend:
        project = api("projects/", {"title": "Stories", "label_config": LABELLING})["id"]
        api(f"projects/{project}/import", [{"body": text} for text in TEXTS])
        login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "anyone", "basic_auth_pass": TOKEN}
        assert (
            api("ml/", {"project": project, "title": "nercrf", "url": f"{backend}/label-studio", **login})["state"]
            == "CO"
        )

        page.goto(f"{studio}/projects/{project}/data?labeling=1")
        expect(marked("PER")).to_contain_text("Tom", timeout=60_000)
        expect(marked("LOC")).to_contain_text("London")
        expect(marked("ART")).to_have_count(0)
        page.locator(".lsf-label", has_text="ART").first.click()
        before, after = (page.locator(".htx-highlight", has_text=name).bounding_box() for name in ("Tom", "London"))
        middle = (before["x"] + before["width"] + after["x"]) / 2
        page.mouse.dblclick(middle + 6, before["y"] + before["height"] / 2)
        expect(marked("ART")).to_contain_text("music")
        with page.expect_response("**/annotations*"):
            page.get_by_role("button", name="Submit current annotation").click()
        for task in range(2, 11):
            api(
                f"tasks/{task}/annotations/",
                {"result": [region(*span) for span in SPANS]},
            )

        assert len(api("tasks/12/")["predictions"]) == 1  # Opening a task stores the language model's suggestions.
        (opened,) = api("tasks/11/")["predictions"]

        page.goto(f"{studio}/projects/{project}/settings/ml")
        page.get_by_role("button", name="Machine learning model options").click()
        page.get_by_text("Start Training", exact=True).click()
        with page.expect_response("**/train"):
            page.locator("button", has_text="Start Training").click()
        wait_until(lambda: not learner.status.startswith(("No round", "A round")), seconds=120)
        assert learner.status.startswith("A model of 8 tasks took over")

        # A task that was open meanwhile names its suggestion when it is submitted.
        api("tasks/11/annotations/", {"result": opened["result"], "parent_prediction": opened["id"]})
        for place in ("task=12", "labeling=1"):
            page.goto(f"{studio}/projects/{project}/data?{place}")
            expect(marked("ART")).to_contain_text("music", timeout=60_000)
        listed = api(f"tasks/?project={project}&fields=all")["tasks"]
        assert 0 < next(task["predictions_score"] for task in listed if task["id"] == 12) <= 1
        page.screenshot(path=tmp_path / "suggestions.png")
        if os.environ.get("NERCRF_RECORD"):
            traffic = {"requests": requests, "tasks": api(f"tasks/?project={project}&fields=all")["tasks"]}
            recorded = re.sub(r'token": "\w+"', 'token": "a-secret"', json.dumps(traffic))
            Path(__file__).with_name("label_studio_traffic.json").write_text(recorded + "\n")
