"""No command destroys what it did not write, and an output has the format that its name says."""

import csv
import gzip
import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import pytest

from nercrf import Tagger
from nercrf.core.outputs import sole_writer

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
