"""Every format, its ordinary variations, and its errors."""

import gzip
import json

import datasets
import pytest
from samples import EXPECTED, FILES, IDS, NAMES, VARIATIONS, WORDS, lines, sentences, spanned
from tiny import keys, mentions

from nercrf import Document, NercrfError, ReadOptions, Span, inspect_data, read_corpus
from nercrf.corpus.formats.columns import conll_rows
from nercrf.files import source


@pytest.mark.parametrize("name", FILES)
def test_formats_and_their_variations_read_alike(write, name):
    for variation, encode in VARIATIONS.items():
        documents = read_corpus(write(encode(FILES[name]), name)).documents
        assert (variation, mentions(documents), sentences(documents)) == (variation, EXPECTED, WORDS)


def test_integer_tags_need_names(write, tmp_path):
    path = write(lines({"tokens": words, "tags": ids} for words, ids in zip(WORDS, IDS, strict=True)), "data.jsonl")
    with pytest.raises(NercrfError, match=r"line 1: .*--labels"):
        read_corpus(path)
    for labels in (NAMES, ",".join(NAMES), write("\n".join(NAMES), "names")):
        assert mentions(read_corpus(path, ReadOptions(labels=labels)).documents) == EXPECTED
    write(json.dumps({name: index for index, name in reversed(list(enumerate(NAMES)))}), "label.json")
    assert mentions(read_corpus(path).documents) == EXPECTED


def test_datasets_parquet_and_documents(tmp_path):
    features = datasets.Features(
        {
            "tokens": datasets.List(datasets.Value("string")),
            "ner_tags": datasets.List(datasets.ClassLabel(names=NAMES)),
        }
    )
    dataset = datasets.Dataset.from_dict({"tokens": WORDS, "ner_tags": IDS}, features)
    dataset.to_parquet(tmp_path / "data.parquet")
    datasets.DatasetDict(train=dataset, test=dataset).save_to_disk(tmp_path / "saved")
    documents = spanned(lambda text, spans: Document(text, [Span(*span) for span in spans]))
    for data in (
        dataset,
        dataset.with_format("numpy"),
        {"test": dataset},
        tmp_path / "data.parquet",
        tmp_path / "saved",
        documents,
    ):
        assert mentions(read_corpus(data, split="test").documents) == EXPECTED


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_brat(write, line_end):
    text = write(f"Hi{line_end}Ada Löv saw Oslo", "a.txt")
    write("T1\tPER 3 10\tAda Löv\nR1\tSaw Arg1:T1 Arg2:T2\nT2\tLOC 15 19\tOslo\n#1\tNote T1\tx\n", "a.ann")
    for data in (text, text.with_suffix(".ann"), text.parent):
        assert mentions(read_corpus(data).documents) == [("Ada Löv", "PER"), ("Oslo", "LOC")]


def test_brat_offsets_are_converted_beside_a_span_with_gaps(write):
    write("Hi\r\nAda saw old Oslo", "a.txt")
    annotations = write("T1\tPER 3 6\tAda\nT2\tX 7 10;15 19\tsaw Oslo\n", "a.ann")
    assert mentions(read_corpus(annotations).documents) == [("Ada", "PER"), ("saw old Oslo", "X")]


def test_hash_words_and_comments(write):
    (document,) = read_corpus(write("# sent_id = 4\n#Oslo B-LOC\n")).documents
    assert (document.word_texts, keys(document), list(document.word_lines)) == (
        ["#Oslo"],
        [(0, 5, "LOC")],
        [2],
    )


def test_spans_that_cut_carry_spaces_or_nest(write):
    records = [
        {"text": "pro-Ada rally", "label": [[4, 7, "PER"]]},
        {"text": "see Oslo Bank now", "label": [[3, 14, "ORG"], [4, 8, "LOC"]]},
    ]
    path = write(lines(records), "a.jsonl")
    cut, nested = read_corpus(path).documents
    assert conll_rows(cut) == "pro-\tO\nAda\tB-PER\nrally\tO\n\n"
    assert (keys(nested), conll_rows(nested).split()[1::2]) == (
        [(4, 13, "ORG"), (4, 8, "LOC")],
        ["O", "B-ORG", "I-ORG", "O"],
    )
    summary = inspect_data(path)
    assert summary["entities"] == 3
    assert {(problem["kind"], problem["line"]) for problem in summary["problems"]} == {
        ("spans that cut a word", 1),
        ("spans with edge spaces", 2),
        ("overlapping spans", 2),
    }


@pytest.mark.parametrize("prefix", ["", "B-"])
def test_type_names_stay_whole(write, prefix):
    types = ["creative-work", "GPE_LOC", "AI/ML-term", "E-mail"]
    assert mentions(read_corpus(write("".join(f"a O\nb {prefix}{name}\n" for name in types))).documents) == [
        ("b", name) for name in types
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Ada B-PER\nleft O\nnow\nthen O\n", "line 3: the row 'now' has 1 column"),
        ("a.txt", "Ada B-PER\nNew York B-LOC\nleft O\n", "line 2: .* has 3 column"),
        ("a.txt", "Ada B-PER\nleft O\nOslo X-LOC\n", "line 3: unknown tag 'X-LOC'"),
        ("a.txt", "Ada B-PER\nleft O\nnow 0\nthen O\n", "line 3: .*letter O mistyped"),
        ("a.txt", "Ada B-PER B-LOC\nleft O O\n", "columns 2 and 3 .*--tag-column"),
        ("a.txt", "Zoë B-PER\n".encode() + b"\xff O\n", "line 2: these bytes are not utf-8.*--encoding"),
        ("a.txt", "Москва B-LOC\n".encode("cp1251"), "line 1: .*--encoding"),
        ("a.txt", gzip.compress(b"Ada B-PER\n" * 99)[:-12], "cannot read the file"),
        ("a.jsonl", '{"text": "a", "label": []}\n{"text": \n', "line 2: not valid JSON"),
        (
            "a.json",
            '[\n{"text": "a", "label": []},\n{"text": "b", "label": [[0, 9, "X"]]}\n]',
            "line 3: .* outside the text",
        ),
        ("a.json", '[\n{"text": "a", "label": []},\n', "not valid JSON"),
        (
            "a.jsonl",
            '{"text": "Ada", "spans": [{"start": 0, "end": 2, "label": "X", "text": "Ada"}]}',
            "holds 'Ad', but the file says 'Ada'",
        ),
        (
            "a.jsonl",
            '{"text": "Ada", "spans": [{"start": 0, "label": "X"}]}',
            "needs a start, an end and a label",
        ),
        (
            "a.jsonl",
            '{"text": "Ada", "annotations": [{"start_offset": 0, "end_offset": 3, "label": 7}]}',
            "--labels",
        ),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["O"]}', "line 1: the record has 2 words and 1 tags"),
        ("a.jsonl", '{"title": "a"}', "--word-column"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 200 + "]" * 200 + "}", "nested more than 100"),
        ("a.json", "[" * 100_000, "nested more than 100"),
        ("a.parquet", "PAR1", "cannot read the table"),
        ("a.pkl", "x", "pickle"),
        ("a.ann", "T1\tPER 0 1\ta\n", "a.txt, which is not beside"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_errors_name_file_line_and_cause(write, name, content, message):
    with pytest.raises(NercrfError, match=f"{name}.*{message}"):
        read_corpus(write(content, name))


def test_an_endless_line_is_refused(write, monkeypatch):
    monkeypatch.setattr(source, "MAX_RECORD_CHARACTERS", 50)
    with pytest.raises(NercrfError, match="line 2: the line has more than 50"):
        read_corpus(write("a O\n" + "b" * 99))


def test_document_marks_and_unknown_words(write):
    marked = read_corpus(write("-DOCSTART- O\n\na O\n\nb ?\n\n-DOCSTART- O\n\nc B-X\n")).documents
    assert [(span.text, span.unlabelled) for span in marked] == [("a\nb", ((2, 3),)), ("c", ())]
    assert len(read_corpus(write("a O\n\nb B-X\n")).documents) == 2


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value


#Text=Mira Holt left
1-1\t0-4\tMira\t*[1]|*[2]\tPER[1]|FIRST[2]\t
1-2\t5-9\tHolt\t*[1]\tPER[1]\t
1-3\t10-14\tleft\t_\t_\t
"""
HIPE = """TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tMISC
# hipe2022:document_id = 1
Mira\tB-pers\tO\t_
left\tO\tO\tNoSpaceAfter
.\tO\tO\tEndOfLine|EndOfSentence
Bergen\tB-loc\tO\t_
"""
QUOTED = {"value": {"start": 0, "end": 4, "text": "Mira", "labels": ["PER"]}}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("f2.tsv", WEBANNO, [(0, 9, "PER"), (0, 4, "FIRST")]),
        (
            "f3.txt",
            "101|t|Aspirin eases migraine.\n101|a|Nausea was rare.\n"
            "101\t24\t30\tNausea\tDisease\tX3\n101\tCID\tX1\tX3\n",
            [(24, 30, "Disease")],
        ),
        ("f5.json", [{"tokenized_text": ["Mira", "Holt", "left"], "ner": [[0, 1, "PER"]]}], [(0, 9, "PER")]),
        (
            "f5.json",
            {"sentences": [["Mira", "left"], ["Bergen", "waits"]], "ner": [[[0, 0, "PER"]], [[2, 2, "LOC"]]]},
            [(0, 4, "PER"), (10, 16, "LOC")],
        ),
        ("f6.json", {"text": "苏州下雨了。", "label": {"address": {"苏州": [[0, 1]]}}}, [(0, 2, "address")]),
        (
            "f7.json",
            {"full_text": "Mira left", "spans": [{"entity_type": "PER", "start_position": 0, "end_position": 4}]},
            [(0, 4, "PER")],
        ),
        ("f7.json", {"text": "Mira Holt left", "entities": [{"pos": [0, 9], "type": "PER"}]}, [(0, 9, "PER")]),
        (
            "f8.json",
            [{"data": {"text": "A note on her", "note_body": "Mira left"}, "annotations": [{"result": [QUOTED]}]}],
            [(0, 4, "PER")],
        ),
        ("f10.tsv", HIPE, [(0, 4, "pers"), (11, 17, "loc")]),
        (
            "d15.jsonl",
            {"text": "😀张三在北京工作了", "label": [[2, 4, "PER"], [5, 7, "LOC"]]},
            [(1, 3, "PER"), (4, 6, "LOC")],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_public_formats_need_no_flags(write, name, content, expected):
    (document,) = read_corpus(write(content if isinstance(content, str) else json.dumps(content), name)).documents
    assert keys(document) == expected


def test_sentences_end_where_misc_says(write):
    assert sentences(read_corpus(write(HIPE, "a.tsv")).documents) == [["Mira", "left", "."], ["Bergen"]]


def test_brat_triggers_and_a_counted_byte_order_mark(write):
    write("\ufeffAda flew to Oslo", "a.txt")
    annotations = write("T1\tPER 1 4\tAda\nT2\tTravel 5 9\tflew\nE1\tTravel:T2 Who:T1\nT3\tLOC 13 17\tOslo\n", "a.ann")
    assert mentions(read_corpus(annotations).documents) == [("Ada", "PER"), ("Oslo", "LOC")]


def test_label_studio_blocks_are_separate_documents(write):
    path = write("-DOCSTART- -X- O\nAda -X- _ B-PER\nleft -X- _ O\n\nOslo -X- _ B-LOC\n", "a.conll")
    assert [document.text for document in read_corpus(path).documents] == ["Ada left", "Oslo"]


@pytest.mark.parametrize("header", ["sentence_id, word, tag\n", ""])
def test_spaces_after_commas(write, header):
    rows = "1, Ada, B-PER\n1, left, O\n2, Oslo, B-LOC\n2, waits, O\n"
    assert sentences(read_corpus(write(header + rows, "a.csv")).documents) == [["Ada", "left"], ["Oslo", "waits"]]


@pytest.mark.parametrize(
    "content",
    [
        "Zoë B-PER\nCafé O\nna".encode() + b"\xefve O\n",
        "张三 B-PER\n在 O\n北京 B-LOC\n".encode("gbk"),
        "Анна B-PER\nживёт O\n".encode("cp1251"),
    ],
    ids=["damaged", "gbk", "cp1251"],
)
def test_other_encodings_are_not_guessed(write, content):
    with pytest.raises(NercrfError, match="--encoding"):
        read_corpus(write(content))


@pytest.mark.parametrize(
    ("name", "content", "kind", "line"),
    [
        ("a.jsonl", '{"tokens": ["Ada"], "tags": ["B-PER"]}\n{"tokens": [NaN], "tags": ["O"]}', "missing words", 2),
        ("a.csv", "sentence_id,word,tag\n0,Ada,B-PER\n0,left,O\n1,Hi,O\n0,again,O\n", "sentence ids that return", 5),
        ("a.tsv", "0\tAda\tB-PER\n0\tleft\tO\n1\tHi\tO\n0\tagain\tO\n", "sentence ids that return", 4),
    ],
)
def test_damage_from_tables_is_reported(write, name, content, kind, line):
    assert [(problem.kind, problem.line) for problem in read_corpus(write(content, name)).findings.problems] == [
        (kind, line)
    ]


def test_the_dash_tag_names_its_flag(write):
    path = write("Ada B-PER\nleft O\nOslo -\nnow O\n")
    with pytest.raises(NercrfError, match=r"line 3: .*--unknown-tag -"):
        read_corpus(path)
    assert read_corpus(path, ReadOptions(unknown_tag="-")).documents[0].unlabelled == ((9, 13),)
