"""A photo and a look, as files in a folder each. No pixels stay in memory, and no user's file name reaches the disk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from wearlab.io.errors import WearlabError
from wearlab.io.images import SUFFIXES, on_white, open_image, split_alpha
from wearlab.io.photos import Photo

PREVIEWS = {"large": 1600, "small": 480}  # Pixels on the long side. Browsers show neither HEIC nor TIFF.
FORMATS = {"jpg": "JPEG", "png": "PNG", "heic": "HEIC", "avif": "AVIF", "tif": "TIFF", "webp": "WebP", "bmp": "BMP"}


@dataclass
class Record:
    folder: Path
    owner: str  # The browser that added it; no other sees it.

    @property
    def id(self) -> str:
        return self.folder.name

    def write_previews(self, image: Image.Image) -> None:
        for size, side in PREVIEWS.items():
            image.thumbnail((side, side))
            image.save(self.folder / size, "JPEG", quality=90, subsampling=0)


@dataclass
class Upload(Record):
    role: str
    name: str
    suffix: str = ""  # Of its true format, whatever its name says. Rare formats come back as PNG.
    size: tuple[int, int] = (0, 0)  # width, height

    @property
    def path(self) -> Path:
        return self.folder / self.id

    @property
    def stem(self) -> str:
        """Fit to be part of a file's name on any system."""
        stem = re.sub(r'[\x00-\x1f<>:"|?*]', "-", PureWindowsPath(self.name).stem)
        return stem.encode()[:100].decode(errors="ignore").strip(". ") or self.role

    def read(self) -> None:
        with naming(self):
            image = open_image(self.path)
        kind = "JPEG" if image.format == "MPO" else image.format
        self.suffix = next((suffix for suffix in FORMATS if SUFFIXES.get(f".{suffix}") == kind), "png")
        self.size = image.size
        self.write_previews(on_white(*split_alpha(image)))

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "role": self.role, "name": self.name, "size": self.size}


@dataclass
class Look(Record):
    """A result, with the photos that made it. The first of them is the one edited."""

    task: str
    photos: list[Upload]
    name: str = ""
    remark: str = ""
    changed: bool = True
    kept: bool = False

    @property
    def suffixes(self) -> list[str]:
        """The formats on offer. One that opens everywhere comes first."""
        own = self.photos[0].suffix
        return list(dict.fromkeys(["jpg" if own in ("jpg", "heic", "avif") else "png", "jpg", "png", own]))

    def store(self, photo: Photo) -> None:
        """Only the edit: a download applies it to the original, and so equals what the commands write."""
        if photo.edited is not None:
            box = Image.fromarray(photo.edited).getbbox() or (0, 0, 0, 0)
            window = np.s_[box[1] : box[3], box[0] : box[2]]
            np.savez(self.folder / "edit.npz", box=box, edited=photo.edited[window], colours=photo.colours[window])
        self.write_previews(on_white(Image.fromarray(photo.colours), photo.alpha))

    def file(self, suffix: str) -> Path:
        """At full size."""
        path = self.folder / f"look.{suffix}"
        if not path.exists():
            with naming(*self.photos):
                photo = Photo(self.photos[0].path)
                if (self.folder / "edit.npz").exists():
                    with np.load(self.folder / "edit.npz") as edit:
                        left, top, right, bottom = edit["box"]
                        photo.edited = np.zeros(photo.colours.shape[:2], bool)
                        photo.edited[top:bottom, left:right] = edit["edited"]
                        photo.colours[top:bottom, left:right] = edit["colours"]
                photo.save(path)
        return path

    def describe(self) -> dict[str, Any]:
        return {
            **{key: getattr(self, key) for key in ("id", "task", "name", "remark", "changed", "kept")},
            "photos": [photo.id for photo in self.photos],
            "formats": [(suffix, FORMATS[suffix]) for suffix in self.suffixes],
        }


@contextmanager
def naming(*uploads: Upload) -> Iterator[None]:
    """Errors call a photo what its owner does."""
    try:
        yield
    except WearlabError as error:
        message = str(error)
        for upload in uploads:
            message = message.replace(str(upload.path), upload.id).replace(upload.id, upload.name)
        raise WearlabError(message) from error
