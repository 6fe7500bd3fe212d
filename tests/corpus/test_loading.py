"""Folders, splits, copies, and the checks across them."""

import json

from samples import lines
from tiny import keys, mentions

from nercrf import Document, ReadOptions, Span, inspect_data, read_corpus
from nercrf.corpus.load import read_splits


def test_inspect_finds_problems_across_splits(write, cli):
    shared = "one O\ntwo O\nthree O\nfour O\nAda B-PER\n\n"
    write(shared + "Bo B-PER\nOslo I-LOC\nBo B-Per\n", "corpus/x-train.txt")
    folder = write(shared + "Acme B-ORG\n", "corpus/x.testb").parent
    summary = json.loads(cli("inspect", folder, "--json").out)
    assert [summary[key] for key in ("format", "scheme", "sentences", "words", "entities")] == [
        "conll",
        "iob2",
        4,
        14,
        6,
    ]
    found = {(problem["kind"], problem["file"].rpartition("/")[2], problem["line"]) for problem in summary["problems"]}
    assert found >= {
        ("ill-formed tags", "x-train.txt", 8),
        ("similar type names", "x-train.txt", 9),
        ("types missing from a split", "x.testb", 7),
        ("sentences shared with train", "x.testb", 1),
    }
    assert "I-LOC cannot follow B-PER" in cli("inspect", folder).out


def test_exports_by_member_are_merged(write):
    texts = ["Ada left", "Bo flew", "Cy met Di"]
    for name, labels in (
        ("ann", [[[0, 3, "PER"]], [], [[0, 2, "PER"]]]),
        ("ben", [[], [[0, 2, "PER"]], [[0, 2, "ORG"]]]),
    ):
        records = ({"id": index, "text": texts[index], "label": label} for index, label in enumerate(labels))
        folder = write(lines(records), f"in/{name}.jsonl").parent
    corpus = read_corpus(folder)
    assert mentions(corpus.documents) == [("Ada", "PER"), ("Bo", "PER"), ("Cy", "ORG")]
    (clash,) = (problem for problem in corpus.findings.problems if problem.kind == "disagreements between copies")
    assert (clash.line, "ben" in clash.file, "ann.jsonl, line 3" in clash.message) == (3, True, True)
    assert len(read_corpus(folder, ReadOptions(duplicates="keep")).documents) == 6


def test_prodigy_records_of_one_input_are_merged(write):
    spans = [
        [{"start": 0, "end": 3, "label": "ORG"}, {"start": 7, "end": 11, "label": "LOC"}],
        [{"start": 0, "end": 3, "label": "PER"}],
    ]
    path = write(
        lines({"text": "Ada in Oslo", "_input_hash": 5, "spans": span, "answer": "accept"} for span in spans), "a.jsonl"
    )
    assert [keys(document) for document in read_corpus(path).documents] == [[(0, 3, "PER"), (7, 11, "LOC")]]


def test_the_nearest_name_decides_the_split(write):
    for name in ("train", "dev", "test"):
        folder = write(f"{name} B-X\n", f"c/training/{name}.conll").parents[1]
    assert {name: split.documents[0].text for name, split in read_splits(folder).items()} == {
        "train": "train",
        "validation": "dev",
        "test": "test",
    }


def test_a_name_that_only_resembles_a_note_or_a_split_is_data(write):
    for name in ("citation", "sources", "notice", "powertrain"):
        folder = write(lines([{"text": name, "label": []}]), f"c/{name}.jsonl").parent
    write("Ada B-PER\nleft O\n", "c/source.txt")
    write("Labelled in 2020, by us.\n", "c/README.txt")
    assert {name: len(corpus.documents) for name, corpus in read_splits(folder, unnamed="all").items()} == {"all": 5}
    for name in ("foodtrain", "foodtest"):
        folder = write("Ada B-PER\n", f"d/{name}.bio").parent
    assert list(read_splits(folder)) == ["train", "test"]


def test_a_problem_in_documents_from_python_says_which_one_has_it():
    documents = [Document("Oslo", entities=[Span(0, end, "LOC")]) for end in (4, 2)]
    (problem,) = inspect_data(documents).problems
    assert str(problem).startswith("the dataset, line 2: LOC 'Os' (0, 2) cuts a word")
