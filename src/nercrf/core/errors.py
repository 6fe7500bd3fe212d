"""Mistakes that a user can mend, and notices that a user should read."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

notices = logging.getLogger("nercrf")
is_command = ContextVar("is_command", default=False)
_is_silenced = ContextVar("is_silenced", default=False)
notices.addFilter(lambda _: not _is_silenced.get())


class NercrfError(ValueError):
    """A problem with the user's files or settings. The command line prints it without a traceback."""

    def __init__(self, message: str, source: str = "", line: int = 0) -> None:
        super().__init__(f"{place(source, line)}: {message}" if source else message)
        self.line = line


class MissingColumn(NercrfError):
    """An option names a column that the file lacks."""


@contextmanager
def without_notices() -> Iterator[None]:
    """For a look at data that will be read again. Other threads keep their notices."""
    before = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(before)


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise NercrfError(f"this needs {', '.join(missing)}. In nercrf's folder, run: pip install '.[{extra}]'")


def place(source: str, line: int) -> str:
    return f"{source}, line {line}" if line else source


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them when none is near."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(". ") if lines else type(error).__name__


def excerpt(value: object, limit: int = 60) -> str:
    """A value from the user's data, quoted and short enough for a message."""
    quoted = repr(value)
    return quoted if len(quoted) <= limit else f"{quoted[:limit]}…"


def option(name: str) -> str:
    """How to turn on a switch, in the words of whoever runs this: the command's flag, or Python's keyword."""
    return f"--{name}" if is_command.get() else f"{name}=True"
