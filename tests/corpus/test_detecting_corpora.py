"""What is guessed about labelled files, and what is refused."""

import json

import pandas as pd
import pytest
from samples import EXPECTED, TAGS, WORDS, lines, sentences
from tiny import keys, mentions

from nercrf import NercrfError, ReadOptions, inspect_data, read_corpus, score
from nercrf.corpus.texts import read_texts


@pytest.mark.parametrize("text", [{}, {"text": "Ada Lovelace left"}])
def test_offsets_that_count_words_are_asked_about(write, text):
    path = write(lines([text | {"tokens": ["Ada", "Lovelace", "left"], "ner": [[0, 1, "PER"]]}]), "a.jsonl")
    with pytest.raises(NercrfError, match="--offsets words"):
        read_corpus(path)
    for unit, name in (("words", "Ada"), ("words-inclusive", "Ada Lovelace")):
        assert mentions(read_corpus(path, ReadOptions(offsets=unit)).documents) == [(name, "PER")]


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        ({"text": "Ada", "entities": [], "label": [[0, 3, "PER"]]}, "spans in another field"),
        ({"text": "Ada", "label": "positive"}, "no labels"),
        (
            {"data": {"text": "Ada"}, "annotations": [{"result": [{"type": "rating", "value": {"start": 0}}]}]},
            "tasks with unreadable spans",
        ),
    ],
)
def test_labels_that_are_not_read_are_reported(write, record, kind):
    assert [problem["kind"] for problem in inspect_data(write(lines([record]), "a.jsonl"))["problems"]] == [kind]


def test_utf16_offsets(write):
    for spans, options in (
        ([[3, 6, "PER"]], None),
        ([[2, 5, "PER"]], None),
        ([[3, 6, "PER"]], ReadOptions(offsets="utf-16")),
    ):
        corpus = read_corpus(write(lines([{"text": "😀 Ada left", "label": spans}]), "a.jsonl"), options)
        assert keys(corpus.documents[0]) == [(2, 5, "PER")]
        assert len(corpus.findings.problems) == (spans[0][0] == 3 and options is None)


def test_flags_override_detection(write):
    path = write("Москва~x~B-LOC~B-GPE\n".encode("cp1251"))
    options = ReadOptions(encoding="cp1251", separator="~", word_column=1, tag_column=-1)
    assert mentions(read_corpus(path, options).documents) == [("Москва", "GPE")]


def test_ends_that_are_one_short(write):
    path = write(
        json.dumps(["Mira Holt moved to Bergen now.", {"entities": [[0, 8, "PER"], [19, 24, "LOC"]]}]), "a.jsonl"
    )
    with pytest.raises(NercrfError, match=r"line 1: .*one short.*--offsets inclusive"):
        read_corpus(path)
    assert mentions(read_corpus(path, ReadOptions(offsets="inclusive")).documents) == [
        ("Mira Holt", "PER"),
        ("Bergen", "LOC"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", '<?xml version="1.0"?>\n<collection><document><id>1</id></document></collection>'),
        ("a.txt", "We met <PER>Mira</PER> there.\n"),
        ("a.jsonl", '{"text": "Mira left", "entities": ["Mira"]}'),
        ("a.jsonl", '{"text": "Mira left", "meta": {"by": "me", "gold": [{"start": 0, "end": 4, "label": "PER"}]}}'),
        ("a.jsonl", '{"text": "Mira left", "mentions": [{"offset": 0, "length": 4, "type": "PER"}]}'),
        ("a.jsonl", '{"id": "7", "item": {"text": "Mira left", "spans": [[0, 4, "PER"]]}}'),
    ],
)
def test_labels_that_cannot_be_read_are_an_error(write, name, content):
    with pytest.raises(NercrfError, match=f'{name}, line .*"text".*"start".*"end".*"label"') as error:
        read_corpus(write(content, name))
    assert "--" not in str(error.value)


@pytest.mark.parametrize("key", ["label", "ents"])
def test_a_record_that_nobody_annotated_is_left_out(write, key):
    records = [
        {"text": "Bo left"},
        {"text": "Ada left", key: [{"start": 0, "end": 3, "labels": ["PER"]}]},
        {"text": "No", key: []},
    ]
    path = write(json.dumps(records, indent=1), "a.json")
    corpus = read_corpus(path)
    assert [document.text for document in corpus.documents] == ["Ada left", "No"]
    assert [(problem.kind, problem.line) for problem in corpus.findings.problems] == [("records with no annotation", 2)]
    assert len(read_corpus(path, ReadOptions(unannotated="empty")).documents) == 3


def test_inspect_prints_the_evidence(write, cli):
    assert "format: column 2 holds tags" in cli("inspect", write("Ada B-PER\nleft O\n")).out


@pytest.mark.parametrize(
    "record",
    [
        {"entities": [[0, 3, "PER"]], "sentences": [["Ada", "left"]]},
        {"entities": [[0, 3, "PER"]], "tokens": [["Ada", 0, 3]], "tags": ["2024"]},
        {"tokens": ["Ada", "left"], "ner_tags": ["B-PER", "O"], "data": {"a": 1}},
        {"spans": {"sc": [{"start": 4, "end": 8, "label": "X"}]}, "ents": [{"start": 0, "end": 3, "label": "PER"}]},
        {"entities": [[0, 3, "Ada", "PER"], [4, 8, "left", "O"]]},
    ],
)
def test_other_fields_do_not_mislead(write, record):
    assert mentions(read_corpus(write(lines([{"text": "Ada left", **record}]), "a.jsonl")).documents) == [
        ("Ada", "PER")
    ]


def test_suggestions_are_no_gold_beside_annotations(write):
    result = [{"result": [{"value": {"start": 0, "end": 2, "labels": ["PER"]}}]}]
    for key, text in (("annotations", "Bo left"), ("predictions", "Cy left")):
        folder = write(json.dumps({"data": {"text": text}, key: result}), f"tasks/{key}.json").parent
    assert mentions(read_corpus(folder).documents) == [("Bo", "PER")]


def test_sheets_hold_lists(tmp_path):
    pd.DataFrame({"tokens": map(str, WORDS), "tags": map(str, TAGS)}).to_excel(tmp_path / "a.xlsx", index=False)
    assert mentions(read_corpus(tmp_path / "a.xlsx").documents) == EXPECTED


@pytest.mark.parametrize(("name", "method"), [("a.csv", "to_csv"), ("a.parquet", "to_parquet"), ("a.xlsx", "to_excel")])
def test_a_word_in_each_row_reads_alike_in_every_kind_of_table(tmp_path, name, method):
    rows = [
        (number, *pair) for number, both in enumerate(zip(WORDS, TAGS, strict=True)) for pair in zip(*both, strict=True)
    ]
    getattr(pd.DataFrame(rows, columns=["sentence_id", "word", "tag"]), method)(tmp_path / name, index=False)
    documents = read_corpus(tmp_path / name).documents
    assert (mentions(documents), sentences(documents), sentences(read_texts(tmp_path / name))) == (
        EXPECTED,
        WORDS,
        WORDS,
    )


def test_an_old_encoding_is_never_guessed(write):
    text = "Łukasz Wałęsa wrote from Łódź"
    path = write(lines([{"text": text, "label": []}]).encode("cp1250"), "a.jsonl")
    with pytest.raises(NercrfError, match=r"line 1: .*Windows-1252 they read .*£ukasz.*--encoding cp1252"):
        read_corpus(path)
    assert read_corpus(path, ReadOptions(encoding="cp1250")).documents[0].text == text


def test_an_export_that_has_a_path_for_its_text_says_so(write):
    result = [{"result": [{"value": {"start": 40, "end": 43, "text": "Ada", "labels": ["PER"]}}]}]
    path = write(json.dumps([{"data": {"text": "/data/upload/3/note.txt"}, "annotations": result}]), "a.json")
    with pytest.raises(NercrfError, match=r"has the path of an uploaded file.*lacks its text"):
        read_corpus(path)


@pytest.mark.parametrize("comment", ["## s1\t<Mira:PER> ran <New York:LOC>\n", ""])
def test_a_row_for_each_character_and_blank_spells_the_text(write, comment):
    tags = ["B-PER", *["I-PER"] * 3, *"OOOOO", "B-LOC", *["I-LOC"] * 7]
    rows = "".join(f"{character}\t{tag}\n" for character, tag in zip("Mira ran New York", tags, strict=True))
    (document,) = read_corpus(write(f"{comment}{rows}\n", "klue.tsv")).documents
    assert (document.text, [span.text for span in document.entities]) == ("Mira ran New York", ["Mira", "New York"])
    assert "".join(document.word_texts) == "MiraranNewYork"


def test_a_comma_at_the_end_of_each_row_changes_nothing(write):
    rows = ["text,entity,label", "Ada flew to Oslo.,Oslo,LOC", "Tom left Rome today.,Rome,LOC"]
    plain, ended = (read_corpus(write(f"{end}\n".join([*rows, ""]), "rows.csv")).documents for end in ("", ","))
    assert (ended, ended[0].entities[0].text) == (plain, "Oslo")


def test_one_file_with_two_columns_of_bare_types_is_scored(write):
    assert score(write("Old ADJ ADJ\nslowly ADV ADJ\nran VERB VERB\n")).per_type["VERB"].f1 == 1
    assert score(write("Old ADJ ADJ\nslowly ADV ADJ\n")).support == 2


@pytest.mark.parametrize("content", ["", "text,entity,label\n", "word,tag\n"])
def test_a_file_with_no_text_is_not_converted(cli, write, tmp_path, content):
    result = cli("convert", write(content, "empty.csv"), tmp_path / "out.jsonl")
    assert (result.code, (tmp_path / "out.jsonl").exists()) == (2, False)
