"""Finding a corpus's files, and its splits by their usual names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import suffix_of
from nercrf.corpus.formats.column_sample import sample_rows
from nercrf.corpus.formats.tags import LABEL_FILES
from nercrf.files.inputs import is_refused_name, named_container, walk
from nercrf.files.source import Source

SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "devel", "development", "testa", "eval"),
    "test": ("test", "testb", "testing"),
}
_NOTE = re.compile(r"(?i)(?:readme|licen[cs]e|sources?|notice|changelog|citation|copying)(?:\.(?:txt|rst|cff|bib))?")
_NOT_DATA = re.compile(
    r"(?i)dataset_(?:info|infos|dict)\.json|state\.json|stats\.xml|.*\.(?:md|conf|py|sh|ipynb|ya?ml|cfg|lock|png|jpg|html)"
)


def split_named(name: str) -> str:
    """Our name for a split; other names stay as they are."""
    return next((split for split, names in SPLIT_NAMES.items() if name.lower() in names), name)


def is_brat_text(path: Path) -> bool:
    return path.suffix == ".txt" and path.with_suffix(".ann").exists()


def _is_note(path: Path) -> bool:
    if not _NOTE.fullmatch(path.name):
        return False
    with suppress(NercrfError):
        return not sample_rows(Source(path)).has_tags
    return True


def _cannot_hold_labels(path: Path) -> bool:
    container = named_container(suffix_of(path))
    return is_refused_name(suffix_of(path)) or bool(container and container.is_document)


def data_files(folder: Path) -> list[Path]:
    """The files under a folder, in order, without notes, label lists, and the texts of brat's .ann files."""
    return [
        path
        for path in walk(folder).files
        if not (_NOT_DATA.fullmatch(path.name) or _cannot_hold_labels(path) or _is_note(path))
        and path.name not in LABEL_FILES
        and not is_brat_text(path)
    ]


def _name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _split_in(name: str, stems: Iterable[str] = ()) -> str | None:
    """A whole word tells it, or one that follows one of `stems`."""
    words = (split_named(word.removeprefix(stem)) for word in _name_words(name) for stem in ("", *stems))
    return next(reversed([word for word in words if word in SPLIT_NAMES]), None)


def files_by_split(folder: Path) -> dict[str | None, list[Path]]:
    """The data files under the split that the nearest name on their path tells, or under `None`."""
    paths = data_files(folder)
    if unread := sorted(
        str(path) for path in folder.iterdir() if _cannot_hold_labels(path) and not _NOT_DATA.fullmatch(path.name)
    ):
        notices.warning("These are not read: %s", ", ".join(unread))
    # restauranttrain.bio beside restauranttest.bio names a split, and powertrain.jsonl alone does not.
    words = {word for path in paths for word in _name_words(path.name)}
    stems = [word[:-5] for word in words if word.endswith("train") and f"{word[:-5]}test" in words]
    named = {path: [*filter(None, map(_split_in, path.relative_to(folder).parent.parts))] for path in paths}
    has_split_folders = len({splits[-1] for splits in named.values() if splits}) > 1
    found: dict[str | None, list[Path]] = {}
    for path, splits in named.items():
        # A document's title may hold a word such as "test": in brat, or where folders divide the splits.
        is_title = path.suffix == ".ann" or (has_split_folders and splits and split_named(path.stem) not in SPLIT_NAMES)
        if not is_title and (split := _split_in(path.name, stems)):
            splits.append(split)
        found.setdefault(splits[-1] if splits else None, []).append(path)
    if not found:
        raise NercrfError("the folder holds no data files.", str(folder))
    return found
