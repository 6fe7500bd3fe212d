"""The jobs of the columns, in a file that has one word on a line."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from nercrf.core.errors import excerpt
from nercrf.core.tags import Tag, spans_of
from nercrf.corpus.formats.column_sample import DOCUMENT_MARK, Sample
from nercrf.corpus.formats.tags import looks_like_tag
from nercrf.files import names
from nercrf.files.headers import report_titles
from nercrf.files.names import share
from nercrf.files.source import Source
from nercrf.files.tables import Table

NESTED_LAYER = "a nested layer"
_INDEX = re.compile(r"\d+(?:[-.]\d+)?")
_CHUNK_TYPES = frozenset(
    ["NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "PC", "VC"]
)
_CONLLU_COLUMNS = 10
_TagChoice = Callable[[Source, Sample, list[int]], int | None]
_NEW_DOCUMENT = re.compile(
    rf'[ \t"]*{DOCUMENT_MARK}|#+\s*(?:newdoc|begin document|doc(?:ument)?_id\s*=)|# \w+:document_id\s*='
)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The jobs of the columns, from 0, in a file with a word on each line."""

    word: int = 0
    tag: int | None = None
    layers: Sequence[int] = ()
    """Further columns of tags."""
    index: int | None = None
    sentence: int | None = None
    document: int | None = None
    misc: int | None = None
    """The column of notes, such as SpaceAfter=No."""
    misc_key: str | None = None
    """The note that holds the tag."""
    first_index: str = "1"
    word_prefix: str = ""
    spells_blanks: bool = False
    """Each row is one character of the text, and so is each blank."""
    document_mark: re.Pattern[str] | None = None
    """What a line that starts a document looks like. With none, each sentence is a document."""
    marked_from_start: bool = False


def tag_columns(columns: Sequence[Sequence[str]], unknown_tag: str) -> list[int]:
    """The columns that hold entity tags; failing those, bare types or numbers."""

    def is_tag(value: str) -> bool:
        return value == unknown_tag or looks_like_tag(value)

    shares = {index: share(column, is_tag) for index, column in enumerate(columns)}
    least = max(0.5, 0.9 * max(shares.values(), default=0))
    found = [index for index, share in shares.items() if share >= least]
    for index, column in enumerate(columns):
        if (
            shares[index] < least
            and Counter(column).most_common(1)[0][0] == "O"
            and column.count("O") > len(column) / 5
        ):
            found.append(index)
    entities = [index for index in found if not _is_chunks(columns[index])]
    return sorted(entities) or [index for index, column in enumerate(columns) if index and "O" in column][-1:] or found


def _is_chunks(column: Sequence[str]) -> bool:
    types = {Tag.parse(value).label for value in set(column) - {"O"}}
    return len(types & _CHUNK_TYPES) > len(types) / 2


def is_index(column: Sequence[str]) -> bool:
    if share(column, _INDEX.fullmatch) < 1:
        return False
    numbers = [int(value) for value in column if value.isdecimal()]
    return (
        sum(after == before + 1 for before, after in pairwise(numbers)) >= (len(numbers) - 1) / 2
        and min(numbers, default=2) <= 1
    )


def is_conllu(sample: Sample) -> bool:
    return sample.table.width == _CONLLU_COLUMNS and not sample.table.header and is_index(sample.columns[0])


def _is_sentence_id(column: Sequence[str], *, may_return: bool) -> bool:
    runs = [value for before, value in pairwise(["", *column]) if value and value != before]
    if may_return and len(runs) < len(column) and share(column, str.isdecimal) == 1:
        return True
    return 0 < len(runs) <= len(column) / 2 and len(set(runs)) == len(runs) and all(run[-1].isdigit() for run in runs)


def _choose_tag_column(source: Source, columns: Sequence[Sequence[str]], found: list[int]) -> int:
    if source.options.is_prediction and len(found) > 1:
        message = f"of several tag columns, {found[-1] + 1} is read as the prediction. To change: --predicted-column."
        source.report("several tag columns", 0, message)
        return found[-1]
    marked = {index: [value != "O" for value in columns[index]] for index in found}
    used = [index for index in found if any(marked[index])] or found[-1:]
    outer, *others = used
    for other in (other for other in others if columns[other] != columns[outer]):
        within = all(inner <= around for inner, around in zip(marked[other], marked[outer], strict=True))
        if not (within and sum(marked[other]) <= sum(marked[outer]) / 2):
            raise source.error(
                f"columns {' and '.join(str(index + 1) for index in used)} hold different tags. Choose one with "
                "--tag-column. If they are layers of entities, pass --tag-column all, or train the recipe `nested`."
            )
        count = len(spans_of(list(map(Tag.parse, columns[other]))))
        source.report(
            NESTED_LAYER,
            0,
            f"column {other + 1} holds entities nested in column {outer + 1}, which are not read: {count} in the "
            f"first {len(marked[other])} rows. --tag-column all reads them, and the recipe `nested` learns them.",
        )
    return outer


def named_column(source: Source, table: Table, flag: str, known: Sequence[str], wanted: object = None) -> int | None:
    wanted = wanted or getattr(source.options, f"{flag}_column", None)
    name = names.find(table.header, known) if wanted is None else names.given(table.header, wanted)
    if name is not None or wanted is None:
        return None if name is None else table.header.index(name)
    if (column := names.numbered(wanted, table.width)) is None:
        raise source.error(
            f"--{flag}-column {excerpt(wanted)} is not one of the {table.width} columns, which count from 1."
        )
    return column


def _language_prefix(words: Sequence[str]) -> str:
    """WikiANN writes `en:Ada`."""
    prefix = re.match(r"[a-z]{2,3}:", words[0])
    return prefix[0] if prefix and len(words) > 2 and all(word.startswith(prefix[0]) for word in words) else ""


def _spells_blanks(words: Sequence[str]) -> bool:
    return all(len(word) <= 1 for word in words) and 0 < words.count("") < len(words) / 2


def _conllu(source: Source, misc: Sequence[str]) -> Columns:
    values: dict[str, list[str]] = {}
    for cell in misc:
        for name, value in misc_fields(cell).items():
            values.setdefault(name, []).append(value)
    keys = [
        key
        for key in values
        if share(values[key], lambda value: value == "O" or (len(value) > 2 and looks_like_tag(value))) > 0.9
    ]
    key = source.options.tag_column or names.find(keys, names.TAG) or next(iter(keys), None)
    key = key or names.find(values, ("ner", "ne", "namedentity"))
    if key and key not in values:
        raise source.error(f"--tag-column {excerpt(key)} is no key of the MISC column, which has: {', '.join(values)}.")
    last = _CONLLU_COLUMNS - 1
    return Columns(index=0, word=1, misc=last, tag=last if key else None, misc_key=str(key) if key else None)


def _index_column(columns: Sequence[Sequence[str]]) -> int | None:
    return next((number for number, column in enumerate(columns[:2]) if len(columns) > 1 and is_index(column)), None)


def _found_tags(source: Source, sample: Sample) -> list[int]:
    word = named_column(source, sample.table, "word", names.WORD)
    found = tag_columns(sample.columns, source.options.unknown_tag) if sample.table.width > 1 else []
    if word is None and len(found) == sample.table.width:  # So short a file that its words pass for tags.
        return found[-1:]
    return [column for column in found if column != word]


def _reads_layers(source: Source, sample: Sample, found: list[int]) -> bool:
    is_predicted = source.options.is_prediction and names.find(sample.table.header, names.PREDICTED)
    return source.options.layers and bool(found) and not is_predicted


def _tag_column(source: Source, sample: Sample, found: list[int]) -> int | None:
    options, table, columns = source.options, sample.table, sample.columns
    named = named_column(source, table, "tag", names.TAG)
    if options.tag_column is not None:
        return named
    if _reads_layers(source, sample, found):
        return found[0]
    if options.is_prediction and (predicted := names.find(table.header, names.PREDICTED)):
        return table.header.index(predicted)
    if found and (named not in found or options.is_prediction):
        return _choose_tag_column(source, columns, found)
    if named is None and table.width > 1 + (_index_column(columns) is not None) and not table.header:
        return table.width - 1 if table.width == 2 or share(columns[-1], str.isdecimal) == 1 else None
    return named


def _layers(source: Source, sample: Sample, found: list[int]) -> list[int]:
    if source.options.tag_column is None:
        return found[1:] if _reads_layers(source, sample, found) else []
    given = (named_column(source, sample.table, "tag", (), wanted) for wanted in source.options.tag_columns[1:])
    return [column for column in given if column is not None]


def _sentence_column(source: Source, sample: Sample, free: list[int]) -> int | None:
    table, columns = sample.table, sample.columns
    if (named := named_column(source, table, "sentence", names.SENTENCE)) is not None:
        return named
    taken = [named_column(source, table, *job) for job in (("word", names.WORD), ("document", names.DOCUMENT))]
    may_return = not table.header
    ids = [
        number
        for number in (free if table.header else free[:1])
        if _is_sentence_id(columns[number], may_return=may_return)
    ]
    return ids[0] if len(free) > 1 and ids and ids[0] not in taken and not source.has_blocks else None


def _other_columns(width: int, taken: Sequence[int | None]) -> list[int]:
    return sorted(set(range(width)).difference(taken))


def word_column(source: Source, sample: Sample, taken: Sequence[int | None] | None = None) -> int:
    if (named := named_column(source, sample.table, "word", names.WORD)) is not None:
        return named
    columns, taken = sample.columns, _found_tags(source, sample) if taken is None else taken
    free = _other_columns(len(columns), taken)
    # Ids and offsets can precede the word; a column that is all numbers, or all the same, is not text.
    textual = [column for column in free if share(columns[column], _INDEX.fullmatch) < 1]
    least = len(set(columns[textual[:2][-1]])) / 10 if textual and len(sample.rows) >= 20 else 0
    return next((column for column in textual if len(set(columns[column])) > least), (free or [0])[0])


def _jobs(source: Source, sample: Sample, choose_tag: _TagChoice) -> Columns:
    table, columns, found = sample.table, sample.columns, _found_tags(source, sample)
    if is_conllu(sample) and set(found) <= {9} and names.numbered(source.options.tag_column, table.width) is None:
        return _conllu(source, columns[-1])
    index, tag = _index_column(columns), choose_tag(source, sample, found)
    taken = [tag, index, *found] if len({tag, index, *found} - {None}) < table.width else [tag]
    sentence = _sentence_column(source, sample, _other_columns(table.width, taken))
    word = word_column(source, sample, [*taken, sentence])
    return Columns(
        word=word,
        tag=tag,
        layers=_layers(source, sample, found),
        index=None if index in (word, sentence, tag) else index,
        first_index="0" if index is not None and "0" in columns[index] else "1",
        word_prefix=_language_prefix(columns[word]),
        spells_blanks=_spells_blanks(columns[word]),
        sentence=sentence,
        document=named_column(source, table, "document", names.DOCUMENT),
        misc=named_column(source, table, "misc", ("misc",)),
    )


def any_tag_column(source: Source, sample: Sample, found: list[int]) -> int | None:
    """For a caller that wants only the words. A column of tags still tells a row from a comment."""
    named = named_column(source, sample.table, "tag", names.TAG)
    return found[-1] if found and source.options.tag_column is None else named


def find_columns(source: Source, sample: Sample, choose_tag: _TagChoice = _tag_column) -> Columns:
    columns = _jobs(source, sample, choose_tag) if sample.rows else Columns()
    report_titles(source, sample.table)
    if columns.word_prefix:
        source.report("a language prefix", 0, f"every word starts with {columns.word_prefix!r}, which is removed.")
    if sample.rows and all(row[1:3] == ["-X-", "_"] for row in sample.rows):
        source.findings.detect("evidence", "documents: Label Studio wrote these columns, and each block is a task")
        return columns
    # Some files put the mark after each document, so the first one is known only from looking ahead.
    is_marked = any(DOCUMENT_MARK in line or _NEW_DOCUMENT.match(line) for _, line in source.head)
    return replace(columns, document_mark=_NEW_DOCUMENT, marked_from_start=is_marked)


def misc_fields(cell: str) -> dict[str, str]:
    """The MISC column of CoNLL-U. A tag that stands there without a key is found under `tag`."""
    return {key or "tag": value for key, _, value in (part.rpartition("=") for part in cell.split("|") if part != "_")}
