"""Records that are written as Python writes them, as in spaCy's tutorials. They are parsed, and never run."""

import ast
import re

from nercrf.core.errors import first_line
from nercrf.files.json_values import Records
from nercrf.files.source import Source

MAX_CHARACTERS = 20_000_000
"""Python's parser needs about a hundred bytes for each."""
_STRING = r"""u?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_LEAD = r"(?:\s*+#.*+\n)*+\s*+(?:\w++\s*+=)?[\s\[]*+"
_OPENING = re.compile(rf"{_LEAD}(?:\(\s*{_STRING}\s*,\s*(?:[{{\[]|{_STRING}\s*[,)])|\{{\s*'\w+'\s*:)")


def looks_like_literals(source: Source) -> bool:
    return _OPENING.match(source.first_lines) is not None


def _record_nodes(statement: ast.stmt) -> list[ast.expr] | None:
    if not isinstance(statement, ast.Expr | ast.Assign):
        return None
    value = statement.value
    is_one_with_a_comma = isinstance(value, ast.Tuple) and len(value.elts) == 1
    if isinstance(value, ast.Tuple | ast.List) and (is_one_with_a_comma or _holds_records(value)):
        return value.elts
    return [value]


def _holds_records(value: ast.Tuple | ast.List) -> bool:
    """As against being one: a text with its annotations, or a sentence of words with their tags."""
    first = value.elts[0] if value.elts else None
    is_tagged_word = isinstance(first, ast.Tuple) and all(isinstance(part, ast.Constant) for part in first.elts)
    return not (isinstance(first, ast.Constant) or is_tagged_word)


def literal_values(source: Source) -> Records:
    text = source.text()
    if len(text) > MAX_CHARACTERS:
        raise source.error(f"Python's literals are read up to {MAX_CHARACTERS:,} characters. Save them as JSON Lines.")
    try:
        statements = ast.parse(text.strip(" \t")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        message = f"not valid as Python's literals: {getattr(error, 'msg', first_line(error))}."
        remedy = "If this is plain text: --input-format text."
        raise source.error(f"{message} {remedy}", getattr(error, "lineno", None) or 0) from error
    refusal = "only literal values are read, and no code is run. Remove this code."
    for statement in statements:
        if (nodes := _record_nodes(statement)) is None:
            raise source.error(refusal, statement.lineno)
        for node in nodes:
            try:
                yield node.lineno, ast.literal_eval(node)
            except (ValueError, TypeError, RecursionError) as error:
                raise source.error(refusal, node.lineno) from error
