from typing import TYPE_CHECKING, Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import fail, print_json
from nercrf.cli.terminal import percent, print_table, printable
from nercrf.core.settings import Running
from nercrf.files.options import ReadOptions

if TYPE_CHECKING:
    from nercrf.evaluation.compare import Comparison

System = Annotated[str, typer.Argument(help="A model, or a file of predictions.")]


def _range(interval: tuple[float, float]) -> str:
    return " to ".join(f"{100 * bound:+.2f}" for bound in interval)


def _print_scores(result: "Comparison") -> None:
    rows = []
    for label, change in result.per_type.items():
        scores = [percent(side.figure(f"{label}.f1")) for side in (result.first, result.second)]
        rows.append([label, *scores, f"{100 * change.difference:+.2f}", _range(change.interval)])
    scores = [percent(side.f1) for side in (result.first, result.second)]
    rows.append(["overall", *scores, f"{100 * result.difference:+.2f}", _range(result.interval)])
    print_table(["F1", "first", "second", "difference", "95% interval"], rows)
    verdict = "this data cannot tell them apart"
    if result.significant:
        verdict = f"the {'second' if result.difference > 0 else 'first'} is better"
    print(f"\n95% paired bootstrap interval: {_range(result.interval)}; {verdict}.")
    if seeds := result.seeds:
        means = " and ".join(percent(sum(scores) / len(scores)) for scores in (seeds.first, seeds.second))
        print(f"Means over seeds: {means}; the difference's 95% interval is {_range(seeds.interval)}.")


def _print_costs(result: "Comparison") -> None:
    rows = [
        [name, f"{cost.words_per_second:,.0f}", f"{cost.milliseconds:.1f}", f"{cost.megabytes:,.1f}"]
        for name, cost in zip(("first", "second"), result.costs, strict=True)
        if cost
    ]
    if rows:
        print()
        print_table(["model", "words a second", "ms for one text", "size, MB"], rows)


def _print_examples(result: "Comparison", top: int) -> None:
    print(f"\nThey differ on {len(result.examples)} sentences.")
    for example in result.examples[:top]:
        print(printable(f"\n{example.file}:{example.line}  {example.text}"))
        for side, verdicts in (("first", example.first), ("second", example.second)):
            spans = [f"{span.text} {span.label} ({'right' if span.correct else 'wrong'})" for span in verdicts]
            print(printable(f"  only {side}: {', '.join(spans) or 'nothing'}"))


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
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="End with exit code 1 if the second is surely worse in any type.")
    ] = False,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Tell whether one system is better than another, and where they differ."""
    from nercrf.evaluation.compare import compare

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
    else:
        _print_scores(result)
        _print_costs(result)
        _print_examples(result, top)
    if fail_if_worse and result.worse:
        changes = {label: change.difference for label, change in result.per_type.items()}
        places = [f"{name} ({100 * changes.get(name, result.difference):+.2f})" for name in result.worse]
        fail(f"the second is surely worse in F1: {', '.join(places)}.")
