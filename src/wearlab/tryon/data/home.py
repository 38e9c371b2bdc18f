"""The Clothing dataset (Grigorev 2020): phone photos of clothes on beds and floors, each with a class but no mask."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wearlab.io.datasets import SPLITS, DataFolder, faults_of, split_of
from wearlab.io.errors import WearlabError
from wearlab.io.images import SUFFIXES, read_rgb
from wearlab.io.lists import read_rows
from wearlab.tryon.data.viton import files_by_stem

PHOTO_FOLDERS = ("images", "images_compressed", "images_original")  # GitHub's, then Kaggle's.
COLUMNS = ("image", "sender_id", "label")
# In the order of `labels.GARMENT_KINDS`. Other classes, such as "Not sure", are left out.
CLASSES = (
    "blazer blouse hoodie longsleeve outwear polo shirt t-shirt top undershirt",
    "dress",
    "pants shorts",
    "skirt",
    "shoes",
    "hat",
)


@dataclass(frozen=True)
class HomeGarment:
    path: Path
    sender: str
    kind: int


class HomeFolder(DataFolder):
    title = "Clothing dataset"
    expected = "images.csv beside images/. Get it from https://github.com/alexeygrigorev/clothing-dataset."

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        if not ((folder / "images.csv").is_file() and any((folder / name).is_dir() for name in PHOTO_FOLDERS)):
            return False
        with (folder / "images.csv").open("rb") as file:  # Many data sets have an images.csv.
            return b"sender_id" in file.read(4096).replace(b"\0", b"").lower()

    @property
    def licence(self) -> str:
        return "CC0, if these are the Clothing dataset's photos"

    @cached_property
    def garments(self) -> dict[str, HomeGarment]:
        """Those whose photos are here."""
        path, garments, places = self.root / "images.csv", {}, []
        photos = next(filter(None, (files_by_stem(self.root / name) for name in PHOTO_FOLDERS)), dict[str, Path]())
        kinds = {word: kind for kind, words in enumerate(CLASSES) for word in words.split()}
        for number, cells in read_rows(path):
            if set(COLUMNS) <= set(lowered := [cell.lower() for cell in cells]):
                places = [lowered.index(column) for column in COLUMNS]
            elif places and len(cells) <= max(places):
                raise WearlabError(f"{path}, line {number}: expected an image, a sender and a label. Mend that line.")
            elif places:
                name, sender, label = (cells[place] for place in places)
                name = Path(name).stem if Path(name).suffix.lower() in SUFFIXES else name
                if name in photos and label.lower() in kinds:
                    garments[name] = HomeGarment(photos[name], sender, kinds[label.lower()])
        if not garments:
            raise WearlabError(f"{path} lists none of the photos beside it. It needs the columns {', '.join(COLUMNS)}.")
        return dict(sorted(garments.items()))

    def files(self) -> Iterable[Path]:
        return [self.root / "images.csv", *(garment.path for garment in self.garments.values())]

    def names(self, split: str) -> list[str]:
        """By contributor, since one contributor's photos share a floor."""
        return [name for name, garment in self.garments.items() if split_of(garment.sender) == split]

    def faults(self) -> list[str]:
        return faults_of(read_rgb, [garment.path for garment in self.garments.values()])

    def summary(self) -> str:
        return ", ".join(f"{len(self.names(split))} {split}" for split in SPLITS) + " garments at home"
