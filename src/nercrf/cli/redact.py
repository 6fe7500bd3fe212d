from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nercrf.cli import options
from nercrf.cli.rewriting import require_one_input, write_again, write_lines
from nercrf.core.document import Document, beside
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import STDIN, suffix_of
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

if TYPE_CHECKING:
    from nercrf.privacy.redactor import Redactor

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def _records(documents: Iterable[Document], redactor: "Redactor") -> Iterator[str]:
    """Each text with its redactions, beside its record's other fields, which are redacted too."""
    from nercrf.files.json_values import to_json
    from nercrf.texts.cells import Cell, cells_in, with_texts

    ahead, behind = tee(documents)
    results = redactor.records([Cell(document.text, ("text",)), *cells_in(document.fields)] for document in ahead)
    for document, (text, *others) in zip(behind, results, strict=True):
        yield to_json(beside(with_texts(document.fields, (cell.text for cell in others)), text.to_dict())) + "\n"


def _refuse_key_among_files(key: Path, *places: str | Path | None) -> None:
    if any(place and key.resolve().is_relative_to(Path(place).resolve()) for place in places):
        raise NercrfError("the key must be kept apart from the input and the output. Choose another --key.", str(key))


@options.with_running_options
@options.with_text_reading_keys
@options.with_sole_output
def command(
    model: options.Model,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Texts to redact.")] = None,
    *,
    input: options.Input = None,
    output: Annotated[
        Path | None, typer.Option(help="The file or folder to write.  [default: standard output]")
    ] = None,
    format: Annotated[
        Literal["text", "jsonl"] | None,
        typer.Option(help="jsonl lists each text's redactions.  [default: text, which is the input's own format]"),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Leave this column or field as it is; may be repeated.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(help="A file that keeps the placeholders, for `nercrf restore` and for later runs.")
    ] = None,
    patterns: options.Patterns = None,
    types: Annotated[
        list[str] | None, typer.Option(help="What to remove, as PER,EMAIL.  [default: everything]")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Remove a word at this probability of being in a name.  [default: 0.05]")
    ] = None,
    recall: Annotated[float | None, typer.Option(help="Set --min-score to remove this share of such words.")] = None,
    data: Annotated[str | None, typer.Option(help="The labelled validation data for --recall.")] = None,
    style: Annotated[
        Literal["label", "numbered", "mask"], typer.Option(help="[PER], [PER_1], or a star for each character.")
    ] = "numbered",
    reading: dict[str, Any],
    running: Running,
) -> None:
    """Remove personal data from text, tables and JSON. No model makes text anonymous: check the result."""
    from nercrf.corpus.load import locate
    from nercrf.deploy.bulk import refuse_inputs_as_output
    from nercrf.evaluation.leaks import redaction_threshold
    from nercrf.files.findings import Findings
    from nercrf.privacy.folders import files_in, redact_folder
    from nercrf.privacy.key import open_key
    from nercrf.privacy.redactor import DEFAULT_MIN_SCORE, Redactor
    from nercrf.tagging.tagger import Tagger
    from nercrf.texts.reading import read_texts

    if (recall is None) != (data is None) or (recall is not None and min_score is not None):
        raise typer.BadParameter("give either --recall with --data, or --min-score.")
    require_one_input(texts, input)
    reading.setdefault("text_unit", "file")
    source, read, wanted = input or STDIN, ReadOptions(**reading), ",".join(types or ()) or None
    refuse_inputs_as_output(output, None if texts else source, model, data, key, *patterns or ())
    if key:
        _refuse_key_among_files(key, input, output)
    is_local, is_folder = source == STDIN or Path(source).exists(), Path(source).is_dir()
    if not is_local:
        locate(source, read)
    elif is_folder:
        files_in(Path(source), read)
    is_listing = (
        format is None and output and suffix_of(output) in _JSON_SUFFIXES and suffix_of(source) not in _JSON_SUFFIXES
    )
    is_listing = is_listing or format == "jsonl" or not is_local or (is_folder and not output)
    tagger = Tagger.load(model, **running | Running(patterns=patterns))
    if recall is not None and data is not None:
        threshold = redaction_threshold(tagger, data, recall, types=wanted)
        notices.info("On %s, %s.", data, threshold)
        min_score = threshold.min_score
    with open_key(key) as stored:
        least = DEFAULT_MIN_SCORE if min_score is None else min_score
        redactor = Redactor(tagger, stored, types=wanted, min_score=least, style=style, keep=keep or ())
        if is_listing:
            # Reading's notices quote the text, and so are not shown.
            documents = map(Document, texts) if texts else read_texts(source, read, findings=Findings())
            write_lines(_records(documents, redactor), output)
        elif texts:
            write_lines((f"{result.text}\n" for result in redactor.texts(texts)), output)
        elif output and is_folder:
            redact_folder(
                Path(source), output, read, redactor, Redactor(tagger, types=wanted, min_score=max(least, 0.5))
            )
        else:
            write_again(source, output, read, redactor.rewrite)
    if redactor.never_met:
        notices.warning("--keep names %s, which the input does not have.", ", ".join(sorted(redactor.never_met)))
