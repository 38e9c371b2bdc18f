"""Faces labelled with race, gender and age, in FairFace's layout or UTKFace's."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wearlab.glasses.data.folders import UTKFACE_NAME, split_of
from wearlab.io.datasets import SPLITS, DataFolder, faults_of, share
from wearlab.io.errors import WearlabError
from wearlab.io.images import list_images, open_image
from wearlab.io.lists import read_rows

# In the order of FairFace's 18 outputs.
RACES = ("White", "Black", "Latino_Hispanic", "East Asian", "Southeast Asian", "Indian", "Middle Eastern")
GENDERS = ("Male", "Female")
AGES = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "more than 70")
UTKFACE_RACES = ("White", "Black", "Asian", "Indian", "Other")  # Not a subset of FairFace's seven.
UTKFACE_PART = "crop_part1"  # A part of UTKFace, which is downloaded beside the whole.
AGE_STARTS = (3, 10, 20, 30, 40, 50, 60, 70)
# What Excel saves for the two age groups that it takes for dates, in either order of day and month.
AS_DATES = {frozenset(("9", "mar")): "3-9", frozenset(("3", "sep")): "3-9", frozenset(("oct", "19")): "10-19"}
ATTRIBUTES = {"race": RACES, "gender": GENDERS, "age": AGES}
CONDITIONS = sum(map(len, ATTRIBUTES.values()))


@dataclass(frozen=True)
class Labelled:
    path: Path
    labels: tuple[int, ...]  # Race, gender, age.
    split: str


def _plain(text: str) -> str:
    return "".join(text.lower().replace("_", " ").split())


class LabelledFolder(DataFolder):
    title = "FairFace or UTKFace"
    expected = (
        "FairFace's fairface_label_train.csv with its train/ photos (https://github.com/joojs/fairface), or "
        "UTKFace's aligned photos (https://susanqq.github.io/UTKFace). Put one beside the faces and give their parent "
        "as the data folder, or put res34_fair_align_multi_7_20190809.pt in the WEARLAB_WEIGHTS folder."
    )
    demo_module = "wearlab.glasses.data.demo_labelled"
    demo_count = 130

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        names = os.listdir(folder) if os.access(folder, os.R_OK) else []
        return any(UTKFACE_NAME.match(name) or name.lower().startswith("fairface_label_") for name in names)

    @classmethod
    def preferred(cls, found: list[Path]) -> list[Path]:
        """FairFace if its photos are there, else UTKFace."""
        with_photos = [folder for folder in found if cls(folder).tables and list_images(folder, recursive=True)]
        utkface = [folder for folder in found if not cls(folder).tables]
        return with_photos or [folder for folder in utkface if folder.name.lower() != UTKFACE_PART] or utkface

    @cached_property
    def tables(self) -> list[Path]:
        return sorted(
            path for path in self.root.glob("*.[cC][sS][vV]") if path.name.lower().startswith("fairface_label_")
        )

    @property
    def licence(self) -> str:
        return "CC BY 4.0, as FairFace's" if self.tables else "non-commercial research, as UTKFace's"

    @property
    def races(self) -> tuple[str, ...]:
        return RACES if self.tables else UTKFACE_RACES

    @cached_property
    def faces(self) -> dict[str, Labelled]:
        if self.tables:
            return {name: face for table in self.tables for name, face in self._fairface(table)}
        found = {}
        for path in list_images(self.root):
            if match := UTKFACE_NAME.match(path.name):  # A few published names lack a field; `summary` counts them.
                age, gender, race = map(int, match.groups())
                found[path.name] = Labelled(path, (race, gender, bisect_right(AGE_STARTS, age)), split_of(path.name))
        return found

    def _fairface(self, table: Path) -> Iterable[tuple[str, Labelled]]:
        rows = read_rows(table)
        wanted = ["file", *ATTRIBUTES]
        start = next((i for i, (_, cells) in enumerate(rows) if set(wanted) <= set(map(_plain, cells))), None)
        if start is None:
            raise WearlabError(f"{table} has no header with {', '.join(wanted)}. Use FairFace's own file.")
        header = [_plain(cell) for cell in rows[start][1]]
        for number, cells in rows[start + 1 :]:
            row, labels = dict(zip(header, cells)), []
            for attribute, choices in ATTRIBUTES.items():
                value = row.get(attribute, "")
                value = AS_DATES.get(frozenset(re.findall("[a-z]+|[1-9]\\d*", value.lower())), value)
                if _plain(value) not in map(_plain, choices):
                    hint = " A spreadsheet turns 3-9 and 10-19 into dates when it saves." * (attribute == "age")
                    raise WearlabError(
                        f"{table}, line {number}: '{value}' is no FairFace {attribute}.{hint} Use the original file."
                    )
                labels.append([*map(_plain, choices)].index(_plain(value)))
            name = row.get("file", "").replace("\\", "/")
            held_out = "test" if "val" in table.stem.lower() else "val" if share(name) < 0.1 else "train"
            yield name, Labelled(self.root / name, tuple(labels), held_out if len(self.tables) > 1 else split_of(name))

    def names(self, split: str) -> list[str]:
        return [name for name, face in self.faces.items() if face.split == split]

    def files(self) -> Iterable[Path]:
        return [*self.tables, *(face.path for face in self.faces.values() if face.path.exists())]

    def faults(self) -> list[str]:
        try:
            return faults_of(lambda face: open_image(face.path), list(self.faces.values()))
        except WearlabError as error:
            return [str(error)]

    def summary(self) -> str:
        unnamed = [] if self.tables else [path.name for path in list_images(self.root) if path.name not in self.faces]
        left_out = f"; left out for a malformed name: {', '.join(unnamed)}" if unnamed else ""
        counts = ", ".join(f"{len(self.names(split))} {split}" for split in SPLITS)
        return f"{counts}; {len(self.races)} race labels{left_out}"
