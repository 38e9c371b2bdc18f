"""A run's folder: its settings, identity, prerequisites and scores."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml

from wearlab.io.errors import WearlabError
from wearlab.io.files import FORMATS, check_format, read_json, read_yaml, stored_json, write_json, write_text
from wearlab.io.settings import Config

GONE = cast(Config, {})  # The settings of a prerequisite that has been deleted.


@dataclass(frozen=True)
class Run:
    folder: Path
    id: str
    config: Config
    needs: dict[str, Run]  # Prerequisites of training, by role. They are part of the id.
    judges: dict[str, Run]  # Prerequisites of scoring only.

    @classmethod
    def open(cls, folder: Path) -> Run:
        path = folder / "run.json"
        if not path.is_file():
            raise WearlabError(f"{folder} is not a run: it has no run.json. Give a folder that `wearlab train` made.")
        record = read_json(path)
        check_format("run", record.get("format"), path)

        def linked(links: dict[str, dict[str, str]]) -> dict[str, Run]:
            runs = {}
            for role, link in links.items():
                place = Path(os.path.normpath(folder.resolve() / link["folder"]))
                runs[role] = cls.open(place) if (place / "run.json").exists() else cls(place, link["id"], GONE, {}, {})
                if runs[role].id != link["id"]:
                    raise WearlabError(f"{folder} was built on another run than the one now in {place}. Train again.")
            return runs

        config = cast(Config, read_yaml(folder / "config.yaml"))
        return cls(folder, record["id"], config, linked(record["needs"]), linked(record["judges"]))

    def claim(self) -> None:
        """Refuse a folder that holds anything but this run."""
        if (self.folder / "run.json").exists():
            record = read_json(self.folder / "run.json")
            check_format("run", record.get("format"), self.folder / "run.json")
            if record["id"] != self.id:
                raise WearlabError(
                    f"{self.folder} holds run {record['id']}, but these settings, data and code make run {self.id}. "
                    "Choose another run_dir, or repeat the command that made it."
                )
        elif self.folder.exists() and any(not path.name.startswith(".") for path in self.folder.iterdir()):
            raise WearlabError(f"{self.folder} holds other files. Choose an empty or new run_dir.")

    def create(self) -> None:
        def links(runs: dict[str, Run]) -> dict[str, dict[str, str]]:
            # Relative, so that a tree of runs can be moved or copied whole.
            here = self.folder.resolve()
            return {k: {"id": run.id, "folder": os.path.relpath(run.folder.resolve(), here)} for k, run in runs.items()}

        self.claim()
        record = {"format": FORMATS["run"], "id": self.id, "needs": links(self.needs), "judges": links(self.judges)}
        write_json(self.folder / "run.json", record)
        write_text(self.folder / "config.yaml", yaml.safe_dump(self.config, sort_keys=False))

    @property
    def name(self) -> str:
        return self.config["name"]

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoints" / "last.ckpt"

    @property
    def trained(self) -> bool:
        return stored_json(self.folder / "provenance.json") is not None

    @property
    def images_logged(self) -> int:
        """How far its training has come."""
        log = self.folder / "log.csv"
        rows = list(csv.DictReader(log.read_text().splitlines())) if log.exists() else []
        return int(float(rows[-1].get("images") or 0)) if rows else 0

    def require_trained(self) -> None:
        if not self.trained:
            raise WearlabError(f"{self.folder} is missing or unfinished. Repeat the `wearlab train` command for it.")

    def scores_folder(self, split: str = "test") -> Path:
        """Where a split's metrics.json and per_image.csv lie."""
        return self.folder if split == "test" else self.folder / "validation"

    def metrics(self, split: str = "test") -> dict[str, Any]:
        """Empty if they are absent or damaged, and so to be made again."""
        stored = stored_json(self.scores_folder(split) / "metrics.json")
        return stored if isinstance(stored, dict) and {"scores", "protocol"} <= stored.keys() else {}


def stored_files(path: Path) -> list[Path]:
    """The files that decide what a path means as an input. Of a run that holds networks, that is its checkpoint."""
    if (checkpoint := path / "checkpoints" / "last.ckpt").is_file():
        return [checkpoint]
    return [file for file in (path, *path.rglob("[!.]*")) if file.is_file()]
