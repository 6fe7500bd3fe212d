"""The cells of pandas, NumPy and Arrow as Python's own lists, strings and numbers, with `None` for a missing one."""

import math
from typing import Any

import numpy as np


def is_missing(value: object) -> bool:
    """pandas has a missing value for each kind of column, and need not be installed."""
    return (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or type(value).__name__ in ("NAType", "NaTType")
    )


def _plain(value: Any) -> Any:
    """pandas and Ray hold a cell's list as an array."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | np.ndarray):
        return column_values(value)
    return None if is_missing(value) else value


def column_values(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":  # Or its nanoseconds would become integers.
        column = column.astype("datetime64[us]")
    as_list = getattr(column, "to_pylist", None) or getattr(column, "tolist", None)
    return [_plain(value) for value in (as_list() if as_list else column)]


def frame_records(frame: Any) -> list[dict[str, Any]]:
    names = list(getattr(frame, "column_names", None) or frame.columns)
    columns = [column_values(frame[name]) for name in names]
    return [dict(zip(map(str, names), row, strict=True)) for row in zip(*columns, strict=True)]
