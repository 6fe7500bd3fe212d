"""How a model wants its text prepared and its scores decoded. Checkpoints and exports store this."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict, get_args

from nercrf.core.errors import NercrfError

Context = Literal["document", "sentence"]
WordRule = Literal["standard", "split-hyphens", "characters"]
Precision = Literal["auto", "bf16", "fp16", "fp32"]
PatternFiles = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True, kw_only=True)
class TaggingSettings:
    """
    Attributes:
        scheme: The tag scheme; `None` infers it from the tags.
        window: The most pieces in a row that the backbone sees, special tokens included.
        overlap: The pieces that neighbouring windows share; at most half a window is used.
        context: Whether a window may hold several sentences of a document.
        word_rule: How raw text is split into words.
        constrained: Whether decoding keeps to the scheme's legal transitions.
        temperature: Divides all scores. It changes probabilities and never the best path.
        thresholds: For each type, the probability from which a span is an entity.
    """

    scheme: str | None = None
    window: int = 256
    overlap: int = 64
    context: Context = "sentence"
    word_rule: WordRule = "standard"
    constrained: bool = True
    temperature: float = 1.0
    thresholds: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in (("context", get_args(Context)), ("word_rule", get_args(WordRule))):
            if getattr(self, name) not in choices:
                raise NercrfError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        if self.window < 4 or self.overlap < 0 or not self.temperature > 0:
            raise NercrfError("window must be at least 4, overlap at least 0, and temperature above 0.")

    def to_dict(self) -> dict[str, Any]:
        """As a model stores them. One with no thresholds opens in releases that know of none."""
        return {name: value for name, value in asdict(self).items() if value or name != "thresholds"}


class SettingOverrides(TypedDict, total=False):
    """Keywords that replace fields of a model's `TaggingSettings`."""

    scheme: str | None
    window: int
    overlap: int
    context: Context
    word_rule: WordRule
    constrained: bool
    temperature: float


class Running(SettingOverrides, total=False):
    """The keywords of `Tagger.load`."""

    device: str
    precision: str
    patterns: PatternFiles | None


def as_paths(files: PatternFiles | None) -> list[str]:
    return [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files or ())]
