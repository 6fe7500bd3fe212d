"""Starting a round of learning, and letting its model take over. A round that fails changes nothing."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import write_text
from nercrf.core.stored import read_versioned
from nercrf.serving.label_studio.client import KEY_VARIABLE, require_access
from nercrf.serving.label_studio.interface import Interface, read_interface, version_of
from nercrf.serving.label_studio.suggestions import renew
from nercrf.serving.service import Service
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.language_model.failures import ChatError
from nercrf.tagging.model_folder import fingerprint

_STATE_FILE, _STATE_VERSION = "live.json", 3
_FROM_A_QUOTATION = re.compile(r"""(?<!\w)['"].*""", re.DOTALL)
_ANY_LANGUAGE_MODEL = "e3b0c44298fc1c14"
"""What versions 1 and 2 stored as the fingerprint of every YAML file."""


@dataclass(frozen=True)
class Order:
    """`labelling` is the project's XML, and `live` the model that is being served."""

    url: str
    project: int
    labelling: str
    live: str
    output: str
    overrides: dict[str, object]


@dataclass(frozen=True)
class Outcome:
    takes_over: bool
    message: str
    for_the_log: str = ""
    """Present if the message may hold a task's text, which must not be logged."""


def without_quotations(error: NercrfError) -> str:
    """The cause, for the log. Our messages put any of the user's text in quotation marks."""
    if isinstance(error, ChatError):
        return error.gist
    return _FROM_A_QUOTATION.sub("…", str(error))


def _now() -> str:
    return datetime.now().astimezone().strftime("%Y-%m-%d at %H:%M %Z")


def usual_folder(model: str) -> Path:
    """Beside the model, so that a restart from any folder finds it."""
    path = Path(model).resolve() if Path(model).exists() else Path("runs", model.replace("/", "--"))
    return path.with_name(f"{path.stem if path.is_file() else path.name}-rounds")


class Learner:
    def __init__(
        self, url: str, model: str, folder: Path | None = None, overrides: Mapping[str, object] | None = None
    ) -> None:
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise NercrfError("--label-studio is an address such as http://127.0.0.1:8080.")
        if not os.environ.get(KEY_VARIABLE, "").strip():
            raise NercrfError(f"--label-studio needs your Label Studio token in {KEY_VARIABLE}.")
        if find_spec("torch") is None:
            raise NercrfError(
                "--label-studio trains, which needs torch. Without it, the server still gives suggestions."
            )
        self._url, self._overrides, self._first = url, dict(overrides or {}), model
        self._folder, self._running = (folder or usual_folder(model)).resolve(), threading.Lock()
        self.live, self.status = model, "No round has run yet."
        self.service: Service
        self._began_with = fingerprint(model)
        self._renewing = threading.Lock()
        self._renewed: dict[int, str] = {}
        """For each project, the version that its suggestions were last brought up to."""
        if (path := self._folder / _STATE_FILE).is_file():
            self._take_up(path)

    def _take_up(self, path: Path) -> None:
        state = read_versioned(path, _STATE_VERSION)
        if not state.keys() >= {"began_with", "live", "status"}:
            raise NercrfError("the file is damaged. Restore it, or remove it to begin again.", str(path))
        if state["began_with"] == _ANY_LANGUAGE_MODEL and is_description(self._first):
            # An edit since the last round is all that can still be told.
            is_same = Path(self._first).stat().st_mtime <= path.stat().st_mtime
        else:
            is_same = state["began_with"] == self._began_with
        if not is_same:
            message = "%s is not what the rounds in %s began with, so it is served, and they are not used."
            notices.warning(message, self._first, self._folder)
            return
        self.status = state["status"]
        if state["live"]:
            self.live = str(self._folder / state["live"])
            if not Path(self.live).is_dir():
                remedy = f"Put it back, or remove this file to begin again with {self._first}."
                raise NercrfError(f"the live model, {state['live']}, is gone. {remedy}", str(path))

    def require_access(self) -> None:
        require_access(self._url)

    def _store(self, live: str, status: str) -> None:
        name = None if live == self._first else Path(live).name
        state = {"version": _STATE_VERSION, "began_with": self._began_with, "live": name, "status": status}
        write_text(self._folder / _STATE_FILE, json.dumps(state))

    def start(self, project: int, labelling: str) -> bool:
        """False if a round is under way."""
        if not self._running.acquire(blocking=False):
            return False
        self._began = _now()
        self._tell("starting")
        threading.Thread(target=self._round, args=(project, labelling), daemon=True).start()
        return True

    def _tell(self, progress: str) -> None:
        self.status = f"A round of training is under way since {self._began}: {progress}."

    def _outcome(self, order: Order) -> Outcome:
        command, outcome = [sys.executable, "-m", "nercrf.serving.label_studio.round"], None
        # Its notices may quote the tasks.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            assert child.stdin and child.stdout
            child.stdin.write(json.dumps(asdict(order)).encode() + b"\n")
            child.stdin.flush()
            for told in (json.loads(line) for line in child.stdout if line.startswith(b'{"')):
                if "progress" in told:
                    self._tell(told["progress"])
                else:
                    outcome = Outcome(**told)
            code = child.wait()
        return outcome or Outcome(False, f"The last round ended early, with the exit code {code}.")

    def _take_over(self, model: str, message: str) -> None:
        put_in_service = self.service.replacement(model)
        self._store(model, message)
        put_in_service()
        self.live = model

    def renew_suggestions(self, project: int, interface: Interface) -> None:
        """Once for each project and model, in the background."""
        version = version_of(self.service.tagger)
        if self._renewed.get(project) != version:
            self._renewed[project] = version
            threading.Thread(target=self._renew, args=(project, interface), daemon=True).start()

    def _renew(self, project: int, interface: Interface) -> None:
        try:
            with self._renewing:
                count = renew(self._url, project, interface, self.service.tagger)
        except NercrfError as error:
            self._renewed.pop(project, None)
            notices.warning("The old suggestions stay for now: %s", without_quotations(error))
        else:
            if count:
                notices.info("%d earlier suggestions in project %d are now the live model's.", count, project)

    def _round(self, project: int, labelling: str) -> None:
        numbers = (int(number) for path in self._folder.glob("round-*") if (number := path.name[6:]).isdecimal())
        output = self._folder / f"round-{max(numbers, default=0) + 1}"
        try:
            # This stands if the server itself is stopped meanwhile.
            self._store(self.live, f"The round that began on {self._began} was stopped before it ended.")
            outcome = self._outcome(Order(self._url, project, labelling, self.live, str(output), self._overrides))
            if outcome.takes_over:
                self._take_over(str(output), outcome.message)
                self._renewed[project] = version_of(self.service.tagger)
                self._renew(project, read_interface(labelling))
        except Exception as error:  # Whatever it is, the server must go on with the model that it has.
            outcome = Outcome(False, f"The last round failed with {type(error).__name__}.")
        if self.live != str(output):
            shutil.rmtree(output, ignore_errors=True)
        status = f"{outcome.message} ({_now()})"
        notices.info("%s", outcome.for_the_log or status)
        with suppress(OSError):
            self._store(self.live, status)
        self.status = status
        self._running.release()
