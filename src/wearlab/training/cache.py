"""Decoded, resized samples: written once, memory-mapped, or decoded on demand if they would take too much disk."""

import io
import math
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wearlab.io.datasets import attempt_all, faults_of
from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import cache_dir, digest, locked, remembered, stored_json, write_json, writing

Arrays = dict[str, np.ndarray]
SPARE_BYTES = 2 * 10**9  # Left free for checkpoints.


class Samples:
    """Named samples, each a dictionary of arrays of fixed shapes.

    Creating it decodes every sample once, so that a bad file is named before training starts. They are kept if they
    take at most `most_bytes`. `key` must change whenever `decode` would give other arrays.
    """

    def __init__(
        self, names: Sequence[str], decode: Callable[[str], Arrays], key: Any, most_bytes: float = math.inf
    ) -> None:
        self.names, self.decode = list(names), decode
        self.folder: Path | None = cache_dir() / "samples" / digest([key, self.names])[:24]
        with locked(self.folder.with_suffix(".lock")):
            if not (most_bytes and (_whole(self.folder) or self._fill(self.folder, most_bytes))):
                self.folder = None
                remembered("checked", [key, self.names], lambda: _refuse(faults_of(decode, self.names)))

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        # Loader workers map the files again; pickling a map would copy all of it.
        return {key: value for key, value in self.__dict__.items() if key != "_maps"}

    @cached_property
    def _maps(self) -> Arrays:
        return {path.stem: np.load(path, mmap_mode="r") for path in self.folder.glob("*.npy")} if self.folder else {}

    def take(self, indices: Sequence[int] | np.ndarray, fields: Sequence[str] | None = None) -> Arrays:
        if self.folder:
            return {field: self._maps[field][np.asarray(indices)] for field in fields or self._maps}
        samples = [self.decode(self.names[index]) for index in indices]
        return {field: np.stack([sample[field] for sample in samples]) for field in fields or samples[0]}

    def _fill(self, folder: Path, most_bytes: float) -> bool:
        """A build that was killed goes on from its last whole sample."""
        draft, faults = folder.with_suffix(".part"), []
        try:
            first = self.decode(self.names[0]) if self.names else {}
        except WearlabError:
            return False  # The caller lists every fault.
        each = sum(array.nbytes for array in first.values())
        if each * len(self) > most_bytes:
            return False
        shutil.rmtree(folder, ignore_errors=True)
        with writing(draft), ExitStack() as stack:
            draft.mkdir(exist_ok=True)
            # Plain writes: a full disk under a memory map would be a bus error, not an exception.
            files = {field: stack.enter_context((draft / f"{field}.npy").open("ab")) for field in first}
            headers = {field: _header(array, len(self)) for field, array in first.items()}
            whole = [(file.tell() - len(headers[field])) // first[field].nbytes for field, file in files.items()]
            done = max(min(whole, default=0), 0)
            size = (len(self) - done) * each
            if size + SPARE_BYTES > shutil.disk_usage(draft).free:
                stack.close()
                shutil.rmtree(draft)
                return False
            if size > 10**9:
                print(f"Caching {len(self)} samples takes {size / 1e9:.1f} GB in {folder.parent}.", file=sys.stderr)
            for field, file in files.items():
                file.truncate(len(headers[field]) + done * first[field].nbytes if done else 0)
                file.write(b"" if done else headers[field])
            for sample in attempt_all(self.decode, self.names[done:], "caching"):
                if isinstance(sample, WearlabError):
                    faults.append(str(sample))
                elif not faults:
                    for field, array in sample.items():
                        files[field].write(array.tobytes())
            stack.close()
            if faults:
                shutil.rmtree(draft)
                _refuse(faults)
            write_json(draft / "sizes.json", _sizes(draft))
            draft.rename(folder)
        return True


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.glob("*.npy")}


def _whole(folder: Path) -> bool:
    return stored_json(folder / "sizes.json") == _sizes(folder)


def _header(sample: np.ndarray, count: int) -> bytes:
    buffer = io.BytesIO()
    form = {"descr": sample.dtype.str, "fortran_order": False, "shape": (count, *sample.shape)}
    np.lib.format.write_array_header_1_0(buffer, form)
    return buffer.getvalue()


def _refuse(faults: list[str]) -> None:
    if faults:
        raise WearlabError(f"The data has faults; `wearlab data check` lists them all.{listing(faults)}")
