"""Finding a corpus's files, and its splits by their usual names."""

import re
from pathlib import Path

from nercrf.core.errors import NercrfError, notices
from nercrf.corpus.detect import UNREADABLE
from nercrf.corpus.detect.tags import LABEL_FILES
from nercrf.corpus.findings import Findings
from nercrf.corpus.options import ReadOptions
from nercrf.corpus.source import Source

SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "devel", "development", "testa", "eval"),
    "test": ("test", "testb", "testing"),
}
_NOT_DATA = re.compile(
    r"(?:readme|licen[cs]e|source|sources|notice|changelog|citation|copying)(?:\.\w+)?|dataset_(?:info|infos|dict)\.json"
    r"|state\.json|stats\.xml|.*\.(?:md|conf|py|sh|ipynb|ya?ml|cfg|lock|pdf|png|jpg|zip|html)",
    re.IGNORECASE,
)
_BINARY = re.compile("[\0-\6]")


def split_named(name: str) -> str:
    """Our name for a split; other names stay as they are."""
    return next((split for split, names in SPLIT_NAMES.items() if name.lower() in names), name)


def _is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)


def _hidden_root(path: Path, folder: Path) -> str:
    """A hidden folder stands for all that it holds."""
    return str(
        next(
            (parent for parent in reversed(path.parents) if folder in parent.parents and _is_hidden(parent, folder)),
            path,
        )
    )


def _is_brat_text(path: Path) -> bool:
    return path.suffix == ".txt" and path.with_suffix(".ann").exists()


def data_files(folder: Path) -> list[Path]:
    """The files under a folder, in order, without notes, label lists, and the texts of brat's .ann files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not _is_hidden(path, folder)
        and not _NOT_DATA.fullmatch(path.name)
        and path.name not in LABEL_FILES
        and not _is_brat_text(path)
    )


def _is_text(path: Path, options: ReadOptions) -> bool:
    source = Source(path, options, Findings())
    if source.suffix in UNREADABLE:
        return False
    if source.suffix in (".parquet", ".arrow", ".xlsx", ".spacy"):
        return True
    return not any(_BINARY.search(line) for _, line in source.head[:20])


def files_to_tag(folder: Path, options: ReadOptions) -> list[Path]:
    """Every file of text, whatever it is called. A brat pair counts once."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    is_saved_dataset = any(path.name == "dataset_info.json" for path in paths)
    wanted = set(data_files(folder)) if is_saved_dataset else {path for path in paths if not _is_hidden(path, folder)}
    wanted = {path for path in wanted if _is_text(path, options)}
    if left_out := sorted({_hidden_root(path, folder) for path in paths if path not in wanted}):
        notices.warning("These are hidden or hold no plain text, and are not tagged: %s", ", ".join(left_out))
    if not wanted:
        raise NercrfError("the folder holds no text files.", str(folder))
    return [path for path in paths if path in wanted and not _is_brat_text(path)]


def _split_in(name: str) -> str | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    named = [split_named(word) for word in words if split_named(word) in SPLIT_NAMES]
    # As in restauranttest.bio, but not in latest.txt or contest.txt.
    joined = [name for word in words for name in ("train", "test") if word.endswith(name) and len(word) > 9]
    return next(reversed(named or joined), None)


def files_by_split(folder: Path, edition: int) -> dict[str | None, list[Path]]:
    """The data files under the split that the nearest name on their path tells, or under `None`."""
    paths = data_files(folder)
    named = {path: [*filter(None, map(_split_in, path.relative_to(folder).parent.parts))] for path in paths}
    has_split_folders = len({splits[-1] for splits in named.values() if splits}) > 1
    found: dict[str | None, list[Path]] = {}
    for path, splits in named.items():
        # A document's title may hold a word such as "test": in brat, or where folders divide the splits.
        is_title = path.suffix == ".ann" or (has_split_folders and splits and split_named(path.stem) not in SPLIT_NAMES)
        if not is_title and (split := _split_in(path.name)):
            splits.append(split)
        found.setdefault(splits[0 if edition == 1 else -1] if splits else None, []).append(path)
    if not found:
        raise NercrfError("the folder holds no data files.", str(folder))
    return found
