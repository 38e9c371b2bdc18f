"""Scores on disk, a metrics.json beside a per_image.csv, which are reused only while they are whole and right."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearlab.io import weights
from wearlab.io.files import locked, read_json, write_json, write_text, writing
from wearlab.io.spreadsheet import from_text, to_csv

if TYPE_CHECKING:
    import pandas as pd

type Result = tuple[dict[str, Any], pd.DataFrame]


def per_image(folder: Path) -> pd.DataFrame:
    import pandas as pd

    return pd.read_csv(folder / "per_image.csv", converters={"name": from_text}).set_index("name")


def _is_whole(folder: Path) -> bool:
    """Whether both files can be read, and hold as many values as were scored."""
    try:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        counts = {name: count for name, count in metrics["protocol"]["samples"].items() if name in metrics["scores"]}
        text = (folder / "per_image.csv").read_text(encoding="utf-8")
        header, *lines = csv.reader(io.StringIO(text))
        columns = {name: values for name, *values in zip(header, *lines, strict=True)}
        found = {name: [float(value) for value in columns[name] if value] for name in counts.keys() & columns.keys()}
    except OSError, ValueError, LookupError, TypeError, csv.Error:
        return False
    return text.endswith("\n") and "name" in columns and all(len(found[name]) == counts[name] for name in found)


def discard_if_damaged(folder: Path) -> None:
    """So that they are scored again."""
    if (folder / "metrics.json").exists() and not _is_whole(folder):
        with locked(folder / ".lock"), writing(folder):
            if not _is_whole(folder):
                (folder / "metrics.json").unlink(missing_ok=True)


def _lacked_weights_that_are_here(folder: Path) -> bool:
    used = read_json(folder / "metrics.json")["protocol"]["weights"]
    return any(weights.find(name) for name, sha256 in used.items() if sha256 is None)


def scored(folder: Path, score: Callable[[], Result]) -> Path:
    """The folder, filled if need be. Its name must follow from everything that decides the scores."""
    if not _is_whole(folder) or _lacked_weights_that_are_here(folder):
        metrics, values = score()
        with locked(folder / ".lock"):
            write_text(folder / "per_image.csv", to_csv(values.reset_index()))
            write_json(folder / "metrics.json", metrics)
    return folder
