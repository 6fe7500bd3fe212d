"""Installations outside the checkout."""

import json
import os
import re
import subprocess
import venv
from pathlib import Path

import pytest

from nercrf import Tagger

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
TEXT = "Marie Curie left London and flew to Paris with Tom."


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_recipes_the_demo_and_the_pages(wheel, tmp_path, python):
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert python("-c", "import nercrf; print(nercrf.__file__)", **options).startswith(str(tmp_path))
    script = "from nercrf.training.recipe_file import load_recipe; print(load_recipe('demo').data.source)"
    source = python("-c", script, **options).strip()
    python("-m", "nercrf", "score", source, source, "--report", "report.html", **options)
    assert "100.00" in (tmp_path / "report.html").read_text()


def test_the_light_requirements_have_the_projects_bounds(python):
    assert python(ROOT / "scripts/light-requirements") == (ROOT / "requirements/light.txt").read_text()
    assert "tokenizers==0.23.1\n" in python(ROOT / "scripts/light-requirements", "--lowest")


def test_the_dockerfiles_commands_serve_an_export_without_torch(exported, trained, tmp_path):
    """In a fresh environment, with the newest versions that the bounds allow, as a user gets them."""
    venv.create(tmp_path / "venv", with_pip=True)
    (tmp_path / "shm").mkdir()
    environment = os.environ | {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "PIP_NO_COMPILE": "0"}
    text = (ROOT / "Dockerfile").read_text().replace("/opt/", f"{tmp_path}/").replace("/dev/shm", f"{tmp_path}/shm")
    steps = [
        line.split(" ", 1) for line in text.replace("$MODEL", str(exported.output)).splitlines() if line[:1].isupper()
    ]

    def run(command):
        return subprocess.run(command, shell=True, env=environment, cwd=tmp_path, capture_output=True, text=True)

    for kind, rest in steps:
        if kind == "ENV":
            environment |= dict(pair.split("=") for pair in rest.split())
        elif kind == "COPY":
            *sources, target = rest.split()
            run(f"mkdir -p {target if target.endswith('/') else Path(target).parent}")
            assert run(f"cp -r {' '.join(str(ROOT / source) for source in sources)} {target}").returncode == 0
        elif kind == "RUN":
            assert (result := run(rest)).returncode == 0, result.stderr
    last, compiled = dict(steps), sorted(file.name for file in (tmp_path / "kernels").rglob("*.nbc"))
    assert (last["USER"], bool(compiled)) == ("65534:65534", True)
    found = json.loads(run(f"nercrf predict {exported.output} '{TEXT}' --format jsonl").stdout)["entities"]
    assert (
        [span["text"] for span in found]
        == [span.text for span in Tagger.load(exported.output).predict(TEXT).entities]
        != []
    )
    assert "needs torch" in run(f"nercrf predict {trained} Ada").stderr
    command = [*json.loads(last["ENTRYPOINT"]), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", server.stderr.readline())[0]
            assert run(last["HEALTHCHECK"].partition("CMD ")[2].replace("127.0.0.1:8000", address)).returncode == 0
        finally:
            server.terminate()
    assert (server.returncode, sorted(file.name for file in (tmp_path / "shm").rglob("*.nbc"))) == (0, compiled)
