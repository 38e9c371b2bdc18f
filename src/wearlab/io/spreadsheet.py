"""CSV files in which text stays text when a spreadsheet opens them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def from_text(value: str) -> str:
    return value.removeprefix("'")


def to_csv(frame: pd.DataFrame) -> str:
    return frame.map(as_text).rename(columns=as_text).to_csv(index=False, float_format="%.6g")
