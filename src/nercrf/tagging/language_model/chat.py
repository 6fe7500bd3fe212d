"""Putting one text to a server that has OpenAI's chat API."""

import os
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from nercrf.core.errors import NercrfError, first_line
from nercrf.core.proxies import proxy_for
from nercrf.tagging.language_model.description import Description
from nercrf.tagging.language_model.failures import ChatError, Failure, guide_retries, kind_of
from nercrf.tagging.language_model.prompt import instructions, response_format
from nercrf.tagging.language_model.replies import Reply

_SECONDS_TO_ANSWER, _SECONDS_TO_CONNECT = 600, 10
# A server that has never answered is probably the wrong one. One that has may just be busy.
_RETRIES_AT_FIRST, _RETRIES_LATER = 3, 6
_MOST_PASSING_FAILURES_IN_A_ROW = 20
_MOST_TOKENS, _MOST_TOKENS_WITH_THOUGHTS = 4096, 16_384
# Servers differ in what they take, and name in their refusal what they do not.
_SIGNS_OF_REFUSED_FIELD = {
    "temperature": ("temperature",),
    "response_format": ("response_format", "schema", "grammar"),
    "reasoning_effort": ("reasoning", "think"),
    "max_tokens": ("max_tokens",),
    "max_completion_tokens": ("max_completion_tokens",),
}
_LIMITS = ("max_tokens", "max_completion_tokens")
Fields = dict[str, Any]


def _key_of(description: Description) -> str:
    name = description.key_variable
    key = os.environ.get(name, "").strip() if name else ""
    if name and not (key and key.isascii() and key.isprintable()):
        raise NercrfError(f"the environment variable {name} must hold the key. Set it.", str(description.path))
    return key


def _reply_in(completion: Any) -> Reply:
    choice = completion.choices[0]
    tokens = getattr(completion.usage, "total_tokens", 0) or 0
    if choice.finish_reason == "length":
        return Reply("", "the reply was cut off", tokens)
    is_filtered = str(choice.finish_reason).startswith("content_filter")
    if is_filtered or choice.message.refusal or not isinstance(choice.message.content, str):
        return Reply("", "the model refused", tokens)
    return Reply(choice.message.content, "", tokens)


def _first_fields(description: Description) -> Fields:
    """Finding names needs no thinking, and a small model may write on without end."""
    fields: Fields = {"temperature": 0, "response_format": response_format(description.types)}
    if "reasoning_effort" not in description.options:
        fields["reasoning_effort"] = "none"
    if description.options.keys().isdisjoint(_LIMITS):
        fields["max_tokens"] = _MOST_TOKENS if "reasoning_effort" in fields else _MOST_TOKENS_WITH_THOUGHTS
    return fields | description.options


def _client(description: Description, key: str) -> openai.OpenAI:
    address = urlsplit(description.url)
    path = address.path.rstrip("/").removesuffix("/chat/completions")
    proxy = proxy_for(description.url)
    # A mount of `None` is the direct way, whatever the environment says.
    route: dict[str, Any] = {"proxy": proxy} if proxy else {"mounts": dict.fromkeys(["all://", "http://", "https://"])}
    return openai.OpenAI(
        base_url=f"{address.scheme}://{address.netloc}{path}",
        default_query=dict(parse_qsl(address.query, keep_blank_values=True)),
        api_key=key or "none",
        timeout=openai.Timeout(_SECONDS_TO_ANSWER, connect=_SECONDS_TO_CONNECT),
        # With no redirects, the text goes only where the user said.
        http_client=openai.DefaultHttpxClient(
            follow_redirects=False, event_hooks={"response": [guide_retries]}, **route
        ),
    )


class Chat:
    """Safe to share between threads."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._key = _key_of(description)
        # The client would send what it finds in OpenAI's own environment variables to any server.
        custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        self._headers: dict[str, Any] = dict.fromkeys([*custom, "OpenAI-Organization", "OpenAI-Project"], openai.omit)
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit
        self._client = _client(description, self._key)
        self._fields = _first_fields(description)
        self._passing_failures = 0
        self.has_answered = False

    def _error(self, cause: str, remedy: str, said: str = "") -> ChatError:
        return ChatError(cause, remedy, str(self._description.path), said)

    def _words_of(self, error: openai.APIStatusError) -> str:
        said: Any = error.body
        if isinstance(said, dict) and said.get("choices"):
            said = said["choices"][0].get("error") or "its reply ended in an error"
        if isinstance(said, dict):
            said = said.get("message", said)
        return first_line(Exception(str(said).replace(self._key, "***") if self._key else said))

    def _explained(self, error: openai.APIStatusError, failure: Failure) -> ChatError:
        description = self._description
        status = error.status_code
        if failure is Failure.NO_QUOTA:
            remedy = "Add credit or raise the limit there. The replies so far are kept."
            return self._error(f"{description.host} says that the account's quota is used up", remedy)
        if status in (401, 403):  # Its words may quote a part of the key.
            name = description.key_variable
            remedy = f"Check the key in {name}." if name else "Name the variable that holds your key as `key_variable`."
            return self._error(f"{description.host} refuses the key (status {status})", remedy)
        if status == 429 or status >= 500:
            remedy = "The replies so far are kept: repeat the command later, perhaps with a lower `parallel`."
        else:
            remedy = f"Check `model` ({description.model}) and `url`, which mostly ends in /v1."
        cause = "keeps failing" if failure is Failure.PASSING else f"answered {status}"
        return self._error(f"{description.host} {cause}", remedy, self._words_of(error))

    def _unreached(self, error: openai.APIConnectionError) -> ChatError:
        description = self._description
        if type(error.__cause__).__name__ == "ReadTimeout":
            remedy = f"Lower `parallel` (now {description.parallel}) to the requests that the server works on at once."
            return self._error(f"{description.host} gave no answer in {_SECONDS_TO_ANSWER} seconds", remedy)
        cause = f"cannot reach {description.host} ({first_line(error.__cause__ or error)})"
        return self._error(cause, "Check `url`, and that the server runs.")

    def _completion(self, text: str, fields: Fields) -> Any:
        client = self._client.with_options(max_retries=_RETRIES_LATER if self.has_answered else _RETRIES_AT_FIRST)
        return client.chat.completions.create(
            model=self._description.model,
            messages=[
                {"role": "system", "content": instructions(self._description.types)},
                {"role": "user", "content": text.encode(errors="replace").decode()},
            ],
            extra_body=fields,
            extra_headers=self._headers,
        )

    def _mended(self, fields: Fields, said: str) -> Fields | None:
        """Without the field that the server refuses. One that the user has set is only ever renamed."""
        own = self._description.options
        is_renamed = all(name in said for name in _LIMITS) and "too large" not in said
        if "max_tokens" in fields and is_renamed:
            limit = own.get("max_tokens", _MOST_TOKENS_WITH_THOUGHTS)
            return {key: value for key, value in fields.items() if key != "max_tokens"} | {_LIMITS[1]: limit}
        for name, signs in _SIGNS_OF_REFUSED_FIELD.items():
            is_ours = name not in own and not (name in _LIMITS and "max_tokens" in own)
            if name in fields and is_ours and any(sign in said for sign in signs):
                mended = {key: value for key, value in fields.items() if key != name}
                if name == "reasoning_effort" and "max_tokens" in mended and "max_tokens" not in own:
                    mended["max_tokens"] = _MOST_TOKENS_WITH_THOUGHTS
                return mended
        return None

    def _after_refusal(self, text: str, fields: Fields, error: openai.APIStatusError) -> Reply:
        said = str(error.body).lower()
        if error.status_code in (400, 422, 500) and (mended := self._mended(fields, said)) is not None:
            self._fields = mended
            return self.ask(text)
        failure = kind_of(error.status_code, said)
        if failure is Failure.OF_THIS_TEXT:
            return Reply("", "the server refused the text")
        if failure is Failure.PASSING and self._passing_failures < _MOST_PASSING_FAILURES_IN_A_ROW:
            self._passing_failures += 1
            return Reply("", "the server failed for the moment", said=self._words_of(error))
        raise self._explained(error, failure) from None

    def ask(self, text: str) -> Reply:
        """Whatever would fail for every text is an error."""
        fields = self._fields
        try:
            reply = _reply_in(self._completion(text, fields))
        except openai.APIStatusError as error:
            return self._after_refusal(text, fields, error)
        except openai.APIConnectionError as error:
            raise self._unreached(error) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            cause = f"{self._description.host} does not answer as OpenAI's chat API does"
            raise self._error(cause, "Check `url`.") from None
        self.has_answered = True
        self._passing_failures = 0
        return reply
