"""Starting a round of learning, and letting its model take over. A round that fails changes nothing."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import write_text
from nercrf.core.stored import read_versioned
from nercrf.deploy.label_studio.client import KEY_VARIABLE
from nercrf.tagging.engine import fingerprint

_STATE_FILE, _STATE_VERSION = "live.json", 1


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


def usual_folder(model: str) -> Path:
    """Beside the model, so that a restart from any folder finds it."""
    path = Path(model).resolve() if Path(model).exists() else Path("runs", model.replace("/", "--"))
    return path.with_name(f"{path.name}-rounds")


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
        self.take_over: Callable[[str], Callable[[], None]]
        """Loads a model, and gives the function that puts it in service."""
        if (path := self._folder / _STATE_FILE).is_file():
            state = read_versioned(path, _STATE_VERSION)
            if state["began_with"] == fingerprint(model):
                self.live, self.status = str(self._folder / state["live"]), state["status"]
            else:
                notices.warning("The rounds in %s began with another model, so they are not used.", self._folder)

    def start(self, project: int, labelling: str) -> bool:
        """False if a round is under way."""
        if not self._running.acquire(blocking=False):
            return False
        self.status = "A round of training is under way."
        threading.Thread(target=self._round, args=(project, labelling), daemon=True).start()
        return True

    def _outcome(self, order: Order) -> Outcome:
        command = [sys.executable, "-m", "nercrf.deploy.label_studio.round"]
        # Its notices may quote the tasks.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            assert child.stdin and child.stdout
            child.stdin.write(json.dumps(asdict(order)).encode() + b"\n")
            child.stdin.flush()
            printed, code = child.stdout.read(), child.wait()
        if code:
            return Outcome(False, f"The last round ended early, with the exit code {code}.")
        return Outcome(**json.loads(printed.splitlines()[-1]))

    def _round(self, project: int, labelling: str) -> None:
        numbers = (int(number) for path in self._folder.glob("round-*") if (number := path.name[6:]).isdecimal())
        output = self._folder / f"round-{max(numbers, default=0) + 1}"
        try:
            outcome = self._outcome(Order(self._url, project, labelling, self.live, str(output), self._overrides))
            if outcome.takes_over:
                put_in_service = self.take_over(str(output))
                state = {"version": _STATE_VERSION, "began_with": fingerprint(self._first), "live": output.name}
                write_text(self._folder / _STATE_FILE, json.dumps(state | {"status": outcome.message}))
                put_in_service()
                self.live = str(output)
        except Exception as error:  # Whatever it is, the server must go on with the model that it has.
            outcome = Outcome(False, f"The last round failed with {type(error).__name__}.")
        if not outcome.takes_over:
            shutil.rmtree(output, ignore_errors=True)
        notices.info("%s", "The last round failed. The served page says why." if outcome.may_quote else outcome.message)
        self.status = outcome.message
        self._running.release()
