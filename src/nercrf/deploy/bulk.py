"""Tagging a stream of any length into a file or a pipe."""

import json
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import is_special_file, open_text, publish, write_text
from nercrf.core.progress import progress_bar
from nercrf.core.stored import refuse_changes
from nercrf.decoding.decoder import DecodeOptions
from nercrf.deploy import sharding
from nercrf.tagging.tagger import Tagger

_NOTE_VERSION = 1
Render = Callable[[Iterable[Document]], Iterable[str]]


def _skip_answered(partial: Path, documents: Iterator[Document]) -> int:
    """Take from `documents` those that the interrupted output answers, and cut off its unfinished last line."""
    count = length = 0
    with partial.open("r+b") as file:
        for line in file:
            if not line.endswith(b"\n"):
                break
            count, length, document = count + 1, length + len(line), next(documents, None)
            try:
                is_same = document is not None and json.loads(line)["text"] == document.text
            except (ValueError, KeyError, TypeError):
                is_same = False
            if not is_same:
                raise NercrfError(
                    "this is not the answer to the same record of the input. Run without --resume.",
                    str(partial),
                    count,
                )
        file.truncate(length)
    return count


def _note_settings(note: Path, settings: dict[str, Any], *, resume: bool) -> None:
    """Keep beside a partial output how it is made, so that its two halves cannot differ."""
    before = json.loads(note.read_bytes()) if resume and note.is_file() else {}
    shared = {key: before[key] for key in settings if key in before and key != "version"}
    refuse_changes(shared, settings, str(note), "run without --resume")
    write_text(note, json.dumps(settings))


def _counted(documents: Iterable[Document], done: int, *, visible: bool) -> Iterator[Document]:
    with progress_bar("Tagged", None, done=done, visible=visible) as advance:
        for document in documents:
            yield document
            advance()


def run_bulk(
    model: str | Path,
    documents: Iterable[Document],
    render: Render,
    *,
    output: Path | None = None,
    resume: bool = False,
    options: DecodeOptions | None = None,
    **running: Any,
) -> None:
    """Tag `documents` in order and write what `render` makes of them, to `output` or standard output.

    The file grows as OUTPUT.partial and takes its name when it is complete. `resume` continues a partial
    file of JSON Lines. Under torchrun or `accelerate launch`, the processes share the work and the first one writes.
    """
    is_sharded, chosen, remaining = (
        sharding.process_count() > 1,
        vars(options or DecodeOptions()),
        iter(documents),
    )
    if output and output.is_dir():
        raise NercrfError("the output must be a file, and this is a folder.", str(output))
    tagger = Tagger.load(model, **({"device": sharding.local_device()} if is_sharded else {}) | running)
    tagged = (
        sharding.sharded(lambda share: tagger.predict(share, **chosen), remaining)
        if is_sharded
        else tagger.stream(remaining, **chosen)
    )
    if is_sharded and not sharding.is_first_process():
        deque(tagged, maxlen=0)
        return
    if output is None:
        for part in render(_counted(tagged, 0, visible=not sys.stdout.isatty())):
            sys.stdout.write(part)
        sys.stdout.flush()
        return
    partial = output if is_special_file(output) else output.with_name(f"{output.name}.partial")
    note = output.with_name(f".{output.name}.settings")
    if partial != output:
        settings = {"version": _NOTE_VERSION, "model": tagger.fingerprint, **chosen, **vars(tagger.settings)}
        _note_settings(note, settings, resume=resume and partial.exists())
    if resume and not partial.exists() and output.is_file():
        notices.warning("%s was complete. Its answers are kept, whichever model gave them.", output)
        shutil.copyfile(output, partial)  # It is checked, and extended, in the same way.
    done = _skip_answered(partial, remaining) if resume and partial.is_file() else 0
    if resume:
        notices.info("Resuming after %d records.", done)
    partial.parent.mkdir(parents=True, exist_ok=True)
    with open_text(partial, "a" if resume else "w") as file:
        for part in render(_counted(tagged, done, visible=True)):
            file.write(part)
            file.flush()
    if partial != output:
        publish(partial, output)
        note.unlink()
