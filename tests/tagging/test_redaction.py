"""Removing entities: what goes, what it is called, what stays, and the threshold for a recall."""

import codecs
import json
import math
import re

import pandas
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from tiny import LexiconEngine, lexicon_tagger

from nercrf import NercrfError, Span, Tagger, redaction_threshold
from nercrf.corpus.patterns import read_patterns
from nercrf.deploy.server import create_app
from nercrf.tagging.mentions import identities, other_mentions

LEXICON = {
    "Ada": {"B-PER": 20},
    "Marie": {"B-PER": 20},
    "Lovelace": {"O": 9, "I-PER": 30},
    "Curie": {"B-PER": 19, "I-PER": 20},
    "Oslo": {"B-LOC": 20},
    "Paris": {"O": 20, "B-PER": 19.6, "B-LOC": 19.6},
    "Tom": {"O": 20, "B-PER": 16},
}
TAGGER = lexicon_tagger(LEXICON)


@pytest.fixture
def redact(cli, monkeypatch):
    monkeypatch.setattr(Tagger, "load", lambda *_, **__: TAGGER)
    return lambda *arguments: cli("redact", ".ci", *arguments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada Lovelace met Marie. ADA LOVELACE, or lovelace, left.", "[PER_1] met [PER_2]. [PER_1], or [PER_1], left."),
        ("Marie Curie left Oslo. Curie's son saw oslo.", "[PER_1] left [LOC_1]. [PER_1]'s son saw [LOC_1]."),
        ("Marie Curie met Ada Curie. Then Curie left.", "[PER_1] met [PER_2]. Then [PER_3] left."),
        ("Ada Lovelace is @lovelace_x, no lovelaces.", "[PER_1] is @[PER_1]_x, no lovelaces."),
        ("Ada is ada@example.com or ADA@example.com", "[PER_1] is [EMAIL_1] or [EMAIL_1]"),
        ("", ""),
        ("Marie Curie\tAda Lovelace\t42 and Ada\nLovelace", "[PER_1]\t[PER_2]\t42 and [PER_2]"),
        ("4111 1111 1111 1111 is 4111111111111111", "[CARD_1] is [CARD_1]"),
        ("请联系ada@example.com谢谢 or 0171 2345678/0172 3456789", "请联系[EMAIL_1]谢谢 or [PHONE_1]"),
    ],
)
def test_one_name_has_one_number_and_all_its_mentions_go(text, expected):
    assert TAGGER.redact(text).text == expected


@pytest.mark.parametrize(
    ("names", "people"),
    [
        ("John Smith; S. Smith; J. Smith; John", [0, 1, 0, 0]),
        ("J. Smith; M. Smith; Smith", [0, 1, 2]),
        ("John Smith; John Smith Jr.; Henry II; Henry III", [0, 1, 2, 3]),
        ("Dr Merkel; Angela Merkel; Ms. Merkel; MERKEL’s", [0, 0, 0, 0]),
        ("Mary Jones-Baker; Baker; jones", [0, 0, 0]),
    ],
)
def test_who_is_who(names, people):
    found = identities([Span(0, 1, "PER", text=name) for name in names.split("; ")])
    assert list(map(list(dict.fromkeys(found)).index, found)) == people


def test_halves_of_a_surname_go_and_an_acronym_keeps_its_case():
    names = [Span(0, 1, "PER", text="Mary Stone-Baker"), Span(0, 1, "LOC", text="US")]
    assert {own.text for own in other_mentions("mary, Mary, baker, us and US", names)} == {"Mary", "baker", "US"}


def test_matches_that_overlap_or_split_a_name_go_whole(write):
    patterns = read_patterns(write("name,label\nproject falcon,CODE\nfalcon launch date,CODE\nQuux,per\n"))
    tagger = Tagger(LexiconEngine(LEXICON), patterns=patterns)
    assert tagger.redact("the project falcon launch date of Ada Quux").text == "the [CODE_1] of [PER_1]"


def test_a_copy_of_the_text_in_another_column_is_named(redact, write):
    assert "pass through: original" in redact("--input", write("text,original\nAda left,Ada left\n", "a.csv")).err


def test_doubt_about_a_type_does_not_leak_a_word():
    assert not TAGGER.predict("We saw Paris").entities
    assert "Paris" not in TAGGER.redact("We saw Paris", min_score=0.5).text
    assert "Paris" in TAGGER.redact("We saw Paris", min_score=0.5, types=["PER"]).text
    assert TAGGER.redact(["so Tom left"], min_score=0.01, style="label")[0].text == "so [PER] left"
    assert TAGGER.redact("so Marie Curie left Oslo", types="per", style="mask").text == "so ***** ***** left Oslo"


@pytest.mark.parametrize(
    ("label", "value"),
    [
        *(("EMAIL", own) for own in ("jo.o'neil+x@mail.example.co.uk", "josé@exämple.org")),
        *(("PHONE", own) for own in ("+44 20 7946 0958", "+1 (415) 555-0132", "(415) 555-0132", "415.555.0132")),
        *(
            ("PHONE", own)
            for own in (
                "030 / 1234567",
                "06 12 34 56 78",
                "555-0132",
                "555-123-4567x12",
                "555–123–4567",
                "+49 (0)30 123456",
            )
        ),
        *(("IBAN", own) for own in ("DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "nl91 abna 0417 1643 00")),
        *(("CARD", own) for own in ("4111 1111 1111 1111", "4111-1111-1111-1111", "378282246310005")),
    ],
)
def test_the_shipped_patterns(label, value):
    assert TAGGER.redact(f"use:{value}.", style="label").text == f"use:[{label}]."


def test_other_numbers_stay():
    text = "2024-03-15 or 01.02.2024, 6-4 7-6, 1990-1995, 1,250,000.50 at 10:30 in 2019 2020 2021 2022, 100-2000 units"
    assert TAGGER.redact(text).text == text


@given(st.lists(st.sampled_from([*LEXICON, "ada", "the", ".", " ", " ", "\n", "\r\n", "😀", "a@b.org", "-", "\u200b"])))
def test_all_else_stays_and_no_result_holds_a_name(parts):
    text = "".join(parts)
    redacted = TAGGER.redact(text, style="label", min_score=0.01)
    for span in reversed(redacted.redactions):
        text = f"{text[: span.start]}[{span.label}]{text[span.end :]}"
    assert text == redacted.text
    assert (
        not re.search(r"\b(?:Ada|Marie|Oslo)\b(?!@)", repr(redacted).replace("\\n", " ").replace("\\r", " "))
        or "-" in parts
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "utf-16-be"])
@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_a_text_file_stays_byte_for_byte(redact, write, tmp_path, encoding, unit):
    text, mark = "\r\nCafé with Ada \r\n\r\n\n\tthen Oslo,\rlater", codecs.BOM_BE * (encoding == "utf-16-be")
    source, output = write(mark + text.encode(encoding)), tmp_path / "out.txt"
    assert redact("--input", source, "--output", output, "--text-unit", unit).code == 0
    assert output.read_bytes() == mark + text.replace("Ada", "[PER_1]").replace("Oslo", "[LOC_1]").encode(encoding)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (
            "a.csv",
            'For @\r\nid,who,text,n\r\n1,"x, Ada",@ left,007\r\n\r\n2,Ada,"say ""hi"", @\nnow", 1\n3,,,\n4,A,@,=1',
        ),
        ("a.tsv", 'who\ttext\nAda\t"so" said @ then\nAda\t@ left early\n'),
    ],
)
def test_only_the_text_column_of_a_table_changes(redact, write, name, table):
    result = redact("--input", write(table.replace("@", "Ada"), name), "--text-column", "text")
    assert result.out == table.replace("@", "[PER_1]")
    assert "pass through: " in result.err
    assert "Ada" not in result.err


def test_parquet_keeps_its_columns(redact, tmp_path):
    frame = pandas.DataFrame({"n": [1, 2, 3], "body": ["Ada left", None, "so it goes"]})
    frame.to_parquet(tmp_path / "in.parquet")
    assert redact("--input", tmp_path / "in.parquet", "--output", tmp_path / "out.parquet").code == 0
    assert pandas.read_parquet(tmp_path / "out.parquet").equals(frame.replace("Ada left", "[PER_1] left"))
    assert "Name it .jsonl" in redact("--input", tmp_path / "in.parquet", "--output", tmp_path / "out.csv").err


def test_no_field_that_restates_a_record_is_written(redact, write):
    record = {"id": 7, "body": "so\nAda left", "tokens": [{"text": "so\tAda"}], "meta": {"page": 1}}
    result = redact("--input", write(json.dumps(record), "a.jsonl"))
    assert json.loads(result.out) == {
        "id": 7,
        "body": "so\n[PER_1] left",
        "meta": {"page": 1},
        "text": "so\n[PER_1] left",
        "redactions": [{"start": 3, "end": 6, "label": "PER", "score": 1.0}],
    }
    assert "'tokens' repeats a removed name" in result.err


def test_a_recall_sets_the_threshold(redact, write):
    texts = [f"so {name} left" for name in ("Ada", "Marie", "Tom", "Oslo")]
    records = [{"text": text, "label": [[3, len(text) - 5, "PER" if "Oslo" not in text else "LOC"]]} for text in texts]
    data = write("".join(f"{json.dumps(own)}\n" for own in records), "validation.jsonl")
    loose, strict = (redaction_threshold(TAGGER, data, recall, types="PER") for recall in (0.2, 0.5))
    assert (loose.min_score, loose.recall) == (0.5, pytest.approx(2 / 3))
    assert (strict.recall, strict.other_text, strict.names) == (1, 0, 3)
    assert 0.7 < strict.min_score * (1 + math.exp(4)) <= 1  # The step just under Tom's probability.
    assert strict.assured == pytest.approx(3 / (3 + 1.645**2))
    result = redact("so Tom left", "--recall", 0.5, "--data", data, "--types", "PER")
    assert (result.out, "0.00% of other words" in result.err) == ("so [PER_1] left\n", True)


@pytest.mark.parametrize(("recall", "message"), [(0.99, "which takes 268"), (0.8, "Ask for less, add --patterns")])
def test_a_recall_out_of_reach_writes_nothing(redact, write, tmp_path, recall, message):
    texts = [f"so {name} {number} left" for number in range(20) for name in ("Ada", "nobody")]
    records = "".join(json.dumps({"text": text, "label": [[3, len(text) - 5, "PER"]]}) + "\n" for text in texts)
    data, output = write(records, "validation.jsonl"), tmp_path / "out.txt"
    result = redact("Ada", "--recall", recall, "--data", data, "--output", output)
    assert (result.code, "out of reach" in result.err, message in result.err) == (2, True, True)
    assert not output.exists()


def test_mistakes_are_named(redact, write):
    with pytest.raises(NercrfError, match="no type 'PERSON' to remove"):
        TAGGER.redact("Ada", types=["PERSON"])
    assert redact("Ada", "--recall", 0.9).code == redact("Ada", "--min-score", 0).code == 2
    assert "would replace the input" in redact("--input", path := write("Ada"), "--output", path).err


def test_the_server_redacts():
    client = TestClient(create_app(TAGGER))
    assert client.post("/redact", json={"text": "Ada left Oslo", "types": ["PER"]}).json() == {
        "text": "[PER_1] left Oslo",
        "redactions": [{"start": 0, "end": 3, "label": "PER", "score": 1.0}],
    }
    assert [own["text"] for own in client.post("/redact", json={"texts": ["Ada"], "style": "mask"}).json()] == ["***"]
    assert client.post("/redact", json={"text": "Ada", "types": ["X"]}).status_code == 422
