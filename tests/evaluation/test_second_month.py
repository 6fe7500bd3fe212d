"""Gating a new model, and fixing a model's operating point."""

import json
import pickle
import random
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from tiny import LABELS, keys, lexicon_tagger, mentions, save_backbone
from transformers import AutoModelForTokenClassification

from nercrf import Document, NercrfError, Span, Tagger, calibrate, convert, evaluate, export, read_corpus, score
from nercrf.deploy.server import create_app
from nercrf.evaluation.compare import worse_in
from nercrf.evaluation.operating_point import ThresholdSearch, Wish
from nercrf.evaluation.scores import paired
from nercrf.text.segment import segmented

GOLD = read_corpus("demo", split="train").documents
TYPES = ["LOC", "MISC", "ORG", "PER"]
TEXTS = [document.text for document in read_corpus("demo", split="validation").documents]


def answers(generator, recall):
    return [[span for span in document.entities if generator.random() < recall(span)] for document in GOLD]


def test_the_gate_seldom_fails_when_neither_is_better():
    generator = random.Random(0)
    one, other = answers(generator, lambda _: 0.9), answers(generator, lambda _: 0.7)
    both = [[paired(segmented(gold), spans) for spans in sides] for gold, *sides in zip(GOLD, one, other, strict=True)]
    alarms = 0
    for _ in range(100):
        old, new = zip(*(generator.sample(pair, 2) for pair in both), strict=True)
        alarms += bool(worse_in(old, new, TYPES))
    assert alarms <= 5
    assert worse_in(*zip(*both, strict=True), TYPES)[0] == "overall"


def test_the_gate_names_a_type_that_fell_while_the_whole_rose(cli, tmp_path):
    generator = random.Random(0)
    recalls = {"old": lambda _: 0.7, "new": lambda span: 0.2 if span.label == "MISC" else 1}
    for name, recall in recalls.items():
        found = answers(generator, recall)
        documents = [replace(gold, entities=spans) for gold, spans in zip(GOLD, found, strict=True)]
        convert(documents, tmp_path / f"{name}.jsonl")
    arguments = ["compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl", "demo", "--split", "train"]
    gated = cli(*arguments, "--fail-if-worse")
    assert (gated.code, "the second is better" in gated.out) == (1, True)
    assert "surely worse in F1: MISC (-" in gated.err
    plain = cli(*arguments, "--json")
    intervals = {label: change["interval"] for label, change in json.loads(plain.out)["per_type"].items()}
    assert (plain.code, intervals["MISC"][1] < 0 < intervals["PER"][0]) == (0, True)


def test_two_models_are_compared_by_their_costs_too(cli, trained, exported):
    result = cli("compare", trained, exported.output, "demo", "--fail-if-worse", "--json")
    first, second = json.loads(result.out)["costs"]
    assert (result.code, second["megabytes"]) == (0, pytest.approx(exported.megabytes))
    assert min(first.values()) > 0
    assert "words a second" in cli("compare", trained, trained, "demo").out


def test_evaluate_fails_under_an_f1(cli, trained):
    f1 = evaluate(trained, "demo").f1
    passed, failed, wrong = (cli("evaluate", trained, "demo", "--fail-under", bar) for bar in (f1, f1 + 0.01, 90))
    assert (passed.code, failed.code, wrong.code) == (0, 1, 2)
    assert ("which is under" in failed.err, "overall" in failed.out) == (True, True)


def test_a_low_threshold_makes_entities_of_candidates_that_fit():
    tagger = lexicon_tagger({"Oslo": {"O": 9, "B-LOC": 8.5, "B-PER": 8}, "Tom": {"O": 9, "B-PER": 10, "B-LOC": 9}})

    def found(min_score):
        return mentions([tagger.predict("Tom saw Oslo", min_score=min_score)])

    assert found(0.1) == found({"PER": 0}) == [("Tom", "PER")]
    assert found({"PER": 0.1}) == [("Tom", "PER"), ("Oslo", "PER")]
    assert found({"PER": 0.1, "LOC": 0.1}) == [("Tom", "PER"), ("Oslo", "LOC")]
    assert found({"PER": 0.9, "LOC": 0.1}) == [("Tom", "LOC"), ("Oslo", "LOC")]
    with pytest.raises(NercrfError, match="the type 'PERS', which the model lacks"):
        found({"PERS": 0.5})


@pytest.mark.parametrize("wish", ["--want-recall", "--want-precision"])
@pytest.mark.slow
def test_the_printed_flags_give_what_was_promised(cli, trained, write, tmp_path, wish):
    convert("demo", gold := tmp_path / "gold.jsonl", split="train")
    plain = evaluate(trained, gold)
    rate = wish.rpartition("-")[2]
    least = round(getattr(plain, rate) + 0.02, 2)
    printed = cli("evaluate", trained, gold, wish, least).out
    flags = shlex.split(printed.partition(": predict ")[2].partition(" (")[0])
    (point,) = evaluate(trained, gold, **{f"want_{rate}": least}).calibration.wanted.values()
    assert cli("predict", trained, "--input", gold, "--output", tmp_path / "out.jsonl", *flags).code == 0
    scored = score(gold, tmp_path / "out.jsonl")
    assert (scored.precision, scored.recall) == (point.precision, point.recall)
    assert getattr(scored, rate) >= least
    for label, figures in scored.per_type.items():
        assert (getattr(figures, rate) < least) == (f"{label} cannot reach" in printed)


@pytest.fixture(scope="module")
def calibrated(trained, tmp_path_factory):
    return calibrate(trained, "demo", tmp_path_factory.mktemp("calibrated"), want_recall=0.8)


@pytest.mark.slow
def test_a_calibrated_model_keeps_its_promise_everywhere(calibrated, trained, tmp_path):
    point = calibrated.point
    expected = list(map(keys, Tagger.load(calibrated).predict(TEXTS)))
    assert expected != list(map(keys, Tagger.load(trained).predict(TEXTS)))
    assert evaluate(calibrated, "demo", split="validation").recall == point.recall
    with TestClient(create_app(calibrated.output)) as client:
        replies = client.post("/predict", json={"texts": TEXTS}).json()
    assert [[(one["start"], one["end"], one["label"]) for one in reply["entities"]] for reply in replies] == expected
    onnx = export(calibrated.output, tmp_path).output
    assert evaluate(onnx, "demo", split="validation").recall == pytest.approx(point.recall, abs=0.03)
    versions = [
        json.loads(path.read_text())["format_version"]
        for path in (Path(calibrated, "config.json"), onnx / "config.json")
    ]
    assert versions == [4, 3]
    assert set(point.scarce) == {label for label, row in point.per_type.items() if row.support < 20} != set()


def test_redaction_keeps_its_own_threshold(trained, tmp_path):
    strict, plain = (
        Tagger.load(calibrate(trained, "demo", tmp_path / str(wish), want_precision=wish)) for wish in (0.99, None)
    )
    assert strict.predict(TEXTS) != plain.predict(TEXTS)
    assert strict.redact(TEXTS) == plain.redact(TEXTS)


def test_a_stock_model_and_an_export_are_calibrated_too(cli, exported, tmp_path):
    stock = save_backbone(tmp_path / "stock", "bert", AutoModelForTokenClassification, id2label=dict(enumerate(LABELS)))
    for number, model in enumerate((stock, exported.output)):
        output = tmp_path / str(number)
        assert cli("calibrate", model, "demo", "--output", output).code == 0
        before, after = (Tagger.load(one).predict(TEXTS) for one in (model, output))
        assert list(map(keys, before)) == list(map(keys, after))
        assert json.loads((output / "config.json").read_text())["format_version"] == 1
    assert "already holds" in cli("calibrate", stock, "demo", "--output", tmp_path / "0").err
    assert "that it is made from" in cli("calibrate", stock, "demo", "--output", stock, "--overwrite").err


def test_the_server_takes_thresholds_at_its_start_and_in_a_request():
    tagger = lexicon_tagger({"Oslo": {"O": 9, "B-LOC": 8.5}})
    with TestClient(create_app(tagger, min_score={"LOC": 0.2})) as client:
        usual, strict, wrong = (
            client.post("/predict", json={"text": "Oslo", **more})
            for more in ({}, {"min_score": {"LOC": 0.9}}, {"min_score": {"CITY": 0.9}})
        )
    assert (len(usual.json()["entities"]), strict.json()["entities"], wrong.status_code) == (1, [], 422)
    assert tagger.predict("Oslo").entities == []


def test_convert_renames_merges_and_drops_types(cli, tmp_path):
    spans = [Span(0, 3, "PER"), Span(4, 8, "ORG"), Span(9, 13, "MISC"), Span(14, 18, "LOC")]
    convert([Document("Ada Acme Noel Oslo", spans)], first := tmp_path / "first.jsonl")
    assert cli("convert", first, tmp_path / "second.conll", "--map", "ORG=NAME,PER=NAME,MISC=O").code == 0
    assert mentions(read_corpus(tmp_path / "second.conll").documents) == [
        ("Ada", "NAME"),
        ("Acme", "NAME"),
        ("Oslo", "LOC"),
    ]
    assert "Did you mean 'ORG'" in cli("convert", first, tmp_path / "third.conll", "--map", "ORGS=O").err


def test_a_table_has_its_text_once(cli, trained, write, tmp_path):
    table = write("id,description\n7,Ada flew to Oslo today.\n8,\n", "tickets.csv")
    cli("predict", trained, "--input", table, "--text-column", "description", "--output", tmp_path / "out.csv")
    header, first, *_ = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert (header.startswith("record,id,text,"), first.count("Ada flew to Oslo today.")) == (True, 1)


def test_thresholds_from_python_survive_pickling(trained):
    strict = Tagger.load(trained).at({"PER": 0.99})
    assert pickle.loads(pickle.dumps(strict)).decoder.thresholds == {"PER": 0.99}


def test_a_precision_out_of_reach_adds_no_unlikely_spans(trained, tmp_path):
    strict = calibrate(trained, "demo", tmp_path / "strict", want_precision=1)
    best_path = evaluate(trained, "demo", split="validation")
    assert strict.point.unreached
    assert strict.point.precision >= best_path.precision
    assert '"PER"' in (tmp_path / "strict/README.md").read_text().partition("## Calibration")[2]


def test_a_few_lucky_spans_do_not_grant_a_precision():
    gold = [
        segmented(Document("Ada", entities=[Span(0, 3, "PER")] * (number < 3 or number % 2))) for number in range(100)
    ]
    found = [[Span(0, 3, "PER", 1 - number / 250)] for number in range(100)]
    tagged = [replace(one, entities=spans, candidates=spans) for one, spans in zip(gold, found, strict=True)]
    point = ThresholdSearch(gold, tagged, {}).granting(Wish("precision", 0.95), ["PER"])
    assert point.unreached == ["PER"]
    assert point.recall >= 0.2
