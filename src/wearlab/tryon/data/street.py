"""Clothing Co-Parsing (Yang, Luo and Lin 2014): full-length street photos, with a map of what each person wears."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wearlab.io.datasets import SPLITS, DataFolder, faults_of, split_of
from wearlab.io.errors import WearlabError
from wearlab.io.images import open_image, read_rgb
from wearlab.io.lists import read_rows
from wearlab.tryon.data.viton import files_by_stem

PUBLISHED_MAPS = "annotations/pixel-level"


class Seen(IntEnum):
    """Its 59 labels, in the groups that matter to try-on. They do not tell a face from an arm."""

    UNKNOWN = 0
    BACKGROUND = 1
    TOP = 2
    DRESS = 3
    COAT = 4
    SKIN = 5
    HAIR = 6
    ON_THE_HEAD = 7
    BOTTOMS = 8
    LEGWEAR = 9
    HELD = 10


WORN = (Seen.TOP, Seen.DRESS, Seen.COAT)
WORDS = {
    Seen.BACKGROUND: "null background",
    Seen.TOP: "blouse bodysuit bra hoodie jumper scarf shirt sweater sweatshirt t-shirt tie top vest",
    Seen.DRESS: "dress romper",
    Seen.COAT: "blazer cape cardigan coat jacket",
    Seen.SKIN: "skin",
    Seen.HAIR: "hair",
    Seen.ON_THE_HEAD: "glasses hat sunglasses",
    Seen.BOTTOMS: "belt jeans leggings panties pants shorts skirt",
    Seen.LEGWEAR: "boots clogs flats heels loafers pumps sandals shoes sneakers socks stockings tights wedges",
    Seen.HELD: "accessories bag bracelet gloves purse ring wallet watch",
}


def _variable(path: Path, name: str) -> Any:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        return loadmat(path, simplify_cells=True)[name]
    except (KeyError, MatReadError, NotImplementedError, OSError, ValueError) as error:
        raise WearlabError(f"{path} is no MATLAB file that holds `{name}`. Use the data set's own.") from error


class StreetFolder(DataFolder):
    title = "Clothing Co-Parsing"
    expected = (
        "photos/ with annotations/pixel-level/ and label_list.mat, or with labels/ and labels.txt. "
        "Get it from https://github.com/bearpaw/clothing-co-parsing."
    )

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        converted = (folder / "labels").is_dir() and (folder / "labels.txt").is_file()
        return (folder / "photos").is_dir() and (converted or (folder / PUBLISHED_MAPS).is_dir())

    @property
    def licence(self) -> str:
        return "non-commercial research, if these are Clothing Co-Parsing's photos"

    @cached_property
    def photos(self) -> dict[str, Path]:
        return files_by_stem(self.root / "photos")

    @cached_property
    def maps(self) -> dict[str, Path]:
        """Half of the published photos have none."""
        published = {path.stem: path for path in sorted((self.root / PUBLISHED_MAPS).glob("[!.]*.mat"))}
        return {
            stem: path
            for stem, path in (published or files_by_stem(self.root / "labels")).items()
            if stem in self.photos
        }

    @property
    def word_list(self) -> Path:
        return self.root / ("label_list.mat" if (self.root / PUBLISHED_MAPS).is_dir() else "labels.txt")

    @cached_property
    def groups(self) -> np.ndarray:
        """The group of each label. A suit, which is a coat and trousers in one, has none."""
        if (path := self.word_list).suffix == ".mat":
            words = [str(word).lower() for word in _variable(path, "label_list")]
        else:
            words = [cells[-1].lower() for _, cells in read_rows(path)]
        known = {word: group for group, text in WORDS.items() for word in text.split()}
        groups = np.array([known.get(word, Seen.UNKNOWN) for word in words], np.uint8)
        if Seen.BACKGROUND not in groups:
            raise WearlabError(f"{path} does not name the label `null`. Use the data set's own list.")
        return groups[groups.tolist().index(Seen.BACKGROUND) :]  # Label 0, whatever title stands above it.

    def files(self) -> Iterable[Path]:
        return [*self.maps.values(), *map(self.photos.__getitem__, self.maps), *filter(Path.exists, [self.word_list])]

    def names(self, split: str) -> list[str]:
        return [name for name in self.maps if split_of(name) == split]

    def read(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The photo, and the group of each pixel."""
        photo, path = read_rgb(self.photos[name]), self.maps[name]
        values = np.asarray(_variable(path, "groundtruth") if path.suffix == ".mat" else open_image(path)).astype(int)
        if values.ndim == 3 and (values[..., :3] == values[..., :1]).all():
            values = values[..., 0]
        if values.shape != photo.shape[:2] or not 0 <= values.min() <= values.max() < len(self.groups):
            raise WearlabError(f"{path} is no map of {self.word_list.name}'s labels at its photo's size. Restore it.")
        return photo, self.groups[values]

    def faults(self) -> list[str]:
        return list(dict.fromkeys(faults_of(self.read, list(self.maps))))

    def summary(self) -> str:
        return ", ".join(f"{len(self.names(split))} {split}" for split in SPLITS) + " street photos"
