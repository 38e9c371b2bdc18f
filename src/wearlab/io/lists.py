"""Lists and tables as people save them: any common separator, quotes, a BOM, blank rows, comments."""

import csv
import re
import shlex
from itertools import islice
from pathlib import Path

from wearlab.io.errors import WearlabError

MAX_BYTES = 200_000_000  # CelebA's attribute file, the longest list we read, has 27 MB.
FILE_NAME = re.compile(r".+\.(?=\d?[a-z])[a-z\d]{2,5}", re.IGNORECASE)
GARMENT_COLUMN = re.compile("garment|cloth|shirt|product|item|^top|^c_name", re.IGNORECASE)
PERSON_COLUMN = re.compile("person|people|human|model|wearer|^image|^photo|^im_name", re.IGNORECASE)
LABEL_COLUMN = re.compile("mask|pars|pose|output|result", re.IGNORECASE)


def read_rows(path: Path, comments: bool = False) -> list[tuple[int, list[str]]]:
    """(line number, cells) for each row that is not empty. A header may start with `#`: `comments` keeps such rows."""
    if path.stat().st_size > MAX_BYTES:
        raise WearlabError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB for a list. Split it.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise WearlabError(f"{path} is not UTF-8 text. Save it as UTF-8 text or as 'CSV UTF-8'.") from error
    content = (line.strip(" ") for line in lines if line.strip() and not line.lstrip().startswith(("sep=", "#")))
    sample = list(islice(content, 200))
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
            if line.lstrip().startswith("#"):
                continue
            raise WearlabError(f"{path}, line {number}: {error}. Mend that line.") from error
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and (comments or not is_comment(cells)):
            rows.append((number, cells))
    margin = min((next(i for i, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows] if margin else rows


def is_comment(cells: list[str]) -> bool:
    return next(filter(None, cells)).startswith("#")


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """(person, garment) file names. Titles may stand above them, and a header may give the columns' order."""
    from wearlab.io.images import SUFFIXES

    pairs: list[tuple[str, str]] = []
    headings: list[list[str]] = []
    for number, cells in read_rows(path, comments=True):
        if is_comment(cells):
            if not pairs:  # `#` may head a column of numbers, or stand before the header.
                headings += [cells[1:], cells] if cells[0] == "#" else [cells]
            continue
        if "#" in cells and any(map(FILE_NAME.fullmatch, cells)):
            cells = cells[: cells.index("#")]
        images = [i for i, cell in enumerate(cells) if Path(cell).suffix.lower() in SUFFIXES]
        files = images if len(images) > 1 else [i for i, cell in enumerate(cells) if _names_a_file(cell, path.parent)]
        if not (pairs or images or len(files) >= min(len(cells), 2)):
            headings.append(cells)
            continue
        named = next(filter(None, (_columns(heading, files) for heading in reversed(headings))), None)
        if len(places := named or files) != 2:
            raise WearlabError(
                f"{path}, line {number}: expected a person's and a garment's image file, found {cells}. "
                "Put one pair on each line, with commas between names that hold spaces."
            )
        pairs.append((cells[places[0]], cells[places[1]]))
    if not pairs:
        raise WearlabError(f"{path} lists no pairs. Put a person's and a garment's image file on each line.")
    return pairs


def _names_a_file(cell: str, folder: Path) -> bool:
    return bool(FILE_NAME.fullmatch(cell)) or (folder / cell).is_file()


def _columns(heading: list[str], files: list[int]) -> list[int] | None:
    """Which of the cells that name files hold the person and the garment, if this row says so."""
    if len(files) == 2 == len(heading):  # R gives its column of row numbers no name.
        titles = dict(zip(files, heading))
    else:
        titles = {i: title for i, title in enumerate(heading) if i in files and not LABEL_COLUMN.search(title)}
    garments = [i for i, title in titles.items() if GARMENT_COLUMN.search(title)]
    persons = [i for i, title in titles.items() if PERSON_COLUMN.search(title) and i not in garments]
    return [*persons, *garments] if len(persons) == len(garments) == 1 else None
