"""What a user can choose: phrases that stay, invented values, and the languages that are accepted."""

import ipaddress
import json
import re

import pytest
from faker.providers.person import de_DE
from fastapi.testclient import TestClient
from redacting import LEXICON, TAGGER
from tiny import lexicon_tagger

from nercrf import NercrfError, Tagger, export, train
from nercrf.redaction import fakes
from nercrf.serving.server import create_app
from nercrf.tagging.abilities import abilities_of

GERMAN = "Die Geschäftsführung hat beschlossen, dass die Lieferung der Ersatzteile bis Ende des Monats erfolgt."


def tagger_with(tmp_path, **files):
    for name, content in files.items():
        (tmp_path / {"card": "README.md", "config": "config.json"}[name]).write_text(content)
    tagger = lexicon_tagger(LEXICON)
    tagger.location = str(tmp_path)
    return tagger


def test_an_allowed_phrase_stays_but_not_a_longer_name(redact, write):
    text, expected = "Curie saw Oslo with Marie Curie, at oslo@example.org", "Curie saw Oslo with [PER_1], at [EMAIL_1]"
    path = write("\ufeffCURIE\r\n\r\n oslo \r\n")
    assert redact(text, "--allow", path).out == f"{expected}\n"
    assert TAGGER.redact(text, allow=path).text == TAGGER.redact(text, allow=["curie", "Oslo"]).text == expected
    client = TestClient(create_app(TAGGER))
    assert client.post("/redact", json={"text": text, "allow": ["Curie", "Oslo"]}).json()["text"] == expected
    assert client.post("/redact", json={"text": text, "allow": str(path)}).status_code == 422


def test_a_fake_is_the_same_for_each_mention_and_is_reversed():
    text = "so Ada Lovelace met Marie Lovelace. Ada, or A. Lovelace, said LOVELACE"
    result = TAGGER.redact(text, style="fake")
    found = re.fullmatch(r"so (\w+) (\w+) met (\w+) \2\. \1, or (\w)\. \2, said (\w+)", result.text)
    assert (found[5], found[1] != found[3], {*found.groups()} & {"Ada", "Marie", "Lovelace"}) == (
        found[2].upper(),
        True,
        set(),
    )
    assert result.restore(f"Dear {found[1]} {found[2]}, or Ms {found[2]}") == "Dear Ada Lovelace, or Ms Lovelace"


def test_fake_contact_details_reach_nobody():
    result = TAGGER.redact(
        "a@b.org; +47 912 34 567; 10.1.2.3; https://b.org/x; DE89 3704 0044 0532 0130 00", style="fake"
    )
    email, phone, address, link, iban = result.text.split("; ")
    assert re.search(r"@example\.(com|org|net)$", email)
    assert re.search(r"-555-01\d\d$|^\+44 7700 900\d{3}$", phone)
    assert (ipaddress.ip_address(address).is_global, link[:20], iban[:5]) == (False, "https://example.org/", "DE00 ")


def test_no_fake_is_in_a_later_file_or_in_the_key(redact, write, tmp_path, monkeypatch):
    cities = iter(["Bath", "Oslo", "Bath", "Leeds", "Oslo", "Bath", "Hull"])
    monkeypatch.setattr(fakes, "_maker", lambda *_: lambda: next(cities))
    write("so Oslo", "in/a.txt")
    write("a bath", "in/b.txt")
    arguments = ("--style", "fake", "--key", tmp_path / "key")
    redact("--input", tmp_path / "in", "--output", tmp_path / "out", *arguments)
    assert ((tmp_path / "out/a.txt").read_text(), redact("city: Ulm", *arguments).out) == ("so Leeds", "city: Bath\n")


def test_fakes_are_in_the_language_of_the_text():
    *_, surname = TAGGER.redact(f"{GERMAN} Gruß an Herrn Qan", style="fake", any_language=True).text.split()
    assert surname in de_DE.Provider.last_names


@pytest.mark.parametrize("files", [{"card": "---\nlanguage: en\n---\n"}, {"config": json.dumps({"languages": ["en"]})}])
def test_a_language_that_the_model_does_not_know_is_refused(tmp_path, files):
    tagger = tagger_with(tmp_path, **files)
    with pytest.raises(NercrfError, match=r"language 'de', and the model knows only en.*--any-language"):
        tagger.redact(GERMAN)
    assert tagger.redact(GERMAN, any_language=True).text == GERMAN
    reply = TestClient(create_app(tagger)).post("/redact", json={"text": GERMAN})
    assert (reply.status_code, "any_language" in reply.json()["error"]) == (422, True)


@pytest.mark.parametrize(
    "text",
    [
        "We met at the office and agreed on the price of it. " * 9 + GERMAN,
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore.",
        "Jürgen Müller, Hauptstraße, Köln\nJosé García, Calle Mayor, Madrid\n" * 9,
        "worker started pid=12 queue=mail retries=0 status=ok\n" * 9,
    ],
)
def test_a_quotation_names_and_logs_are_no_foreign_language(tmp_path, text):
    assert tagger_with(tmp_path, card="---\nlanguage: [en]\n---\n").redact(text).restore() == text


@pytest.mark.slow
def test_a_model_and_its_export_record_what_it_can_read(tiny_recipe, write, tmp_path):
    corpus = write("".join(f"{word} O\n" for word in GERMAN.split()) + "Ada B-PER\n")
    keys = tiny_recipe | {"data.recased_share": 0.5, "distil.swapped_copies": 1, "distil.invented_people": True}
    train(
        "demo",
        train=corpus,
        validation=write("Marie B-PER\nging O\n", "dev.txt"),
        output=tmp_path / "run",
        overrides=keys,
    )
    export(tmp_path / "run", tmp_path / "onnx")
    assert {abilities_of(Tagger.load(tmp_path / name)) for name in ("run", "onnx")} == {(("de",), True)}


@pytest.mark.parametrize(
    "text",
    [
        "Het pakket is gisteren verzonden en het is morgen bij u. Dat is wat de klant wilde, of niet? Het is betaald.",
        "Sehr geehrte Frau Müller,\nDie Lieferung erfolgt morgen.\nDie Rechnung liegt bei.\nBitte prüfen Sie alles.",
        "尊敬的王小明先生，感谢您的订单。我们将在明天发货，请保持电话畅通，以便快递员与您联系。",
        "प्रिय राहुल शर्मा, आपके आदेश के लिए धन्यवाद। हम कल आपका सामान भेज देंगे और आपको इसकी सूचना भी देंगे।",
    ],
)
def test_short_letters_in_other_languages_are_refused(tmp_path, text):
    with pytest.raises(NercrfError, match="knows only en"):
        tagger_with(tmp_path, card="---\nlanguage: en\n---\n").redact(text)


def test_a_fake_age_is_restored_only_as_an_age_and_particles_stay():
    result = TAGGER.redact("Mr J. van Holt is 45 years old, said Dr. J. van Holt", style="fake")
    name, age = re.fullmatch(r"Mr (\w\. van \w+) is (\d+) years old, said Dr\. \1", result.text).groups()
    assert "Holt" not in name
    answer = f"Mr {name}, {age} years old, has {age} boxes"
    assert result.restore(answer) == f"Mr J. van Holt, 45 years old, has {age} boxes"


def test_a_fake_initial_is_never_the_real_one():
    redacted = {TAGGER.redact("Mr J. Holt", style="fake").text[:5] for _ in range(100)}
    assert all(re.fullmatch(r"Mr [A-IK-Z]\.", text) for text in redacted)
