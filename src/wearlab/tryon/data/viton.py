"""VITON-HD's folder layout, in the spellings of both releases."""

import os
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wearlab.io.datasets import DataFolder, faults_of, share
from wearlab.io.errors import WearlabError
from wearlab.io.files import read_json
from wearlab.io.images import SUFFIXES, Size, open_image, read_mask, read_rgb, resize
from wearlab.io.lists import read_pairs
from wearlab.tryon import labels
from wearlab.tryon.data.agnostic import agnostic_mask

FOLDERS = {
    "person": ("image",),
    "garment": ("cloth",),
    "garment_mask": ("cloth-mask", "cloth_mask"),
    "parse": ("image-parse-v3", "image-parse"),
    "parts": ("image-densepose",),
    "pose": ("openpose_json", "openpose-json"),
}
TRUTH = "true-flow"  # Only the built-in data has it.
CASES = ("tucked", "untucked", "occluded")
VALIDATION_SHARE, VALIDATION_MOST = 0.08, 500
COMMON = {".jpg", ".jpeg", ".png", ".webp", ".json", ".npz"}
NEAREST = Image.Resampling.NEAREST


def files_by_stem(folder: Path) -> dict[str, Path]:
    """Of two files with one stem, such as a JPEG and the PSD that it came from, the commoner format counts."""
    names = [name.rpartition(".") for name in sorted(os.listdir(folder)) if name[0] != "."] if folder.is_dir() else []
    return {
        stem: folder / f"{stem}.{suffix}"
        for known in (SUFFIXES.keys() - COMMON, COMMON)
        for stem, _, suffix in names
        if f".{suffix.lower()}" in known
    }


def read_parse(path: Path) -> np.ndarray:
    """Labels from a palette PNG's indices, a grey PNG's levels, or a picture in LIP's colours."""
    image = open_image(path)
    picture = read_rgb(image)
    if image.mode.startswith("I") or picture.max() < labels.LABELS:
        return np.asarray(image, np.uint8) if image.mode.startswith("I") else picture[..., 0]
    if image.mode == "P" and (indices := np.asarray(image)).max() < labels.LABELS:
        # An editor that saves a palette again may reorder it, so LIP's colours win over the indices.
        palette = np.array(image.getpalette(), np.uint8).reshape(1, -1, 3)[:, : int(indices.max()) + 1]
        order, stray = labels.nearest_colour(palette, labels.LIP_PALETTE)
        return indices if stray else order[0][indices]
    parse, stray = labels.nearest_colour(picture, labels.LIP_PALETTE)
    if stray > 0.02:
        raise WearlabError(f"{path} holds neither labels 0 to 19 nor LIP's colours. Use the data set's own parse map.")
    return parse


def read_parts(path: Path, size: Size) -> np.ndarray:
    parts, stray = labels.nearest_colour(resize(read_rgb(path), size, NEAREST), labels.PART_COLOURS)
    if stray > 0.1:
        raise WearlabError(f"{path} is not a DensePose part picture in VITON-HD's colours. Use the data set's own.")
    return cv2.medianBlur(parts, 3)  # JPEG ringing reads as stray parts along every edge.


def read_pose(path: Path, size: Size) -> np.ndarray:
    """25×3: x and y as shares of the photo's width and height, and 1 where the joint was found."""
    try:
        people = [
            np.array(p["pose_keypoints_2d"], np.float32).reshape(labels.JOINTS, 3) for p in read_json(path)["people"]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise WearlabError(f"{path} is not an OpenPose BODY_25 file. Use the data set's own.") from error
    pose = max(people, key=lambda joints: joints[:, 2].sum(), default=np.zeros((labels.JOINTS, 3), np.float32))
    found = (pose[:, 2:] > 0) & np.isfinite(pose).all(1, keepdims=True)
    return np.where(found, np.hstack([pose[:, :2] / (size[1], size[0]), found]), 0).astype(np.float32)


class VitonFolder(DataFolder):
    """A sample is named `train/00006_00` or `test/00006_00`: the folder and the stem that all its files share."""

    title = "VITON-HD"
    expected = (
        "train/ and test/, each with image/, cloth/, cloth-mask/, image-parse-v3/, image-densepose/ and "
        "openpose_json/. Get it from https://github.com/shadow2496/VITON-HD."
    )
    demo_module = "wearlab.tryon.data.demo"
    demo_count = 240

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        return any(
            (folder / side / "image").is_dir() and (folder / side / "cloth").is_dir() for side in ("train", "test")
        )

    @classmethod
    def preferred(cls, found: list[Path]) -> list[Path]:
        return [folder for folder in found if (folder / "train").is_dir()]

    @property
    def licence(self) -> str:
        return "CC BY-NC 4.0, if these are VITON-HD's photos"

    @cached_property
    def index(self) -> dict[str, dict[str, Path]]:
        """The files of each field, by sample name."""
        index: dict[str, dict[str, Path]] = {}
        for field, spellings in {**FOLDERS, "truth": (TRUTH,)}.items():
            index[field] = {}
            for side in ("train", "test"):
                for folder in (self.root / side / name for name in reversed(spellings)):
                    for stem, path in files_by_stem(folder).items():
                        index[field][f"{side}/{stem.removesuffix('_keypoints')}"] = path
        return index

    def files(self) -> Iterable[Path]:
        yield from (path for paths in self.index.values() for path in paths.values())
        yield from self.root.glob("*_pairs.txt")

    def pairs(self, side: str) -> list[tuple[str, str]]:
        """(person, another garment). The published lists are shuffled, so a paired sample is column 1 twice."""
        path = self.root / f"{side}_pairs.txt"
        if path.exists():
            return [(f"{side}/{Path(p).stem}", f"{side}/{Path(g).stem}") for p, g in read_pairs(path)]
        names = [name for name in self.index["person"] if name.startswith(side)]
        return list(zip(names, names[1:] + names[:1]))

    def names(self, split: str) -> list[str]:
        people = sorted({person for person, _ in self.pairs("test" if split == "test" else "train")})
        if split == "test":
            return people
        count = min(max(round(VALIDATION_SHARE * len(people)), 1), VALIDATION_MOST)
        validation = set(sorted(people, key=share)[:count])  # VITON-HD has no validation split.
        return [name for name in people if (name in validation) == (split == "val")]

    def partners(self, split: str) -> dict[str, str]:
        """The garment that each person wears in the unpaired setting."""
        names = self.names(split)
        return dict(self.pairs("test")) if split == "test" else dict(zip(names, names[1:] + names[:1]))

    def path(self, field: str, name: str) -> Path:
        if name not in self.index[field]:
            side, stem = name.split("/")
            remedy = (
                "Restore the file" if field in ("person", "garment") else "Restore it or run `wearlab data annotate`"
            )
            raise WearlabError(f"{self.root / side / FOLDERS[field][0]} has no file for {stem}. {remedy}.")
        return self.index[field][name]

    def read_field(self, field: str, name: str, size: Size) -> np.ndarray:
        path = self.path(field, name)
        if field == "pose":
            with_size = open_image(self.path("person", name))
            pose = read_pose(path, (with_size.height, with_size.width))
            if pose[:, 2].any() and not ((pose[:, :2] < 1).all(1) & (pose[:, 2] > 0))[: labels.MID_HIP].sum() > 1:
                raise WearlabError(f"{path} puts the body outside the photo. Give joints in the photo's own pixels.")
            return pose
        if field == "parts":
            return read_parts(path, size)
        if field == "parse":
            return resize(read_parse(path), size, NEAREST)
        return (
            resize(read_mask(path), size, Image.Resampling.BOX)
            if field == "garment_mask"
            else resize(read_rgb(path), size)
        )

    def read(self, name: str, size: Size) -> dict[str, np.ndarray]:
        return {field: self.read_field(field, name, size) for field in FOLDERS}

    def sample(self, name: str, size: Size) -> dict[str, np.ndarray]:
        """What the DataModule holds: every field, and the `hole` that the agnostic image paints grey."""
        fields = self.read(name, size)
        return {**fields, "hole": self.hole(fields["parse"], fields["parts"], fields["pose"])}

    def hole(self, parse: np.ndarray, parts: np.ndarray, pose: np.ndarray) -> np.ndarray:
        return agnostic_mask(parse, parts, pose)

    def faults(self) -> list[str]:
        faults: list[str] = []
        for side in ("train", "test"):
            if not any(name.startswith(side) for names in self.index.values() for name in names):
                faults.append(f"{self.root} has no {side}/ files, so it cannot be trained on. Expected {self.expected}")
                continue
            try:
                pairs = self.pairs(side)
            except WearlabError as error:
                faults.append(str(error))
                pairs = [(name, name) for name in self.index["person"] if name.startswith(side)]
            names = sorted({name for pair in pairs for name in pair})
            for field in FOLDERS:
                if any(name.startswith(side) for name in self.index[field]):
                    faults += faults_of(partial(self.read_field, field, size=(128, 96)), names)
                else:
                    faults.append(
                        f"{self.root / side / FOLDERS[field][0]} is missing or empty. Expected {self.expected}"
                    )
        return list(dict.fromkeys(faults))

    def summary(self) -> str:
        return ", ".join(f"{len(self.names(split))} {split}" for split in ("train", "val", "test")) + " pairs"
