"""Finding a corpus's files, and its splits by their usual names."""

import re
from pathlib import Path

from nercrf.core.errors import NercrfError
from nercrf.corpus.label_names import LABEL_FILES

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


def split_named(name: str) -> str:
    """Our name for a split; other names stay as they are."""
    return next((split for split, names in SPLIT_NAMES.items() if name.lower() in names), name)


def data_files(folder: Path) -> list[Path]:
    """The files under a folder, in order, without notes, label lists, and the texts of brat's .ann files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        and not _NOT_DATA.fullmatch(path.name)
        and path.name not in LABEL_FILES
        and not (path.suffix == ".txt" and path.with_suffix(".ann").exists())
    )


def _split_of(relative: Path) -> str | None:
    for part in relative.parts:  # A folder's name counts before the file's.
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part).lower())
        named = [split_named(word) for word in words if split_named(word) in SPLIT_NAMES]
        # As in restauranttest.bio, but not in latest.txt or contest.txt.
        joined = [name for word in words for name in ("train", "test") if word.endswith(name) and len(word) > 9]
        if named or joined:
            return (named or joined)[-1]
    return None


def files_by_split(folder: Path) -> dict[str | None, list[Path]]:
    """The data files under the split that their path names, or under `None`."""
    found: dict[str | None, list[Path]] = {}
    for path in data_files(folder):
        # A brat document's title is no split name, though its folder may be.
        relative = path.relative_to(folder)
        found.setdefault(_split_of(relative.parent if path.suffix == ".ann" else relative), []).append(path)
    if not found:
        raise NercrfError("the folder holds no data files.", str(folder))
    return found
