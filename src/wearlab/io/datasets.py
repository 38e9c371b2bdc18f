"""What every data layout shares: being found under a folder, checked, fingerprinted and generated."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from wearlab.io.errors import Unavailable, WearlabError, listing
from wearlab.io.files import cache_dir, digest, fingerprint, locked, read_json, write_json
from wearlab.io.kinds import module_digest
from wearlab.io.progress import progress

SPLITS = ("train", "val", "test")
ORIGIN_FILE = "wearlab-data.json"
BUILT_IN = "built-in"
OWN_TERMS = "that of the photos; not a published data set"

T = TypeVar("T")
R = TypeVar("R")


class DataFolder(ABC):
    title: ClassVar[str]
    expected: ClassVar[str]  # What such a folder holds, and where to get one.
    demo_module: ClassVar[str] = ""  # Holds `write(folder, count)`, if there is built-in data in this layout.
    demo_count: ClassVar[int]

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    @abstractmethod
    def recognises(cls, folder: Path) -> bool: ...

    @abstractmethod
    def files(self) -> Iterable[Path]:
        """Every file that training or scoring may read."""

    @abstractmethod
    def faults(self) -> list[str]:
        """Read everything and name each thing that is wrong."""

    @abstractmethod
    def summary(self) -> str: ...

    @property
    def licence(self) -> str:
        """For the cards of models that are trained on it."""
        return OWN_TERMS

    def traits(self) -> dict[str, Any]:
        """For the planner: the prerequisites that this data `provides`, by role, and what it `lacks`."""
        return {}

    @classmethod
    def preferred(cls, found: list[Path]) -> list[Path]:
        """Those worth training on, when a parent folder holds several."""
        return found

    @classmethod
    def search(cls, root: Path) -> list[Path]:
        """The data sets of this layout nearest to `root`: itself, or those up to three folders below."""
        if not root.is_dir():
            raise WearlabError(f"The data folder {root} does not exist. Check the path, or leave it out for a demo.")
        level = [root]
        for _ in range(4):
            if found := [folder for folder in level if cls.recognises(folder)]:
                return found
            level = [child for folder in level for child in subfolders(folder)]
        return []

    @classmethod
    def usable(cls, root: Path) -> list[Path]:
        found = cls.search(root)
        return cls.preferred(found) or found

    @classmethod
    def open(cls, root: str | Path | None) -> Self:
        """The data set at or under `root`, or the built-in one for None."""
        if root is None:
            folder = cache_dir() / "built-in" / cls.demo_fingerprint()
            with locked(folder.with_suffix(".lock")):
                if not (folder / ORIGIN_FILE).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    cls.write_demo(folder)
            return cls(folder)
        found = cls.usable(Path(root))
        if not found:
            raise Unavailable(f"{root} holds no {cls.title} data. Expected {cls.expected}")
        if len(found) > 1:
            raise WearlabError(f"{root} holds several {cls.title} data sets. Name one:{listing([*map(str, found)])}")
        return cls(found[0])

    @classmethod
    def if_present(cls, root: str | Path | None) -> Self | None:
        return cls.open(root) if root is not None and cls.search(Path(root)) else None

    @classmethod
    def write_demo(cls, folder: Path, count: int | None = None) -> None:
        from importlib import import_module

        if folder.exists() and any(folder.iterdir()):
            raise WearlabError(f"{folder} is not empty. Choose a new folder, or delete this one first.")
        import_module(cls.demo_module).write(folder, count or cls.demo_count)
        write_json(folder / ORIGIN_FILE, {"origin": BUILT_IN})

    @classmethod
    def demo_fingerprint(cls) -> str:
        return digest([module_digest([cls.demo_module]), cls.demo_count])[:16]

    @classmethod
    def describe(cls, root: str | None) -> dict[str, Any]:
        """The fingerprint and origin of the data, without generating or decoding any."""
        if root is None:
            return {"fingerprint": cls.demo_fingerprint(), "origin": BUILT_IN}
        data = cls.open(root)
        marker = data.root / ORIGIN_FILE
        origin = read_json(marker)["origin"] if marker.exists() else data.root.resolve().name
        terms = {"licence": OWN_TERMS if marker.exists() else data.licence}
        return {"fingerprint": fingerprint(data.files(), data.root), "origin": origin} | terms | data.traits()


def subfolders(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    with os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir() and not entry.name.startswith((".", "__")))


def share(key: str) -> float:
    """A fixed number in [0, 1) for a name, so that a sample's split never depends on which others are present."""
    return int(digest(key)[:8], 16) / 16**8


def split_of(key: str) -> str:
    """For data that is published without splits: 70% train, 12% validation and 18% test."""
    return SPLITS[(share(key) > 0.7) + (share(key) > 0.82)]


def attempt_all[T, R](work: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R | WearlabError]:
    """Run `work` over threads, in order and in flat memory, yielding each result or its error."""

    def attempt(item: T) -> R | WearlabError:
        try:
            return work(item)
        except WearlabError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool, progress(None, label, total=len(items)) as bar:
        for start in range(0, len(items), 64):
            for result in pool.map(attempt, items[start : start + 64]):
                bar.update()
                yield result


def faults_of[T](work: Callable[[T], object], items: Sequence[T]) -> list[str]:
    return [str(result) for result in attempt_all(work, items, "checking") if isinstance(result, WearlabError)]
