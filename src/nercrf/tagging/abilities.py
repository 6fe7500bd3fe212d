"""What text a model can read: in which languages, and in which letter case."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from nercrf.tagging.model_folder import stored_config
from nercrf.tagging.tagger import Tagger

# An English vocabulary has each of these as one piece. A multilingual one has them too, but is far larger.
_ENGLISH_WORDS = ("the", "because", "although", "government", "yesterday", "thought", "children", "would")
_LARGEST_VOCABULARY_OF_ONE_LANGUAGE = 70_000


class Abilities(NamedTuple):
    languages: tuple[str, ...]
    """There are none if nothing tells them."""
    reads_any_case: bool


def _on_the_card(model: str) -> list[str]:
    from huggingface_hub import hf_hub_download, metadata_load
    from yaml import YAMLError

    with suppress(OSError, ValueError, YAMLError):
        card = Path(model, "README.md") if Path(model).exists() else hf_hub_download(model, "README.md")
        stated = (metadata_load(card) or {}).get("language") or []
        # YAML reads Norwegian's code as false.
        return [
            "no" if code is False else str(code).lower() for code in (stated if isinstance(stated, list) else [stated])
        ]
    return []


def _has_english_vocabulary(tagger: Tagger) -> bool:
    size = tagger.engine.cutter.size
    pieces = tagger.encoder.encode(_ENGLISH_WORDS).ids
    return len(set(pieces)) == len(pieces) == len(_ENGLISH_WORDS) and size <= _LARGEST_VOCABULARY_OF_ONE_LANGUAGE


def _languages(tagger: Tagger, stored: list[str]) -> tuple[str, ...]:
    stated = stored or (_on_the_card(tagger.location) if tagger.location else [])
    codes = tuple(code[:2] for code in stated if len(code.partition("-")[0]) == 2)
    if codes or "multilingual" in stated:
        return codes
    return ("en",) if _has_english_vocabulary(tagger) else ()


_KNOWN = WeakKeyDictionary[Tagger, Abilities]()  # A server that learns must be able to free its earlier models.


def abilities_of(tagger: Tagger) -> Abilities:
    """Our own models have them in their config. Of any other, its card tells the languages, or else its vocabulary."""
    if tagger not in _KNOWN:
        config = stored_config(tagger.location) if tagger.location else {}
        _KNOWN[tagger] = Abilities(
            _languages(tagger, config.get("languages") or []), bool(config.get("reads_any_case"))
        )
    return _KNOWN[tagger]
