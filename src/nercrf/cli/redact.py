import codecs
import gzip
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nercrf.cli import options
from nercrf.cli.predict import documents_to_tag
from nercrf.cli.terminal import printable
from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

if TYPE_CHECKING:
    from nercrf.tagging.redaction import Redacted

_Results = Iterable[tuple[Document, "Redacted"]]


def _announced(results: _Results, total: int | None, *, is_by_line: bool) -> Iterator[tuple[Document, "Redacted"]]:
    from nercrf.core.progress import progress_bar

    with progress_bar("Redacted", total, visible=not sys.stdout.isatty()) as advance:
        for document, redacted in results:
            if is_by_line and document.line == 2:
                notices.warning("Each line is a text of its own. To follow names through a file: --text-unit file.")
            yield document, redacted
            advance()


def _tell_of_others(columns: Iterable[str], told: set[str]) -> None:
    if others := [name for name in columns if name not in told]:
        notices.warning("Only the text is redacted. These columns pass through: %s.", ", ".join(others))
        told.update(others)


def _cells(results: _Results, text_columns: Sequence[str]) -> Iterator[tuple[Document, str]]:
    told = set(text_columns[:1])
    for document, redacted in results:
        _tell_of_others(document.fields, told)
        yield document, redacted.text


def _records(results: _Results) -> Iterator[str]:
    """A list or object that repeats a removed name, as a text's tokens or entities do, is left out."""
    from nercrf.files.json_values import to_json
    from nercrf.text.names import folded_words

    def words(value: object) -> set[str]:
        if isinstance(value, list | tuple | dict):
            return set().union(*map(words, value.values() if isinstance(value, dict) else value))
        return set(folded_words(str(value)))

    told: set[str] = set()
    for document, redacted in results:
        gone, fields = (
            list(
                filter(
                    None, (words(document.text[redaction.start : redaction.end]) for redaction in redacted.redactions)
                )
            ),
            {},
        )
        for key, value in document.fields.items():
            if isinstance(value, list | tuple | dict) and any(map(words(value).issuperset, gone)):
                notices.warning("Where the field %r repeats a removed name, it is left out.", key)
            else:
                fields[key] = redacted.text if value == document.text else value
        _tell_of_others((key for key, value in fields.items() if value != redacted.text), told)
        yield to_json(beside(fields, redacted.to_dict())) + "\n"


def _write(parts: Iterable[str], output: Path | None, encoding: str = "utf-8") -> None:
    from nercrf.core.files import atomic_path

    if output is None and sys.stdout.isatty():
        sys.stdout.writelines(map(printable, parts))
        return
    encoded = codecs.iterencode(parts, encoding, "backslashreplace")
    if output is None:
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.flush()
        return
    with atomic_path(output) as staged, (gzip.open if output.suffix.lower() == ".gz" else open)(staged, "wb") as file:
        file.writelines(encoded)


def _chosen_format(given: str | None, output: Path | None, layout: str | None) -> str:
    """`layout` is the input's format, if it is one file."""
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix if output else ""
    table = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".xlsx": "", ".html": ""}.get(suffix)
    if table is not None and (table != layout or given == "jsonl") and (table, layout) != ("csv", "text"):
        raise NercrfError(
            "redact writes text, CSV and Parquet as they came, and anything as JSON Lines. Name it .jsonl.", str(output)
        )
    is_plain = layout in ("text", "csv", "conll", "brat") and suffix not in (".jsonl", ".json", ".ndjson")
    return "parquet" if table == "parquet" else given or ("text" if is_plain else "jsonl")


@options.with_running_options
@options.with_reading_options
def command(
    model: options.Model,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts to redact.")] = None,
    *,
    input: options.Input = None,
    output: options.Output = None,
    format: Annotated[
        Literal["text", "jsonl"] | None,
        typer.Option(help="text keeps a text file or a table as it is.  [default: text; jsonl for records]"),
    ] = None,
    patterns: options.Patterns = None,
    types: Annotated[
        list[str] | None,
        typer.Option(help="What to remove, as PER,LOC.  [default: every type, and EMAIL, PHONE, IBAN and CARD]"),
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Remove a word at this probability of being in one.  [default: 0.05]")
    ] = None,
    recall: Annotated[float | None, typer.Option(help="Set --min-score to remove this share of such words.")] = None,
    data: Annotated[str | None, typer.Option(help="The labelled validation data for --recall.")] = None,
    style: Annotated[
        Literal["label", "numbered", "mask"], typer.Option(help="[PER], [PER_1], or a star for each character.")
    ] = "numbered",
    reading: ReadOptions,
    running: Running,
) -> None:
    """Remove entities from text. No model makes text anonymous: check the result."""
    from nercrf.deploy.bulk import refuse_inputs_as_output
    from nercrf.evaluation.leaks import redaction_threshold
    from nercrf.tagging.redaction import DEFAULT_MIN_SCORE
    from nercrf.tagging.tagger import Tagger
    from nercrf.texts.rewriting import Rewriter

    if (recall is None) != (data is None) or (recall is not None and min_score is not None):
        raise typer.BadParameter("give either --recall with --data, or --min-score.")
    refuse_inputs_as_output(output, input or (None if texts else "-"), model, data, reading.labels, *patterns or ())
    wanted = (types and ",".join(types)) or None
    documents, total = documents_to_tag(texts or [], input, reading)
    is_file = not texts and (input in (None, "-") or (Path(input).exists() and not Path(input).is_dir()))
    file = Rewriter(input or "-", reading) if is_file else None
    layout = file.format if file else "text" if texts else None
    chosen = _chosen_format(format, output, layout)
    tagger = Tagger.load(model, **running | Running(patterns=patterns))
    removed = tagger.redactor(types=wanted).types
    if kept := [label for label in (tagger.patterns.types if tagger.patterns else ()) if label not in removed]:
        notices.warning("--types does not list %s, so those patterns' matches stay.", ", ".join(kept))
    if recall is not None and data is not None:
        threshold = redaction_threshold(tagger, data, recall, types=wanted)
        notices.info("On %s, %s.", data, threshold)
        min_score = threshold.min_score
    redactor = tagger.redactor(
        types=wanted, min_score=DEFAULT_MIN_SCORE if min_score is None else min_score, style=style
    )
    keeps_lines = file is not None and file.keeps_lines and chosen == "text"
    if file and not keeps_lines:
        file.forget_lines()
    given, again = tee(
        chain(file.titles, file.documents) if file and keeps_lines else file.documents if file else documents
    )
    results = _announced(
        zip(given, tagger.redactions(again, redactor), strict=True),
        total,
        is_by_line=layout == "text" and reading.text_unit == "line",
    )
    if file and output and chosen == "parquet":
        file.write_parquet(_cells(results, file.text_columns), output)
    elif file and keeps_lines:
        _write(file.lines(_cells(results, file.text_columns)), output, file.encoding)
    else:
        _write(_records(results) if chosen == "jsonl" else (f"{redacted.text}\n" for _, redacted in results), output)
