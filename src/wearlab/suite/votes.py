"""The human study's votes, in SQLite: each is on disk as it is cast, and several raters can write at once."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.files import FORMATS, check_format

FILE = "votes.sqlite"


class Votes:
    def __init__(self, folder: Path, methods: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / FILE
        with self._open() as database:
            if version := database.execute("PRAGMA user_version").fetchone()[0]:
                check_format("votes", version, self.path)
                return
            database.execute("CREATE TABLE IF NOT EXISTS methods (label TEXT PRIMARY KEY)")
            database.execute(
                "CREATE TABLE IF NOT EXISTS votes (rater TEXT, sample TEXT, chosen TEXT, place INTEGER,"
                " at TEXT DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (rater, sample))"
            )
            database.executemany("INSERT OR IGNORE INTO methods VALUES (?)", [(label,) for label in methods])
            database.execute(f"PRAGMA user_version = {FORMATS['votes']}")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise WearlabError(f"Cannot use {self.path}: {error}. Check the disk, or restore the file.") from error

    def cast(self, rater: str, sample: str, chosen: str, place: int) -> None:
        """A second click on the same sample changes nothing."""
        with self._open() as database:
            statement = "INSERT OR IGNORE INTO votes (rater, sample, chosen, place) VALUES (?, ?, ?, ?)"
            database.execute(statement, (rater, sample, chosen, place))

    def take_back(self, rater: str, sample: str) -> None:
        with self._open() as database:
            database.execute("DELETE FROM votes WHERE rater = ? AND sample = ?", (rater, sample))

    def answered(self, rater: str) -> dict[str, str]:
        """The method chosen for each sample, oldest first."""
        with self._open() as database:
            return dict(database.execute("SELECT sample, chosen FROM votes WHERE rater = ? ORDER BY rowid", (rater,)))

    @classmethod
    def tally(cls, folder: Path) -> tuple[dict[str, int], int]:
        """The votes for each method shown, and the number of raters."""
        if not (folder / FILE).exists():
            return {}, 0
        with cls(folder)._open() as database:
            counts = database.execute(
                "SELECT label, COUNT(chosen) FROM methods LEFT JOIN votes ON chosen = label GROUP BY label"
            )
            return dict(counts.fetchall()), database.execute("SELECT COUNT(DISTINCT rater) FROM votes").fetchone()[0]
