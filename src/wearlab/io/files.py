"""Atomic writes, locks, versioned JSON and content hashes."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError

FORMATS = {"run": 1, "checkpoint": 1, "model": 1, "pair set": 1, "votes": 1, "result": 1}


def cache_dir() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("WEARLAB_CACHE") or user_cache_path("wearlab")).expanduser().absolute()


def bundled_dir() -> Path:
    """The folder holding `conf/` and `experiments/`: inside the wheel, or the checkout of an editable install."""
    package = Path(__file__).parents[1]
    return package / "_bundled" if (package / "_bundled").is_dir() else package.parents[1]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Give a full disk or a read-only folder its remedy."""
    try:
        yield
    except OSError as error:
        raise WearlabError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose a writable folder."
        ) from error


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a sibling of `path` to write. It takes the name only once whole; `durable` also survives a power cut."""
    draft = path.with_name(f".{digest(path.name)[:8]}.{os.getpid()}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            if durable:
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            if draft.exists():
                draft.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise WearlabError(f"{path} is not valid JSON ({error}). Restore it from a good copy.") from error


def check_format(what: str, found: Any, path: Path) -> None:
    if not isinstance(found, int):
        raise WearlabError(f"{path} is not a wearlab {what} file: it has no format version. Check the path.")
    if found > FORMATS[what]:
        raise WearlabError(f"{path} has {what} format {found}; this wearlab reads {FORMATS[what]}. Upgrade wearlab.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an operating-system lock, which ends with its process however that dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            print(f"Waiting for another process to finish with {path.parent}", file=sys.stderr)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """A hash of the files' names and contents, wherever they lie. They are reread only when a size or time changes."""
    files = sorted(paths, key=str)
    state = hashlib.sha256()
    for path in files:
        stat = path.stat()
        state.update(os.fsencode(f"{path}|{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}"))
    memo = cache_dir() / "fingerprints" / state.hexdigest()
    if not memo.exists():
        write_text(memo, digest(sorted((path.name, file_digest(path)) for path in files))[:16])
    return memo.read_text()
