"""A progress bar on standard error or in a notebook; anywhere else, a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from nercrf.core.errors import notices
from nercrf.core.notebook import ProgressLine, is_notebook

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_UPDATES = 30, 0.5
Advance = Callable[..., None]
"""To call after each unit of work, optionally with a note to show."""


@contextmanager
def _terminal_bar(console: Console, title: str, total: int | None, done: int) -> Iterator[Advance]:
    columns = (
        TextColumn(title),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=300,
        refresh_per_second=1 / _SECONDS_BETWEEN_UPDATES,
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda note="": bar.update(task, advance=1, description=note)


def _now_and_then(show: Callable[[int, str], None], seconds: float, total: int | None, done: int) -> Advance:
    began = last_shown = time.monotonic()
    count = done

    def advance(note: str = "") -> None:
        nonlocal count, last_shown
        count += 1
        if (now := time.monotonic()) - last_shown <= seconds:
            return
        last_shown = now
        state = f"{count}/{total}" if total else str(count)
        if total and count - done > 1:  # Tagging does a whole group's work before its first result.
            state += f", {timedelta(seconds=round((now - began) / (count - done) * (total - count)))} left"
        show(count, f"{state} {note}")

    return advance


@contextmanager
def progress_bar(title: str, total: int | None, *, done: int = 0, visible: bool = True) -> Iterator[Advance]:
    if not visible:
        yield lambda note="": None
    elif is_notebook():
        line = ProgressLine(title, total)
        line.show(done, "")
        yield _now_and_then(line.show, _SECONDS_BETWEEN_UPDATES, total, done)
        line.clear()
    elif (console := Console(stderr=True)).is_terminal:
        with _terminal_bar(console, title, total, done) as advance:
            yield advance
    else:
        yield _now_and_then(lambda _, state: notices.info("%s %s", title, state), _SECONDS_BETWEEN_LINES, total, done)
