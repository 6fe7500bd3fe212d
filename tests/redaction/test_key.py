"""There and back."""

import shutil
from pathlib import Path

from redacting import TAGGER

from nercrf import restore_files
from nercrf.redaction.key import open_key, read_key
from nercrf.redaction.redactor import Redactor


def test_a_result_restores_any_text():
    result = TAGGER.redact("Lovelace, or Ada Lovelace, left [LOC_1] for Oslo.")
    assert (
        result.restore(r"[LOC_2] misses \[PER\_1\], [LOC_1] and [PER_9]")
        == "Oslo misses Ada Lovelace, [LOC_1] and [PER_9]"
    )


def test_runs_that_share_a_key_share_placeholders(redact, cli, write, tmp_path):
    key = tmp_path / "keys/key"
    first = redact(
        "--input", write('name,text\n"Orr, Zu",so Marie left\nXiu Qan,so Marie left\n', "a.csv"), "--key", key
    ).out
    assert first == 'name,text\n"[PER_1]",so [PER_2] left\n[PER_3],so [PER_2] left\n'
    second = redact("so Ada met xiu qan, and typed [PER_2]", "--key", key).out
    assert (second, key.stat().st_mode & 0o777) == ("so [PER_4] met [PER_3], and typed [TEXT_1]\n", 0o600)
    assert cli("restore", "--key", key, second.strip()).out == "so Ada met xiu qan, and typed [PER_2]\n"
    assert cli("restore", "--key", key, "ask [PER_3]").out == "ask Xiu Qan\n"
    restored = cli("restore", "--key", key, "--input", write("id,text\n1,[PER_1] and [PER_7]\n", "answers.csv"))
    assert (restored.out, "[PER_7]" in restored.err) == ('id,text\n1,"Orr, Zu and [PER_7]"\n', True)


def test_the_key_is_on_disk_before_the_first_result(tmp_path):
    with open_key(tmp_path / "key") as key:
        result = next(Redactor(TAGGER, key).texts(["so Ada left"]))
        assert read_key(tmp_path / "key").restore(result.text) == "so Ada left"


def test_a_stored_key_opens_also_after_a_write_was_cut_short(tmp_path):
    key = Path(shutil.copy(Path(__file__).parents[1] / "stored/key-1.jsonl", tmp_path / "key"))
    key.write_bytes(key.read_bytes() + b'{"placeholder": "[PE')
    assert TAGGER.redact("Marie met Ada Lovelace", key=key).text == "[PER_3] met [PER_2]"
    assert read_key(key).restore("[PER_1], [PER_2], [PER_3]") == "[PER_1], Ada Lovelace, Marie"


def test_a_wrong_key_is_refused_and_left_alone(redact, write, tmp_path):
    for content, message in (
        ("my notes\n", "not a key"),
        ('{"format": "nercrf redaction key", "version": 9}\n', "version 9"),
    ):
        key = write(content, "key")
        assert (message in redact("Ada", "--key", key).err, key.read_text()) == (True, content)
    assert "needs one of those" in redact("Ada", "--key", tmp_path / "new", "--style", "mask").err
    assert "kept apart" in redact("Ada", "--key", tmp_path / "same", "--output", tmp_path / "same").err


def test_values_that_differ_only_in_a_mark_come_back_apart(redact, cli, write, tmp_path):
    table, key = "name,latitude\nZu,10.7\nPo,-10.7\nEd,1.07\n", tmp_path / "key"
    redact("--input", write(table, "in/a.csv").parent, "--output", tmp_path / "safe", "--key", key)
    assert "10" not in (tmp_path / "safe/a.csv").read_text()
    cli("restore", "--key", key, "--input", tmp_path / "safe", "--output", tmp_path / "back")
    assert (tmp_path / "back/a.csv").read_text() == table


def test_a_value_is_escaped_as_the_text_around_it_is():
    result = TAGGER.redact('password: a<"b')
    assert result.restore("<p>[SECRET_1]</p>") == '<p>a&lt;"b</p>'
    assert result.restore(r'{"file": "C:\\[SECRET_1]"}') == r'{"file": "C:\\a<\"b"}'


def test_a_stored_key_of_version_2_restores_what_it_did(tmp_path):
    stored = Path(__file__).parents[1] / "stored/key-2"
    restore_files(stored / "safe", tmp_path / "back", key=stored / "key.jsonl")
    assert (tmp_path / "back/lovelace.csv").read_text() == "name,note\nAda Lovelace,ask LOVELACE\n"
    key, fake = read_key(stored / "key.jsonl"), (stored / "fake.txt").read_text()
    assert key.restore(fake) == "so Marie Curie, or CURIE, left\n"
    assert key.restore(f"{fake.split()[1]} and PER_1") == "Marie and Ada Lovelace"
