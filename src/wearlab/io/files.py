"""Atomic writes, locks, versioned JSON and content hashes."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError

FORMATS = {"run": 1, "checkpoint": 2, "model": 1, "pair set": 1, "votes": 1, "result": 1}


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


def stored_json(path: Path) -> Any:
    """None if it is absent or damaged. For what can be made again."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


def remembered[T](kind: str, key: Any, make: Callable[[], T]) -> T:
    """What `make` gave for this key, from the cache. The key must hold all that decides it, code included."""
    path = cache_dir() / kind / f"{digest(key)[:24]}.json"
    if not isinstance(record := stored_json(path), dict) or record.get("check") != digest(record.get("value")):
        value = plain(make())
        write_text(path, json.dumps(record := {"value": value, "check": digest(value)}))
    return record["value"]


def plain(value: Any) -> Any:
    """As JSON's types, which a checkpoint that is opened with `weights_only` can hold."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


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


def fingerprint(paths: Iterable[Path], root: Path | None = None) -> str:
    """A hash of the files' contents, and of their places below `root`, or without one their names alone.

    They are reread only when a size or time changes.
    """
    files = sorted(paths, key=str)
    state = hashlib.sha256(os.fsencode(f"{root}"))
    for path in files:
        stat = path.stat()
        state.update(os.fsencode(f"{path}|{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}"))

    def hashed() -> str:
        names = (Path(os.path.relpath(path, root)).as_posix() if root else path.name for path in files)
        return digest(sorted(zip(names, map(file_digest, files))))[:16]

    return remembered("fingerprints", state.hexdigest(), hashed)


def read_yaml(path: Path) -> dict[str, Any]:
    import yaml  # Photo commands need none.

    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except FileNotFoundError as error:
        raise WearlabError(f"{path} is missing. Restore it from a good copy.") from error
    except yaml.YAMLError as error:
        raise WearlabError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise WearlabError(f"{path} must hold `key: value` settings. See the files in experiments/ for the form.")
    return content
