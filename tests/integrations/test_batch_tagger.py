"""One function for batches of every kind."""

import pickle

import numpy
import pandas
import pyarrow
import pytest
from redacting import TAGGER
from tiny import lexicon_tagger

from nercrf import BatchTagger, NercrfError, Tagger

NAMES = lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"})
ROWS = {"id": [1, 2, 3], "text": ["😀 Ada", None, ""]}
KINDS = {
    "dict": (dict, dict),
    "table": (pyarrow.table, pyarrow.Table.to_pydict),
    "batch": (pyarrow.record_batch, pyarrow.RecordBatch.to_pydict),
    "pandas": (
        lambda rows: pandas.DataFrame(rows, index=[7] * len(rows["text"])),
        lambda frame: pyarrow.Table.from_pandas(frame, preserve_index=False).to_pydict(),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_comes_back_as_it_came_with_its_entities(kind):
    make, read = KINDS[kind]
    tagged, (ada,) = BatchTagger(NAMES)(batch := make(ROWS)), NAMES.predict("😀 Ada").entities
    assert (type(tagged), read(tagged), read(batch)) == (
        type(batch),
        ROWS | {"entities": [[ada.to_dict()], None, []]},
        ROWS,
    )


@pytest.mark.parametrize("texts", [[], [None], ["nothing"]])
def test_the_column_has_its_type_without_any_entity(texts):
    tagger, table = BatchTagger(NAMES, errors="why"), pyarrow.table({"text": pyarrow.array(texts, pyarrow.string())})
    assert tagger(table).schema == tagger.schema(table.schema)
    assert tagger(table.to_pandas())["entities"].dtype.pyarrow_dtype.value_type.names[:2] == ["start", "end"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_column_is_redacted_but_those_kept(kind):
    make, read = KINDS[kind]
    rows = {"text": ["so Ada left", None], "to": [["jo@example.org"], []], "note": ["so Ada left", "x"], "n": [1, 2]}
    redacted = read(BatchTagger(TAGGER, redact={"keep": ["note"]})(make(rows)))
    assert redacted == rows | {"text": ["so [PER_1] left", None], "to": [["[EMAIL_1]"], []]}


def test_a_bad_row_raises_or_becomes_an_error():
    rows = {"id": [1, 2, 3], "text": ["Ada", b"Ada", "Oslo"]}
    with pytest.raises(TypeError, match="got bytes"):
        BatchTagger(NAMES)(rows)
    tagged = BatchTagger(NAMES, errors="why")(rows)
    assert [found and found[0]["text"] for found in tagged["entities"]] == ["Ada", None, "Oslo"]
    assert list(map(bool, tagged["why"])) == [False, True, False]
    redacted = BatchTagger(TAGGER, redact={"keep": ["id"]}, errors="why")(rows)
    assert (redacted["id"], redacted["text"][:2], "bytes" in redacted["why"][1]) == ([1, 2, 3], ["[PER_1]", None], True)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (NAMES, {"column": "txt"}, "no column 'txt'"),
        (NAMES, {"output": "id"}, "already has a column 'id'"),
        (NAMES, {"min_score": 2}, "min_score must be"),
        (TAGGER, {"redact": {"style": "bold"}}, "no style 'bold'"),
        ("/no/such/model", {}, "/no/such/model"),
    ],
)
def test_a_wrong_setting_is_never_a_rows_error(model, options, message):
    with pytest.raises(NercrfError, match=message):
        BatchTagger(model, errors="why", **options)(ROWS)


def test_it_pickles_as_its_settings_and_loads_once(exported, monkeypatch, write):
    loads, load = [], Tagger.load
    monkeypatch.setattr(Tagger, "load", lambda *given, **options: loads.append(given) or load(*given, **options))
    stored = pickle.dumps(tagger := BatchTagger(exported.output, patterns=write("name,label\nAda,PER\n", "names.csv")))
    assert (len(stored) < 1000, loads) == (True, [])
    results = [pickle.loads(stored)(pyarrow.table(ROWS))["entities"][0].as_py() for _ in range(3)]
    assert (len(loads), results[2][-1]["from_pattern"], len(pickle.dumps(tagger))) == (1, True, len(stored))


def test_edited_patterns_are_read_again(exported, write):
    for label in ("PER", "ORG"):
        tagger = BatchTagger(exported.output, patterns=write(f"name,label\nAda,{label}\n", "names.csv"))
        assert tagger({"text": ["Ada"]})["entities"][0][0]["label"] == label


def test_redaction_leaves_nothing_in_keys_or_unused_categories():
    address, redact = "jo@example.org", BatchTagger(TAGGER, redact=True)
    assert redact({"sent": [{address: "hi"}]}) == {"sent": [{"[EMAIL_1]": "hi"}]}
    frame = pandas.DataFrame({"kind": pandas.Categorical(["ok", address])})[:1]
    assert list(redact(frame)["kind"].cat.categories) == ["ok"]
    assert redact(pyarrow.record_batch(frame))["kind"].dictionary.to_pylist() == ["ok"]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (pandas.DataFrame([["Ada", "Ada"]], columns=["a", "a"]), "Rename one"),
        (pandas.DataFrame({"a": [1]}, ["Ada"]), "reset_index"),
        (pyarrow.table({"id": [b"1"]}), "'id' holds bytes"),
    ],
)
def test_what_cannot_be_redacted_is_refused(batch, message):
    with pytest.raises(NercrfError, match=message):
        BatchTagger(TAGGER, redact=True, errors="why")(batch)


def test_redaction_keeps_the_types_of_other_columns():
    redact = BatchTagger(TAGGER, redact={"keep": ["id"]}, errors="why")
    frame = redact(pandas.DataFrame({"id": [b"1", b"2"], "n": [3, 4], "text": ["Ada", b"x"]}))
    assert (list(frame["id"]), str(frame["n"].dtype), frame["text"][0]) == ([b"1", b"2"], "Int64", "[PER_1]")
    born = numpy.array(["1981-05-04"], "datetime64[ns]")
    redacted = redact({"id": born, "day": born})
    assert (redacted["id"] is born, redacted["day"]) == (True, [None])
