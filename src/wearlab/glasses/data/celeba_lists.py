"""CelebA's list files, in the official form and Kaggle's."""

import re
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.images import SUFFIXES
from wearlab.io.lists import is_comment, read_rows

LISTS = {
    "attributes": ("list_attr_celeba", "celebamask-hq-attribute-anno"),
    "partition": ("list_eval_partition",),
    "identity": ("identity_celeba",),
    "landmarks": ("list_landmarks_align_celeba",),
}
# Headers as `_plain` gives them. Of the attributes, only the first is needed; in the others, where a list has them,
# wearers differ most from other people.
COLUMNS = {
    "attributes": ("eyeglasses", "male", "young", "heavymakeup"),
    "partition": ("partition",),
    "identity": ("identity",),
    "landmarks": ("lefteyex", "lefteyey", "righteyex", "righteyey"),
}
ALLOWED = {"attributes": {1, -1, 0}, "partition": {0, 1, 2}}
WORDS = {"true": "1", "false": "0"}


def read_list(path: Path, role: str) -> dict[str, list[float]]:
    """Each photo's numbers, by the stem of its name and in the order of `COLUMNS`."""
    table: dict[str, list[float]] = {}
    header: list[str] = []
    places: list[int] = []
    width = 0
    for number, cells in read_rows(path, comments=True):
        at = None if is_comment(cells) else next((i for i, cell in enumerate(cells) if _is_photo(cell)), None)
        if at is None:
            if not places and COLUMNS[role][0] in map(_plain, cells):
                header = [*map(_plain, cells)]
            continue
        if not places:
            places = _places(path, role, header, cells, at)
            width = max((i + 1 for i, cell in enumerate(cells) if cell.lstrip("-").isdigit()), default=0)
        try:  # Between spaces, a lost value would shift the rest.
            values = [float(WORDS.get(cells[i].lower(), cells[i])) for i in places] if len(cells) >= width else []
        except IndexError, ValueError:
            values = []
        if not values or (role in ALLOWED and not ALLOWED[role].issuperset(values)):
            raise WearlabError(f"{path}, line {number}: {cells[:5]} is not a row of CelebA's {role}. Mend it.")
        stem = cells[at].replace("\\", "/").rpartition("/")[2].rpartition(".")[0]
        if table.setdefault(stem, values) != values:
            raise WearlabError(f"{path}, line {number}: an earlier row gives {cells[at]} other values. Remove one.")
    if not table:
        raise WearlabError(f"{path} has no row with a photo's file name, such as 000001.jpg. Use CelebA's own file.")
    return table


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def _is_photo(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in SUFFIXES


def _places(path: Path, role: str, header: list[str], row: list[str], at: int) -> list[int]:
    """Where the wanted values stand in a row whose photo is named in cell `at`."""
    wanted = COLUMNS[role]
    if not header and role != "attributes":
        return [*range(at + 1, len(row)), *range(at)][: len(wanted)] if len(row) > len(wanted) else [len(row)]
    if len(header) > len(row) and not header[0]:  # The `#` of a header written as a comment.
        header = header[1:]
    if len(header) == len(row) - 1 and at == 0:  # The official header has no name for the file column.
        header = ["", *header]
    # Between spaces, "Heavy Makeup" is two titles, and every later one is out of place.
    if not header or "heavy" in header or (role != "attributes" and not set(wanted) <= set(header)):
        titles = "'Eyeglasses'" if role == "attributes" else ", ".join(wanted)
        raise WearlabError(
            f"{path} has no header with one title for each column, {titles} among them. Use CelebA's own."
        )
    return [header.index(name) for name in wanted if name in header]
