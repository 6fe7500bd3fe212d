"""How a placeholder is written, by us and by whoever answers a redacted text."""

import re
from collections.abc import Collection
from functools import cache

from nercrf.text.view import PLACEHOLDER

WRITTEN = re.compile(PLACEHOLDER)
# A language model that writes Markdown escapes the brackets and the underscore.
_NAME = r"[^\W\d_][\w/.\\-]{0,70}_\d{1,9}"
_BRACKETS = ("[]", "<>", "{}", "【】", "［］", "⟦⟧", "⟨⟩")
_USUAL_TYPES = "PER LOC ORG MISC EMAIL URL IP PHONE CARD IBAN ID CODE DATE AGE ADDRESS HANDLE SECRET"
_IN_BRACKETS = re.compile(r"[\[(]([\w/.-]+_\d+)[\])]")
_BARE = re.compile(r"(?<![^\W_])[A-Z]{2,}+_\d{1,9}+(?![\d\]])")


def type_of(placeholder: str) -> str:
    return placeholder[1:].rpartition("_")[0]


@cache
def type_as_written(label: str) -> str:
    return re.sub(r"[^\w/.-]", "-", label if label[0].isalpha() else f"X{label}")[:60]


def unbracketed(text: str) -> str:
    """A sheet's name or a link cannot hold square brackets, so there a placeholder has round ones or none."""
    return _IN_BRACKETS.sub(r"\1", text)


def look_alikes(text: str) -> list[str]:
    """The placeholders that words such as PER_1 would be taken for."""
    return [f"[{name}]" for name in _BARE.findall(text)] if "_" in text else []


def answered_pattern(types: Collection[str]) -> re.Pattern[str]:
    """Its last group is the name. With no brackets, that must be of one of `types`, or of a usual type."""
    known = "|".join(map(re.escape, sorted({*types, *_USUAL_TYPES.split()})))
    bare = rf"(?:{known})\\?_\d{{1,9}}"
    forms = [rf"\\\[({_NAME})\\\]", rf"\{{\{{({bare})\}}\}}", rf"\[({_NAME})\]", rf"(?<!\w)\(({bare})\)"]
    forms += [rf"\[((?:{known})[ -]\d{{1,9}})\]"]
    forms += (rf"{re.escape(pair[0])} ?((?i:{bare})) ?{re.escape(pair[1])}" for pair in _BRACKETS)
    return re.compile("|".join([*forms, rf"(?<![^\W_])(?<![A-Z]_)({bare})(?!\d)"]))
