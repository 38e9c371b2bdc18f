"""The runs in a folder, read without trusting that any of their files is whole."""

import csv
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import FORMATS, read_json, read_yaml
from wearlab.io.runs import Run
from wearlab.io.settings import Config
from wearlab.io.tasks import headline_scores
from wearlab.suite.tracking.contents import LOCKS, files_in, is_held, size_of

DEFAULT_NAME = re.compile(r"\w+-s\d+-([0-9a-f]{10})")
SPLITS = ("val", "test")
# What reading a file that is missing, cut off or of another shape can raise.
BROKEN = (WearlabError, OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, csv.Error)


class Entry:
    """A run's folder as it is now. `damaged` names the files that could not be read."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.place = folder, folder.resolve()
        self.damaged: list[str] = []
        named = DEFAULT_NAME.fullmatch(self.place.name)
        self.id, self.newer, self.recognised = named[1] if named else "", False, bool(named)
        self.links: dict[str, Path] | None = None  # Its prerequisites and judges; None if they are unknown.
        self.config: dict[str, Any] = {}
        self.command: list[str] = []
        try:
            record = read_json(folder / "run.json")
            self.id, self.newer, self.recognised = str(record["id"]), record["format"] > FORMATS["run"], True
            self.links = {
                f"{group}.{role}": (self.place / link["folder"]).resolve()
                for group in ("needs", "judges")
                for role, link in record[group].items()
            }
        except BROKEN:
            self.damaged.append("run.json")
        try:
            config = read_yaml(folder / "config.yaml")
            command = shlex.split(config["command"])  # Written last, so a file that has it is whole.
            if command[:2] != ["wearlab", "train"] or not {"name", "data", "scoring"} <= config.keys():
                raise ValueError
            self.config, self.command, self.recognised = config, command, True
        except BROKEN:
            self.damaged.append("config.yaml")
        self.run = Run(folder, self.id, cast(Config, self.config), {}, {})
        self.scores = {split: self._scores(split) for split in SPLITS}
        if (provenance := folder / "provenance.json").exists():
            try:
                read_json(provenance)
            except BROKEN:  # Or a trained run would be pruned as unfinished.
                self.damaged.append(provenance.name)
        if self.run.trained and self._setting("model", "networks") and not self.run.checkpoint.exists():
            self.damaged.append("checkpoints/last.ckpt")

    def _setting(self, *keys: str) -> Any:
        value: Any = self.config
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _scores(self, split: str) -> dict[str, float]:
        path = self.run.scores_folder(split) / "metrics.json"
        try:
            scores = read_json(path)["scores"] if path.exists() else {}
            return {name: float(value) for name, value in scores.items() if value is not None}
        except BROKEN:
            self.damaged.append(path.relative_to(self.folder).as_posix())
            return {}

    @cached_property
    def state(self) -> str:
        """running, newer, damaged, unfinished, unscored or finished."""
        if is_held(self.folder / name for name in LOCKS):
            return "running"
        if self.newer or self.damaged:
            return "newer" if self.newer else "damaged"
        if not self.run.trained:
            return "unfinished"
        return "unscored" if self._setting("scoring", "kind") and not self.scores["test"] else "finished"

    @property
    def progress(self) -> float | None:
        """The share of its budget in the log."""
        if self.run.trained:
            return 1.0
        if not self._setting("model", "networks"):
            return None
        with suppress(*BROKEN), (self.folder / "log.csv").open(encoding="utf-8") as log:
            return max(float(row["images"] or 0) for row in csv.DictReader(log)) / self.config["budget"]["images"]
        return 0.0

    @property
    def missing(self) -> list[str]:
        """The roles of prerequisites that are gone."""
        return [role for role, place in (self.links or {}).items() if not (place / "run.json").exists()]

    @property
    def headline(self) -> str | None:
        measured = self.scores["val"] | self.scores["test"]
        return next(iter(headline_scores(self.config, measured) if self._setting("scoring") else measured), None)

    @property
    def overrides(self) -> list[str]:
        """Those of its command that the folder's name does not show, and that can reach it."""
        silent = {"runs", "run_dir", "validate"}
        if DEFAULT_NAME.fullmatch(self.folder.name):
            silent |= {"experiment", "scale", "seed"}

        def telling(key: str) -> bool:
            elsewhere = ":" in key and key.partition(":")[0] not in ("all", self.config["name"])
            return key not in silent and bool(self.links or not elsewhere)

        return [word for word in self.command[2:] if telling(word.partition("=")[0])]

    @property
    def inputs(self) -> list[Path]:
        """Paths in its settings, any of which may lead into another run: a parent's weights, or a pair set."""
        groups = (self._setting("files"), self._setting("scoring", "files"))
        files = [path for group in groups if isinstance(group, dict) for path in group.values()]
        paths = (self._setting("init_from"), self._setting("data", "root"), *files)
        return [Path(path).expanduser() for path in paths if path and isinstance(path, str)]

    @property
    def size(self) -> int:
        return size_of(file for _, file in files_in(self.folder))


def inventory(homes: Sequence[Path]) -> list[Entry]:
    """Every run at or under these folders, once."""
    seen: set[Path] = set()

    def walk(folder: Path) -> Iterator[Entry]:
        if (place := folder.resolve()) in seen:
            return
        seen.add(place)
        try:
            with os.scandir(folder) as found:
                children = {child.name: child.is_dir() for child in found}
        except OSError:
            return
        if children.keys() & {"run.json", "config.yaml", "provenance.json"} and (entry := Entry(folder)).recognised:
            yield entry
        for name in sorted(name for name, is_dir in children.items() if is_dir and not name.startswith(".")):
            yield from walk(folder / name)

    return [entry for home in homes for entry in walk(home.expanduser())]


def find(name: str, entries: Sequence[Entry]) -> Entry:
    """A run by its folder, or by the start of its id."""
    if name and (folder := Path(name).expanduser()).is_dir():
        entry = next((entry for entry in entries if entry.place == folder.resolve()), None) or Entry(folder)
        if not entry.recognised:
            raise WearlabError(f"{name} is not a run's folder. `wearlab runs` lists them.")
        return entry
    matches = [entry for entry in entries if len(name) >= 4 and entry.id.startswith(name)]
    if len(matches) > 1:
        raise WearlabError(f"'{name}' fits several runs. Give a folder:{listing([str(m.folder) for m in matches])}")
    if not matches:
        raise WearlabError(f"'{name}' is neither a folder nor four or more characters of an id in `wearlab runs`.")
    return matches[0]
