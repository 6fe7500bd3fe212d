"""Whatever a writer writes, its reader reads back the same."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import EXPECTED, FILES, lines, sentences
from tiny import keys, mentions

from nercrf import Document, NercrfError, convert, read_corpus


@st.composite
def labelled_documents(draw):
    word = st.sampled_from(
        [
            "Ada",
            "#",
            "#x",
            '"',
            '""',
            ",",
            "O",
            "I",
            "B-PER",
            "1",
            "=",
            "😀",
            "Zoë",
            "New York",
            "<b>",
            "[",
            "{",
            "张",
            "=1+1",
        ]
    )
    document = Document.from_words(
        ["Start", "here", "now"], *draw(st.lists(st.lists(word, min_size=1, max_size=6), max_size=3))
    )
    spans = [document.span_of_words(0, 1, "PER")]
    for first, stop in list(document.sentences())[1:]:
        while first < stop:
            end, label = draw(st.integers(first + 1, stop)), draw(st.sampled_from([None, "PER", "a-b"]))
            spans += [document.span_of_words(first, end, label)] if label else []
            first = end
    document.entities = spans
    return document


@given(
    st.lists(labelled_documents(), min_size=1, max_size=3),
    st.sampled_from(
        [
            *(("conll", scheme) for scheme in ("iob1", "iob2", "bioes", "bilou", "bmes")),
            *((format_name, "bio") for format_name in ("jsonl", "doccano", "label-studio", "csv", "parquet", "spacy")),
        ]
    ),
)
def test_round_trips(tmp_path, documents, target):
    path = tmp_path / (f"out.{target[0]}" if target[0] in ("csv", "parquet", "spacy") else "out")
    convert(documents, path, format=target[0], scheme=target[1])
    again = read_corpus(path).documents
    assert [(document.text, keys(document)) for document in again] == [
        (document.text, keys(document)) for document in documents
    ]
    assert target[0] not in ("conll", "jsonl", "spacy") or sentences(again) == sentences(documents)


@pytest.mark.parametrize(
    ("name", "opening"), [("o.jsonl.gz", b"\x1f\x8b"), ("O.CSV", b"\xef\xbb\xbfrecord,"), ("o.parquet", b"PAR1")]
)
def test_the_name_says_the_format(write, tmp_path, name, opening):
    convert(write(FILES["label-studio.json"], "tasks.json"), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(opening)
    assert mentions(read_corpus(tmp_path / name).documents) == EXPECTED
    with pytest.raises(NercrfError, match="are not written"):
        convert(tmp_path / name, tmp_path / "o.docx")


def test_tools_get_the_fields_and_their_own_offsets(write, tmp_path):
    path = write(
        lines([{"id": 7, "meta": {"a": 1}, "text": "😀 Ada", "entities": [{"start": 2, "end": 5, "label": "PER"}]}]),
        "a.jsonl",
    )
    for format in ("doccano", "label-studio"):
        convert(path, tmp_path / format, format=format)
    assert json.loads((tmp_path / "doccano").read_text()) == {
        "id": 7,
        "meta": {"a": 1},
        "text": "😀 Ada",
        "label": [[3, 6, "PER"]],
    }
    (task,) = json.loads((tmp_path / "label-studio").read_text())
    assert task["data"] == {"id": 7, "meta": {"a": 1}, "text": "😀 Ada"}
    assert task["predictions"][0]["result"][0]["value"] == {"start": 2, "end": 5, "text": "Ada", "labels": ["PER"]}


@pytest.mark.parametrize("start", [14, 16])
def test_label_studio_exports_read_in_code_points_and_in_their_old_unit(write, start):
    value = {"start": start, "end": start + 12, "text": "Ada Lovelace", "labels": ["PER"]}
    task = {
        "data": {"text": "Great trip 😀😀 Ada Lovelace flew to Oslo"},
        "annotations": [{"result": [{"value": value}]}],
    }
    assert keys(read_corpus(write(json.dumps([task]), "a.json")).documents[0]) == [(14, 26, "PER")]


def test_a_field_called_data_does_not_replace_doccanos_text(write, tmp_path):
    convert(write(lines([{"text": "Ada", "data": 7, "label": []}]), "a.jsonl"), tmp_path / "out", format="doccano")
    assert json.loads((tmp_path / "out").read_text()) == {"text": "Ada", "label": [], "input_data": 7}


def test_unfinished_labels_are_never_written_as_finished(write, tmp_path):
    answer = {"text": "Ada saw Oslo", "_input_hash": 1, "_view_id": "ner"}
    spans = {"accept": {"start": 0, "end": 3, "label": "PER"}, "reject": {"start": 8, "end": 12, "label": "PER"}}
    path = write(lines(answer | {"answer": said, "spans": [span]} for said, span in spans.items()), "a.jsonl")
    (document,) = convert(path, tmp_path / "out.jsonl").documents
    assert read_corpus(tmp_path / "out.jsonl").documents[0].coverage == document.coverage
    assert (document.coverage.is_sampled, [span.key for span in document.coverage.rejected]) == (True, [(8, 12, "PER")])
    convert(path, tmp_path / "out.conll")
    assert (tmp_path / "out.conll").read_text().split()[1::2] == ["B-PER", "?", "?"]
    with pytest.raises(NercrfError, match="unfinished"):
        convert(path, tmp_path / "out.csv")
