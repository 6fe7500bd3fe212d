from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.cli.display import print_json
from nercrf.cli.terminal import printable
from nercrf.core.outputs import refuse_replacing
from nercrf.core.settings import Running
from nercrf.core.span import Span
from nercrf.files.options import ReadOptions


def _described(span: Span | None) -> str:
    return f"{span.text} {span.label}" if span else "nothing"


@options.with_running_options
@options.with_reading_options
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
    from nercrf.evaluation.audit import audit
    from nercrf.pages.reports import write_audit_report
    from nercrf.tagging.engine import stored_tags

    refuse_replacing(report, model, data, reading.labels)
    if folds is None:
        if assignments:
            raise typer.BadParameter("--set changes the recipe that --folds trains, so it needs --folds.")
        suspects = audit(model, data, top=top, split=split or "test", reading=reading, **running)
    else:
        from nercrf.training.folds import audit_by_folds
        from nercrf.training.recipe_file import parse_overrides

        overrides = parse_overrides(assignments or [])
        suspects = audit_by_folds(
            model,
            data,
            folds=folds,
            top=top,
            split=split or "train",
            reading=reading,
            overrides=overrides,
            **running,
        )
    if report:
        write_audit_report(suspects, report, f"Audit of {data}", stored_tags(model).types if folds is None else ())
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
