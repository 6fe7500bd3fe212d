"""A nested checkpoint and export, in version 2 of their formats."""

import json
from pathlib import Path

import pytest
from test_release_1 import assert_holds

from nercrf import Tagger

STORED = Path(__file__).with_name("nested-2")


@pytest.mark.parametrize("model", ["checkpoint", "export"])
def test_it_gives_the_entities_that_it_did(model):
    then = json.loads((STORED / "predicted.json").read_text())
    assert_holds(Tagger.load(STORED / model).predict(then["text"]).to_dict(), then)
