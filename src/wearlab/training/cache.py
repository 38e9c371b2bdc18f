"""Decoded, resized samples: written once, memory-mapped, and decoded on demand when the disk is short."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wearlab.io.datasets import attempt_all, faults_of
from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import cache_dir, digest, locked

Arrays = dict[str, np.ndarray]
SPARE_BYTES = 2 * 10**9  # Left free for checkpoints.


class Samples:
    """Named samples, each a dictionary of arrays of fixed shapes.

    Creating it decodes every sample once, so that a bad file is named before training starts. `key` must change
    whenever `decode` would give other arrays.
    """

    def __init__(self, names: Sequence[str], decode: Callable[[str], Arrays], key: Any, cache: bool = True) -> None:
        self.names, self.decode = list(names), decode
        self.folder: Path | None = cache_dir() / "samples" / digest([key, self.names])[:24]
        with locked(self.folder.with_suffix(".lock")):
            if not (cache and (self.folder.exists() or self._fill(self.folder))):
                self.folder = None
                _refuse(faults_of(decode, self.names))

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

    def _fill(self, folder: Path) -> bool:
        draft = folder.with_suffix(".part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        faults = []
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
            files: dict[str, Any] = {}
            for sample in attempt_all(self.decode, self.names, "caching"):
                if isinstance(sample, WearlabError):
                    faults.append(str(sample))
                    continue
                if not files:
                    size = len(self) * sum(array.nbytes for array in sample.values())
                    if size + SPARE_BYTES > shutil.disk_usage(draft).free:
                        return False
                    # Plain writes: a full disk under a memory map would be a bus error, not an exception.
                    for field, array in sample.items():
                        files[field] = stack.enter_context((draft / f"{field}.npy").open("wb"))
                        header = {"descr": array.dtype.str, "fortran_order": False, "shape": (len(self), *array.shape)}
                        np.lib.format.write_array_header_1_0(files[field], header)
                for field, array in sample.items():
                    files[field].write(array.tobytes())
            _refuse(faults)
            for file in files.values():
                file.close()
            draft.rename(folder)
        return True


def _refuse(faults: list[str]) -> None:
    if faults:
        raise WearlabError(f"The data has faults; `wearlab data check` lists them all.{listing(faults)}")
