"""A nested model, from its files to every place where a flat one works."""

import json

import pytest
import spacy
from serving import served
from tiny import flags, keys, mentions

from nercrf import (
    ReadOptions,
    Tagger,
    audit,
    compare,
    convert,
    evaluate,
    export,
    inspect_data,
    read_corpus,
    score,
    train,
)
from nercrf.evaluation.mistakes import Recall
from nercrf.serving.server import create_app

ROWS = (
    "Ada B-PER O O\nleft O O O\nthe O O O\nBank B-ORG O O\nof I-ORG O O\nOslo I-ORG B-LOC O\n. O O O\n\n"
    "Tom B-PER B-PER O\n's I-PER O O\nson I-PER O O\nsaw O O O\nOslo B-LOC O O\n. O O O\n\n"
)
TEXT = "Ada left the Bank of Oslo. Tom's son saw Oslo."
EXPECTED = [
    ("Ada", "PER"),
    ("Bank of Oslo", "ORG"),
    ("Oslo", "LOC"),
    ("Tom's son", "PER"),
    ("Tom", "PER"),
    ("Oslo", "LOC"),
]
ALL = ReadOptions(tag_column="all")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("nested") / "data.conll"
    path.write_text(ROWS * 3)
    return path


@pytest.fixture(scope="module")
def model(data, tiny_recipe):
    overrides = tiny_recipe | {"training.min_steps": 80, "windows.size": 64}
    return train(
        "nested", train=data, validation=data, test=data, output=data.with_name("run"), overrides=overrides
    ).output


def test_layers_are_read_and_written(data, cli, tmp_path):
    counts = [
        json.loads(cli("inspect", data, "--json", *given).out)["entities"]
        for given in ([], ["--tag-column", "all"], ["--tag-column", 2, "--tag-column", 3])
    ]
    assert counts == [12, 18, 18]
    convert(data, tmp_path / "out.conll", reading=ALL)
    assert list(map(keys, read_corpus(tmp_path / "out.conll", ALL).documents)) == list(
        map(keys, read_corpus(data, ALL).documents)
    )
    assert score(data, tmp_path / "out.conll", reading=ALL).f1 == 1


def test_a_flat_recipe_says_what_it_drops_and_crossings_are_listed(data, cli, tiny_recipe, tmp_path, write):
    given = ["--data", data, "--validation", data, "--tag-column", "all", "--output", tmp_path / "run"]
    told = cli("train", "default", *given, *flags(tiny_recipe | {"model.nested": False})).err
    assert "recipe `nested` learns it. (12 cases" in told
    crossing = write("a B-X O\nb I-X B-Y\nc I-X I-Y\nd O I-Y\ne O I-Y\n")
    assert [(problem["kind"], problem["line"]) for problem in inspect_data(crossing, reading=ALL)["problems"]] == [
        ("crossing spans", 1)
    ]


def test_it_finds_entities_inside_entities_of_any_type(model, data, cli, tmp_path, write):
    assert mentions([Tagger.load(model).predict(TEXT)]) == EXPECTED
    assert "[[Tom](PER" in cli("predict", model, TEXT).out
    assert "Oslo\tI-ORG\tB-LOC\n" in cli("predict", model, TEXT, "--format", "conll").out
    assert evaluate(model, data).by_depth == {"1": Recall(1, 12), "2": Recall(1, 6)}
    assert compare(model, model, data).first.support == 18
    (suspect,) = audit(model, write(ROWS.replace("I-ORG B-LOC", "I-ORG O")), top=1)
    assert suspect.changes == [{"line": 6, "gold": None, "suggested": {"text": "Oslo", "label": "LOC"}}]


def test_it_exports_and_is_drawn_inside_out(model, tmp_path, page):
    exported = export(model, tmp_path / "int8", int8=True).output
    assert [json.loads((folder / "config.json").read_text())["format_version"] for folder in (model, exported)] == [
        2,
        2,
    ]
    nlp = spacy.blank("en")
    nlp.add_pipe("nercrf", config={"model": str(exported)})
    doc = nlp(TEXT)
    assert ([(span.text, span.label_) for span in doc.spans["sc"]], len(doc.ents)) == (EXPECTED, 4)
    with served(create_app(exported)) as url:
        page.goto(url)
        page.fill("#text", TEXT)
        page.click("button")
        page.wait_for_selector("mark")
        assert page.locator("mark mark").evaluate_all("marks => marks.map((mark) => mark.firstChild.data)") == [
            "Oslo",
            "Tom",
        ]
    page.set_content(Tagger.load(exported).predict(TEXT)._repr_html_())
    assert page.locator("mark mark").count() == 2


def test_on_flat_data_it_is_a_flat_model(tiny_recipe, tmp_path):
    overrides = tiny_recipe | {"training.max_steps": 3}
    one, other = (
        train("demo", output=tmp_path / str(is_nested), overrides=overrides | {"model.nested": is_nested})
        for is_nested in (True, False)
    )
    assert (one.validation.loss, json.loads((one.output / "config.json").read_text())["format_version"]) == (
        other.validation.loss,
        1,
    )


def test_a_systems_layers_are_scored_and_a_repeated_gold_column_is_not(data, write, tmp_path):
    convert(data, tmp_path / "gold.jsonl", reading=ALL)
    assert score(tmp_path / "gold.jsonl", data).f1 == 1
    gold = write("Ada B-PER\nin O\nOslo B-LOC\n", "gold")
    assert score(gold, write("Ada B-PER B-PER\nin O O\nOslo B-LOC O\n", "both")).recall == 0.5


def test_an_export_finds_the_same_nested_entities(model, tmp_path):
    assert mentions([Tagger.load(export(model, tmp_path / "onnx").output).predict(TEXT)]) == EXPECTED


def test_a_nested_model_gains_a_type_and_keeps_its_layers(model, tiny_recipe, tmp_path):
    rows = [
        {"text": "Ada left the Bank of Oslo.", "label": [[4, 8, "ACT"]]},
        {"text": "Tom's son saw Oslo.", "label": []},
    ]
    overrides = tiny_recipe | {"model.backbone": str(model), "training.min_steps": 60, "training.backbone_rate": 1e-3}
    result = train("add-types", train=rows * 3, validation=rows, output=tmp_path, overrides=overrides)
    assert mentions([Tagger.load(result).predict(TEXT)]) == [EXPECTED[0], ("left", "ACT"), *EXPECTED[1:]]


def test_a_flat_model_counts_the_inner_spans_that_it_cannot_audit(trained, data, cli):
    assert "Not judged: 6 entities that overlap others" in cli("audit", trained, data, "--tag-column", "all").out
