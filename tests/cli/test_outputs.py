"""No command destroys what it did not write, and an output has the format that its name says."""

import csv
import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import pytest

from nercrf import Tagger
from nercrf.core.files import sole_use
from nercrf.core.outputs import sole_writer
from nercrf.redaction.key import open_key

GOLD = "Ada B-PER\nleft O\n"
TEXT = "Marie Curie left London and flew to Paris with Tom."


def test_an_input_is_never_the_output(cli, trained, write, tmp_path):
    gold, link = write(GOLD, "data/train.conll"), tmp_path / "link.conll"
    link.symlink_to(gold)
    for output in (gold, link):
        for arguments in (
            ["predict", trained, "--input", gold, "--output", output],
            ["evaluate", trained, gold, "--report", output],
            ["score", gold, gold, "--report", output],
            ["audit", trained, gold.parent, "--split", "train", "--report", output],
            ["convert", gold.parent, output],
        ):
            result = cli(*arguments)
            assert (result.code, "would replace the input" in result.err, gold.read_text()) == (2, True, GOLD)
    assert "would replace the input" in cli("predict", trained, "Ada", "--output", trained / "config.json").err


def test_a_second_writer_is_refused(cli, trained, tmp_path):
    output = tmp_path / "out.jsonl"
    with sole_writer(output, tmp_path / ".out.jsonl.lock"), sole_writer(tmp_path / "run", tmp_path / "run/.lock"):
        assert "another nercrf process" in cli("predict", trained, "Ada", "--output", output).err
        assert "another nercrf process" in cli("train", "demo", "--output", tmp_path / "run").err
    assert cli("predict", trained, "Ada", "--output", output).code == 0
    assert list(tmp_path.iterdir()) == [output]


def test_tables_and_compression(cli, trained, write, tmp_path):
    path = write(f"id,label,text\n7,urgent,{TEXT}\n-8,@me,=1+1\n", "in/tickets.csv")
    for name in ("o.csv", "o.parquet", "o.jsonl.gz"):
        assert cli("predict", trained, "--input", path, "--output", tmp_path / name).code == 0
    found = [span.text for span in Tagger.load(trained).predict(TEXT).entities]
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["entity_entity"] for row in rows if row["id"] == "7"] == found != []
    assert (rows[0]["label"], rows[-1]["id"], rows[-1]["label"], rows[-1]["text"]) == ("urgent", "-8", "'@me", "'=1+1")
    assert pd.read_parquet(tmp_path / "o.parquet").iloc[-1]["text"] == "=1+1"
    assert json.loads(gzip.decompress((tmp_path / "o.jsonl.gz").read_bytes()).splitlines()[0])["text"] == TEXT
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in", "o.csv", "o.jsonl.gz", "o.parquet"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named(cli, trained):
    for arguments in (["predict", trained, "Ada", "--output"], ["convert", "demo"]):
        result = cli(*arguments, "/dev/full")
        assert (result.code, "/dev/full: No space left" in result.err) == (2, True)


def test_no_field_is_overwritten(cli, trained, write):
    path = write(json.dumps({"text": "a title", "body": TEXT, "entities": 1, "candidates": 2}), "a.jsonl")
    result = cli("predict", trained, "--input", path, "--text-column", "body", "--format", "jsonl")
    kept = {"text": TEXT, "input_text": "a title", "body": TEXT, "input_entities": 1, "candidates": 2}
    assert (json.loads(result.out).items() >= kept.items(), "kept as 'input_text'" in result.err) == (True, True)


def test_a_file_given_as_text_names_the_flag(cli, trained, write):
    assert "--input" in cli("predict", trained, write("id,text\n", "tickets.csv")).err


def test_parquet_columns_keep_their_types_and_nan_is_null(cli, trained, tmp_path):
    frame = pd.DataFrame({"text": [TEXT], "id": [2**63 + 5], "small": [1], "when": [pd.Timestamp("2020-01-02 03:04")]})
    table = pyarrow.Table.from_pandas(frame.astype({"small": "uint64"})).append_column("x", [[float("nan")]])
    pyarrow.parquet.write_table(table, source := tmp_path / "in.parquet")
    assert '"x": null' in cli("predict", trained, "--input", source, "--format", "jsonl").out
    cli("predict", trained, "--input", source, "--output", tmp_path / "out.parquet")
    kept, written = ["id", "small", "when"], pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert written.select(kept).slice(0, 1).equals(table.select(kept))


def test_a_second_run_on_one_output_or_key_is_refused_by_any_link(redact, cli, tmp_path):
    output, key, link = tmp_path / "out.txt", tmp_path / "key", tmp_path / "other" / "link"
    link.parent.mkdir()
    link.symlink_to(key)
    with sole_use(output), open_key(key):
        assert "writing to this output" in redact("Ada", "--output", output).err
        assert "writing to this output" in cli("restore", "Ada", "--key", key, "--output", output).err
        assert "writing to this key" in redact("Ada", "--key", link).err


def test_an_output_keeps_the_mode_of_the_file_that_it_replaces(redact, cli, trained, write, tmp_path):
    redact("Ada", "--key", tmp_path / "key")
    for command in (["restore", "--key", tmp_path / "key"], ["predict", trained]):
        (output := write("old", "out.txt")).chmod(0o640)
        assert cli(*command, "Ada", "--output", output).code == 0
        assert (output.stat().st_mode & 0o777, "Ada" in output.read_text()) == (0o640, True)


def test_sigterm_leaves_no_half_written_file(redact, tmp_path):
    redact("Ada", "--key", tmp_path / "key")
    (folder := tmp_path / "out").mkdir()
    arguments = ["restore", "--key", tmp_path / "key", "--input", "-", "--output", folder / "restored.txt"]
    with subprocess.Popen([sys.executable, "-m", "nercrf", *arguments], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"[PER_1] left\n" * 30_000)
        process.stdin.flush()
        while process.poll() is None and not any(folder.glob(".partial-*")):
            time.sleep(0.02)
        process.terminate()
        assert process.wait(30) == 143
    assert list(folder.iterdir()) == []


def test_a_complete_output_is_extended_only_by_the_model_that_made_it(cli, trained, write, tmp_path):
    def predict(model, count):
        texts = write("".join(f"{TEXT} {number}\n" for number in range(count)))
        return cli("predict", model, "--input", texts, "--output", tmp_path / "out/o.jsonl", "--resume")

    predict(trained, 2)
    before = (tmp_path / "out/o.jsonl").read_text()
    refused = predict(Path(__file__).parents[1] / "stored/release-1/checkpoint", 4)
    assert (refused.code, "another model or other options" in refused.err) == (2, True)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == [before]
    assert predict(trained, 4).code == 0
    assert (tmp_path / "out/o.jsonl").read_text().count("\n") == 4


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "model", "--labels", "dish,price", "Ada"],
        ["redact", "model", "--tag-column", "x", "Ada"],
        ["restore", "--key", "key", "--offsets", "words", "Ada"],
        ["evaluate", "model", "data", "--text-unit", "file"],
    ],
)
def test_a_command_refuses_a_flag_that_it_would_not_use(cli, arguments):
    result = cli(*arguments)
    assert (result.code, "No such option" in result.err) == (2, True)
