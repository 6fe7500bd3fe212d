"""The command line's promises, and `predict` in bulk."""

import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import pandas as pd
import pytest
from safetensors.torch import save_file
from tiny import keys, mentions, weights

from nercrf import Tagger, read_corpus
from nercrf.training.recipe_file import load_recipe

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def texts():
    return [document.text for document in read_corpus("demo").documents]


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_light_commands_import_no_torch(python, write, tmp_path):
    data = str(write("Ada B-PER\n"))
    commands = [
        ["-h"],
        ["train", "--help"],
        ["inspect", data],
        ["convert", data, str(tmp_path / "out.jsonl")],
        ["score", data, data, "--report", str(tmp_path / "r.html")],
    ]
    script = f"""
import sys
from nercrf.cli import main
for command in {commands}:
    try:
        main(command)
    except SystemExit as ending:
        assert not ending.code
print(sorted({{"torch", "transformers"}} & set(sys.modules)))
"""
    assert python("-c", script).splitlines()[-1] == "[]"


def test_a_mistake_in_the_data_is_told_once_and_before_torch(python, trained, write, tmp_path):
    bad, bare, out = (
        str(write('{"text": "a"}\n{oops\n', "a.jsonl")),
        str(write("No labels here.\n")),
        str(tmp_path / "out"),
    )
    commands = [["predict", str(trained), "--input", bad]]
    for data in (bad, bare):
        commands += [[name, str(trained), data] for name in ("evaluate", "audit")]
        commands += [["train", "demo", "--data", data, "--output", out], ["export", str(trained), out, "--data", data]]
    script = f"""
import contextlib, sys
from nercrf.cli import main
for command in {commands}:
    with contextlib.redirect_stderr(sys.stdout), contextlib.suppress(SystemExit):
        main(command)
print("torch" in sys.modules)
"""
    assert [line.partition(": ")[0] for line in python("-c", script).splitlines()] == ["Error"] * len(commands) + [
        "False"
    ]


def test_short_forms_set_their_keys(cli, trained, tmp_path):
    arguments = ["train", "demo", "--output", tmp_path, "--epochs", 1, "--lr", "2e-5", "--backbone", trained]
    assert "given twice" in cli(*arguments, "--set", "training.epochs=2").err
    assert cli(*arguments, "--set", "training.max_steps=1").code == 0
    recipe = load_recipe(tmp_path / "recipe.yaml")
    assert (recipe.training.epochs, recipe.training.backbone_rate, recipe.model.backbone) == (1, 2e-5, str(trained))


def test_progress_knows_a_files_total_and_excel_is_read(cli, trained, tmp_path, monkeypatch):
    pd.DataFrame({"no": [1, 2, 3], "Note": ["Ada left", None, 1984]}).to_excel(
        tmp_path / "a.xlsx", index=False, startrow=2
    )
    monkeypatch.setattr("nercrf.core.progress._SECONDS_BETWEEN_LINES", -1)
    result = cli("predict", trained, "--input", tmp_path / "a.xlsx", "--text-column", "note", "--format", "jsonl")
    assert [(row["no"], row["text"]) for row in records(result.out)] == [(1, "Ada left"), (2, ""), (3, "1984")]
    assert "Tagged 3/3" in result.err


def test_mistakes_end_in_one_message(cli, trained, write, tmp_path):
    for arguments, message in [
        (["evaluate", trained, tmp_path / "missing.txt"], "missing.txt: there is no such file"),
        (["evaluate", trained, write("a O\nb\nc O\n", "ragged")], "ragged, line 2"),
        (["evaluate", trained, write("a O\nb B-X\nc Q-X\n", "unknown")], "unknown, line 3: unknown tag"),
        (["evaluate", trained, "demo", "--split", "nope"], "no nope split"),
        (["predict", tmp_path / "no-model", "Ada"], "no-model: "),
        (["predict", trained, "Ada", "--window", 999], "more than the model's"),
        (["train", "demoo"], "Did you mean 'demo'"),
        (
            ["train", "demo", "--output", tmp_path / "run", "--set", f"model.backbone={tmp_path}/nope"],
            "nope: ",
        ),
        (["convert", "demo", write("", "file") / "out"], "file"),
    ]:
        result = cli(*arguments)
        assert (result.code, result.out, result.err.count("Error: ")) == (2, "", 1)
        assert message in result.err


def test_evaluate_prints_json_or_a_table(cli, trained):
    result = json.loads(cli("evaluate", trained, "demo", "--json").out)
    assert (
        result["support"]
        == sum(figures["support"] for figures in result["per_type"].values())
        == len(mentions(read_corpus("demo", split="test").documents))
    )
    assert f"{100 * result['f1']:.2f}" in cli("evaluate", trained, "demo").out


def test_predictions_read_back_as_training_data(cli, trained, write, tmp_path, texts):
    path, expected = write("\n".join(texts[:40])), Tagger.load(trained).predict(texts[:40])
    for name in ("out.jsonl", "out.conll"):
        assert cli("predict", trained, "--input", path, "--output", tmp_path / name).code == 0
        assert (
            [label for _, label in mentions(read_corpus(tmp_path / name).documents)]
            == [label for _, label in mentions(expected)]
            != []
        )
    assert list(map(keys, read_corpus(tmp_path / "out.jsonl").documents)) == list(map(keys, expected))


def test_a_corpus_keeps_its_words(cli, trained, write):
    rows = cli("predict", trained, "--input", write("Ada's O\nU.S.-made. O\n\nNo O\n"), "--format", "conll").out
    assert [row.partition("\t")[0] for row in rows.split("\n")] == ["Ada's", "U.S.-made.", "", "No", "", ""]


def test_text_cannot_act_in_the_terminal(cli, trained):
    text = "\x1b[2J [bold]Ada[/bold] \x9b \u202e \ud800"
    assert not set(cli("predict", trained, text).out) & set("\x1b\x9b\u202e")
    assert records(cli("predict", trained, text, "--format", "jsonl").out)[0]["text"] == text


def test_fields_pass_through_and_bad_records_are_rows_by_choice(cli, trained, write):
    path = write(
        b'{"id": 7, "text": "Ada"}\n{oops\n{"text": 5}\n{"text": "Zo\xc3\xab \xff"}\n{"id": 9, "text": ""}\n',
        "in.jsonl",
    )
    stopped = cli("predict", trained, "--input", path)
    assert (stopped.code, "in.jsonl, line 2" in stopped.err) == (2, True)
    rows = records(cli("predict", trained, "--input", path, "--on-error", "row", "--format", "jsonl").out)
    assert [(row.get("id"), row.get("line"), "error" in row) for row in rows] == [
        (7, None, False),
        (None, 2, True),
        (None, 3, True),
        (None, 4, True),
        (9, None, False),
    ]


def test_an_interrupted_output_resumes(cli, trained, write, tmp_path, texts):
    arguments = [
        "predict",
        trained,
        "--input",
        write("\n".join(texts[:30])),
        "--output",
        tmp_path / "out.jsonl",
    ]
    cli(*arguments)
    whole = (tmp_path / "out.jsonl").read_text()
    (tmp_path / "out.jsonl").unlink()
    write(whole[: len(whole) // 2].replace("{", '{"old": 1, ', 1), "out.jsonl.partial")
    assert cli(*arguments, "--resume").code == 0
    rows = records((tmp_path / "out.jsonl").read_text())
    assert ([row["text"] for row in rows], rows[0]["old"]) == (texts[:30], 1)
    write("\n".join(texts[1:31]))
    assert "not the answer to the same record" in cli(*arguments, "--resume").err


def test_resuming_refuses_other_options_and_output_among_the_input(cli, trained, write, tmp_path):
    path = write('{"text": "Ada"}\n' * 3, "in/a.jsonl")
    arguments = ["predict", trained, "--input", path.parent, "--output"]
    write("", "out.jsonl.partial")
    for note, message in (
        ({"version": 1, "min_score": 0.0}, "this changed: min_score"),
        ({"version": 99}, "version 99"),
    ):
        write(json.dumps(note), ".out.jsonl.settings")
        assert message in cli(*arguments, tmp_path / "out.jsonl", "--resume", "--min-score", 0.5).err
    assert "would be read as input" in cli(*arguments, path.with_name("out.jsonl")).err


def test_a_retrained_model_is_another_to_a_cache(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    before = pickle.dumps(Tagger.load(folder))
    assert pickle.dumps(Tagger.load(folder)) == before
    save_file({name: 2 * tensor for name, tensor in weights(folder).items()}, folder / "model.safetensors")
    assert pickle.dumps(Tagger.load(folder)) != before


def test_score_reads_conllevals_layout_from_a_pipe(python):
    out = python("-m", "nercrf", "score", "-", "--strict", "--json", input="Ada B-PER B-PER\nOslo B-LOC I-LOC\n")
    assert json.loads(out)["recall"] == 0.5


@pytest.mark.slow
def test_endless_stdin_streams_and_a_closed_pipe_is_quiet(trained):
    predict = f"{sys.executable} -m nercrf predict {trained} --input - --format jsonl"
    command = f"yes 'Ada flew to Oslo today.' | {predict} | head -n 2"
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=200)
    assert ([row["text"] for row in records(result.stdout)], result.stderr) == (
        ["Ada flew to Oslo today."] * 2,
        "",
    )


@pytest.mark.slow
def test_two_processes_answer_each_record_once_in_order(trained, write, tmp_path, texts, two_processes):
    numbered = [{"id": index, "text": text} for index, text in enumerate(texts * 12)]
    path = write("".join(json.dumps(record) + "\n" for record in numbered), "in.jsonl")
    two_processes(ROOT / "scripts/predict.py", trained, "--input", path, "--output", tmp_path / "out.jsonl")
    answers = read_corpus(tmp_path / "out.jsonl").documents
    assert [answer.fields["id"] for answer in answers] == list(range(len(numbered)))
    assert list(map(keys, answers)) == list(map(keys, Tagger.load(trained).predict(texts))) * 12


def test_a_tagger_works_in_threads_and_in_datasets_map(trained, texts):
    tagger = Tagger.load(trained)
    expected = [len(document.entities) for document in tagger.predict(texts[:60])]
    with ThreadPoolExecutor(4) as pool:
        assert [len(document.entities) for document in pool.map(tagger.predict, texts[:60])] == expected
    mapped = datasets.Dataset.from_dict({"text": texts[:60]}).map(
        lambda rows: {"count": [len(document.entities) for document in tagger.predict(rows["text"])]},
        batched=True,
        num_proc=2,
    )
    assert list(mapped["count"]) == expected
