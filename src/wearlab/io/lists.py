"""Lists and tables as people save them: any common separator, quotes, a BOM, blank rows."""

import csv
import shlex
from pathlib import Path

from wearlab.io.errors import WearlabError

MAX_BYTES = 200_000_000  # CelebA's attribute file, the longest list we read, has 27 MB.


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """(line number, cells) for each row that is not empty."""
    if path.stat().st_size > MAX_BYTES:
        raise WearlabError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB for a list. Split it.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise WearlabError(f"{path} is not UTF-8 text. Save it as UTF-8 text or as 'CSV UTF-8'.") from error
    sample = [line.strip(" ") for line in lines[:200] if line.strip() and not line.startswith("sep=")]
    # A separator shows on most rows; a comma in one file name or in a title does not.
    separator = next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) > len(sample)), None)
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            if separator:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            else:
                cells = shlex.split(line) if '"' in line else line.split()
        except (ValueError, csv.Error) as error:
            raise WearlabError(f"{path}, line {number}: {error}. Mend that line.") from error
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((number, cells))
    margin = min((next(i for i, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows] if margin else rows


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """(person, garment) file names. Titles and a header may stand above them."""
    from wearlab.io.images import SUFFIXES

    pairs: list[tuple[str, str]] = []
    swapped = False
    for number, cells in read_rows(path):
        names = [cell for cell in cells if Path(cell).suffix.lower() in SUFFIXES]
        if len(names) == 2:
            pairs.append((names[1], names[0]) if swapped else (names[0], names[1]))
        elif names or (pairs and not cells[0].startswith("#")):
            raise WearlabError(
                f"{path}, line {number}: expected a person's and a garment's image file, found {cells}. "
                "Put one pair on each line, with commas between names that hold spaces."
            )
        elif len(cells) > 1:
            swapped = cells[0].lower().startswith(("garment", "cloth")) and cells[1].lower().startswith("person")
    if not pairs:
        raise WearlabError(f"{path} lists no pairs. Put a person's and a garment's image file on each line.")
    return pairs
