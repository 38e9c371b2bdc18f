"""The one record in which a task describes itself to the suite.

A folder of wearlab that holds a `task.py` is a task. Another package names its record in the `wearlab.tasks`
entry-point group. Records name their code as text, so that reading them imports no torch.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearlab.io.errors import WearlabError, unknown


@dataclass(frozen=True)
class Score:
    """How tables show a score."""

    title: str
    digits: int = 3
    lower: bool = False  # Whether lower is better.


@dataclass(frozen=True)
class Task:
    """Code is named `module:name`, within `package`."""

    name: str
    package: str
    kinds: dict[str, str]  # Networks, modules, DataModules, readers and scorings, by their stable names.
    data_sets: dict[str, str] = field(default_factory=dict)  # Each reader's kind, by the folder of its built-in data.
    experiments: Path | None = None  # A folder laid out like wearlab's own experiments/.
    scores: dict[str, Score] = field(default_factory=dict)
    # By kind of scoring, the scores that sweeps and lists show. The first that is measured is the default objective.
    headlines: dict[str, tuple[str, ...]] = field(default_factory=dict)
    scored_like: str | None = None  # The experiment on whose test set other systems' outputs are scored.
    dashboard: dict[str, list[str]] = field(default_factory=dict)  # What each section plots.
    demo_rows: tuple[str, ...] = ()  # The panels of its figure in `wearlab demo`,
    demo_photos: str | None = None  # and () → photos to try the toy model on, by name.
    pipeline: str | None = None  # (parts, size, device) → what `wearlab.load` returns,
    parts: tuple[str, ...] = ()  # and the networks without which it cannot work.
    helpers: dict[str, str] = field(default_factory=dict)  # The experiment that trains a part, if no run brings it.
    interface: str | None = None  # (part, network, size) → its inputs' shapes and outputs' names, for ONNX.
    photo_scoring: str | None = None  # Scores a loaded model file on a data set's plain photos.
    plain_photos: str | None = None  # Makes a recipe's data set from a folder of unlabelled photos.
    inspection: str | None = None  # (run, device, () → its helper, *photos, **labels) → tensors with `panels()`.

    def code(self, role: str) -> Any:
        if (target := getattr(self, role)) is None:
            raise WearlabError(f"The task '{self.name}' has no {role.replace('_', ' ')}. Add one to its record.")
        return resolve_name(f"{self.package}.{target}")


@cache
def tasks() -> dict[str, Task]:
    own = sorted(Path(__file__).parents[1].glob("*/task.py"), reverse=True)
    records = [resolve_name(f"wearlab.{path.parent.name}.task:TASK") for path in own]
    return {record.name: record for record in (*records, *(e.load() for e in entry_points(group="wearlab.tasks")))}


def task(name: str) -> Task:
    if name not in tasks():
        raise unknown("task", name, tasks())
    return tasks()[name]


def task_of(*kinds: str) -> Task:
    """The task that owns the first of these kinds that any owns: users' own kinds belong to none."""
    for kind in kinds:
        if owner := next((record for record in tasks().values() if kind in record.kinds), None):
            return owner
    raise WearlabError(f"No task owns any of {', '.join(kinds)}. Describe one, as docs/extending.md shows.")


def headline_scores(config: Mapping[str, Any], measured: Collection[str]) -> list[str]:
    """The scores that stand for a run with these settings: those that its task names, or else all."""
    named = (name for record in tasks().values() for name in record.headlines.get(config["scoring"]["kind"], ()))
    return [name for name in named if name in measured] or list(measured)
