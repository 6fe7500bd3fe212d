"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from nercrf.core.files import sole_use
from nercrf.core.settings import Running
from nercrf.files.options import Format, ReadOptions

Model = Annotated[
    str, typer.Argument(help="A trained or exported folder, a Hugging Face NER model, or a language model's YAML file.")
]
Data = Annotated[str, typer.Argument(help="A file, a folder, a Hub dataset, `conll2003` or `demo`.")]
Split = Annotated[str, typer.Option(help="The split, if the data is a folder or dataset that has several.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained HTML report.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe key.")]
Train = Annotated[str | None, typer.Option(help="The training data, for recall on seen and unseen entities.")]
Input = Annotated[
    str | None, typer.Option(help="A file, a folder, or - for standard input: text, a table, JSON Lines or a corpus.")
]
Output = Annotated[Path | None, typer.Option(help="The file to write.  [default: standard output]")]
Patterns = Annotated[
    list[str] | None,
    typer.Option("--patterns", metavar="FILE", help="Names, token patterns or expressions; may be repeated."),
]
TypeMap = Annotated[
    list[str] | None, typer.Option("--map", metavar="OLD=NEW", help="Rename types; to O to leave one out.")
]
MinScore = Annotated[
    str, typer.Option(metavar="P", help="Leave out entities under P. Or each type's threshold, as PER=0.4,ORG=0.9.")
]
WantRecall = Annotated[float | None, typer.Option(help="Find each type's threshold for this recall, from 0 to 1.")]
WantPrecision = Annotated[float | None, typer.Option(help="Find each type's threshold for this precision.")]

_READING = {
    "format": (
        "--input-format",
        str,
        f"One of: {', '.join(get_args(Format))}.",
    ),
    "encoding": ("--encoding", str, "The encoding of files that are not UTF-8 or UTF-16, such as cp1252."),
    "scheme": ("--input-scheme", str, "The files' tags: io, iob1, iob2, bioes, bilou or bmes."),
    "separator": ("--separator", str, "What separates columns: tab, space, or the character."),
    "text_column": ("--text-column", str, "The name or number (from 1) of the column that holds whole texts."),
    "word_column": ("--word-column", str, "The number (from 1) or name of the words."),
    "tag_column": (
        "--tag-column",
        list[str],
        "The number (from 1) or name of the tags or spans. For layers: all, or repeat it.",
    ),
    "sentence_column": ("--sentence-column", str, "The number (from 1) or name of the sentence ids."),
    "labels": ("--labels", str, "Names for integer tags: a file, or O,B-PER,I-PER."),
    "offsets": ("--offsets", str, "What span offsets count: code-points, utf-16, inclusive, words or words-inclusive."),
    "unknown_tag": ("--unknown-tag", str, "The tag of words with no known label.  [default: ?]"),
    "duplicates": ("--duplicates", str, "Copies of one annotated text: merge or keep.  [default: merge]"),
    "unannotated": ("--unannotated", str, "A record with no field of labels: skip, or read as empty.  [default: skip]"),
    "text_unit": (
        "--text-unit",
        str,
        "One text of a plain file is a: line, paragraph or file.  [default: line; in redact, file]",
    ),
}
_RUNNING = {
    "device": ("--device", str, "auto, cpu, cuda, cuda:1 or mps."),
    "precision": ("--precision", str, "auto, bf16, fp16 or fp32."),
    "context": ("--context", str, "What a window may hold: a document, or one sentence."),
    "window": ("--window", int, "The pieces in a window."),
    "overlap": ("--overlap", int, "The pieces that neighbouring windows share."),
    "word_rule": ("--word-rule", str, "How to split raw text: standard, split-hyphens or characters."),
    "scheme": ("--model-scheme", str, "The scheme of the model's tags, if its labels do not show it."),
}
Command = Callable[..., None]


def parse_type_map(assignments: list[str] | None) -> dict[str, str]:
    from nercrf.core.type_map import parse_pairs

    return parse_pairs(assignments or ())


def parse_assignments(assignments: list[str] | None) -> dict[str, object]:
    if not assignments:  # Recipes need packages that the light install lacks.
        return {}
    from nercrf.training.recipe_file import parse_overrides

    return parse_overrides(assignments)


def with_sole_output(command: Command) -> Command:
    """For the whole of a run, so that of two runs on one output the second is refused before it does any work."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        with sole_use(arguments.get("output") or arguments.get("out")):
            command(**arguments)

    return guarded


def _option_group(
    name: str, options: Mapping[str, tuple[str, type, str]], make: Callable[..., object]
) -> Callable[[Command], Command]:
    """Replace a command's parameter `name` by several flags, and hand it `make` of those that were given."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**arguments: object) -> None:
            values = {key: arguments.pop(f"{name}_{key}") for key in options}
            command(**arguments, **{name: make(**{key: value for key, value in values.items() if value is not None})})

        flags = [
            inspect.Parameter(
                f"{name}_{key}",
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    kind | None, typer.Option(flag, help=text, metavar="N" if kind is int else "TEXT")
                ],
            )
            for key, (flag, kind, text) in options.items()
        ]
        parameters = [
            parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name
        ] + flags
        gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gathering

    return decorate


def _reading_flags(*keys: str) -> dict[str, tuple[str, type, str]]:
    return {key: flag for key, flag in _READING.items() if key in keys}


_OF_FILES = ("format", "encoding", "separator")
_OF_TEXTS = (*_OF_FILES, "text_column", "word_column", "sentence_column", "text_unit")
_OF_LABELS = tuple(key for key in _READING if key != "text_unit")
with_reading_options = _option_group("reading", _READING, ReadOptions)
with_label_reading = _option_group("reading", _reading_flags(*_OF_LABELS), ReadOptions)
with_text_reading = _option_group("reading", _reading_flags(*_OF_TEXTS, "tag_column"), ReadOptions)
with_file_reading = _option_group("reading", _reading_flags(*_OF_FILES), ReadOptions)
# These two are for commands that must know which flags were given.
with_reading_keys = _option_group("reading", _READING, dict)
with_text_reading_keys = _option_group("reading", _reading_flags(*_OF_TEXTS), dict)
with_running_options = _option_group("running", _RUNNING, Running)
