from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nercrf import Document, Span
from nercrf.text.segment import segmented
from nercrf.training.folder import RECIPE_FILE
from nercrf.training.identity import recipe_to_resume
from nercrf.training.labels.holdout import hold_out
from nercrf.training.recipe_file import dump_recipe, load_recipe

RECIPE = load_recipe({"data": {"holdout": 0.2}})
OLD_SPLIT = [3, 4, 7, 13, 21, 28]
"""What release 97cf0fe held out of 30."""


def sentences(numbers):
    return [
        segmented(Document(f"Ada sold {number} boats.", [Span(0, 3, "PER")] * (number % 3 > 0))) for number in numbers
    ]


def held(documents, recipe=RECIPE):
    return {document.text for document in hold_out(documents, recipe)[1]}


def test_mending_adding_and_reordering_labels_moves_no_other_sentence():
    first = sentences(range(150))
    mended = [replace(document, entities=[]) for document in first[:12]] + first[12:]
    later = held([*sentences(range(150, 200)), *reversed(mended)], load_recipe(RECIPE, {"seed": 9}))
    assert later & {document.text for document in first} == held(first)
    assert 20 < len(held(first)) < 40


@given(st.sets(st.integers(0, 99), min_size=2, max_size=8))
def test_in_very_little_data_each_side_still_gets_text_and_entities(numbers):
    documents = sentences(sorted(numbers))
    train, validation = hold_out(documents, RECIPE)
    assert (bool(train), bool(validation), len(train) + len(validation)) == (True, True, len(documents))
    marked = sum(bool(document.entities) for document in documents)
    assert [any(document.entities for document in side) for side in (train, validation)] == [marked > 0, marked > 1]


def test_a_run_of_an_earlier_release_resumes_with_its_split(write, tmp_path):
    write(dump_recipe(RECIPE).replace("  holdout_by: text\n", ""), RECIPE_FILE)
    documents = sentences(range(30))
    assert held(documents, recipe_to_resume(tmp_path, RECIPE)) == {documents[index].text for index in OLD_SPLIT}


@pytest.mark.parametrize("name", ["distil", "conll2003-cpu"])
def test_a_shipped_recipes_scheme_gives_way_to_nesting(name):
    assert load_recipe(name).model.scheme == "bioes"
    assert load_recipe(name, {"model.nested": True}).may_nest
