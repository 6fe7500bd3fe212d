"""What release 97cf0fe stored. Nothing in release-3/ is ever made again."""

import shutil
from pathlib import Path

from test_release_1 import losses

from nercrf import train


def test_a_run_that_was_stopped_in_its_second_round_goes_on_with_its_split(tmp_path, monkeypatch, notices):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent, tmp_path / "stored") / "release-3")
    first = losses("stopped/.first-round")
    result = train("stopped/recipe.yaml", output="stopped", resume=True)
    assert (losses("stopped")[:-1], result.estimated_f1 is None) == (first, False)
    assert ("Resuming after step 1" in notices.text, "differently" in notices.text) == (True, False)
