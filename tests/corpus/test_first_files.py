"""Files as newcomers bring them: each is read rightly, or refused with the place and the cause."""

import json

import pandas as pd
import pytest
from tiny import mentions

from nercrf import NercrfError, ReadOptions, inspect_data, read_corpus
from nercrf.corpus.formats import column_jobs
from nercrf.corpus.load import read_splits
from nercrf.corpus.texts import read_texts

MIRA = [("Mira Holt", "PER"), ("Bergen", "LOC")]
MOVED = "Mira Holt moved to Bergen."


def test_columns_with_no_empty_line_end_their_sentences_at_stops(write):
    rows = "".join(f"Mira B-PER\nHolt I-PER\nsold O\n{number} O\nboats O\n. O\n" for number in range(200))
    documents = read_corpus(write(rows)).documents
    assert [document.text for document in documents] == [f"Mira Holt sold {number} boats ." for number in range(200)]


def test_a_stop_in_a_name_or_before_a_bracket_ends_no_sentence_early(write):
    rows = "St B-LOC\n. I-LOC\nIves I-LOC\n( O\nwhy O\n? O\n) O\nAda B-PER\nleft O\n"
    assert [document.text for document in read_corpus(write(rows)).documents] == ["St . Ives ( why ? )", "Ada left"]
    assert len(read_corpus(write(f"{rows}\nTom B-PER\n")).documents) == 2


def test_the_columns_of_one_long_line_are_each_judged_once(monkeypatch):
    class Counted(float):
        def __gt__(self, other):
            comparisons.append(1)
            return float(self) > other

    comparisons = []
    monkeypatch.setattr(column_jobs, "share", lambda *_: Counted(0))
    column_jobs.tag_columns([("word",)] * 500, "?")
    assert 0 < len(comparisons) < 2000


@pytest.mark.parametrize("name", ["train.txt", "train.json"])
@pytest.mark.parametrize(
    "written",
    [
        "[('{text}', {{'entities': [(0, 9, 'PER'), (19, 25, 'LOC')]}})]",
        '# From the tutorial\nTRAIN_DATA = [\n    ("{text}", {{"entities": [(0, 9, "PER"), (19, 25, "LOC")]}}),\n]\n',
        "('{text}', [(0, 9, 'PER'), (19, 25, 'LOC')]),\n",
        "{{'text': '{text}', 'label': [[0, 9, 'PER'], [19, 25, 'LOC']], 'checked': True}}\n",
        "[[('Mira', 'B-PER'), ('Holt', 'I-PER'), ('in', 'O'), ('Bergen', 'B-LOC')]]",
    ],
)
def test_pythons_literals_are_records(write, written, name):
    assert mentions(read_corpus(write(written.format(text=MOVED), name)).documents) == MIRA


def test_code_among_literals_is_refused_and_never_run(write, tmp_path):
    mark = tmp_path / "ran"
    with pytest.raises(NercrfError, match="line 2: only literal values"):
        read_corpus(write(f"[('Ada', {{'entities': []}}),\n(open({str(mark)!r}, 'w'), {{}})]"))
    assert not mark.exists()
    with pytest.raises(NercrfError, match="line 1: not valid as Python's literals"):
        read_corpus(write("[('Ada', {'entities': " + "[" * 999))


def task(text, *values):
    return {"data": {"text": text}, "annotations": [{"result": [{"id": "a", "value": value} for value in values]}]}


def in_page(start, end, text):
    places = {"start": "/text()[1]", "end": "/text()[1]", "startOffset": start, "endOffset": end}
    return places | {"globalOffsets": {"start": start, "end": end}, "text": text, "hypertextlabels": ["PER"]}


def test_label_studios_other_controls_give_their_spans_or_the_task_is_left_out(write):
    tasks = [
        task(MOVED, in_page(0, 9, "Mira Holt")),
        task("Ada left", {"start": 0, "end": 3, "taxonomy": [["Being", "PER"]]}),
        task("Tom left", {"start": 0, "end": 3, "labels": ["PER"]}, {"start": 0, "end": 3, "choices": ["sure"]}),
        task("<p>Eve left</p>", in_page(0, 3, "Eve")),
        task("Bob left", {"start": "0", "end": "0", "startOffset": 0, "endOffset": 3, "paragraphlabels": ["PER"]}),
    ]
    corpus = read_corpus(write(json.dumps(tasks), "export.json"))
    assert [mentions([document]) for document in corpus.documents] == [
        [(name, "PER")] for name in ("Mira Holt", "Ada", "Tom")
    ]
    assert [problem.kind for problem in corpus.findings.problems] == ["tasks with unreadable spans"] * 2


def test_an_edited_entity_cell_is_an_error_on_its_own_row(write):
    table = f"record,text,start,end,entity,label,score\n1,{MOVED},0,9,Mira Holt,PER,1\n1,{MOVED},19,25,Bergen,LOC,1\n"
    assert mentions(read_corpus(write(table, "a.csv")).documents) == MIRA
    with pytest.raises(NercrfError, match=r"line 3: the LOC span .* holds 'Bergen', but the file says 'Oslo'"):
        read_corpus(write(table.replace(",Bergen,", ",Oslo,"), "a.csv"))
    with pytest.raises(NercrfError, match="line 3: the row needs a start and an end"):
        read_corpus(write(table.replace("19,25", ","), "a.csv"))


@pytest.mark.parametrize("slip", ["PERSN", "PERSSON", "Person"])
def test_a_mistyped_type_is_placed_where_it_is(write, slip):
    labels = ["PERSON"] * 124 + [slip, "PERSON"]
    rows = [json.dumps({"text": f"Ada {row}", "label": [[0, 3, label]]}) for row, label in enumerate(labels)]
    (problem,) = inspect_data(write("\n".join(rows), "a.jsonl")).problems
    assert (problem.kind, problem.line) == ("similar type names", 125)


def test_a_labelled_file_of_no_split_is_asked_about(write, tmp_path, notices):
    for name in ("train", "dev"):
        write("Ada B-PER\nleft O\n", f"{name}.conll")
    write("Some notes on the corpus.", "about.txt")
    assert list(read_splits(tmp_path)) == ["train", "validation"]
    assert "about.txt" in notices.text
    extra = write("Tom B-PER\nleft O\n", "extra.conll")
    with pytest.raises(NercrfError, match=r"extra\.conll: this file has labels.*training, validation or test\?"):
        read_splits(tmp_path)
    assert len(read_splits(tmp_path, placed=[str(extra)])) == 2
    assert mentions(read_corpus(tmp_path, split="dev").documents) == [("Ada", "PER")]


def test_two_columns_of_prose_are_asked_about(write, notices):
    rows = f"Refund for Mira Holt,{MOVED},3 Jan 2026\n"
    path = write(f"subject,body,sent\n{rows}", "a.csv")
    with pytest.raises(NercrfError, match=r"'subject' and 'body' hold prose.*--text-column"):
        list(read_texts(path))
    assert [document.text for document in read_texts(path, ReadOptions(text_column="body"))] == [MOVED]
    assert [document.text for document in read_texts(write(f"subject,text,sent\n{rows}", "a.csv"))] == [MOVED]
    assert "not the prose in 'subject'" in notices.text


def test_a_data_frame_is_its_records():
    frame = pd.DataFrame([{"id": 1, "text": MOVED, "label": [[0, 9, "PER"], [19, 25, "LOC"]]}])
    assert mentions(read_corpus(frame).documents) == MIRA
