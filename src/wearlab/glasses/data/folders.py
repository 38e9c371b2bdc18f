"""Folders of faces: CelebA (official, Kaggle's or a subset), CelebA-HQ, `glasses/` beside `bare/`, or plain photos."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wearlab.glasses import faces
from wearlab.glasses.data.celeba_lists import LISTS, read_list
from wearlab.glasses.data.twins import true_pairs
from wearlab.glasses.geometry import CELEBA_EYES, CELEBA_SIZE, EYES, align
from wearlab.io.datasets import SPLITS, DataFolder, faults_of, share, subfolders
from wearlab.io.errors import WearlabError
from wearlab.io.files import check_format, read_json
from wearlab.io.images import list_images, open_image, read_rgb, search_folder
from wearlab.io.lists import read_rows
from wearlab.io.spreadsheet import from_text

PHOTO_FOLDERS, HQ_FOLDERS = ("img_align_celeba", "img_align_celeba_png"), ("celeba_hq_img",)
WEARER_FOLDERS, BARE_FOLDERS = ("glasses", "with_glasses", "with"), ("bare", "without_glasses", "no_glasses", "without")
PAIR_SET, PAIR_LIST = "pair-set.json", "pairs.csv"
HQ_GLASSES = 3  # The class in CelebAMask-HQ's parse maps.
UTKFACE_NAME = re.compile(r"(\d{1,3})_([01])_([0-4])_\d+")


class NoFace(WearlabError):
    pass


@dataclass(frozen=True)
class Face:
    path: Path
    wears: bool
    identity: str
    split: str = ""
    eyes: tuple[tuple[float, float], ...] | None = None  # In pixels, where a list gives them.
    bare: Path | None = None  # The same photo without its glasses.
    source: str = "photo"  # In a pair set, how the glasses got there.
    looks: tuple[bool, ...] = ()  # CelebA's labels for sex, age and make-up.


def child(folder: Path, names: Iterable[str]) -> Path | None:
    return next((path for path in subfolders(folder) if re.sub("[ -]", "_", path.name.lower()) in names), None)


def split_of(identity: str) -> str:
    """The paper's 9:1:1."""
    return SPLITS[max(int(share(identity) * 11) - 8, 0)]


def _two_folders(wearers: list[Path], bare: list[Path]) -> list[Face]:
    """Namesakes are a pair if they agree outside the glasses. If not, they are one person unless merely numbered."""
    stems = {path.stem: path for path in bare}
    twins = true_pairs({path: stems[path.stem] for path in wearers if path.stem in stems})
    found = []
    for path in wearers:
        stranger = path.stem in stems and path not in twins and re.search(r"\d", path.stem)
        found.append(Face(path, True, f"glasses/{path.stem}" if stranger else path.stem, bare=twins.get(path)))
    return found + [Face(path, False, path.stem) for path in bare]


class FaceFolder(DataFolder):
    title = "face"
    expected = (
        "CelebA's img_align_celeba/ and list_attr_celeba.txt (https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html), "
        "or glasses/ and bare/ folders, or photos of bare faces in the folder itself."
    )
    demo_module = "wearlab.glasses.data.demo"
    demo_count = 330

    @classmethod
    def lists(cls, folder: Path) -> dict[str, Path]:
        """CelebA's list files, beside the photos' folder or in the official Anno/ and Eval/."""
        places = [folder, *(place for name in ("anno", "eval") if (place := child(folder, [name])))]
        files = sorted(path for place in places for kind in ("csv", "txt") for path in place.glob(f"*.{kind}"))
        named = {path.stem.lower(): path for path in files}
        found = {role: named[stem] for role, stems in LISTS.items() for stem in reversed(stems) if stem in named}
        hq = named.get(LISTS["attributes"][1])
        # CelebA-HQ numbers its photos anew, so CelebA's lists beside it say nothing about them.
        only_hq = child(folder, HQ_FOLDERS) and not child(folder, ["img", *PHOTO_FOLDERS])
        return {"attributes": hq} if hq and only_hq and LISTS["attributes"][0] in named else found

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        two_kinds = child(folder, WEARER_FOLDERS) and child(folder, BARE_FOLDERS)
        # DressCode has both folders too, once its garments have masks.
        parsed = child(folder, ["images"]) and child(folder, ["masks"]) and not child(folder, ["label_maps"])
        return bool("attributes" in cls.lists(folder) or two_kinds or parsed)

    @classmethod
    def search(cls, root: Path) -> list[Path]:
        found = super().search(root)
        # Only the named folder itself can be plain photos: any data set has folders of images further down.
        photos = [] if found else list_images(root)
        return found or ([root] if photos and not any(UTKFACE_NAME.match(path.name) for path in photos) else [])

    @classmethod
    def preferred(cls, found: list[Path]) -> list[Path]:
        """CelebA, which the paper uses, if its photos are there; else CelebA-HQ."""
        listed = [folder for folder in found if "attributes" in cls.lists(folder)]
        with_photos = [folder for folder in listed if child(folder, ["img", *PHOTO_FOLDERS, *HQ_FOLDERS])]
        celeba = [f for f in with_photos if cls.lists(f)["attributes"].stem.lower() == LISTS["attributes"][0]]
        return celeba or with_photos or listed

    @cached_property
    def faces(self) -> dict[str, Face]:
        if (self.root / PAIR_SET).exists():
            return self._pair_set()
        wearers, bare = child(self.root, WEARER_FOLDERS), child(self.root, BARE_FOLDERS)
        if "attributes" in self.lists(self.root):
            found = self._celeba()
        elif wearers and bare:
            found = _two_folders(list_images(wearers), list_images(bare))
        elif (images := child(self.root, ["images"])) and (masks := child(self.root, ["masks"])):
            found = [
                Face(path, bool((np.asarray(open_image(masks / f"{path.stem}.png")) == HQ_GLASSES).any()), path.stem)
                for path in list_images(images)
            ]
        else:
            found = [Face(path, False, path.stem) for path in list_images(self.root)]
        # A person whom a partition file puts in two splits goes wholly to the later one.
        splits: dict[str, str] = {}
        for face in found:
            options = (splits.get(face.identity, "train"), face.split or split_of(face.identity))
            splits[face.identity] = max(options, key=SPLITS.index)
        one_folder = len({face.path.parent for face in found}) == 1
        return {
            face.path.name if one_folder else f"{face.path.parent.name}/{face.path.name}": replace(
                face, split=splits[face.identity]
            )
            for face in found
        }

    def _pair_set(self) -> dict[str, Face]:
        check_format("pair set", read_json(self.root / PAIR_SET).get("format"), self.root / PAIR_SET)
        header, *rows = (cells for _, cells in read_rows(self.root / PAIR_LIST))
        found = {}
        for row in (dict(zip(header, map(from_text, cells))) for cells in rows):
            name, wears = row["name"], row["source"] != "bare"
            path, bare = self.root / "glasses" / f"{name}.png", self.root / "bare" / f"{name}.png"
            found[name] = Face(path, wears, row["identity"], row["split"], bare=bare, source=row["source"])
        return found

    def _celeba(self) -> list[Face]:
        lists = self.lists(self.root)
        folder = child(self.root, ["img"]) or self.root
        while inner := child(folder, PHOTO_FOLDERS) or child(
            folder, HQ_FOLDERS
        ):  # Kaggle's copy nests the folder in itself.
            folder = inner
        photos = list_images(folder)
        if not photos:
            raise WearlabError(f"{self.root} has CelebA's lists but no photos. Unpack img_align_celeba/ into it.")
        tables = {role: read_list(path, role) for role, path in lists.items()}
        found = []
        for path in photos:
            for role in tables.keys() - {"landmarks"}:
                if path.stem not in tables[role]:
                    raise WearlabError(
                        f"{lists[role]} has no row for {path.name}. Use the whole list, or remove the photo."
                    )
            row = {role: table.get(path.stem) for role, table in tables.items()}
            points, partition, identity = row.get("landmarks"), row.get("partition"), row.get("identity")
            eyes = tuple((points[i] + 0.5, points[i + 1] + 0.5) for i in (0, 2)) if points else None
            wears, *looks = (value > 0 for value in tables["attributes"][path.stem])
            person, split = (
                f"{identity[0]:.0f}" if identity else path.stem,
                SPLITS[int(partition[0])] if partition else "",
            )
            found.append(Face(path, wears, person, split, eyes, looks=tuple(looks)))
        return found

    @property
    def paired(self) -> bool:
        wearers = [face for face in self.faces.values() if face.wears]
        return 2 * sum(face.bare is not None for face in wearers) > len(wearers)

    @property
    def aligned(self) -> bool:
        """Whether its faces are cut out with no search for them."""
        return (self.root / PAIR_SET).exists() or bool(child(self.root, ["img", *PHOTO_FOLDERS]))

    @property
    def licence(self) -> str:
        return "non-commercial research, as CelebA's" if self.lists(self.root) else super().licence

    def traits(self) -> dict[str, Any]:
        if not self.names("train", wears=True):
            return {"lacks": ["wearers"]}
        return {"provides": ["pairs"]} if self.paired else {}

    def names(self, split: str, wears: bool | None = None) -> list[str]:
        return [name for name, face in self.faces.items() if face.split == split and wears in (None, face.wears)]

    def files(self) -> Iterable[Path]:
        yield from {path for face in self.faces.values() for path in (face.path, face.bare) if path}
        yield from self.lists(self.root).values()
        yield from self.root.glob(PAIR_LIST)
        yield from self.root.glob("mask/*.png")
        if child(self.root, ["images"]) and (masks := child(self.root, ["masks"])):  # They say who wears glasses.
            yield from list_images(masks)

    def eyes(self, face: Face, photo: np.ndarray) -> np.ndarray:
        """Aligned data never depends on detection, which misses one wearer in ten."""
        height, width = photo.shape[:2]
        if face.eyes:
            return np.array(face.eyes)
        if abs(height / width - CELEBA_SIZE[0] / CELEBA_SIZE[1]) < 0.005 and self._is_celeba:
            return np.array(CELEBA_EYES) * height / CELEBA_SIZE[0]
        if face.source == "photo" and face.path not in self._detected:  # A photo may serve many pairs.
            self._detected[face.path] = faces.find_eyes(photo)
        if found := self._detected.get(face.path):
            return found[0][0]
        if height != width:
            raise NoFace(f"No face was found in {face.path}. Remove it, or crop it to a square around the face.")
        return np.array(EYES) * width

    @cached_property
    def _detected(self) -> dict[Path, list[tuple[np.ndarray, float]]]:
        return {}

    @cached_property
    def _is_celeba(self) -> bool:
        return (
            "attributes" in self.lists(self.root)
            or open_image(next(iter(self.faces.values())).path).size == CELEBA_SIZE[::-1]
        )

    def crop(self, name: str, size: int) -> np.ndarray:
        photo = read_rgb(self.faces[name].path)
        return align(photo, self.eyes(self.faces[name], photo), size)

    def crop_pair(self, name: str, size: int) -> tuple[np.ndarray, np.ndarray]:
        """With glasses and without, aligned alike."""
        face = self.faces[name]
        photo, bare = read_rgb(face.path), read_rgb(face.bare or face.path)
        if photo.shape != bare.shape:
            raise WearlabError(f"{face.path} and {face.bare} differ in size. A pair must be the same picture twice.")
        eyes = self.eyes(face, bare)
        return align(photo, eyes, size), align(bare, eyes, size)

    def faults(self) -> list[str]:
        try:
            return faults_of(lambda name: self.crop_pair(name, 32), list(self.faces))
        except WearlabError as error:
            return [str(error)]

    def summary(self) -> str:
        counts = (f"{len(self.names(s, True))} / {len(self.names(s, False))} {s}" for s in SPLITS)
        notes = [f"with glasses / bare: {', '.join(counts)}"]
        bare = {face.path.stem for face in self.faces.values() if not face.wears}
        if apart := sum(face.wears and not face.bare and face.path.stem in bare for face in self.faces.values()):
            notes.append(f"{apart} wearers differ from their bare namesakes outside the glasses, and are no pairs")
        folders = {face.path.parent for face in self.faces.values()}
        if passed := sorted(path for folder in folders for path in search_folder(folder, recursive=False)[1]):
            notes.append(f"{len(passed)} other files or folders passed over, such as {passed[0]}")
        return "; ".join(notes)
