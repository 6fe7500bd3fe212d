"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

from nercrf import __version__
from nercrf.cli.terminal import NoticeHandler, printable
from nercrf.core.errors import NercrfError, is_command, notices
from nercrf.core.memory import keep_freed_memory
from nercrf.core.processes import is_first_process

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # At Python's 700, collecting takes a second of importing transformers.
_SECONDS_FOR_THE_FIRST = 10  # Once it has failed, the launcher ends the others.
_COMMANDS = (
    "train",
    "evaluate",
    "predict",
    "redact",
    "restore",
    "select",
    "inspect",
    "convert",
    "score",
    "compare",
    "audit",
    "calibrate",
    "export",
    "serve",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nercrf {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train, evaluate and run named-entity recognisers: a transformer with a CRF head."""


def app_for(commands: Sequence[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    for name in commands:
        app.command(name)(import_module(f"nercrf.cli.{name}").command)
    return app


def _report(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)


@contextmanager
def _unwinding_when_ended() -> Iterator[None]:
    """As Ctrl-C does. Dying on the spot would leave half-written files behind, some with personal data."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    # Under nohup, a hang-up is ignored.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda number, _: sys.exit(128 + number)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@_unwinding_when_ended()
def main(arguments: list[str] | None = None) -> None:
    keep_freed_memory()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = NoticeHandler()
    notices.addHandler(handler)
    notices.propagate = False
    notices.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    was_command = is_command.set(True)
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        named = [name for name in arguments[:1] if name in _COMMANDS]
        app_for(named or _COMMANDS)(arguments, prog_name="nercrf")
    except NercrfError as error:
        if error.line and not is_first_process():  # Every process reads the same line, and the first tells of it.
            time.sleep(_SECONDS_FOR_THE_FIRST)
        _report(str(error))
    except OSError as error:
        _report(
            f"{error.filename or 'cannot read or write'}: {error.strerror or error}. Check the path, its "
            "permissions and the free space."
        )
    finally:
        is_command.reset(was_command)
        notices.removeHandler(handler)
        notices.propagate = True
