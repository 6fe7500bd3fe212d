"""Two labelled sentences in every format that is read."""

import csv
import gzip
import io
import json
import re

import numpy as np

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
            for index, (word, tag) in enumerate(zip(words, word_tags, strict=True), 1)
        )
        for number, (words, word_tags) in enumerate(zip(WORDS, tags, strict=True))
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
    "titled.csv": "sep=,\nMy corpus,\n  \n"
    + table(["tokens", "tags"], [f" {sentence} " for sentence in WORDS], TAGS)
    + " \n",
    "numpy.csv": table(["tokens", "tags"], map(np.array, WORDS), map(np.array, TAGS)),
    "sentences.csv": table(["Sentence #", "Sentence", "Tag"], ["Sentence: 1", "Sentence: 2"], TEXTS, TAGS),
    "commas.csv": table(["sentence", "word_labels"], TEXTS, map(",".join, TAGS)),
    "spacy.csv": table(
        ["text", "annotation"], TEXTS, [{"entities": list(map(tuple, sentence_spans))} for sentence_spans in SPANS]
    ),
    "spacy-groups.jsonl": lines(spanned(lambda text, spans: {"text": text, "spans": {"sc": objects(spans)}})),
    "lists.csv": table(["tokens", "tags"], WORDS, TAGS),
}
VARIATIONS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "blank-lines-around": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def sentences(documents):
    return [document.word_texts[first:stop] for document in documents for first, stop in document.sentences()]
