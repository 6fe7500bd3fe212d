from pathlib import Path
from typing import Annotated

import typer

from nercrf.cli import options
from nercrf.core.errors import require_extra
from nercrf.core.settings import Running


@options.with_running_options
def command(
    model: options.Model,
    *,
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for every one.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")] = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="NERCRF_TOKEN", help="Require this token, as a bearer's or as a password.")
    ] = None,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="A larger request gets 413.")] = 1_000_000,
    max_queue: Annotated[int, typer.Option(min=1, help="With this many requests waiting, another gets 503.")] = 256,
    patterns: options.Patterns = None,
    min_score: options.MinScore = "0",
    label_studio: Annotated[
        str | None, typer.Option(metavar="URL", help="Train on this Label Studio's annotations when it asks.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The folder for those models.  [default: MODEL-rounds]")] = None,
    assignments: options.Assignments = None,
    running: Running,
) -> None:
    """Serve a model over HTTP, with a page to try it on."""
    require_extra("serve", "fastapi", "uvicorn", "prometheus_client", "defusedxml")
    from nercrf.decoding.thresholds import parse_min_score
    from nercrf.serving.label_studio.learner import Learner
    from nercrf.serving.server import serve

    if token == "":
        raise typer.BadParameter("the token is empty.")
    if not label_studio and (output or assignments):
        raise typer.BadParameter("--output and --set are for the models that --label-studio trains.")
    overrides = {}
    if assignments:
        from nercrf.training.recipe_file import load_recipe, parse_overrides

        load_recipe("default", overrides := parse_overrides(assignments))  # A mistake shows now, and not in a round.
    learner = Learner(label_studio, model, output, overrides) if label_studio else None
    if learner:
        learner.require_access()
    serve(
        model,
        host=host,
        port=port,
        token=token,
        learner=learner,
        min_score=parse_min_score(min_score),
        max_body_bytes=max_body_bytes,
        max_queue=max_queue,
        **running | Running(patterns=patterns),
    )
