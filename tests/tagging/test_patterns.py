"""Reading patterns, matching them, and holding the chain to their matches."""

import csv
import io
import itertools
import json
import math
import pickle

import datasets
import numpy as np
import pyarrow
import pytest
from fastapi.testclient import TestClient
from tiny import LABELS, LexiconEngine, keys, mentions

from nercrf import (
    BatchTagger,
    Document,
    NercrfError,
    Span,
    Tagger,
    TagSet,
    entity_features,
    entity_frame,
    entity_lists,
    evaluate,
)
from nercrf.corpus.patterns import read_patterns
from nercrf.decoding.decoder import DecodeOptions, Decoder
from nercrf.decoding.lattices import Lattice
from nercrf.serving.server import create_app
from nercrf.text import patterns as matching
from nercrf.text.segment import segmented

BRANDS = [
    {"label": "BRAND", "pattern": "Acme"},
    {"label": "BRAND", "pattern": "Acme Wool", "id": "acme"},
    {"label": "BRAND", "pattern": [{"LOWER": "levi"}, {"lower": "'s"}]},
    {"label": "BRAND", "pattern": [{"orth": "J."}, {"lower": "crew"}]},
    {"label": "BRAND", "pattern": "Hermès"},
    {"label": "LOC", "pattern": "北京"},
    {"label": "ORG", "pattern": "Wool Growers of Wales"},
    {"label": "CODE", "regex": r"\d{3}"},
]


@pytest.fixture
def listed(write):
    return lambda *records: write("".join(f"{json.dumps(entry)}\n" for entry in records), "patterns.jsonl")


def found(patterns, text):
    return [span.text for span in patterns.matched(segmented(Document(text)))[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acme Wool, Acme  Wool and Acme.", ["Acme Wool", "Acme  Wool", "Acme"]),
        ("acme, Acmes, MyAcme and Acme-Roadrunner", []),
        ("LEVI’S, levi's and j. crew or J. CREW", ["LEVI’S", "levi's", "J. CREW"]),
        ("Acme Wool Growers of Wales", ["Acme", "Wool Growers of Wales"]),
        ("Herme\u0300s 住在北京。", ["Herme\u0300s", "北京"]),
        ("Acme\n\nWool", ["Acme"]),
        ("1234, A123, CA-123 and 456", ["123", "456"]),
    ],
)
def test_matches_keep_to_word_edges_and_prefer_the_longest(listed, text, expected):
    assert found(read_patterns(listed(*BRANDS)), text) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'name,label\n"Acme, Inc.",ORG\n'),
        ("a.csv", "\ufeffOur suppliers;\n\nLabel;Name\r\n;\r\nORG ;Acme, Inc.\r\n"),
        ("a.txt", "NAME\tType\tNotes\nAcme, Inc.\tORG\tsince 1990\n".encode("utf-16")),
        ("a.json", '[\n {"label": "ORG", "pattern": "Acme, Inc."}\n]'),
    ],
)
def test_a_list_reads_the_same_however_it_is_saved(write, name, content):
    assert found(read_patterns(write(content, name)), "Ask Acme, Inc. first") == ["Acme, Inc."]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"label": "A", "pattern": [{"lower": "a", "POS": "NOUN"}]}, "'POS' is not supported"),
        ({"label": "A", "pattern": [{"lower": {"IN": ["a"]}}]}, "'IN' is not supported"),
        ({"label": "A", "pattern": [{}]}, "one of text"),
        ({"label": "A", "pattern": ["a"]}, "a token is an object"),
        ({"label": "A", "pattern": " "}, "from 1 to 100"),
        ({"label": "A", "pattern": "a", "regex": "a"}, "either"),
        ({"pattern": "a"}, "needs a label"),
        ({"label": "A", "regex": "(a"}, "not a valid regular expression"),
        ({"label": "A", "regex": "(a{9999}){9999}"}, "counted repeats"),
        ({"label": "A", "regex": "\bORD"}, "Double each backslash"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_line(listed, record, message):
    with pytest.raises(NercrfError, match=f"patterns.jsonl, line 2: .*{message}"):
        read_patterns(listed(BRANDS[0], record))


@pytest.mark.parametrize(("content", "message"), [("Acme\nZara\n", "header name,label"), ("\n", "no patterns")])
def test_a_file_that_is_no_list_is_refused(write, content, message):
    with pytest.raises(NercrfError, match=message):
        read_patterns(write(content))


def test_a_name_keeps_its_first_label(write, notices):
    patterns = read_patterns(write("name,label\nJordan,PER\nJordan,LOC\n"))
    assert [span.label for span in patterns.matched(segmented(Document("Jordan")))[1]] == ["PER"]
    assert "line 3: this name is listed earlier as PER" in notices.text


def test_a_runaway_expression_names_its_line_and_not_the_text(listed, monkeypatch):
    monkeypatch.setattr(matching, "_SECONDS_FOR_A_TEXT", 0.05)
    tagger = Tagger(LexiconEngine({}), patterns=read_patterns(listed(BRANDS[0], {"label": "A", "regex": "(x|xx)+y"})))
    with pytest.raises(NercrfError, match="line 2: the expression ran"):
        tagger.predict("x" * 80 + " y")
    reply = TestClient(create_app(tagger)).post("/predict", json={"text": "x" * 80 + " y"})
    assert (reply.status_code, reply.json()["error"]) == (422, "the pattern on line 2 takes too long on this text")


@pytest.mark.parametrize("scheme", ["iob2", "iob1", "bioes", "io"])
@pytest.mark.parametrize("label", ["A", "NEW"])
def test_other_entities_have_their_probability_given_the_match(scheme, label):
    generator, tag_set = np.random.default_rng(1), TagSet.for_types("AB", scheme)
    size, document = len(tag_set), Document.from_words(list("abcd"))
    transitions = [generator.normal(size=shape) for shape in ((size,), (size, size), (size,))]
    decoder = Decoder.build(tag_set, transitions, constrained=True, temperature=1.0)
    emissions, match = generator.normal(size=(4, size)).astype(np.float32), Span(2, 3, label, from_pattern=True)
    (start, moves, end), expected, total = decoder.chain, {}, 0.0
    for path in itertools.product(range(size), repeat=4):
        spans = [document.span_of_words(*span).key for span in tag_set.decode(path)]
        if tag_set.tags[path[1]].label == ("A" if label == "A" else ""):
            score = start[path[0]] + moves[path[:-1], path[1:]].sum() + end[path[-1]] + emissions[range(4), path].sum()
            total += math.exp(score)
            expected |= {key: expected.get(key, 0) + math.exp(score) for key in spans}
    tagged = decoder.decode_all([Lattice(document, emissions, [match])], DecodeOptions(candidates=1e-6, n_best=2))[0]
    scores = {span.key: span.score for span in [*tagged.entities, *tagged.candidates]}
    wanted = {key: weight / total for key, weight in expected.items() if weight}
    assert scores == pytest.approx(wanted | {match.key: 1} if match in tagged.entities else wanted, abs=1e-5)
    for reading in (tagged, *tagged.readings):
        assert [span.label for span in reading.entities if span.overlaps(2, 3)] == [label]


@pytest.mark.parametrize("labels", [LABELS, ["O", "I-PER"]])
def test_entities_fit_around_matches_and_may_join_two_into_one_name(listed, labels):
    lexicon = {word: {labels[1]: 9, "I-PER": 10} for word in ("Ada", "Acme", "Wool", "Tom")}
    patterns = read_patterns(listed(*BRANDS, {"label": "PER", "pattern": "Tom"}))
    tagged = Tagger(LexiconEngine(lexicon, labels=labels), patterns=patterns).predict("Ada Acme Wool Ada and Tom Tom")
    assert [(span.text, span.label, span.from_pattern) for span in tagged.entities] == [
        ("Ada", "PER", False),
        ("Acme Wool", "BRAND", True),
        ("Ada", "PER", False),
        ("Tom Tom", "PER", False),
    ]


def test_every_way_to_tag_takes_patterns(exported, listed, cli, write, tmp_path):
    model, path, text = exported.output, listed(*BRANDS), "They wear Acme Wool."
    entity = {"start": 10, "end": 19, "text": "Acme Wool", "label": "BRAND", "score": 1.0, "from_pattern": True}
    entity["id"] = "acme"
    predict = ("predict", model, text, "--patterns", path)
    assert "[Acme Wool](BRAND pattern)" in cli(*predict).out
    assert entity in json.loads(cli(*predict, "--format", "jsonl").out)["entities"]
    assert "Acme\tB-BRAND" in cli(*predict, "--format", "conll").out
    assert "BRAND pattern" in cli(*predict, "--format", "html").out
    rows = list(csv.DictReader(io.StringIO(cli(*predict, "--format", "csv").out)))
    assert (rows[-1]["label"], rows[-1]["from_pattern"]) == ("BRAND", "true")
    assert cli(*predict, "--output", tmp_path / "out.parquet").code == 0
    assert "would replace the input" in cli(*predict, "--output", path).err
    gold = write(json.dumps({"text": text, "entities": [entity]}), "gold.jsonl")
    assert json.loads(cli("evaluate", model, gold, "--patterns", path, "--json").out)["recall"] == 1
    assert evaluate(model, gold).recall == 0
    tagger = pickle.loads(pickle.dumps(Tagger.load(model, patterns=path)))
    assert tagger.fingerprint != Tagger.load(model).fingerprint
    assert ("Acme Wool", "BRAND") in mentions([tagger.predict(Document.from_words(text[:-1].split()))])
    assert keys(tagger.predict("")) == []
    assert entity_frame(tagger, [text]).iloc[-1]["from_pattern"]
    table = datasets.Dataset.from_dict({"text": [text]})
    mapped = table.map(
        lambda rows: {"entities": entity_lists(tagger, rows["text"])},
        batched=True,
        features=entity_features(table, tagger),
    )
    assert entity in mapped[0]["entities"]
    client = TestClient(create_app(model, patterns=[path]))
    assert entity in client.post("/predict", json={"text": text}).json()["entities"]
    assert "BRAND" in client.get("/info").json()["types"]


def test_a_listed_surname_stays_part_of_its_name(write):
    engine = LexiconEngine({"Marie": {"B-PER": 20}, "Curie": {"B-PER": 15, "I-PER": 20}})
    tagger = Tagger(engine, patterns=read_patterns(write("name,label\nCurie,PER\n")))
    found = tagger.predict("Marie Curie left and so Curie left").entities
    assert [(span.text, span.from_pattern) for span in found] == [("Marie Curie", False), ("Curie", True)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Viene dall'Austria", ["Austria"]),
        ("L'Austria, e O'Austria", ["Austria"]),
        ("to Ingrid Sol-\nberg in Bergen¹", ["Ingrid Sol-\nberg", "Bergen"]),
        ("a Coca-\ncola", ["Coca-\ncola"]),
    ],
)
def test_a_name_is_found_after_an_article_before_a_footnote_and_over_a_line_end(write, text, found):
    patterns = read_patterns(write("name,label\nAustria,X\nIngrid Solberg,X\nBergen,X\nCoca-cola,X\n", "names.csv"))
    assert [span.text for span in patterns.matched(segmented(Document(text)))[1]] == found


def test_a_match_carries_its_id_into_every_output(write, trained, cli):
    names = write("id,name,label\nQ7,Acme Wool,BRAND\n,Zeta,BRAND\n", "names.csv")
    rows = csv.DictReader(
        cli("predict", trained, "Acme Wool or Zeta", "--patterns", names, "--format", "csv").out.splitlines()
    )
    assert [(row["entity"], row["pattern_id"]) for row in rows if row["label"] == "BRAND"] == [
        ("Acme Wool", "Q7"),
        ("Zeta", ""),
    ]
    (entities,) = BatchTagger(trained, patterns=names)(pyarrow.table({"text": ["Acme Wool"]}))["entities"].to_pylist()
    assert [entity["id"] for entity in entities] == ["Q7"]
