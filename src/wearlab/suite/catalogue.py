"""The experiments, tables and recipes on offer: wearlab's own, other tasks', and those in `./experiments`."""

from pathlib import Path

from wearlab.io.files import bundled_dir
from wearlab.io.tasks import tasks


class Catalogue:
    def __init__(self) -> None:
        self.experiments: dict[str, Path] = {}
        self.tables: dict[str, Path] = {}
        self.recipes: dict[str, Path] = {}
        self.callbacks: dict[str, Path] = {}
        added = [task.experiments for task in tasks().values() if task.experiments]
        self.folders = [bundled_dir() / "experiments", *added, Path.cwd() / "experiments"]
        for folder in self.folders:
            for path in sorted(folder.glob("*/[!.]*.yaml")):
                kind = path.parent.name
                if kind in ("tables", "recipes", "callbacks"):
                    getattr(self, kind)[path.stem] = path
                else:
                    self.experiments[f"{kind}/{path.stem}"] = path


def headline(path: Path) -> str:
    """The comment on a file's first line."""
    first = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    return first.lstrip("# ") if first.startswith("#") and "@package" not in first else ""
