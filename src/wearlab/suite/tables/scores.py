"""What the arguments of `wearlab score` ask for."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import bundled_dir, read_yaml
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.config import key_of
from wearlab.suite.plan import SCOPED, Planner
from wearlab.suite.scoring import scored_like
from wearlab.suite.tables.outside import labelled, labelled_folder
from wearlab.suite.tables.rows import Table
from wearlab.suite.tables.spec import task_table
from wearlab.suite.tables.truths import Truths


def split_arguments(words: Sequence[str], task: str) -> tuple[list[str], list[str]]:
    """The systems and the overrides. `runs=DIR` and `Ours=DIR` look alike, so a setting's name is never a label."""
    planner = Planner()

    def is_system(word: str) -> bool:
        if "=" not in word and not word.startswith("~"):
            return True
        if not (SCOPED.fullmatch(word) or word.startswith(("+", "~")) or planner.has(scored_like(task), word)):
            with suppress(WearlabError):
                return bool(labelled_folder(labelled(word)))
            return key_of(word) != key_of(word).lower()  # No setting has a capital: it is a mistyped folder.
        return False

    systems = [words[0], *filter(is_system, words[1:])]
    return systems, [word for word in words[1:] if word not in systems[1:]]


def folder_of(system: str) -> Path:
    return labelled_folder(labelled(system))[1] if "=" in system else Path(system)


def on_data(systems: Sequence[str], task: str, overrides: Sequence[str]) -> Table:
    return Table(task_table(task, Catalogue()), overrides, external=[labelled(system) for system in systems])


def against_truth(systems: Sequence[str], truth: Path, protocol: str, scale: str) -> Truths:
    scales = {path.stem: path for path in (bundled_dir() / "conf" / "scale").glob("*.yaml")}
    if scale not in scales:
        raise unknown("scale", scale, scales)
    return Truths([labelled(system) for system in systems], truth, protocol, read_yaml(scales[scale])["downloads"])
