"""What every result has in common."""

from dataclasses import fields, is_dataclass
from typing import Any


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


class Result:
    """A dataclass that is also read as its JSON is: `scores.f1` is `scores["f1"]`."""

    def to_dict(self) -> dict[str, Any]:
        """Without the fields that `repr` leaves out."""
        return dict(_plain(self))

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]
