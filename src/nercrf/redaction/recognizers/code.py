"""Source code. Its identifiers and types are nobody's, though its strings and comments may be."""

from collections.abc import Iterator

import regex

from nercrf.core.span import Offsets
from nercrf.text.cues import any_phrase, phrases

_NAME = r"[A-Za-z_$][\w$]*+"
_PATH = rf"(?![A-Z][a-z]++[ (]){_NAME}(?:\.{_NAME}|\[[^\]\n]{{0,40}}\])*+"
_TYPE = rf"{any_phrase('type_names')}(?:\[[\w\[\], |]*\])?(?: \| \w+)*"
_STATEMENTS = (
    r"import [a-z][\w.]*+(?:, [\w.]++)*+(?: as \w++)?;?\r?$",
    r"from [\w.]++ import ",
    r"(?:async )?(?:def|function|func|fn) \w++\(",
    r"class [A-Za-z_]\w*+(?:\(|:\r?$| \{| extends )",
    r"#include [<\"]",
    rf"(?:(?:const|let|var) )?{_PATH}(?:: {_TYPE})? [-+*|:]?= \S",
    rf"(?:return |await )?{_PATH}\([^\n]*\)[;:]?\r?$",
    rf"{_NAME}: {_TYPE}[,;]?\r?$",
    r"@[a-z][\w.]*+(?:\(|\r?$)",
)
_LINE_OF_CODE = regex.compile(rf"(?m)^[ \t]*+(?:{'|'.join(_STATEMENTS)})[^\n]*+")
_WORDS_IN_CODE = regex.compile(r""""[^"]*+"?|'[^']*+'?|`[^`]*+`?|(?<=\s)(?:#|//).*+|(?P<code>[^"'`\s]++)""")
_EXPRESSIONS = (
    rf"{_TYPE}(?=[,;)]| =|\s*$)",
    # A file of settings may have any password there, so the assignment must look like code too.
    rf"(?<= = )(?:await |new |{_PATH}(?:(?<=\])|\([^\n]*\)|(?<=\.\w+)(?=;))[,;]?(?!\S))",
    r"(?<== ?)(?:self|this|os|args|config|settings|process|request)\.[a-z_][\w.]*+(?![^\s,;()\[])",
    r"(?<=\b(?P<key>\w+) ?= ?)(?P=key)(?=[,;)])",
)
_EXPRESSION = regex.compile(rf"(?m)(?<![\"'])(?:{'|'.join(_EXPRESSIONS)})")
_DEFINITION_FOLLOWS = regex.compile(
    r"\r?\n\s*(?:(?:async )?def \w+\(|(?:export )?class [A-Z]|(?:public|private|protected) [^\n]*[({;])"
)


def code_stretches(text: str) -> Iterator[Offsets]:
    """The lines of code, without their strings and comments."""
    for line in _LINE_OF_CODE.finditer(text):
        yield from (part.span() for part in _WORDS_IN_CODE.finditer(text, *line.span()) if part["code"])


def is_expression(text: str, start: int) -> bool:
    """Whether what stands where a value would is a type, a call or a variable."""
    return _EXPRESSION.match(text, start, start + 200) is not None


def is_decorator(text: str, start: int, end: int) -> bool:
    name = text[start + 1 : end].rpartition(".")[2].lower()
    is_a_package = text.startswith("/", end)
    return is_a_package or name in phrases("decorators") or _DEFINITION_FOLLOWS.match(text, end, end + 80) is not None
