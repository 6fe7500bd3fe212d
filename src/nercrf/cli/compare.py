from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json
from nercrf.cli.terminal import percent, print_table, printable
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

System = Annotated[str, typer.Argument(help="A model, or a file of predictions.")]


@options.with_running_options
@options.with_label_reading
def command(
    first: System,
    second: System,
    data: options.Data,
    *,
    split: options.Split = "test",
    as_json: options.AsJson = False,
    top: Annotated[int, typer.Option(min=0, help="How many differing sentences the table shows.")] = 10,
    type_map: options.TypeMap = None,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Tell whether one system is better than another, and where they differ."""
    from nercrf.evaluation.compare import compare
    from nercrf.evaluation.scores import Figures

    result = compare(
        first,
        second,
        data,
        split=split,
        reading=reading,
        type_map=options.parse_type_map(type_map),
        **running,
    )
    if as_json:
        print_json(result.to_dict())
        return
    sides = (result.first, result.second)
    rows = [
        (label, sides[0].per_type.get(label, Figures()).f1, sides[1].per_type.get(label, Figures()).f1)
        for label in sorted({*sides[0].per_type, *sides[1].per_type})
    ]
    rows.append(("overall", result.first.f1, result.second.f1))
    print_table(
        ["F1", "first", "second", "difference"],
        [[name, percent(one), percent(other), f"{100 * (other - one):+.2f}"] for name, one, other in rows],
    )
    verdict = (
        f"the {'second' if result.difference > 0 else 'first'} is better"
        if result.significant
        else "this data cannot tell them apart"
    )
    print(
        f"\n95% paired bootstrap interval: {100 * result.interval[0]:+.2f} to "
        f"{100 * result.interval[1]:+.2f}; {verdict}."
    )
    print(f"They differ on {len(result.examples)} sentences.")
    for example in result.examples[:top]:
        print(printable(f"\n{example.file}:{example.line}  {example.text}"))
        for side, verdicts in (("first", example.first), ("second", example.second)):
            spans = [f"{span.text} {span.label} ({'right' if span.correct else 'wrong'})" for span in verdicts]
            print(printable(f"  only {side}: {', '.join(spans) or 'nothing'}"))
