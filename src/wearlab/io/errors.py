"""The errors that the command line prints without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class WearlabError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""


class Unavailable(WearlabError):
    """A file or data set that this machine lacks. Tables show what depends on it as "not measured"."""


class Stopped(Exception):
    """A signal ended the run, after its checkpoint was saved."""


def unknown(what: str, name: str, known: Iterable[str]) -> WearlabError:
    known = sorted(known)
    close = get_close_matches(name, known, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return WearlabError(f"Unknown {what} '{name}'. {hint}Choose from: {', '.join(known)}.")


def unread(key: str, known: Iterable[str]) -> WearlabError:
    about_weights = any(word in key for word in ("ckpt", "resume", "load_from"))  # Other projects' words for it.
    close = ["init_from"] if about_weights else get_close_matches(key, sorted(known), n=3, cutoff=0.5)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`wearlab train ... --cfg` shows those that exist."
    return WearlabError(f"Nothing reads the setting '{key}'. {hint}")


def listing(items: Sequence[str], most: int = 20) -> str:
    more = [f"... and {len(items) - most} more"] if len(items) > most else []
    return "".join(f"\n  {item}" for item in [*items[:most], *more])


def raise_failures(failures: list[str], done: int) -> None:
    if len(failures) == 1 and not done:
        raise WearlabError(failures[0])
    if failures:
        raise WearlabError(f"{len(failures)} failed and {done} finished:{listing(failures, len(failures))}")
