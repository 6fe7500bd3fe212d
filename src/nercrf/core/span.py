"""An entity. Offsets count code points, end exclusive."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Span:
    """An entity, gold or predicted. The `Document` that holds it fills in `text`."""

    start: int
    end: int
    label: str
    score: float = 1.0
    text: str = field(default="", compare=False)
    from_pattern: bool = field(default=False, repr=False)

    @property
    def key(self) -> tuple[int, int, str]:
        """What must agree for a predicted entity to match a gold one."""
        return self.start, self.end, self.label

    @property
    def certainty(self) -> str:
        """As it is shown beside the label."""
        return "pattern" if self.from_pattern else f"{self.score:.2f}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "label": self.label,
            "score": round(self.score, 6),
            **({"from_pattern": True} if self.from_pattern else {}),
        }
