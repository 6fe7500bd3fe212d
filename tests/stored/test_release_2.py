"""The runs that release 58d11a7 stored. Nothing in release-2/ is ever made again."""

import shutil
from pathlib import Path

import pytest
from test_release_1 import losses

from nercrf import Tagger, train


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent, tmp_path / "stored") / "release-2")


def test_a_stopped_run_ends_as_the_unbroken_one_did(notices):
    train("stopped/recipe.yaml", output="stopped", resume=True)
    assert losses("stopped") == pytest.approx(losses("finished"), rel=1e-3)
    assert "differently" not in notices.text


def test_a_stopped_student_goes_on():
    first = losses("stopped-student")
    result = train("stopped-student/recipe.yaml", output="stopped-student", resume=True)
    assert (losses(result.output)[:1], len(losses(result.output)), Tagger.load(result).types) == (
        first,
        3,
        ("LOC", "PER"),
    )


def test_a_finished_run_is_still_finished(notices):
    assert train("finished/recipe.yaml", output="finished", resume=True).validation.loss in losses("finished")
    assert "already finished" in notices.text
