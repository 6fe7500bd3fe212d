from collections import Counter
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json
from nercrf.cli.terminal import print_table, printable
from nercrf.files.options import ReadOptions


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
        print_json(summary.to_dict())
        return
    for key in ("format", "scheme", "encoding", "columns"):
        if detected := getattr(summary, key):
            print(printable(f"{key.capitalize()}: {detected}"))
    for reason in summary.evidence[:top]:
        print(printable(f"  {reason}"))
    parts, counts = {**summary.splits, "all": summary}, ("documents", "sentences", "words", "entities")
    rows = [[key, *(getattr(part, key) for part in parts.values())] for key in counts]
    rows += [[f"  {label}", *(part.types.get(label, 0) for part in parts.values())] for label in summary.types]
    print()
    print_table(["", *parts], rows)
    print()
    lengths = [[name, *vars(spread).values()] for name, spread in summary.lengths.items()]
    print_table(["words per", "median", "95%", "longest"], lengths)
    kinds = Counter(problem.kind for problem in summary.problems)
    for kind, count in kinds.items():
        print(f"\n{kind[0].upper()}{kind[1:]}: {count}")
        for problem in [problem for problem in summary.problems if problem.kind == kind][:top]:
            print(printable(f"  {problem}"))
    if not kinds:
        print("\nNo problems found.")
