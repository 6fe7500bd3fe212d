"""Choosing texts to label, and getting them back from the labelling tools."""

import json
import math
import weakref
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import keys, lexicon_tagger

from nercrf import Document, NercrfError, Tagger, read_corpus, select
from nercrf.text.likeness import Lookalikes

TAGGER = lexicon_tagger({"Ada": {"B-PER": 30}, "Paris": {"O": 30, "B-LOC": 30.1}, "Tom": {"O": 30, "B-PER": 28}})
POOL = [
    "Ada is here",
    "Tom is here",
    "",
    "😀 Paris is far",
    "Paris is not at all as near as we all had thought",
    "TOM is here!",
]


def test_doubt_is_for_each_word_and_lookalikes_give_way():
    chosen = select(TAGGER, POOL, 3)
    assert [document.fields["id"] for document in chosen] == [4, 5, 2]
    assert chosen[2].fields["doubt"] == pytest.approx(1 - (1 + math.exp(-2)) ** (-1 / 3), abs=1e-3)
    assert [document.fields["id"] for document in select(TAGGER, POOL, 9, exclude=["x\nparis is far."])] == [5, 2, 1]
    with pytest.raises(NercrfError, match="already labelled"):
        select(TAGGER, POOL, 1, exclude=POOL)


def test_the_pool_streams():
    class Marker:
        """Lives as long as its record."""

    alive, most = weakref.WeakSet(), []

    def pool():
        for number in range(6000):
            alive.add(marker := Marker())
            most.append(len(alive))
            word = "".join(chr(97 + int(digit)) for digit in str(number))
            yield Document(
                f"{word} {'Paris' if number % 2000 == 7 else 'is'} {word}x {'and so on ' * 4}", fields={"m": marker}
            )

    assert sorted(document.fields["id"] for document in select(TAGGER, pool(), 3)) == [8, 2008, 4008]
    assert max(most) < 2000


@given(st.lists(st.frozensets(st.text("ab", min_size=1, max_size=3), min_size=1), min_size=2))
def test_the_index_finds_what_comparing_all_would(sets):
    index = Lookalikes(Counter(sets[-1]))
    for entity_set in sets[1:]:
        index.add(entity_set, None)
    assert set(index.like(sets[0])) == {
        entity_set for entity_set in sets[1:] if len(entity_set & sets[0]) / len(entity_set | sets[0]) >= 0.75
    }


@pytest.mark.parametrize("format", ["jsonl", "label-studio", "doccano", "prodigy"])
def test_each_format_reads_back_and_is_excluded_next_time(cli, write, tmp_path, monkeypatch, format):
    monkeypatch.setattr(Tagger, "load", lambda *_, **__: TAGGER)
    stale = {"spans": [{"start": 0, "end": 1, "label": "OLD"}], "label": "spam"}
    stale |= {} if format == "jsonl" else {"answer": "ignore"}
    pool = write("".join(json.dumps({"text": text, **stale}) + "\n" for text in POOL), "pool.jsonl")
    first, second = tmp_path / "first.json", tmp_path / "second.jsonl"
    assert cli("select", ".ci", pool, "--top", 2, "--output", first, "--format", format).code == 0
    documents = read_corpus(first).documents
    assert [(document.fields["id"], keys(document)) for document in documents] == [
        (4, [(2, 7, "LOC")]),
        (5, [(0, 5, "LOC")]),
    ]
    assert cli("select", ".ci", pool, "--top", 1, "--output", second, "--exclude", first).code == 0
    assert json.loads(second.read_text())["text"] == "Tom is here"
    assert "would replace the input" in cli("select", ".ci", pool, "--top", 1, "--output", pool).err
