"""What recognizers are made of."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import regex

from nercrf.core.span import Offsets

Recognizer = Callable[[str], Iterable[Offsets]]
AFTER_CUE = (
    r"(?i:\s{0,3}(?:number|numbers|no\.?|nr\.?|num|#|code|id)?\s{0,3}(?:is|was|reads|are|to)?\s{0,3}[:=#-]?\s{0,3})"
)
"""What stands between a word such as "passport" and its value."""


def matching(*expressions: str, unless: Callable[[regex.Match[str]], object] | None = None) -> Recognizer:
    """Where an expression has a group called `value`, only that is found."""
    compiled = [regex.compile(expression, regex.VERSION1) for expression in expressions]

    def recognizer(text: str) -> Iterator[Offsets]:
        for expression in compiled:
            for match in expression.finditer(text):
                if unless is None or not unless(match):
                    yield match.span("value" if "value" in expression.groupindex else 0)

    return recognizer


def any_of(*recognizers: Recognizer) -> Recognizer:
    return lambda text: chain.from_iterable(recognizer(text) for recognizer in recognizers)
