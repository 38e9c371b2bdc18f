"""CelebA's list files, in the official form and Kaggle's."""

from collections.abc import Sequence
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.images import SUFFIXES
from wearlab.io.lists import read_rows

LISTS = {
    "attributes": ("list_attr_celeba", "celebamask-hq-attribute-anno"),
    "partition": ("list_eval_partition",),
    "identity": ("identity_celeba",),
    "landmarks": ("list_landmarks_align_celeba",),
}
# The first is needed. In the others, where a list has them, wearers differ most from other people.
ATTRIBUTES = ("eyeglasses", "male", "young", "heavy_makeup")
LEAST_VALUES = {"attributes": 1, "partition": 1, "identity": 1, "landmarks": 4}
ALLOWED = {"attributes": {1, -1, 0}, "partition": {0, 1, 2}}


def read_list(path: Path, role: str) -> dict[str, list[float]]:
    """Each photo's numbers, by the stem of its name; of the attributes, only `ATTRIBUTES`."""
    table: dict[str, list[float]] = {}
    header: list[str] = []
    places: Sequence[int] = ()
    for number, cells in read_rows(path):
        stem, _, suffix = cells[0].rpartition(".")
        if f".{suffix.lower()}" not in SUFFIXES:
            names = [cell.lower() for cell in cells]
            header = names if ATTRIBUTES[0] in names else header
            continue
        if role == "attributes" and not places:
            if not header:
                raise WearlabError(f"{path} has no header with an 'Eyeglasses' column. Use CelebA's own file.")
            # The official header has no name for the file column; Kaggle's has.
            places = [header.index(name) + (len(cells) > len(header)) for name in ATTRIBUTES if name in header]
        try:
            values = [float(cells[place]) for place in places or range(1, LEAST_VALUES[role] + 1)]
        except IndexError, ValueError:
            values = []
        if not values or (role in ALLOWED and values[0] not in ALLOWED[role]):
            raise WearlabError(f"{path}, line {number}: {cells[:5]} is not a row of CelebA's {role}. Mend it.")
        table[stem] = values
    if not table:
        raise WearlabError(f"{path} has no row that starts with a photo's file name. Put that column first.")
    return table
