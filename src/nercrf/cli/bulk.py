"""Tagging a stream of any length into a file or a pipe."""

import json
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from nercrf.cli import sharding
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import (
    atomic_bytes,
    is_packed_name,
    is_special_file,
    naming,
    open_text,
    publish,
    sole_use,
    stage_privately,
    write_text,
)
from nercrf.core.outputs import refuse_inside, refuse_replacing
from nercrf.core.processes import is_first_process, process_count
from nercrf.core.progress import progress_bar
from nercrf.core.settings import Running
from nercrf.core.stored import read_versioned, refuse_changes
from nercrf.decoding.decoder import DecodeOptions
from nercrf.decoding.thresholds import require_types
from nercrf.tagging.tagger import Tagger

_NOTE_VERSION = 1
_RECORDS_SEARCHED, _RECORDS_TAGGED_AGAIN, _SCORE_TOLERANCE = 1000, 32, 1e-3
Render = Callable[[Iterable[Document]], Iterable[str]]
Finish = Callable[[Path, Path | None], None]
"""Makes the output, or standard output, from the complete file of what was rendered."""


def _partial_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.partial")


def refuse_inputs_as_output(output: Path | None, input: str | None, *others: object) -> None:
    refuse_inside(output, input)
    for path in (output, _partial_of(output)) if output and output.name else ():
        refuse_replacing(path, input, *others)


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


def _note_settings(note: Path, settings: dict[str, object], *, resume: bool) -> None:
    """Keep beside a partial output how it is made, so that its two halves cannot differ."""
    before = read_versioned(note, _NOTE_VERSION) if resume and note.is_file() else {}
    shared = {key: before[key] for key in settings if key in before}
    refuse_changes(shared, settings, str(note), "run without --resume")
    write_text(note, json.dumps({"version": _NOTE_VERSION, **settings}))


def counted(
    documents: Iterable[Document], total: int | None, done: int = 0, *, visible: bool = True
) -> Iterator[Document]:
    renamed: set[str] = set()
    with progress_bar("Tagged", total, done=done, visible=visible) as advance:
        for document in documents:
            for name in document.displaced_fields() - renamed:
                renamed.add(name)
                notices.warning("The output has its own %r, so the input's field is kept as 'input_%s'.", name, name)
            yield document
            advance()


def _compress(lines: Path, output: Path | None) -> None:
    assert output is not None
    with atomic_bytes(output) as packed, lines.open("rb") as plain:
        shutil.copyfileobj(plain, packed)


def _write_through(parts: Iterable[str], output: Path | None, finish: Finish | None) -> None:
    """To standard output, a device or a pipe."""
    if finish:
        with tempfile.TemporaryDirectory(prefix="nercrf-") as scratch:
            _write_through(parts, lines := Path(scratch, "lines"), None)
            finish(lines, output)
        return
    with naming(output or "standard output"), open_text(output, "w") if output else nullcontext(sys.stdout) as file:
        file.writelines(parts)
        file.flush()


def _require_same_answers(output: Path, tag: Callable[[list[str]], list[Document]]) -> None:
    """Nothing beside a complete output tells how it was made, so some of its texts are tagged again."""
    try:
        with output.open("rb") as file:
            records = [json.loads(line) for line in islice(file, _RECORDS_SEARCHED)]
        sample = sorted(records, key=lambda record: not record["entities"])[:_RECORDS_TAGGED_AGAIN]
        again = tag([record["text"] for record in sample])
        is_same = all(map(_is_same_answer, sample, again))
    except (ValueError, KeyError, TypeError):
        is_same = False
    if not is_same:
        message = "cannot resume: this output is complete, and another model or other options made it."
        raise NercrfError(f"{message} Run without --resume, or choose another --output.", str(output))


def _is_same_answer(record: dict[str, Any], document: Document) -> bool:
    fresh = document.to_dict()
    if not document.entities or not all(span.has_score for span in document.entities):
        return bool(record["entities"] == fresh["entities"])
    if any((key in record) != (key in fresh) for key in ("candidates", "readings")):
        return False
    keys = [(entity["start"], entity["end"], entity["label"]) for entity in record["entities"]]
    scores = zip(
        (entity["score"] for entity in record["entities"]), (span.score for span in document.entities), strict=False
    )
    is_as_sure = all(abs((before or 0) - now) < _SCORE_TOLERANCE for before, now in scores)
    return is_as_sure and keys == [span.key for span in document.entities]


def _answered(partial: Path, documents: Iterator[Document]) -> int:
    done = _skip_answered(partial, documents) if partial.is_file() else 0
    notices.info("Resuming after %d records.", done)
    return done


def run_bulk(
    model: str | Path,
    documents: Iterable[Document],
    render: Render,
    *,
    output: Path | None = None,
    resume: bool = False,
    options: DecodeOptions | None = None,
    total: int | None = None,
    finish: Finish | None = None,
    **running: Unpack[Running],
) -> None:
    """Tag `documents` in order and write what `render` makes of them, to `output` or standard output.

    The file grows as OUTPUT.partial and takes its name when it is complete. `resume` continues a partial
    file of JSON Lines. Under torchrun or `accelerate launch`, the processes share the work and the first one writes.
    """
    is_sharded, chosen, remaining = process_count() > 1, vars(options or DecodeOptions()), iter(documents)
    if output and output.is_dir():
        raise NercrfError("the output must be a file, and this is a folder.", str(output))
    if is_sharded:
        running.setdefault("device", sharding.local_device())
    is_file = output is not None and not is_special_file(output) and is_first_process()
    with sole_use(output if is_file else None):
        tagger = Tagger.load(model, **running)
        require_types(chosen["min_score"], tagger.types)
        tagged = (
            sharding.sharded(lambda share: tagger.predict(share, **chosen), remaining)
            if is_sharded
            else tagger.stream(remaining, **chosen)
        )
        if not is_first_process():
            deque(tagged, maxlen=0)
            return
        if not (output and is_file):
            _write_through(
                render(counted(tagged, total, visible=tagger.has_probabilities and not sys.stdout.isatty())),
                output,
                finish,
            )
            return
        finish = finish or (_compress if is_packed_name(output) else None)
        partial, note = _partial_of(output), output.with_name(f".{output.name}.settings")
        settings = {"model": tagger.fingerprint, **chosen, **vars(tagger.settings)}
        is_extended = resume and finish is None and output.is_file() and not partial.exists()
        if is_extended:
            _require_same_answers(output, lambda texts: tagger.predict(texts, **chosen))
        _note_settings(note, settings, resume=resume and partial.exists())
        stage_privately(partial, output)
        if is_extended:
            shutil.copyfile(output, partial)
        done = _answered(partial, remaining) if resume else 0
        with naming(partial), open_text(partial, "a" if resume else "w") as file:
            for part in render(counted(tagged, total, done, visible=tagger.has_probabilities)):
                file.write(part)
                file.flush()
        (finish or publish)(partial, output)
        partial.unlink(missing_ok=True)
        note.unlink()
