"""The format that a flag or an output's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from nercrf.core.errors import NercrfError, suggestion
from nercrf.core.files import is_packed_name, suffix_of

TABLES = ("csv", "parquet", "xlsx")
_SPELLINGS = {"labelstudio": "label-studio", "label_studio": "label-studio"}
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".json", ".ndjson"), "jsonl"),
    **dict.fromkeys((".conll", ".iob2", ".bio", ".tsv"), "conll"),
    **{f".{name}": name for name in ("csv", "parquet", "spacy", "html", "arrow", "conllu", "ann", "xlsx", "zip")},
    **{suffix: suffix[1:] for suffix in (".docx", ".docm", ".dotx", ".pdf", ".eml", ".mbox", ".mbx")},
}


def output_format(output: str | Path | None, given: str | None, known: Sequence[str], default: str) -> str:
    name = Path(output or "").name.lower()
    chosen = _SPELLINGS.get(given, given) if given else _BY_SUFFIX.get(suffix_of(name), default)
    if given and chosen not in known:
        raise NercrfError(f"there is no output format {given!r}. {suggestion(given, known)}")
    if chosen not in known or (chosen in ("parquet", "xlsx", "spacy") and is_packed_name(name)):
        raise NercrfError(f"such files are not written. Name it after one of: {', '.join(known)}.", str(output))
    return chosen
