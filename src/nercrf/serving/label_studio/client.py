"""Calling Label Studio's API. Only the address that the server was started with is ever called."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from nercrf.core.errors import NercrfError, notices
from nercrf.core.proxies import proxy_for, route_to

KEY_VARIABLE = "LABEL_STUDIO_API_KEY"
_TASKS_ON_A_PAGE, _SECONDS_TO_ANSWER = 100, 60


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the key to another address."""

    def redirect_request(self, *_: object) -> None:
        return None


def _ask(url: str, headers: dict[str, str], body: object = None, method: str | None = None) -> Any:
    """`None` if there is no such page."""
    content = json.dumps(body).encode() if body else None
    request = Request(url, content, headers | {"Content-Type": "application/json"}, method=method)
    proxy = proxy_for(url)
    proxies = {request.type: proxy} if proxy else {}
    try:
        with build_opener(_NoRedirects, ProxyHandler(proxies)).open(request, timeout=_SECONDS_TO_ANSWER) as reply:
            return json.load(reply)
    except HTTPError as error:
        if error.code == 404:
            return None
        raise NercrfError(f"Label Studio answered {error.code}. Check --label-studio and {KEY_VARIABLE}.") from None
    except (OSError, ValueError) as error:
        raise NercrfError(f"Label Studio cannot be reached ({type(error).__name__}). Check --label-studio.") from None


def _authorization(url: str) -> dict[str, str]:
    """A personal access token has three parts, and buys a short-lived one. A legacy token is used as it is."""
    if (key := os.environ[KEY_VARIABLE].strip()).count(".") != 2:
        return {"Authorization": f"Token {key}"}
    return {"Authorization": f"Bearer {(_ask(f'{url}/api/token/refresh/', {}, {'refresh': key}) or {}).get('access')}"}


def tasks_of(url: str, project: int) -> Iterator[dict[str, Any]]:
    url, seen = url.rstrip("/"), 0
    for page in count(1):
        query = f"project={project}&page={page}&page_size={_TASKS_ON_A_PAGE}&fields=all"
        if (reply := _ask(f"{url}/api/tasks/?{query}", _authorization(url))) is None and page == 1:
            raise NercrfError(f"Label Studio has no project {project} for this key.")
        tasks = reply["tasks"] if reply else []
        yield from tasks
        seen += len(tasks)
        if not tasks or seen >= reply.get("total", math.inf):
            return


def require_access(url: str) -> None:
    if proxy_for(url):
        notices.warning("Your tasks and your key will go to %s.", route_to(url))
    url = url.rstrip("/")
    if _ask(f"{url}/api/projects/?page_size=1", _authorization(url)) is None:
        raise NercrfError("there is no Label Studio at this address. Give its front page as --label-studio.", url)


def change_predictions(url: str, changes: Mapping[int, Mapping[str, object]]) -> None:
    url = url.rstrip("/")
    headers = _authorization(url)
    for number, fields in changes.items():
        _ask(f"{url}/api/predictions/{number}/", headers, fields, "PATCH")
