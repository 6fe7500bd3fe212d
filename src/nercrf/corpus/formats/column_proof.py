"""Whether lines are running text, or a corpus with a word on each."""

import re
from collections.abc import Sequence

from nercrf.corpus.formats.column_jobs import is_conllu, is_index, word_column
from nercrf.corpus.formats.column_sample import DOCUMENT_MARK, Sample
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.files import names
from nercrf.files.headers import is_declared_table
from nercrf.files.names import is_prose, share
from nercrf.files.source import Source

_COLUMN_SUFFIXES = (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
_TYPED = re.compile(r"[BIESLUM][-_][^\W\d]\w|[bi]-[A-Z]|[A-Z]{2,}[-_][BI]$")
_METADATA = re.compile(r"#\s*[\w.:-]+\s*=|#\s*new(?:doc|par)|#\t")
_LABEL = re.compile(r"[A-Za-z][\w/-]*")


def _are_sentences(words: Sequence[str]) -> bool:
    """As against a list of names."""
    has_stops = any(word in (".", "!", "?", "。") for word in words)
    return has_stops or (len(words) >= 20 and share(words, lambda word: word.islower() or len(word) == 1) > 0.5)


def _is_word_list(source: Source, sample: Sample) -> bool:
    """One short word on each line, in runs that blank lines divide."""
    lines, words = "".join(line for _, line in source.head).strip().splitlines(), [row[0] for row in sample.rows]
    is_single = all(len(line.split()) <= 1 or _METADATA.match(line) or DOCUMENT_MARK in line for line in lines)
    is_short = share(words, lambda word: len(word) <= 15 and "。" not in word[1:]) > 0.9
    has_runs = 0 < sum(not line.strip() for line in lines) < len(words) / 2
    return sample.table.width == 1 and is_single and is_short and has_runs and _are_sentences(words)


def _are_surely_tags(column: Sequence[str], *, has_blocks: bool) -> bool:
    typed = {value for value in set(column) if _TYPED.match(value)}
    if share(column, looks_like_tag) > 0.9 and typed:
        continues = any(value[0] == "B" and f"{letter}{value[1:]}" in typed for value in typed for letter in "IELM")
        return "O" in column or continues or (has_blocks and len(column) > 4)
    is_long = len(column) >= 20
    if column.count("O") > len(column) / 2 and share(column, _LABEL.fullmatch) > 0.9:
        return has_blocks or is_long
    return has_blocks and is_long and set(column) in ({*"BMES"}, {*"BIES"}, {*"BI"}, {*"BIO"})


def proof_of_words(source: Source, sample: Sample) -> str | None:
    """What shows that every line is one word of a corpus, with nothing else that is text."""
    table, is_table, has_blocks = sample.table, is_declared_table(source), source.has_blocks
    if _is_word_list(source, sample):
        return "each line is one word, and blank lines divide sentences"
    if not sample.is_regular or sample.regularity < 0.95:
        return None
    if is_conllu(sample):
        return "its rows have the ten columns of CoNLL-U"
    has_title = any(line.strip() for _, line in source.head[: max(table.header_line - 1, 0)])
    columns = sample.columns
    if (has_title and not is_table) or any(map(is_prose, columns)):
        return None
    for number, column in enumerate(columns, 1):
        if _are_surely_tags(column, has_blocks=has_blocks or bool(table.header)):
            return f"column {number} holds tags"
    words = columns[word_column(source, sample)]
    if is_table and names.find(table.header, names.SENTENCE) and names.find(table.header, names.WORD):
        return "its header names words and sentences"
    if table.separator == "\t" and is_index(columns[0]) and has_blocks and _are_sentences(words):
        return "its words are numbered in each sentence"
    return None


def why_surely_columns(source: Source, sample: Sample) -> str | None:
    """The reason to read a word from each line, even in a file that was given as text."""
    options = source.options
    if options.format or options.separator or options.tag_column or (options.word_column and sample.is_regular):
        return "its columns were given"
    if source.suffix in _COLUMN_SUFFIXES:
        return f"the name ends in {source.suffix}"
    return proof_of_words(source, sample)


def why_columns(source: Source, sample: Sample) -> str | None:
    """The same for a file that was given as labelled data, which takes less."""
    table = sample.table
    if reason := why_surely_columns(source, sample):
        return reason
    if table.header:
        return f"line {table.header_line} is a header"
    has_numbers = all(row[-1].isdecimal() for row in sample.rows)
    if not (sample.is_regular and (sample.has_tags or has_numbers or table.separator == "\t")):
        return None
    words = sample.columns[word_column(source, sample)]
    return f"most lines have {table.width} columns" if share(words, lambda word: " " in word) <= 1 / 3 else None
