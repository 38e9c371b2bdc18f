"""A table's human studies: which stored ones are about its rows, and the pictures of a new one.

A vote is a choice among one set of systems, so each set has a study of its own, and studies are never pooled.
"""

import random
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched, product
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.files import digest, file_digest, locked, read_json, write_json, writing
from wearlab.io.images import read_rgb, write_image
from wearlab.io.progress import progress
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.stored import per_image
from wearlab.suite.votes import FILE, Votes

POOL = 200  # Test samples from which each rater's are drawn.
BATCH = 4


@dataclass
class Polls:
    counted: list[tuple[dict[str, int], int]] = field(default_factory=list)  # Tallies and raters, most votes first.
    left_out: list[str] = field(default_factory=list)  # A sentence on each study of other systems.


def picture_path(folder: Path, sample: int, what: str, index: int) -> Path:
    """`what` is "method" or "context"."""
    return folder / "pictures" / f"{sample}-{what}-{index}.png"


def _name(table: Comparison, rows: list[Row]) -> str:
    return f"{table.spec.name}-{digest([{row.spec.label: row.system for row in rows}, table.spec.study])[:10]}"


def _stored(table: Comparison) -> list[Path]:
    found = sorted(path.parent for path in table.home.glob(f"studies/*/{FILE}"))
    return [folder for folder in found if folder.name.rpartition("-")[0] == table.spec.name]


def _shows(folder: Path, table: Comparison, rows: list[Row]) -> bool:
    """Whether the folder is the study of exactly these systems."""
    name = _name(table, rows)
    if folder.name == name or (folder / f".same-as-{name}").exists():
        return True
    if same := _named_by_version_0_2(folder, table, rows):
        with suppress(OSError):  # It only spares the next command the comparing.
            (folder / f".same-as-{name}").touch()
    return same


def _named_by_version_0_2(folder: Path, table: Comparison, rows: list[Row]) -> bool:
    """It knew an outside system by the folder of its scores, which follows the scoring code. So pictures must tell."""
    scored = [path.name for path in table.home.glob("outside/*")]
    labels = [row.spec.label for row in rows]
    guesses = product(*(scored if row.outside else [row.system] for row in rows))
    if not any(folder.name.endswith(digest(dict(zip(labels, guess)))[:10]) for guess in guesses):
        return False
    try:
        return all(_drew(row, folder, (table.spec.study or {})["panel"]) for row in rows if row.outside)
    except WearlabError, OSError, LookupError:
        return False


def _drew(row: Row, folder: Path, panel: str) -> bool:
    record = read_json(folder / "study.json")
    index = record["methods"].index(row.spec.label)
    return all(
        row.pictures((name,), 1)[panel][0].tobytes() == read_rgb(picture_path(folder, n, "method", index)).tobytes()
        for n, name in enumerate(record["samples"])
    )


def polls(table: Comparison) -> Polls:
    """The votes of every study whose systems are all rows of this table."""
    found, rows = Polls(), {row.spec.label: row for row in table.rows if row.results}
    for folder in _stored(table) if table.spec.study else []:
        try:
            tally, raters = Votes.tally(folder)
        except WearlabError as error:
            found.left_out.append(str(error))
            continue
        if raters and tally.keys() <= rows.keys() and _shows(folder, table, [rows[label] for label in tally]):
            found.counted.append(({label: tally[label] for label in rows if label in tally}, raters))
        elif raters:
            found.left_out.append(
                f"The votes in studies/{folder.name} ({sum(tally.values())}, among {', '.join(tally)}) are not "
                "counted: they were cast on other runs or outside folders than this table has."
            )
    found.counted.sort(key=lambda poll: -sum(poll[0].values()))
    return found


def prepare(table: Comparison) -> Path:
    """The folder of the study of all measured rows, with every system's pictures of the pool of samples."""
    plan, rows = table.spec.study, [row for row in table.rows if row.results]
    if not plan:
        raise WearlabError(f"{table.spec.name} has no `study` entry. Add one, as in tryon-comparison.yaml.")
    if len(rows) < 2:
        raise WearlabError(
            f"A study needs two measured rows. Run `wearlab table {table.spec.name}` first, with the same options."
        )
    begun = (folder for folder in _stored(table) if _shows(folder, table, rows))
    folder = next(begun, table.home / "studies" / _name(table, rows))
    with locked(folder / ".lock"):
        if not _is_drawn(folder):
            with writing(folder):
                (folder / "study.json").unlink(missing_ok=True)
            names = list(per_image(min(rows, key=lambda row: bool(row.outside)).results[0]).index)
            names = random.Random(0).sample(names, min(POOL, len(names)))
            _draw(folder, rows, names, plan["panel"], plan["context"])
            record = {"samples": names, "methods": [row.spec.label for row in rows], "context": len(plan["context"])}
            write_json(folder / "study.json", {**record, "pictures": _checksum(folder)})
    return folder


def _checksum(folder: Path) -> str:
    return digest({path.name: file_digest(path) for path in folder.glob("pictures/[0-9]*.png")})


def _is_drawn(folder: Path) -> bool:
    try:
        return read_json(folder / "study.json")["pictures"] == _checksum(folder)
    except WearlabError, OSError, LookupError, TypeError:
        return False


def _draw(folder: Path, rows: list[Row], names: list[str], panel: str, context: list[str]) -> None:
    for number, chunk in enumerate(progress(list(batched(names, BATCH, strict=False)), "drawing")):
        for index, row in enumerate(rows):
            made = row.pictures(chunk, BATCH)
            shown = {("method", index): panel} | {("context", i): name for i, name in enumerate(context) if index == 0}
            for place, name in shown.items():
                if name not in made:
                    raise WearlabError(f"{row.spec.label} has no {name} pictures, which the study shows. Add them.")
                for sample, picture in enumerate(made[name], number * BATCH):
                    write_image(picture_path(folder, sample, *place), picture)
