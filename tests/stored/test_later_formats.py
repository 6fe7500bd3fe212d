"""Models in the formats after the first: nested ones in version 2, and one with ModernBERT's head in version 3."""

import json
from pathlib import Path

import pytest
from test_release_1 import assert_holds

from nercrf import Tagger


@pytest.mark.parametrize("name", ["nested-2/checkpoint", "nested-2/export", "head-3/checkpoint"])
def test_it_gives_the_entities_that_it_did(name):
    model = Path(__file__).parent / name
    then = json.loads(model.with_name("predicted.json").read_text())
    assert_holds(Tagger.load(model).predict(then["text"]).to_dict(), then)
