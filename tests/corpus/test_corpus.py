"""Every format, its ordinary variations, and its errors."""

import csv
import gzip
import io
import json
import re

import datasets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import keys, mentions

from nercrf import Document, NercrfError, ReadOptions, Span, convert, inspect_data, read_corpus
from nercrf.corpus import source
from nercrf.corpus.writers import conll_rows

WORDS = [["Ada", "Löv", "saw", "#Oslo", "."], ["#", "Bo", '"', ","]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "O"], ["O", "B-PER", "O", "O"]]
EXPECTED = [("Ada Löv", "PER"), ("#Oslo", "LOC"), ("Bo", "PER")]
TEXTS = [" ".join(words) for words in WORDS]
SPANS = [[[0, 7, "PER"], [12, 17, "LOC"]], [[2, 4, "PER"]]]
NAMES = ["O", "B-LOC", "B-PER", "I-PER"]
IDS = [[NAMES.index(tag) for tag in tags] for tags in TAGS]


def columns(row, before="", between="\n", tags=TAGS, quote=False):
    def cell(word):
        return '"' + word.replace('"', '""') + '"' if quote and word in '",' else word

    blocks = [
        before.format(text=TEXTS[number])
        + "".join(
            row.format(
                word=cell(word),
                tag=tag,
                index=index,
                sentence=number + 1,
                first=f"Sentence: {number + 1}" * (index == 1),
            )
            + "\n"
            for index, (word, tag) in enumerate(zip(words, own, strict=True), 1)
        )
        for number, (words, own) in enumerate(zip(WORDS, tags, strict=True))
    ]
    return between.join(blocks)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(header, *cells):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *zip(*cells, strict=True)])
    return text.getvalue()


def spanned(record):
    return [record(text, spans) for text, spans in zip(TEXTS, SPANS, strict=True)]


def objects(spans, start="start", end="end"):
    return [{start: span[0], end: span[1], "label": span[2]} for span in spans]


def label_studio(text, spans):
    result = [
        {"type": "labels", "value": {"start": a, "end": b, "text": text[a:b], "labels": [label]}}
        for a, b, label in spans
    ]
    return {
        "data": {"body": text},
        "annotations": [{"result": [*result, {"type": "relation"}]}, {"was_cancelled": True, "result": []}],
    }


FILES = {
    "space.txt": columns("{word} {tag}"),
    "tab.txt": columns("{word}\t{tag}", between=" \t\n\n"),
    "pipe.txt": columns("{word}|{tag}"),
    "padded.txt": columns("  {word}    {tag}  "),
    "trailing-tab.txt": columns("{word}\t{tag}\t"),
    "tag-first.bio": columns("{tag}\t{word}"),
    "chunks.txt": "-DOCSTART- -X- -X- O\n\n" + columns("{word} NN I-NP {tag}"),
    "comments.txt": columns("{word} {tag}", before="# sent_id = 4\n# a note\n"),
    "middle.iob2": columns("{index}\t{word}\t{tag}\t-\tname", before="# text = {text}\n"),
    "nested.tsv": columns("{index}\t{word}\t{tag}\tO", before="#\turl\t[date]\n"),
    "misc.conllu": columns(
        "{index}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tGloss=x|NER={tag}",
        before="# text = {text}\n1-2\tab" + "\t_" * 8 + "\n",
    ),
    "kaggle.csv": "Sentence #,Word,POS,Tag\n" + columns("{first},{word},NN,{tag}", between="", quote=True),
    "semicolon.csv": "My corpus;;\n\nlabel;token;sent_id\n"
    + columns("{tag};{word};{sentence}", between=";;\n", quote=True),
    "ids.tsv": columns("{sentence}\t{word}\t{tag}", between=""),
    "iob1.txt": columns("{word} {tag}").replace("B-", "I-"),
    "bare.txt": columns("{word} {tag}").replace("B-", "").replace("I-", ""),
    "lower.txt": columns("{word} {tag}").replace("B-", "b-").replace("I-", "i-"),
    "suffix.txt": re.sub(r"([BI])-(\w+)", r"\2_\1", columns("{word} {tag}")),
    **{
        f"{name}.txt": columns(
            "{word} {tag}",
            tags=[["B-PER", f"{end}-PER", "O", f"{single}-LOC", "O"], ["O", f"{single}-PER", "O", "O"]],
        )
        for name, end, single in (("bioes", "E", "S"), ("bilou", "L", "U"))
    },
    "tokens.json": lines(
        {"tokens": words, "ner_tags": tags, "pos_tags": IDS[0]} for words, tags in zip(WORDS, TAGS, strict=True)
    ),
    "array.json": json.dumps(
        [{"words": words, "labels": tags} for words, tags in zip(WORDS, TAGS, strict=True)], indent=2
    ),
    "by-column.json": json.dumps({"tokens": WORDS, "tags": TAGS}),
    "wrapped.json": json.dumps(
        {"version": 1, "data": spanned(lambda text, spans: {"text": text, "entities": spans})}, indent=1
    ),
    "doccano-old.jsonl": lines(spanned(lambda text, spans: {"id": 1, "text": text, "labels": spans})),
    "doccano-data.jsonl": lines(spanned(lambda text, spans: {"data": text, "label": spans})),
    "doccano-new.jsonl": lines(
        spanned(
            lambda text, spans: {
                "text": text,
                "entities": objects(spans, "start_offset", "end_offset"),
                "relations": [],
            }
        )
    ),
    "prodigy.jsonl": lines(
        [
            {"text": "No", "spans": objects([[0, 2, "PER"]]), "answer": "reject"},
            {"text": "No", "answer": "ignore"},
            *spanned(
                lambda text, spans: {
                    "text": text,
                    "tokens": [{"text": "x", "start": 0, "end": 1}],
                    "spans": objects(spans),
                    "answer": "accept",
                }
            ),
        ]
    ),
    "label-studio.json": json.dumps([*spanned(label_studio), {"data": {"body": "Not done"}, "annotations": []}]),
    "spacy.json": json.dumps(spanned(lambda text, spans: [text, {"entities": spans}]), indent=1),
    "spacy.jsonl": lines(spanned(lambda text, spans: [text, {"entities": spans}])),
    "spacy2.json": json.dumps(
        [
            {
                "paragraphs": [
                    {
                        "sentences": [
                            {"tokens": [{"orth": word, "ner": tag} for word, tag in zip(*both, strict=True)]}
                            for both in zip(WORDS, TAGS, strict=True)
                        ]
                    }
                ]
            }
        ]
    ),
    "from-zero.tsv": "".join(
        f"{index}\t{word}\t{tag}" + "\tbn:01\tlink" * (tag == "B-LOC") + "\n"
        for both in zip(WORDS, TAGS, strict=True)
        for index, (word, tag) in enumerate(zip(*both, strict=True))
    ),
    "notes.tsv": columns("{word}\t{tag}").replace("B-LOC", "B-LOC\tbn:01"),
    "numbered.csv": "token_id,token,tag\n" + columns("{index},{word},{tag}", between="", quote=True),
    "spaced.csv": "sentence_id, word , tag\n" + columns("{sentence},{word}, {tag}", between="", quote=True),
    "tweets.csv": "token,tag,tweet_id\n" + columns("{word},{tag},{sentence}0", between="", quote=True),
    "wikiann.txt": columns("en:{word}\t{tag}"),
    "wikiner.txt": columns("{word}|NN|{tag}").replace("\n", " ").replace("  ", "\n"),
    "slashes.txt": columns("{word}/{tag}").replace("\n", " ").replace("  ", "\n"),
    "pos.jsonl": lines(
        {"tokens": words, "tags": ["NN"] * len(words), "entities": tags}
        for words, tags in zip(WORDS, TAGS, strict=True)
    ),
    "pandas.json": json.dumps({"tokens": dict(enumerate(WORDS)), "tags": dict(enumerate(TAGS))}),
    "pandas-split.json": json.dumps({"columns": ["tokens", "tags"], "data": list(zip(WORDS, TAGS, strict=True))}),
    "text-lists.csv": table(["text", "labels"], WORDS, TAGS),
    "titled.csv": "sep=,\nMy corpus,\n  \n" + table(["tokens", "tags"], [f" {own} " for own in WORDS], TAGS) + " \n",
    "numpy.csv": table(["tokens", "tags"], map(np.array, WORDS), map(np.array, TAGS)),
    "sentences.csv": table(["Sentence #", "Sentence", "Tag"], ["Sentence: 1", "Sentence: 2"], TEXTS, TAGS),
    "commas.csv": table(["sentence", "word_labels"], TEXTS, map(",".join, TAGS)),
    "spacy.csv": table(["text", "annotation"], TEXTS, [{"entities": list(map(tuple, own))} for own in SPANS]),
    "spacy-groups.jsonl": lines(spanned(lambda text, spans: {"text": text, "spans": {"sc": objects(spans)}})),
    "lists.csv": table(["tokens", "tags"], WORDS, TAGS),
}
VARIATIONS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "cp1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "blank-lines-around": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def sentences(documents):
    return [document.word_texts[first:stop] for document in documents for first, stop in document.sentences()]


@pytest.mark.parametrize("name", FILES)
def test_formats_and_their_variations_read_alike(write, name):
    for variation, encode in VARIATIONS.items():
        documents = read_corpus(write(encode(FILES[name]), name)).documents
        assert (variation, mentions(documents), sentences(documents)) == (variation, EXPECTED, WORDS)


def test_d7_integer_tags_need_names(write, tmp_path):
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


@pytest.mark.parametrize("text", [{}, {"text": "Ada Lovelace left"}])
def test_offsets_that_count_words_are_asked_about(write, text):
    path = write(lines([text | {"tokens": ["Ada", "Lovelace", "left"], "ner": [[0, 1, "PER"]]}]), "a.jsonl")
    with pytest.raises(NercrfError, match="--offsets words"):
        read_corpus(path)
    for unit, name in (("words", "Ada"), ("words-inclusive", "Ada Lovelace")):
        assert mentions(read_corpus(path, ReadOptions(offsets=unit)).documents) == [(name, "PER")]


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        ({"text": "Ada", "entities": [], "label": [[0, 3, "PER"]]}, "spans in another field"),
        ({"text": "Ada", "label": {"name": {"Ada": [[0, 2]]}}}, "no labels"),
        (
            {"data": {"text": "Ada"}, "annotations": [{"result": [{"type": "taxonomy", "value": {"start": 0}}]}]},
            "other kinds of region",
        ),
    ],
)
def test_labels_that_are_not_read_are_reported(write, record, kind):
    assert [own["kind"] for own in inspect_data(write(lines([record]), "a.jsonl"))["problems"]] == [kind]


def test_converted_tasks_read_again_and_unwritten_formats_are_refused(write, tmp_path):
    tasks = write(FILES["label-studio.json"], "tasks.json")
    convert(tasks, tmp_path / "out.jsonl")
    assert mentions(read_corpus(tmp_path / "out.jsonl").documents) == EXPECTED
    for name in ("out.jsonl.gz", "out.parquet"):
        with pytest.raises(NercrfError, match="are not written"):
            convert(tasks, tmp_path / name)


def test_d1_hash_words_and_comments(write):
    (document,) = read_corpus(write("# sent_id = 4\n#Oslo B-LOC\n")).documents
    assert (document.word_texts, keys(document), list(document.word_lines)) == (
        ["#Oslo"],
        [(0, 5, "LOC")],
        [2],
    )


def test_d2_utf16_offsets(write):
    for spans, options in (
        ([[3, 6, "PER"]], None),
        ([[2, 5, "PER"]], None),
        ([[3, 6, "PER"]], ReadOptions(offsets="utf-16")),
    ):
        corpus = read_corpus(write(lines([{"text": "😀 Ada left", "label": spans}]), "a.jsonl"), options)
        assert keys(corpus.documents[0]) == [(2, 5, "PER")]
        assert len(corpus.findings.problems) == (spans[0][0] == 3 and options is None)


def test_d3_spans_that_cut_carry_spaces_or_nest(write):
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
    assert {(own["kind"], own["line"]) for own in summary["problems"]} == {
        ("spans that cut a word", 1),
        ("spans with edge spaces", 2),
        ("overlapping spans", 2),
    }


@pytest.mark.parametrize("prefix", ["", "B-"])
def test_d8_type_names_stay_whole(write, prefix):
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


def test_flags_override_detection(write):
    path = write("Москва~x~B-LOC~B-GPE\n".encode("cp1251"))
    options = ReadOptions(encoding="cp1251", separator="~", word_column=1, tag_column=-1)
    assert mentions(read_corpus(path, options).documents) == [("Москва", "GPE")]


@pytest.mark.parametrize(
    "text",
    [
        "I met Ada\nI met Bo\n",
        "Plan B\nVitamin E\n",
        "U-turn ahead\n",
        "Ada\nBo\n",
        "[1] Ada left\n",
        "1\tAda left us\n2\tBo did too\n",
        "Route 66\nArea 51\n",
        "text, and more\nAda, too\n",
    ],
)
def test_plain_text_is_not_taken_for_columns(write, text):
    assert [
        own.text for own in read_corpus(write(text), ReadOptions(ignore_labels=True)).documents
    ] == text.splitlines()


def test_words_without_tags_are_kept(write):
    assert sentences(read_corpus(write(columns("{word}")), ReadOptions(ignore_labels=True)).documents) == WORDS


def test_document_marks_and_unknown_words(write):
    marked = read_corpus(write("-DOCSTART- O\n\na O\n\nb ?\n\n-DOCSTART- O\n\nc B-X\n")).documents
    assert [(own.text, own.unlabelled) for own in marked] == [("a\nb", [(2, 3)]), ("c", [])]
    assert len(read_corpus(write("a O\n\nb B-X\n")).documents) == 2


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
    found = {(own["kind"], own["file"].rpartition("/")[2], own["line"]) for own in summary["problems"]}
    assert found >= {
        ("ill-formed tags", "x-train.txt", 8),
        ("similar type names", "x-train.txt", 9),
        ("types missing from a split", "x.testb", 7),
        ("sentences shared with train", "x.testb", 1),
    }
    assert "I-LOC cannot follow B-PER" in cli("inspect", folder).out


@st.composite
def labelled_documents(draw):
    word = st.sampled_from(
        [
            "Ada",
            "#",
            "#x",
            '"',
            '""',
            ",",
            "O",
            "I",
            "B-PER",
            "1",
            "=",
            "😀",
            "Zoë",
            "New York",
            "<b>",
            "[",
            "{",
        ]
    )
    document = Document.from_words(
        ["Start", "here", "now"], *draw(st.lists(st.lists(word, min_size=1, max_size=6), max_size=3))
    )
    spans = [document.span_of_words(0, 1, "PER")]
    for first, stop in list(document.sentences())[1:]:
        while first < stop:
            end, label = draw(st.integers(first + 1, stop)), draw(st.sampled_from([None, "PER", "a-b"]))
            spans += [document.span_of_words(first, end, label)] if label else []
            first = end
    document.entities = spans
    return document


@given(
    st.lists(labelled_documents(), min_size=1, max_size=3),
    st.sampled_from(
        [
            *(("conll", own) for own in ("iob1", "iob2", "bioes", "bilou", "bmes")),
            *((own, "bio") for own in ("jsonl", "doccano", "label-studio")),
        ]
    ),
)
def test_round_trips(tmp_path, documents, target):
    convert(documents, tmp_path / "out", format=target[0], scheme=target[1])
    again = read_corpus(tmp_path / "out").documents
    assert [(own.text, keys(own)) for own in again] == [(own.text, keys(own)) for own in documents]
    assert target[0] not in ("conll", "jsonl") or sentences(again) == sentences(documents)
