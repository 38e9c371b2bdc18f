"""The caches: each entry is rebuilt when it is next needed. Downloaded weights are not among them."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wearlab.io.files import cache_dir
from wearlab.suite.tracking.contents import files_in, is_held, size_of

KINDS = ("samples", "checked", "built-in", "labels", "baselines", "settings", "fingerprints", "scores", "twins")
# WEARLAB_CACHE may name a folder that holds other things too.
ENTRY = re.compile(r"[0-9a-f]{16,64}(\.(json|yaml|part|pruned))?")


def cache_entries(used: Sequence[Path] = ()) -> dict[str, list[Path]]:
    """By kind, but for those that are being built and those that one of the `used` paths leads into."""
    places = {place for path in used for place in (path.resolve(), *path.resolve().parents)}

    def free(path: Path) -> bool:
        ours = ENTRY.fullmatch(path.name) and not path.is_symlink()
        return bool(ours) and path.resolve() not in places and not is_held([path.with_suffix(".lock")])

    return {kind: paths for kind in KINDS if (paths := sorted(filter(free, (cache_dir() / kind).glob("*"))))}


def cache_size(paths: Sequence[Path]) -> int:
    inner = (file for path in paths if path.is_dir() for _, file in files_in(path))
    return size_of(inner) + size_of(path for path in paths if not path.is_dir())


def remove_cached(paths: Sequence[Path]) -> None:
    for path in sorted(paths, key=lambda path: path.suffix != ".pruned"):
        if path.is_dir():  # Renamed first, so that half an entry is never taken for a whole one.
            shutil.rmtree(path.rename(path.with_suffix(".pruned")))
        else:
            path.unlink(missing_ok=True)


@contextmanager
def using_caches(alone: bool = False) -> Iterator[bool]:
    """Commands share the caches, whatever runs folder they write to. Pruning must be `alone`; yields whether it is."""
    with ExitStack() as stack:
        granted = True
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # A read-only cache, or a file system without locks.
                cache_dir().mkdir(parents=True, exist_ok=True)
                file = stack.enter_context((cache_dir() / ".in-use.lock").open("a+"))
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
                    stack.callback(fcntl.flock, file, fcntl.LOCK_UN)  # Forked workers may outlive the command.
                except BlockingIOError:
                    granted = False
        yield granted
