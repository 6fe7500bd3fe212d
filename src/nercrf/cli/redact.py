from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nercrf.cli import options
from nercrf.cli.rewriting import file_or_stdout, require_one_input, write_lines
from nercrf.core.errors import notices
from nercrf.core.files import STDIN
from nercrf.core.outputs import refuse_replacing
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions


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
        Literal["label", "numbered", "mask", "fake"],
        typer.Option(help="[PER], [PER_1], a star for each character, or an invented value."),
    ] = "numbered",
    allow: Annotated[Path | None, typer.Option(help="A text file of phrases that stay, one on each line.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a page that lists what went, and the likeliest names that stayed.")
    ] = None,
    any_language: Annotated[
        bool, typer.Option("--any-language", help="Go on in a language that the model does not know.")
    ] = False,
    keep_pictures: Annotated[
        bool, typer.Option("--keep-pictures", help="Copy pictures, though nothing in them is redacted.")
    ] = False,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Leave out the files of a folder that cannot be read.")
    ] = False,
    reading: dict[str, Any],
    running: Running,
) -> None:
    """Remove personal data from text, tables, documents and mail. No model makes text anonymous: check the result."""
    from nercrf.corpus.load import locate
    from nercrf.files.json_values import to_json
    from nercrf.redaction.files import redact_files, redaction
    from nercrf.redaction.leaks import redaction_threshold
    from nercrf.redaction.redactor import DEFAULT_MIN_SCORE, Redacting
    from nercrf.tagging.tagger import Tagger

    if (recall is None) != (data is None) or (recall is not None and min_score is not None):
        raise typer.BadParameter("give either --recall with --data, or --min-score.")
    require_one_input(texts, input)
    reading.setdefault("text_unit", "file")
    source, read = input or STDIN, ReadOptions(**reading)
    for written in (output, report):
        refuse_replacing(written, None if texts else source, model, data, *patterns or ())
    if source != STDIN and not Path(source).exists():
        locate(source, read)
    tagger = Tagger.load(model, **running | Running(patterns=patterns)).with_probabilities()
    wanted = ",".join(types or ()) or None
    if recall is not None and data is not None:
        threshold = redaction_threshold(tagger, data, recall, types=wanted)
        notices.info("On %s, %s.", data, threshold)
        min_score = threshold.min_score
    chosen = Redacting(types=wanted, style=style, keep=keep or (), allow=allow or (), any_language=any_language)
    chosen["min_score"] = DEFAULT_MIN_SCORE if min_score is None else min_score
    if texts:
        with redaction(tagger, None, output, key, report, **chosen) as redactor:
            results = redactor.texts(texts)
            write_lines((f"{to_json(one.to_dict()) if format == 'jsonl' else one}\n" for one in results), output)
        return
    with file_or_stdout(output, None if format == "jsonl" else read.encoding) as target:
        redact_files(
            tagger, source, target, format=format, key=key, report=report, reading=read,
            keep_pictures=keep_pictures, skip_unreadable=skip_unreadable, **chosen,
        )  # fmt: skip
