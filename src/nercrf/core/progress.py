"""A progress bar on standard error; where that is no terminal, a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from nercrf.core.errors import notices

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(
    title: str, total: int | None, *, done: int = 0, visible: bool = True
) -> Iterator[Callable[..., None]]:
    """Gives a function to call after each unit of work, optionally with a note to show."""
    console = Console(stderr=True)
    columns = (
        TextColumn(title),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    is_live = visible and (console.is_terminal or console.is_jupyter)
    began = last_line = time.monotonic()
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not is_live,
        redirect_stdout=False,
        speed_estimate_period=300,
        refresh_per_second=2,
    ) as bar:
        task, count = bar.add_task("", total=total, completed=done), done

        def advance(note: str = "") -> None:
            nonlocal count, last_line
            count += 1
            if is_live:
                bar.update(task, completed=count, description=note)
            elif visible and (now := time.monotonic()) - last_line > _SECONDS_BETWEEN_LINES:
                last_line = now
                left = f"/{total}" if total else ""
                if total and count - done > 1:  # Tagging does a whole group's work before its first result.
                    left += f", {timedelta(seconds=round((now - began) / (count - done) * (total - count)))} left"
                notices.info("%s %d%s %s", title, count, left, note)

        yield advance
