"""Removing entities: what goes, what it is called, what stays, and the threshold for a recall."""

import json
import math
import re

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from redacting import LEXICON, TAGGER
from tiny import LexiconEngine, lexicon_tagger

from nercrf import NercrfError, Span, Tagger, redaction_threshold
from nercrf.corpus.patterns import read_patterns
from nercrf.redaction.mentions import Mentions, identities
from nercrf.serving.server import create_app


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada Lovelace met Marie. ADA LOVELACE, or lovelace, left.", "[PER_1] met [PER_2]. [PER_1], or [PER_1], left."),
        ("Marie Curie left Oslo. Curie's son saw oslo.", "[PER_1] left [LOC_1]. [PER_1]'s son saw [LOC_1]."),
        ("Marie Curie met Ada Curie. Then Curie left.", "[PER_1] met [PER_2]. Then [PER_3] left."),
        ("Ada Lovelace is @lovelace_x, no lovelaces.", "[PER_1] is [HANDLE_1], no lovelaces."),
        ("Ada is ada@example.com or ADA@example.com", "[PER_1] is [EMAIL_1] or [EMAIL_1]"),
        ("", ""),
        (
            "Ada Lovelace left. later i wrote to ada, at adalovelace_notes",
            "[PER_1] left. later i wrote to [PER_1], at [PER_1]_notes",
        ),
        ("Mr Holt and Mrs Holt", "[PER_1] and [PER_2]"),
        ("Tel202-555-0143 today", "Tel[PHONE_1] today"),
        ("[PER_1] met Ada", "[PER_1] met [PER_2]"),
        ("<p title='Ada'>By Mari&#101; <b>Curie</b></p>", "<p title='[PER_1]'>By [PER_2] <b>[PER_2]</b></p>"),
        (
            r'log {"note":"Thanks,\nAda","cc":"Team:\njo@example.org","to":"M\u0061rie","tel":2025550143}',
            r'log {"note":"Thanks,\n[PER_1]","cc":"Team:\n[EMAIL_1]","to":"[PER_2]","tel":"[PHONE_1]"}',
        ),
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
        ("Mr Holt; Mrs Holt; Tom Holt; Mr. Holt; Holt", [0, 1, 0, 0, 2]),
        ("René Müller; Muller, Rene; RENE\u0301", [0, 0, 0]),
        ("Sarah Connor; Mr Connor; Ms Connor", [0, 1, 0]),
        ("Mary Jones-Baker; Baker; jones", [0, 0, 0]),
    ],
)
def test_who_is_who(names, people):
    found = [identity for identity, _ in identities([Span(0, 1, "PER", text=name) for name in names.split("; ")])]
    assert list(map(list(dict.fromkeys(found)).index, found)) == people


def test_halves_of_a_surname_go_and_an_acronym_keeps_its_case():
    names = [Span(0, 1, "PER", text="Mary Stone-Baker"), Span(0, 1, "LOC", text="US")]
    mentions = Mentions([*names, Span(0, 1, "PER", text="Will Orr")], lambda word: word == "Will")
    assert {span.text for span in mentions.find("mary, will, Will, baker, us and US")} == {
        "mary",
        "Will",
        "baker",
        "US",
    }


def test_matches_that_overlap_or_split_a_name_go_whole(write):
    patterns = read_patterns(write("name,label\nproject falcon,CODE\nfalcon launch date,CODE\nQuux,per\n"))
    tagger = Tagger(LexiconEngine(LEXICON), patterns=patterns)
    assert tagger.redact("the project falcon launch date of Ada Quux").text == "the [CODE_1] of [PER_1]"
    assert tagger.redact(
        "Hi,\nWe have placed the order with project\nFalcon launch date\nand falcon\nlaunch date."
    ).text.endswith("and [CODE_1].")


def test_shouting_and_small_letters_get_a_second_reading():
    tagger = lexicon_tagger({"London": {"B-LOC": 20}, "THE": {"B-PER": 20}})
    assert tagger.redact("THE TEAM SAW LONDON").text == "THE TEAM SAW [LOC_1]"
    assert tagger.redact("the team saw london").text == "the team saw [LOC_1]"


def test_doubt_about_a_type_does_not_leak_a_word():
    assert not TAGGER.predict("We saw Paris").entities
    assert "Paris" not in TAGGER.redact("We saw Paris", min_score=0.5).text
    assert "Paris" in TAGGER.redact("We saw Paris", min_score=0.5, types=["PER"]).text
    assert TAGGER.redact(["so Tom left"], min_score=0.01, style="label")[0].text == "so [PER] left"
    assert TAGGER.redact("so Marie Curie left Oslo", types="per", style="mask").text == "so ***** ***** left Oslo"


@given(
    st.lists(st.sampled_from(["Ada", "Marie", "Oslo", "the", ".", "\n", "\r\n", "😀", "a@b.org", "&amp;", "[PER_1]"]))
)
def test_all_else_stays_no_result_holds_a_name_and_all_comes_back(parts):
    text = " ".join(parts)
    redacted = TAGGER.redact(text, style="label")
    assert not re.search(r"Ada|Marie|Oslo|a@b", repr(redacted))
    assert [text[span.start : span.end] for span in redacted.redactions if span.label == "LOC"] == [
        "Oslo"
    ] * parts.count("Oslo")
    rest = re.sub(r"\[(?:PER|LOC|EMAIL)\]", "", redacted.text)
    assert rest.split() == [part for part in parts if part.strip() and part not in ("Ada", "Marie", "Oslo", "a@b.org")]
    assert TAGGER.redact(text).restore(f"> {TAGGER.redact(text).text}") == f"> {text}"


def test_a_recall_sets_the_threshold(redact, write):
    texts = [f"so {name} left" for name in ("Ada", "Marie", "Tom", "Oslo")]
    records = [{"text": text, "label": [[3, len(text) - 5, "PER" if "Oslo" not in text else "LOC"]]} for text in texts]
    data = write("".join(f"{json.dumps(entry)}\n" for entry in records), "validation.jsonl")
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
    assert [answer["text"] for answer in client.post("/redact", json={"texts": ["Ada"], "style": "mask"}).json()] == [
        "***"
    ]
    assert client.post("/redact", json={"text": "Ada", "types": ["X"]}).status_code == 422
