import json

import pytest
from tiny import mentions

from nercrf import NercrfError, ReadOptions, read_corpus

TEXT = "thai food: pad thai or ramen"
FOUND = [("thai", "cuisine"), ("pad thai", "dish"), ("ramen", "dish")]
BY_TYPE = {"dish": ["pad thai", "ramen"], "cuisine": ["thai"]}
MARKED = "[thai](cuisine) food: [pad thai](dish) or [ramen](dish:noodles)"


def records(labels, none):
    return f"{json.dumps({'id': 1, 'text': TEXT} | labels)}\n{json.dumps({'id': 2, 'text': 'any time now'} | none)}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", records({"entities": [{"text": text, "label": label} for text, label in FOUND]}, {"entities": []})),
        ("a.jsonl", records({"entities": [{"Name": text, "type": label} for text, label in FOUND]}, {"entities": []})),
        ("a.jsonl", records({"label": FOUND}, {"label": []})),
        ("a.jsonl", records({"entities": BY_TYPE}, {"entities": {"dish": []}})),
        ("a.jsonl", records(BY_TYPE, {"dish": []})),
        ("a.csv", f"id,text,dish,cuisine,stars\n1,{TEXT},pad thai; ramen,Thai,5\n2,any time now,,,4\n"),
        ("a.csv", f'Text;dish;cuisine\n{TEXT};"pad thai, ramen";"[\'thai\']"\nany time now;;\n'),
        ("a.csv", "text,entity,label\n" + "".join(f"{TEXT},{a},{b}\n" for a, b in FOUND) + "any time now,,\n"),
        ("a.txt", f"{MARKED}\n\nany time now\n"),
        ("a.csv", f"id,text\n1,{MARKED}\n2,any time now\n"),
        (
            "nlu.yml",
            f"version: '3.1'\nnlu:\n- intent: order\n  examples: |\n    - {MARKED}\n    - any time now\n"
            "- synonym: noodles\n  examples: |\n    - udon\n",
        ),
    ],
)
def test_each_shape_reads_the_same(write, name, content):
    documents = read_corpus(write(content, name)).documents
    assert ([document.text for document in documents], mentions(documents)) == ([TEXT, "any time now"], FOUND)
    assert documents[1].coverage.is_whole


def test_a_column_that_may_be_no_type_needs_the_flag(write):
    path = write(f"text,dish,city\n{TEXT} in Oslo,ramen,Oslo\n{TEXT},ramen,Bergen\n", "a.csv")
    with pytest.raises(NercrfError, match=r"only some cells of 'city'.*--tag-column dish --tag-column city"):
        read_corpus(path)
    assert mentions(read_corpus(path, ReadOptions(tag_column="dish")).documents) == [("ramen", "dish")] * 2
    both = read_corpus(path, ReadOptions(tag_column=["dish", "city"]))
    assert len(mentions(both.documents)) == 3
    assert [str(problem).split(", ")[1] for problem in both.findings.problems] == [
        "line 3: the city entity 'Bergen' is not in its text"
    ]


def test_a_quote_inside_another_is_nested_and_a_record_with_no_labels_is_left_out(write):
    rows = [{"text": "Bank of Oslo", "entities": {"LOC": ["Oslo"], "ORG": ["Bank of Oslo"]}}, {"text": "Ada left"}]
    (document,) = read_corpus(rows).documents
    assert mentions([document]) == [("Bank of Oslo", "ORG"), ("Oslo", "LOC")]


def test_a_link_is_no_label(write):
    assert not read_corpus(write("See [the docs](docs/data.md) or [this](https://example.org).\n")).has_labels
