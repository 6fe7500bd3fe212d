"""Starting a round of learning, and letting its model take over. A round that fails changes nothing."""

import json
import os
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
from nercrf.serving.label_studio.client import KEY_VARIABLE, remove_suggestions, require_access
from nercrf.serving.label_studio.interface import version_of
from nercrf.serving.service import Service
from nercrf.tagging.engine import fingerprint

_STATE_FILE, _STATE_VERSION = "live.json", 2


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
    may_quote: bool = False
    """Whether the message may hold a task's text, which must not be logged."""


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
        if (path := self._folder / _STATE_FILE).is_file():
            self._take_up(path)

    def _take_up(self, path: Path) -> None:
        state = read_versioned(path, _STATE_VERSION)
        if not state.keys() >= {"began_with", "live", "status"}:
            raise NercrfError("the file is damaged. Restore it, or remove it to begin again.", str(path))
        if state["began_with"] != fingerprint(self._first):
            notices.warning("The rounds in %s began with another model, so they are not used.", self._folder)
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
        state = {"version": _STATE_VERSION, "began_with": fingerprint(self._first), "live": name, "status": status}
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

    def _take_over(self, model: str, project: int, message: str) -> str:
        """Returns the message, with anything that the user must do."""
        put_in_service = self.service.replacement(model)
        self._store(model, message)
        put_in_service()
        self.live = model
        try:
            remove_suggestions(self._url, project, version_of(self.service.tagger))
        except NercrfError as error:
            return f"{message} The old suggestions could not be removed, so choose Delete Predictions. {error}"
        return message

    def _round(self, project: int, labelling: str) -> None:
        numbers = (int(number) for path in self._folder.glob("round-*") if (number := path.name[6:]).isdecimal())
        output = self._folder / f"round-{max(numbers, default=0) + 1}"
        try:
            # This stands if the server itself is stopped meanwhile.
            self._store(self.live, f"The round that began on {self._began} was stopped before it ended.")
            outcome = self._outcome(Order(self._url, project, labelling, self.live, str(output), self._overrides))
            if outcome.takes_over:
                outcome = Outcome(True, self._take_over(str(output), project, outcome.message))
        except Exception as error:  # Whatever it is, the server must go on with the model that it has.
            outcome = Outcome(False, f"The last round failed with {type(error).__name__}.")
        if self.live != str(output):
            shutil.rmtree(output, ignore_errors=True)
        status = f"{outcome.message} ({_now()})"
        notices.info("%s", "The last round failed. The served page says why." if outcome.may_quote else status)
        with suppress(OSError):
            self._store(self.live, status)
        self.status = status
        self._running.release()
