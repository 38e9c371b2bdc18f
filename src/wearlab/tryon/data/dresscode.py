"""DressCode's folder layout (Morelli et al. 2022), one category at a time, translated into VITON-HD's labels.

Labels are translated by their role. Whatever is tried on becomes the top, the skin that it may cover becomes the neck,
and clothes that stay on become the bottoms. So every method works on trousers and dresses as it is.
"""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image

from wearlab.io.datasets import ORIGIN_FILE, faults_of
from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import read_json
from wearlab.io.images import Size, open_image, read_rgb, resize
from wearlab.io.lists import read_pairs
from wearlab.tryon import labels
from wearlab.tryon.data.agnostic import agnostic_mask, legs_mask
from wearlab.tryon.data.viton import NEAREST, VitonFolder, files_by_stem

CATEGORIES = ("upper_body", "lower_body", "dresses")
FOLDERS = {  # And the number that ends each file's name.
    "person": ("images", 0),
    "garment": ("images", 1),
    "garment_mask": ("masks", 1),  # No part of the download.
    "parse": ("label_maps", 4),
    "parts": ("dense", 5),
    "pose": ("keypoints", 2),
}
TRAIN, PAIRED, UNPAIRED = "train_pairs.txt", "test_pairs_paired.txt", "test_pairs_unpaired.txt"

# The ATR labels of its maps.
ATR_LABELS = 18
UPPER, SKIRT, PANTS, DRESS, BELT, HEAD, LEGS = 4, 5, 6, 7, 8, 11, (12, 13)
# Ours for each, when it is not what is tried on. Bags and scarves stay in front of a garment, as other clothes do.
FROM_ATR = np.array([0, 1, 2, 4, 9, 9, 9, 9, 9, 18, 19, 13, 16, 17, 14, 15, 9, 9], np.uint8)
# The parser often takes a dress for a top and a skirt, and any piece left out would show the warper its target.
WORN = {"upper_body": (UPPER,), "lower_body": (SKIRT, PANTS, BELT), "dresses": (UPPER, SKIRT, PANTS, DRESS, BELT)}
CHIN = 0.45  # Of the way from the nose to the neck's joint.

BODY_25 = (0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)  # Where each of its 18 joints goes.
POSE_SIZE = (512, 384)  # Joints are in these pixels, whatever the photo's size.


def read_indices(path: Path, count: int) -> np.ndarray:
    indices = np.atleast_3d(np.asarray(open_image(path)))
    if indices.max() >= count or (indices[..., :3] != indices[..., :1]).any():
        raise WearlabError(f"{path} is not one channel of labels 0 to {count - 1}. Use DressCode's own file.")
    return indices[..., 0].astype(np.uint8)


def read_keypoints(path: Path) -> np.ndarray:
    """As `read_pose` gives them."""
    try:
        points = np.array(read_json(path)["keypoints"], np.float32).reshape(len(BODY_25), 4)[:, :2]
    except (KeyError, TypeError, ValueError) as error:
        raise WearlabError(f"{path} does not hold 18 keypoints of 4 values. Use DressCode's own file.") from error
    points = points / POSE_SIZE[::-1]
    if (points > 1.1).any():
        raise WearlabError(f"{path} has joints outside 384×512, the size that DressCode gives them in. Use its own.")
    pose = np.zeros((labels.JOINTS, 3), np.float32)
    pose[list(BODY_25)] = np.where((points > 0).all(1, keepdims=True), np.c_[points, np.ones(len(points))], 0)
    if (hips := pose[list(labels.HIPS)])[:, 2].all():
        pose[labels.MID_HIP] = hips.mean(0)
    return pose


def translate(atr: np.ndarray, parts: np.ndarray, pose: np.ndarray, category: str) -> np.ndarray:
    parse, worn = FROM_ATR[atr], np.isin(atr, WORN[category])
    if worn.sum() < 0.1 * (atr == DRESS).sum():  # A long shirt or a skirt that the parser took for a dress.
        worn |= atr == DRESS
    if category != "lower_body":
        # ATR's head runs down to the neckline, whose shape the warper must not see.
        face = np.isin(parts, labels.HEAD_PARTS)
        nose, neck = pose[labels.NOSE], pose[labels.NECK_JOINT]
        if nose[2] and neck[2]:
            face = np.arange(len(atr))[:, None] < (nose[1] + CHIN * (neck[1] - nose[1])) * len(atr)
        parse[(atr == HEAD) & ~face] = labels.NECK
    if category != "upper_body":
        parse[np.isin(atr, LEGS)] = labels.NECK
    parse[worn] = labels.TOP
    return parse


def cut_out(photo: np.ndarray) -> np.ndarray:
    """uint8 HW, 0 or 255: all of a catalogue photo that its plain backdrop does not reach from the border."""
    backdrop = np.median(np.vstack([photo[0], photo[-1], photo[:, 0], photo[:, -1]]), 0)
    contrast = np.abs(cv2.medianBlur(photo, 3) - backdrop).max(2).astype(np.uint8)
    # Closed first, or the backdrop would flow into a white garment through each gap in its faint outline.
    walls = cv2.morphologyEx(np.pad(contrast > 3, 4).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    mask = (cv2.connectedComponents(1 - walls, connectivity=4)[1][4:-4, 4:-4] != 1).astype(np.uint8)
    # Beside a strong edge, JPEG's ringing passes for garment.
    near = np.ones((11, 11), np.uint8)
    mask[(cv2.erode(mask, near) == 0) & (contrast < cv2.dilate(contrast, near) // 4)] = 0
    return cv2.morphologyEx(mask * 255, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


class DressCodeFolder(VitonFolder):
    """A sample is named after its person's photo: `train/000000_0` or `test/048392_0`."""

    title = "DressCode"
    expected = (
        "upper_body/, lower_body/ or dresses/, with images/, keypoints/, label_maps/, dense/ and the pair lists. "
        "Ask for it at https://github.com/aimagelab/dress-code."
    )
    demo_module = "wearlab.tryon.data.demo_dresscode"
    demo_count = 60

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        return (folder / "images").is_dir() and ((folder / "label_maps").is_dir() or (folder / PAIRED).exists())

    @classmethod
    def open(cls, root: str | Path | None) -> Self:
        if root is None:
            return cls(super().open(None).root / CATEGORIES[0])
        if len(found := cls.search(Path(root))) > 1:
            raise WearlabError(
                f"{root} holds DressCode, whose categories are trained and scored one at a time. "
                f"Name one as the data folder:{listing([*map(str, found)])}"
            )
        return super().open(root)

    @cached_property
    def category(self) -> str:
        for name in (self.root.absolute().name, self.root.resolve().name):
            if name in CATEGORIES:
                return name
        raise WearlabError(f"{self.root} is named after no DressCode category. Call it one of {', '.join(CATEGORIES)}.")

    @property
    def licence(self) -> str:
        return "DressCode's own agreement, for non-commercial research"

    def traits(self) -> dict[str, Any]:
        origin = f"{self.title} {self.category}"
        return {"category": self.category} | ({} if (self.root / ORIGIN_FILE).exists() else {"origin": origin})

    @cached_property
    def lists(self) -> dict[str, list[tuple[str, str]]]:
        """The stems of each (person, garment)."""
        if absent := [name for name in (TRAIN, PAIRED, UNPAIRED) if not (self.root / name).exists()]:
            raise WearlabError(f"{self.root} lacks {' and '.join(absent)}. Restore the lists from the download.")
        return {
            name: [(Path(person).stem, Path(garment).stem) for person, garment in read_pairs(self.root / name)]
            for name in (TRAIN, PAIRED, UNPAIRED)
        }

    @cached_property
    def index(self) -> dict[str, dict[str, Path]]:
        files = {folder: files_by_stem(self.root / folder) for folder in {name for name, _ in FOLDERS.values()}}
        index: dict[str, dict[str, Path]] = {field: {} for field in (*FOLDERS, "truth")}
        for side, name in (("train", TRAIN), ("test", PAIRED)):
            for person, garment in self.lists[name]:
                for field, (folder, number) in FOLDERS.items():
                    stem = garment if number == 1 else f"{person.rpartition('_')[0]}_{number}"
                    if stem in files[folder]:
                        index[field][f"{side}/{person}"] = files[folder][stem]
        return index

    def files(self) -> Iterable[Path]:
        yield from (path for paths in self.index.values() for path in paths.values())
        yield from (self.root / name for name in self.lists)

    def pairs(self, side: str) -> list[tuple[str, str]]:
        if side == "train":
            return [(f"train/{person}", f"train/{person}") for person, _ in self.lists[TRAIN]]
        wearers, others = {garment: person for person, garment in self.lists[PAIRED]}, dict(self.lists[UNPAIRED])
        if lost := [person for person in wearers.values() if others.get(person) not in wearers]:
            raise WearlabError(f"{self.root / UNPAIRED} gives no garment of {PAIRED} to:{listing(lost)}\nMend it.")
        return [(f"test/{person}", f"test/{wearers[others[person]]}") for person in wearers.values()]

    def path(self, field: str, name: str) -> Path:
        if name not in self.index[field]:
            folder, number = FOLDERS[field]
            stem = f"{Path(name).name.rpartition('_')[0]}_{number}"
            raise WearlabError(f"{self.root / folder} has no file for {stem}. Restore it from the download.")
        return self.index[field][name]

    def read_field(self, field: str, name: str, size: Size) -> np.ndarray:
        if field == "pose":
            return read_keypoints(self.path(field, name))
        if field == "parts":
            return resize(read_indices(self.path(field, name), labels.PARTS), size, NEAREST)
        if field == "parse":
            atr = resize(read_indices(self.path(field, name), ATR_LABELS), size, NEAREST)
            parts, pose = (self.read_field(other, name, size) for other in ("parts", "pose"))
            return translate(atr, parts, pose, self.category)
        if field == "garment_mask" and name not in self.index[field]:
            return resize(cut_out(resize(read_rgb(self.path("garment", name)), POSE_SIZE)), size, Image.Resampling.BOX)
        return super().read_field(field, name, size)

    def hole(self, parse: np.ndarray, parts: np.ndarray, pose: np.ndarray) -> np.ndarray:
        upper = agnostic_mask(parse, parts, pose) if self.category != "lower_body" else 0
        return upper | (legs_mask(parse, parts, pose) if self.category != "upper_body" else np.zeros_like(parse))

    def faults(self) -> list[str]:
        try:
            names = [person for side in ("train", "test") for person, _ in self.pairs(side)]
        except WearlabError as error:
            return [str(error)]
        faults = [faults_of(partial(self.read_field, field, size=(128, 96)), names) for field in FOLDERS]
        return list(dict.fromkeys(fault for found in faults for fault in found))

    def summary(self) -> str:
        cut = len(self.index["garment"]) - len(self.index["garment_mask"])
        return super().summary() + f"; {cut} garments have no file in masks/, and are cut from their backdrop" * (
            cut > 0
        )


class EitherFolder(VitonFolder):
    """The default layout: VITON-HD if the data folder holds it, else DressCode."""

    @classmethod
    def open(cls, root: str | Path | None) -> Any:
        if root is not None and not cls.search(Path(root)) and DressCodeFolder.search(Path(root)):
            return DressCodeFolder.open(root)
        return super().open(root)
