"""What a chat server's failures mean. Servers differ much in how they tell of them."""

from enum import Enum, auto
from typing import Any

from nercrf.core.errors import NercrfError

_SIGNS_OF_REFUSED_TEXT = (
    "content_filter", "content_policy", "invalid_prompt", "flagged", "context_length", "context length", "context size"
)  # fmt: skip
_SECONDS_BEFORE_RETRIES = (2, 10, 50)
_FAILED_IN_A_SUCCESS = 529
"""A status of our own, for a failure that came with 200. The client tries every 5xx again."""


class ChatError(NercrfError):
    """`gist` is the cause without the server's own words, which may quote the text."""

    def __init__(self, cause: str, remedy: str, source: str, said: str = "") -> None:
        super().__init__(f"{cause}: {said}. {remedy}" if said else f"{cause}. {remedy}", source)
        self.gist = f"{cause}. {remedy}"


class Failure(Enum):
    OF_THIS_TEXT = auto()
    PASSING = auto()
    NO_QUOTA = auto()
    OF_ALL_TEXTS = auto()


def kind_of(status: int, said: str) -> Failure:
    said = said.lower()
    if "insufficient_quota" in said:
        return Failure.NO_QUOTA
    is_about_the_text = any(sign in said for sign in _SIGNS_OF_REFUSED_TEXT)
    # llama.cpp's requests share one context, so its 500 says only that the others had filled it.
    if status == 500 and "context size" in said:
        return Failure.PASSING
    if is_about_the_text and status in (400, 403, 422, 500, _FAILED_IN_A_SUCCESS):
        return Failure.OF_THIS_TEXT
    return Failure.PASSING if status == _FAILED_IN_A_SUCCESS else Failure.OF_ALL_TEXTS


def _tells_of_an_error(response: Any) -> bool:
    try:
        body = response.json()
        choice = (body.get("choices") or [{}])[0]
        return bool(choice.get("finish_reason") == "error" or (body.get("error") and not choice))
    except (ValueError, AttributeError, LookupError):
        return False


def guide_retries(response: Any) -> None:
    """A hook on each HTTP response. It gives the status and the headers by which the client tries again."""
    response.read()
    if response.status_code == 200 and _tells_of_an_error(response):
        response.status_code = _FAILED_IN_A_SUCCESS
    if response.status_code == 200:
        return
    if kind_of(response.status_code, response.text) in (Failure.NO_QUOTA, Failure.OF_THIS_TEXT):
        response.headers["x-should-retry"] = "false"
    elif response.status_code == 429:  # Most limits count by the minute.
        retries = int(response.request.headers.get("x-stainless-retry-count", 0))
        seconds = _SECONDS_BEFORE_RETRIES[min(retries, len(_SECONDS_BEFORE_RETRIES) - 1)]
        response.headers.setdefault("retry-after", str(seconds))
