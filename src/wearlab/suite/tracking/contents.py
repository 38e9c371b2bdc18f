"""Which files in a run's folder wearlab wrote, how much they hold, and whether a process is at work there."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

LOCKS = (".lock", ".writer.lock")
OURS = re.compile(
    r"""
      run\.json | config\.yaml | log\.csv | provenance\.json | \.(writer\.)?lock | \.mirrored-[0-9a-f]+
    | (validation/)?(metrics\.json | per_image\.csv)
    | checkpoints/(last|previous)\.(ckpt|damaged)
    | samples/\d{9}\.png
    | (\w+/)?\.[0-9a-f]{8}\.\d+\.part
    | tensorboard/(events\.out\.tfevents\.[^/]+ | hparams\.yaml)
    | lightning_logs/version_\d+/(metrics\.csv | hparams\.yaml)
    | wandb/((offline-)?run-\d{8}_\d{6}-[^/]+/.+ | latest-run | debug[\w.-]*\.log)
    | (pairs|dropped)\.csv | pair-set\.json | contact-sheet\.png | progress/\d+\.json
    | (glasses|bare|mask)/(train|val|test)-\d{6,}\.png
    """,
    re.VERBOSE,
)


def files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file or link, with its name below `folder`. Links are not followed."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from files_in(Path(entry), f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry


def is_ours(name: str, entry: os.DirEntry[str]) -> bool:
    return bool(OURS.fullmatch(name)) and (not entry.is_symlink() or name.startswith("wandb/"))


def size_of(files: Iterable[os.DirEntry[str] | Path]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):  # A running job renames its drafts.
            total += file.stat(follow_symlinks=False).st_size
    return total


@contextmanager
def holding(locks: Iterable[Path]) -> Iterator[None]:
    """Take all these locks at once, or raise TimeoutError."""
    from filelock import FileLock

    with ExitStack() as stack:
        for path in locks:
            stack.enter_context(FileLock(path, timeout=0))
        yield


def is_held(locks: Iterable[Path]) -> bool:
    try:
        with holding(path for path in locks if path.exists()):
            return False
    except OSError as error:  # In a read-only folder there is no telling, and no pruning either.
        return isinstance(error, TimeoutError)
