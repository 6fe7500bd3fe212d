from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json
from nercrf.cli.terminal import printable
from nercrf.core.settings import Running
from nercrf.core.span import Span
from nercrf.files.options import ReadOptions


def _described(span: Span | None) -> str:
    return f"{span.text} {span.label}" if span else "nothing"


@options.with_running_options
@options.with_label_reading
def command(
    model: Annotated[str, typer.Argument(help="A model; with --folds, a recipe or a trained folder.")],
    data: options.Data,
    *,
    top: Annotated[int, typer.Option(min=1, help="How many sentences to list.")] = 100,
    folds: Annotated[
        int | None, typer.Option(help="Train this many models, each judging a part it has not seen.")
    ] = None,
    assignments: options.Assignments = None,
    split: Annotated[str | None, typer.Option(help="The split to audit.  [default: test; with --folds, train]")] = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
    reading: ReadOptions,
    running: Running,
) -> None:
    """Find the sentences whose labels are most likely wrong."""
    from nercrf.training.auditing import audit

    suspects = audit(
        model,
        data,
        top=top,
        split=split,
        reading=reading,
        folds=folds,
        overrides=options.parse_assignments(assignments),
        report=report,
        **running,
    )
    if as_json:
        listed = [suspect.to_dict() for suspect in suspects]
        print_json({"suspects": listed, "disputed": suspects.disputed, "unjudged": suspects.unjudged})
        return
    print(printable("\n".join(suspects.summary)), end="\n\n")
    for suspect in suspects:
        print(printable(f"{suspect.file}:{suspect.line}  score {suspect.score:.2f}  {' '.join(suspect.words)}"))
        for mistake in suspect.mistakes:
            where = mistake.pair.gold.place_of(mistake.span)
            print(
                printable(f"  {where}: labelled {_described(mistake.gold)}; suggested {_described(mistake.predicted)}")
            )
        print()
