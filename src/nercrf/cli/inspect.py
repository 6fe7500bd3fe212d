from collections import Counter
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json
from nercrf.cli.terminal import print_table, printable
from nercrf.core.errors import place
from nercrf.corpus.options import ReadOptions


@options.with_reading_options
def command(
    data: options.Data,
    *,
    as_json: options.AsJson = False,
    top: Annotated[int, typer.Option(min=0, help="How many problems of each kind to list; --json has all.")] = 10,
    reading: ReadOptions,
) -> None:
    """Show how data is read, what it holds, and what is wrong with it."""
    from nercrf.corpus.summary import inspect_data

    summary = inspect_data(data, reading=reading)
    if as_json:
        print_json(summary)
        return
    for key in ("format", "scheme", "encoding", "columns"):
        if summary[key]:
            print(printable(f"{key.capitalize()}: {summary[key]}"))
    for reason in summary["evidence"][:top]:
        print(printable(f"  {reason}"))
    parts = {**summary["splits"], "all": summary}
    rows = [[key, *(part[key] for part in parts.values())] for key in ("documents", "sentences", "words", "entities")]
    rows += [[f"  {label}", *(part["types"].get(label, 0) for part in parts.values())] for label in summary["types"]]
    print()
    print_table(["", *parts], rows)
    print()
    print_table(
        ["words per", "median", "95%", "longest"],
        [[name, *spread.values()] for name, spread in summary["lengths"].items()],
    )
    kinds = Counter(problem["kind"] for problem in summary["problems"])
    for kind, count in kinds.items():
        print(f"\n{kind[0].upper()}{kind[1:]}: {count}")
        for problem in [problem for problem in summary["problems"] if problem["kind"] == kind][:top]:
            print(printable(f"  {place(problem['file'], problem['line'])}: {problem['message']}"))
    if not kinds:
        print("\nNo problems found.")
