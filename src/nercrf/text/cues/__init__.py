"""The words that give a value away, from one file for each language. All languages apply to every text."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

PERSON = "PER"


@cache
def _files() -> dict[str, dict[str, Any]]:
    """English comes first, since the order of its headings decides between two types."""
    paths = sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: (path.stem != "en", path))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}


@cache
def phrases_of(language: str, name: str) -> tuple[str, ...]:
    listed = _files().get(language, {}).get("words", {}).get(name, "")
    return tuple(filter(None, map(str.strip, listed.split(","))))


@cache
def common_words(language: str) -> frozenset[str]:
    return frozenset(phrases_of(language, "common"))


@cache
def phrases(name: str) -> tuple[str, ...]:
    """Those of one list under [words], in small letters, the longest first."""
    listed = {phrase for language in _files() for phrase in phrases_of(language, name)}
    return tuple(sorted(listed, key=lambda phrase: (-len(phrase), phrase)))


def any_phrase(*names: str) -> str:
    """An expression for them, in any letter case."""
    listed = sorted((phrase for name in names for phrase in phrases(name)), key=len, reverse=True)
    return "(?i:{})".format("|".join(re.escape(phrase).replace("'", "['’]") for phrase in listed))


@cache
def _headings() -> dict[str, re.Pattern[str]]:
    roles = "|".join([*phrases("roles"), *phrases("people")])
    expressions: dict[str, list[str]] = {}
    for language in _files().values():
        for label, listed in language["headings"].items():
            expressions.setdefault(label, []).extend(
                expression.replace("ROLE", f"(?:{roles})") for expression in listed
            )
    # A form numbers its questions, and a sheet the columns that it repeats.
    before = rf"(?:q?\d{{1,2}} )?(?:{any_phrase('before_headings')} )?"
    after = rf"s?(?: {any_phrase('after_headings')}| ?\d)?"
    return {label: re.compile(f"{before}(?:{'|'.join(listed)}){after}") for label, listed in expressions.items()}


@lru_cache(maxsize=4096)
def spelt_out(heading: str) -> str:
    """Its words in small letters, so that firstName, FIRST_NAME and "First name (required)" are alike."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", heading[:100]).lower()))


@lru_cache(maxsize=4096)
def kind_of(heading: str) -> str | None:
    """The type that a column or a field of this name holds."""
    return next((label for label, names in _headings().items() if names.fullmatch(spelt_out(heading))), None)


@lru_cache(maxsize=4096)
def is_role(heading: str) -> bool:
    """Such as "patient" or "approved by". What stands under it may be a name, or a number."""
    words = spelt_out(heading)
    is_an_agent = words.endswith(" by") and words not in phrases("not_roles")
    return is_an_agent or words in phrases("roles") or words.removesuffix("s") in phrases("roles")


def is_known_heading(heading: str) -> bool:
    """Most roles may as well be values in a table that has no header."""
    return bool(kind_of(heading)) or spelt_out(heading) in ("id", "from", "to", "author", "sender")
