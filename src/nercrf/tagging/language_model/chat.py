"""Putting one text to a server that has OpenAI's chat API."""

import os
from typing import Any

import openai

from nercrf.core.errors import NercrfError, first_line
from nercrf.tagging.language_model.description import Description
from nercrf.tagging.language_model.prompt import instructions, response_format
from nercrf.tagging.language_model.replies import Reply

_SECONDS_TO_ANSWER, _SECONDS_TO_CONNECT = 600, 10
# A server that has never answered is probably the wrong one. One that has may just be busy.
_RETRIES_AT_FIRST, _RETRIES_LATER = 2, 6
# Servers differ in what they take, and name in their refusal what they do not.
_SIGNS_OF_REFUSED_FIELD = {"temperature": ("temperature",), "response_format": ("response_format", "schema", "grammar")}
_SIGNS_OF_REFUSED_TEXT = ("content_filter", "content_policy", "context_length", "context length", "context size")
_FAILURES = {"length": "the reply was cut off", "content_filter": "the model refused"}


def _key_of(description: Description) -> str:
    name = description.key_variable
    key = os.environ.get(name, "").strip() if name else ""
    if name and not (key and key.isascii() and key.isprintable()):
        raise NercrfError(f"the environment variable {name} must hold the key. Set it.", str(description.path))
    return key


def _reply_in(completion: Any) -> Reply:
    choice = completion.choices[0]
    tokens = getattr(completion.usage, "total_tokens", 0) or 0
    if failure := _FAILURES.get(choice.finish_reason):
        return Reply("", failure, tokens)
    if choice.message.refusal or not isinstance(choice.message.content, str):
        return Reply("", "the model refused", tokens)
    return Reply(choice.message.content, "", tokens)


class Chat:
    """Safe to share between threads."""

    def __init__(self, description: Description) -> None:
        self._description, self._key = description, _key_of(description)
        # The client would send what it finds in OpenAI's own environment variables to any server.
        custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        self._headers: dict[str, Any] = dict.fromkeys([*custom, "OpenAI-Organization", "OpenAI-Project"], openai.omit)
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit
        self._client = openai.OpenAI(
            base_url=description.url.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",
            timeout=openai.Timeout(_SECONDS_TO_ANSWER, connect=_SECONDS_TO_CONNECT),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # The text goes only where the user said.
        )
        self._fields = {"temperature": 0, "response_format": response_format(description.types)} | description.options
        self.has_answered = False

    def _error(self, message: str) -> NercrfError:
        return NercrfError(message.replace(self._key, "***") if self._key else message, str(self._description.path))

    def _explained(self, error: openai.APIStatusError) -> NercrfError:
        description, status = self._description, error.status_code
        if status in (401, 403):  # Its words may quote a part of the key.
            name = description.key_variable
            remedy = f"Check the key in {name}." if name else "Name the variable that holds your key as `key_variable`."
            return self._error(f"{description.host} refuses the key (status {status}). {remedy}")
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = str(said).replace(self._key, "***") if self._key else said
        if status == 429 or status >= 500:
            remedy = "The replies so far are kept: repeat the command later, perhaps with a lower `parallel`."
        else:
            remedy = f"Check `model` ({description.model}) and `url`, which mostly ends in /v1."
        return self._error(f"{description.host} answered {status}: {first_line(Exception(said))}. {remedy}")

    def _completion(self, text: str, fields: dict[str, Any]) -> Any:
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

    def _after_refusal(self, text: str, fields: dict[str, Any], error: openai.APIStatusError) -> Reply:
        said = str(error.body).lower() if error.status_code in (400, 422, 500) else ""
        for name, signs in _SIGNS_OF_REFUSED_FIELD.items():
            if name in fields and name not in self._description.options and any(sign in said for sign in signs):
                self._fields = {key: value for key, value in self._fields.items() if key != name}
                return self.ask(text)
        if any(sign in said for sign in _SIGNS_OF_REFUSED_TEXT):
            return Reply("", "the server refused the text")
        raise self._explained(error) from None

    def ask(self, text: str) -> Reply:
        """Whatever would fail for every text is an error."""
        fields, host = self._fields, self._description.host
        try:
            reply = _reply_in(self._completion(text, fields))
        except openai.APIStatusError as error:
            return self._after_refusal(text, fields, error)
        except openai.APIConnectionError as error:
            cause = first_line(error.__cause__ or error)
            raise self._error(f"cannot reach {host} ({cause}). Check `url`, and that the server runs.") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise self._error(f"{host} does not answer as OpenAI's chat API does. Check `url`.") from None
        self.has_answered = True
        return reply
