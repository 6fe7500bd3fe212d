"""Input to `predict`: every word reaches the output, or a message says why not."""

import re
from collections import Counter

import openpyxl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from samples import FILES, WORDS, columns, sentences

from nercrf import NercrfError, ReadOptions
from nercrf.corpus.texts import read_texts
from nercrf.files.findings import Findings
from nercrf.files.source import TITLES


def to_tag(path, **options):
    return list(read_texts(path, ReadOptions(**options)))


@pytest.mark.parametrize(
    "text",
    [
        "I met Ada\nI met Bo\n",
        "Plan B\nVitamin E\n",
        "U-turn ahead\n",
        "Ada\nBo\n",
        "Ada: O my, Oslo!\nBob: I love Paris\n",
        "John B Smith\nMary E Jones\n",
        "12:01 I Sync started by Ada\n12:02 E Sync failed in Oslo\n",
        "Ada wrote this.\n\n| Word | Class |\n|---|---|\n| Oslo | noun |\n| flew | verb |\n",
        "Dear Ada,\n\nFill in your name, class, form, and teacher.\nThanks, and see you\n",
        "Call, text, or email Ada.\nShe is in Oslo, or Rome, or Lima.\n",
        "Berlin S-Bahn\nWien U-Bahn\n",
        "O Canada\nO Tannenbaum\n",
        "# Guests\nAda\nBo\n\n# Cities\nOslo\n",
        "Ada\nBo\n\nOslo\nRome\nLima\n",
        "1\tAda\n2\tBo\n3\tCy\n",
        "[1] Ada left\n",
        "1\tAda left us\n2\tBo did too\n",
        "Route 66\nArea 51\n",
        "text, and more\nAda, too\n",
    ],
)
def test_plain_text_is_not_taken_for_columns(write, text):
    assert [document.text for document in to_tag(write(text))] == text.splitlines()


def test_words_without_tags_are_kept(write):
    assert sentences(to_tag(write(columns("{word}")))) == WORDS


@pytest.mark.parametrize(
    ("name", "content", "texts", "fields"),
    [
        (
            "p1.csv",
            "id,text,tokens,label\n1,Ada flew to Oslo,4,positive\n",
            ["Ada flew to Oslo"],
            {"id": "1", "tokens": "4", "label": "positive"},
        ),
        ("p2.jsonl", '{"text": "Ada flew to Oslo", "words": ["travel"]}', ["Ada flew to Oslo"], {"words": ["travel"]}),
        (
            "p3.tsv",
            "1\tpositive\tAda flew to Oslo\n2\tnegative\tBo left Rome\n",
            ["Ada flew to Oslo", "Bo left Rome"],
            {"1": "1", "2": "positive"},
        ),
        (
            "p6.csv",
            "name,size,note\nAda,S,ships to Oslo\nBo,M,ships to Rome\nCy,L,ships to Lima\n",
            ["ships to Oslo", "ships to Rome", "ships to Lima"],
            {"name": "Ada", "size": "S"},
        ),
        ("p12.csv", 'id,comment\n7,"Ada flew to Oslo, twice"\n', ["Ada flew to Oslo, twice"], {"id": "7"}),
        (
            "p14.tsv",
            'id\ttext\n1\t"Ada said hello\n2\tBo left\n3\tCy said "no"\n',
            ['"Ada said hello', "Bo left", 'Cy said "no"'],
            {"id": "1"},
        ),
        (
            "lines.tsv",
            'id\ttext\n1\t"Ada said\n""hello"""\n2\tBo left\n',
            ['Ada said\n"hello"', "Bo left"],
            {"id": "1"},
        ),
        ("short.csv", "id;Text\n1;Oslo\n2;\n", ["Oslo", ""], {"id": "1"}),
        (
            "titled.csv",
            "Tickets of May,\n\nTicket,Summary\n1,Ada flew to Oslo\n",
            ["Ada flew to Oslo"],
            {"Ticket": "1"},
        ),
        ("one.csv", 'comment\n"Ada flew to Oslo, twice"\n', ["Ada flew to Oslo, twice"], {}),
        (
            "nested.jsonl",
            '{"text": "Ada left", "tokens": [["Ada", 0, 3]], "sentences": [["Ada"]], "data": {}}',
            ["Ada left"],
            {"data": {}},
        ),
        (
            "kinds.csv",
            "1,text,Ada flew to Oslo\n2,text,Bo left Rome\n",
            ["Ada flew to Oslo", "Bo left Rome"],
            {"2": "text"},
        ),
        (
            "spam.tsv",
            "ham\tThanks Ada\nspam\tBo left Rome\nham\tCy saw Lima\n",
            ["Thanks Ada", "Bo left Rome", "Cy saw Lima"],
            {"1": "ham"},
        ),
        (
            "euro.csv",
            "1;Ada paid 3,50 euro\n2;Bo paid 2,10 euro\n",
            ["Ada paid 3,50 euro", "Bo paid 2,10 euro"],
            {"1": "1"},
        ),
        (
            "prose.csv",
            "Ada flew to Oslo, twice\nBo left Rome, once\n",
            ["Ada flew to Oslo, twice", "Bo left Rome, once"],
            {},
        ),
        (
            "short.tsv",
            'id\ttext\tx\n1\t"Ada said\ta\n2\tBo left\n3\tCy has 5"\tb\n',
            ['"Ada said', "Bo left", 'Cy has 5"'],
            {"x": "a"},
        ),
        ("paper.json", '{"title": "Ada flew to Oslo", "authors": [{"name": "Bo van Berg"}]}', ["Ada flew to Oslo"], {}),
        ("pandas.json", '{"id": {"0": 1}, "comment": {"0": "Ada flew to Oslo"}}', ["Ada flew to Oslo"], {"id": 1}),
        ("texts.json", '{"texts": ["Ada flew to Oslo"]}', ["Ada flew to Oslo"], {}),
        ("table.txt", "id,text\n1,Ada flew to Oslo\n", ["Ada flew to Oslo"], {"id": "1"}),
    ],
)
def test_a_table_gives_its_texts_and_keeps_its_fields(write, name, content, texts, fields):
    documents = to_tag(write(content, name))
    assert [document.text for document in documents] == texts
    assert documents[0].fields.items() >= fields.items()


def test_a_guess_is_announced_and_a_choice_is_asked_for(write, notices):
    to_tag(write("id,comment\n7,Ada flew to Oslo\n", "a.csv"))
    assert "'comment', the one field that holds prose" in notices.text
    path = write("id,subject,note\n7,Ada flew to Oslo,Bo went to Rome\n", "b.csv")
    with pytest.raises(NercrfError, match=r"b.csv, line 2: .*--text-column"):
        to_tag(path)
    assert [to_tag(path, text_column=column)[0].text for column in ("Note", 2)] == [
        "Bo went to Rome",
        "Ada flew to Oslo",
    ]


def test_a_tagged_corpus_is_announced(write, notices):
    assert sentences(to_tag(write(FILES["space.txt"]))) == WORDS
    assert "read as a corpus, since column 2 holds tags" in notices.text


def test_a_folder_gives_every_text_file(write, notices):
    names = ["a.txt", "b.md", "c.html", "labels.txt", "notice.txt", "source.txt"]
    for name in (*names, "d.pdf", ".git/config"):
        write(f"Ada wrote {name}", f"in/{name}")
    folder = write(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\xff", "in/e.png").parent
    assert [(document.text, document.fields) for document in to_tag(folder)] == [
        (f"Ada wrote {file_name}", {"source_file": file_name}) for file_name in names
    ]
    assert all(name in notices.text for name in ("d.pdf", "e.png", ".git"))


WORD = st.sampled_from(
    [
        "Ada",
        "Oslo",
        "O",
        "I",
        "B",
        "E",
        "S",
        "text",
        "word",
        "tag",
        "class",
        "form",
        "id",
        "label",
        "tokens",
        "1",
        "2",
        "12:01",
        "the",
        "flew",
        "#",
        "-",
        ".",
        "'tis",
        '"no"',
        "[1]",
        "x=1",
        "E-mail",
    ]
)
PHRASE = st.lists(WORD, min_size=1, max_size=5).map(" ".join)


@st.composite
def untidy_files(draw):
    """Prose, logs, chats and lists have lines of like shape, and tables have them exactly."""
    separator, width = draw(st.sampled_from([" ", ": ", ", ", ",", "\t", ";", " | "])), draw(st.integers(1, 4))
    row = st.lists(st.one_of(WORD, PHRASE), min_size=width, max_size=width).map(separator.join)
    rows = draw(st.lists(st.one_of(row, row, row, PHRASE, st.just("")), min_size=1, max_size=8))
    return draw(st.sampled_from(["a.txt", "a.log", "a.md", "a.csv", "a.tsv"])), "\n".join(rows) + "\n"


@settings(max_examples=600)
@given(untidy_files())
@pytest.mark.slow
def test_every_character_comes_back_or_is_named(write, file):
    name, content = file
    findings = Findings()
    try:
        documents = list(read_texts(write(content, name), findings=findings))
    except NercrfError as error:
        assert name in str(error)
        assume(False)  # Refusing every file would not pass.
    kinds = {problem.kind for problem in findings.problems}
    assume("a corpus as input" not in kinds)
    titles = [content.splitlines()[problem.line - 1] for problem in findings.problems if problem.kind == TITLES]
    cells = [str(cell) for document in documents for cell in document.fields.values()]
    header = [*(documents[0].fields if documents else ()), "text"]
    kept = Counter("".join([*titles, *cells, *header, *(document.text for document in documents)]))
    if any(document.record for document in documents):
        assert not Counter(re.sub(r'[\s,;|"]', "", content)) - kept
    elif documents:
        assert [document.text for document in documents] == content.splitlines()
    else:
        assert len([line for line in content.splitlines() if line.strip(",;| \t")]) <= 1 + len(titles)


def test_excel_cells_read_as_excel_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([1, "Marie Curie_x000D_\nLondon"])
    book.create_sheet("macros").append(["hidden"])
    book["macros"].sheet_state = "veryHidden"
    book.save(path := tmp_path / "a.xlsx")
    assert [document.text.split() for document in to_tag(path)] == [["Marie", "Curie", "London"]]
    book.active.append([2, '=B2&" again"'])
    book.save(path)
    with pytest.raises(NercrfError, match="line 3: the cell B3 has a formula but no result"):
        to_tag(path)
