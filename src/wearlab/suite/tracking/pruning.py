"""Removing runs, without breaking another and without touching a file that wearlab did not write."""

from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.suite.tracking.contents import LOCKS, files_in, holding, is_ours, size_of
from wearlab.suite.tracking.inventory import DEFAULT_NAME, Entry


class Pruning:
    """Of the `wanted` runs, those that can go, each before what it depends on, and why the others are `kept`."""

    def __init__(self, wanted: Sequence[Entry], entries: Sequence[Entry], homes: Sequence[Path]) -> None:
        known = {entry.place: entry for entry in (*entries, *wanted)}
        self.kept: dict[Entry, str] = {}
        going = set()
        for entry in (known[entry.place] for entry in wanted):
            if not any(entry.place.is_relative_to(home.expanduser().resolve()) for home in homes):
                self.kept[entry] = f"it lies outside the runs folder; add --runs {entry.place.parent}"
            elif entry.state in ("running", "newer"):
                self.kept[entry] = "it is running" if entry.state == "running" else "a newer wearlab made it"
            else:
                going.add(entry)
        uses = _dependencies(known)
        staying = [entry for entry in uses if entry not in going]
        for entry in staying:  # The list grows as it is read.
            for used in uses[entry] & going:
                self.kept[used] = f"{entry.folder} depends on it"
                going.remove(used)
                staying.append(used)
        self.staying = staying
        self.going = sorted(going, key=lambda entry: entry.place)
        with suppress(CycleError):  # So that stopping half-way breaks nothing.
            self.going = [*TopologicalSorter({entry: uses[entry] & going for entry in self.going}).static_order()][::-1]


def _dependencies(known: dict[Path, Entry]) -> dict[Entry, set[Entry]]:
    """Runs in other folders are followed too, since they may lead back."""
    entries = list(known.values())
    for entry in entries:
        for place in (*(entry.links or {}).values(), *(p for path in entry.inputs for p in _around(path))):
            if place not in known and (place / "run.json").exists():
                known[place] = Entry(place)
                entries.append(known[place])
    uses = {}
    for entry in entries:
        places = {*(entry.links or {}).values(), *(place for path in entry.inputs for place in _around(path))}
        # A path in the settings outlives a move of the runs folder only as the id in its name.
        ids = {named[1] for path in entry.inputs for part in path.parts if (named := DEFAULT_NAME.fullmatch(part))}
        names = _experiments_needed(entry) if entry.links is None else []
        uses[entry] = {
            other
            for other in entries
            if other is not entry and (other.place in places or other.id in ids or other.config.get("name") in names)
        }
    return uses


def _around(path: Path) -> list[Path]:
    return [path.resolve(), *path.resolve().parents]


def _experiments_needed(entry: Entry) -> list[str]:
    """Without its run.json, any run of these experiments may be the one that it needs."""
    groups = (entry.config.get("needs"), (entry.config.get("scoring") or {}).get("needs"))
    return [name for group in groups for name in (group or {}).values() if name]


def reclaimable(entry: Entry) -> tuple[int, list[str]]:
    """The bytes that removing it frees, and the files that stay."""
    files = dict(files_in(entry.place))
    others = sorted(name for name, file in files.items() if not is_ours(name, file))
    return size_of(file for name, file in files.items() if is_ours(name, file)), others


def remove(entry: Entry) -> None:
    folder = entry.place
    try:
        with holding(folder / name for name in LOCKS):
            names = [name for name, file in files_in(folder) if is_ours(name, file)]
            # What a kill leaves must not pass for finished, and must still be found by the next prune.
            for name in sorted(names, key=lambda name: (name != "provenance.json", name in LOCKS, name == "run.json")):
                (folder / name).unlink(missing_ok=True)
    except TimeoutError as error:
        raise WearlabError(f"{entry.folder} has just started, so pruning stopped. Repeat the command.") from error
    for inner in sorted({folder / parent for name in names for parent in Path(name).parents}, reverse=True):
        with suppress(OSError):  # It holds the user's files.
            inner.rmdir()
    if (folder / "wandb").is_dir() and not any(files_in(folder)):  # wandb leaves empty folders of its own.
        for inner, _, _ in folder.walk(top_down=False):
            inner.rmdir()
