"""A folder that a command writes into, and that may hold the user's own files too."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import atomic, file_digest, write_text, writing

type Name = str | Path  # Relative to the folder.


class Outputs:
    """Replaces or removes a file only if its content is what `command` once wrote under that name.

    Each command has its own hidden manifest, so that two can share a folder. With `overwrite`, which only the user
    may ask for, other files are replaced too, but still never removed.
    """

    def __init__(self, folder: Path, command: str, overwrite: bool = False) -> None:
        self.folder, self.overwrite = folder, overwrite
        self.manifest = folder / f".wearlab-{command}.jsonl"
        self.written: set[str] = set()
        self._hashes: dict[str, set[str]] = defaultdict(set)
        for line in self.manifest.read_bytes().splitlines() if self.manifest.is_file() else ():
            with suppress(ValueError, TypeError):  # A line that a kill cut off.
                name, sha256 = json.loads(line)
                self._hashes[_key(name)].add(sha256)

    def owns(self, name: Name) -> bool:
        """Whether the file is there, and is our own output, unchanged."""
        path, hashes = self.folder / name, self._hashes.get(_key(name))
        return bool(hashes and path.is_file() and not path.is_symlink() and file_digest(path) in hashes)

    def check(self, names: Iterable[Name], remedy: str = "Move them, or choose another folder.") -> None:
        """Refuse, before any work, if writing these would replace anything else."""
        clashes = sorted({str(path) for name in names if (path := self._obstacle(name))})
        if clashes:
            raise WearlabError(
                f"These files are in the way, and wearlab did not write them or they have changed since:"
                f"{listing(clashes)}\n{remedy}"
            )

    @contextmanager
    def write(self, name: Name, durable: bool = False) -> Iterator[Path]:
        """Yield a draft to write, which takes the name once whole. Its suffix is not the name's."""
        self.check([name])
        with atomic(self.folder / name, durable) as draft:
            yield draft
            self.check([name])
            # Before the rename, and beside the old hash: whichever file a kill leaves is known as ours.
            self._record(name, file_digest(draft))
        self.written.add(_key(name))

    def write_text(self, name: Name, text: str) -> None:
        with self.write(name) as draft:
            draft.write_text(text, encoding="utf-8")

    def write_png(self, name: Name, pixels: Any) -> None:
        """From a uint8 HWC array."""
        from PIL import Image

        with self.write(name) as draft:
            Image.fromarray(pixels).save(draft, "PNG", compress_level=1)

    def adopt(self, names: Iterable[Name]) -> None:
        """Take these files as ours, as they are now. The caller must know that they are. Absent ones are skipped."""
        for name in names:
            if (self.folder / name).is_file():
                self._record(name, file_digest(self.folder / name))

    def remove_stale(self, keep: Iterable[Name] = ()) -> None:
        """Remove our unchanged files, but for those in `keep` and those that this object wrote."""
        stale = self._hashes.keys() - self.written - set(map(_key, keep))
        for name in stale:
            if self.owns(name):
                with writing(self.folder / name):
                    (self.folder / name).unlink()
            del self._hashes[name]
        if stale:
            write_text(self.manifest, "".join(_line(name, h) for name, known in self._hashes.items() for h in known))

    def _obstacle(self, name: Name) -> Path | None:
        path = self.folder / _key(name)
        if os.path.lexists(path):
            return None if (self.overwrite and not path.is_dir()) or self.owns(name) else path
        parent = next((parent for parent in path.parents if os.path.lexists(parent)), None)
        return None if parent is None or parent.is_dir() else parent

    def _record(self, name: Name, sha256: str) -> None:
        if sha256 not in (known := self._hashes[_key(name)]):
            with writing(self.manifest), self.manifest.open("a", encoding="ascii") as file:
                file.write(_line(_key(name), sha256))
            known.add(sha256)


def _line(name: str, sha256: str) -> str:
    return "\n" + json.dumps([name, sha256])  # The break comes first, so that a cut-off line spoils no other.


def _key(name: Name) -> str:
    path = Path(name)
    if path.anchor or ".." in path.parts:
        raise ValueError(f"{name} is not a name inside the folder")
    return path.as_posix()
