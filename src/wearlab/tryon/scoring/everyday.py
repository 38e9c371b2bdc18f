"""Scoring a try-on model file on street photos and on garments at home. Their labels only measure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np
import torch
from PIL import Image

from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, resize
from wearlab.io.outputs import Outputs
from wearlab.io.progress import progress
from wearlab.metrics.base import Mean
from wearlab.metrics.scorer import Scorer
from wearlab.training.randomness import generator
from wearlab.tryon.data.home import HomeFolder
from wearlab.tryon.data.street import Seen, StreetFolder
from wearlab.tryon.data.viton import VitonFolder
from wearlab.tryon.photos.garments import NoTop

MOST = 200  # Of each kind of photo.
LEFT, SPILT = 0.03, 0.05  # A clean result leaves less of the old top than this, and changes less beside it.
KEPT = (Seen.BACKGROUND, Seen.HAIR, Seen.HELD, Seen.BOTTOMS)
CHANGED = 12  # Levels of 255.
UNLIKE, ALIKE = 40, 0.9  # Two results are alike if this share of the dressed area lies within so many levels.


def _inside(region: np.ndarray) -> np.ndarray:
    """The maps were drawn on superpixels, so their outermost three pixels, of about 830, are in doubt."""
    reach = 2 * round(len(region) / 277) + 1
    return cv2.erode(region.astype(np.uint8), np.ones((reach, reach), np.uint8)) > 0


def street_scores(photo: np.ndarray, seen: np.ndarray, result: np.ndarray) -> dict[str, float]:
    """As shares of the old top's area."""
    change, top = cv2.absdiff(photo, result).max(2), np.isin(seen, (Seen.TOP, Seen.COAT))
    left = ((change == 0) & _inside(top)).sum() / top.sum()
    spilt = ((change > CHANGED) & _inside(np.isin(seen, KEPT))).sum() / top.sum()
    return {"street_left": left, "street_spilt": spilt, "street_clean": left < LEFT and spilt < SPILT}


def on_a_floor(garment: np.ndarray, mask: np.ndarray, home: np.ndarray, angle: float) -> np.ndarray:
    """The floor is a corner of a home photo, mirrored to fill the picture."""
    height, width = mask.shape
    corner = resize(home[-len(home) // 6 :, : home.shape[1] // 6], (height // 3, width // 3))
    floor = np.pad(corner, [(0, height - len(corner)), (0, width - corner.shape[1]), (0, 0)], "symmetric")
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 0.9)
    turned, alpha = (cv2.warpAffine(x, matrix, (width, height)) for x in (garment, mask / np.float32(255)))
    return cv2.blendLinear(turned, floor, alpha, 1 - alpha)


def alike(person: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Blurred, so that a print which sits a pixel or two aside still matches."""
    dressed = ((one != person) | (other != person)).any(2)
    gap = cv2.absdiff(*(cv2.GaussianBlur(x, (0, 0), len(person) / 128) for x in (one, other))).max(2)  # type: ignore[call-overload]
    return bool((gap[dressed] < UNLIKE).mean() >= ALIKE)


@dataclass
class Trials:
    """The shop's people wear the garments at home, and the street's people the shop's garments."""

    model: Callable[..., Image.Image]
    shop: VitonFolder
    split: str
    scorer: Scorer
    save_to: Outputs | None

    def dressed(self, person: np.ndarray, garment: np.ndarray, saved_as: str) -> np.ndarray | WearlabError:
        try:
            result = np.array(self.model(Image.fromarray(person), Image.fromarray(garment)))
        except WearlabError as error:
            return error
        if self.save_to:
            self.save_to.write_png(f"{saved_as}.png", result)
        return result

    def add(self, name: str, **values: float) -> None:
        for metric, value in values.items():
            self.scorer.add(metric, Mean, [name], torch.tensor([float(value)]))

    def paired(self, folder: StreetFolder | HomeFolder, label: str) -> Iterator[tuple[str, str]]:
        return zip(progress(folder.names(self.split)[:MOST], label), cycle(self.shop.names(self.split)))

    def street(self, street: StreetFolder) -> None:
        for name, pair in self.paired(street, "street"):
            photo, seen = street.read(name)
            # The lower half of a dress is meant to stay, and a suit's map does not show where its coat ends.
            if (seen == Seen.DRESS).any() or np.isin(seen, (Seen.TOP, Seen.COAT)).mean() < 0.01:
                continue
            result = self.dressed(photo, read_rgb(self.shop.path("garment", pair)), name := f"street/{name}")
            if isinstance(result, WearlabError):
                self.add(name, street_refused=1, street_clean=0)
            else:
                self.add(name, street_refused=0, **street_scores(photo, seen, result))

    def home(self, home: HomeFolder) -> None:
        for name, pair in self.paired(home, "home"):
            garment, person = home.garments[name], read_rgb(self.shop.path("person", pair))
            result = self.dressed(person, photo := read_rgb(garment.path), f"home/{name}")
            if garment.kind:
                self.add(f"home/{name}", others_refused=isinstance(result, NoTop))
                continue
            self.add(f"home/{name}", tops_accepted=not isinstance(result, WearlabError))
            flat, angle = read_rgb(self.shop.path("garment", pair)), generator(0, 0, name).uniform(-12, 12)
            laid = on_a_floor(flat, self.shop.read_field("garment_mask", pair, flat.shape[:2]), photo, angle)
            white, floor = self.dressed(person, flat, f"white/{name}"), self.dressed(person, laid, f"floor/{name}")
            if not isinstance(white, WearlabError):
                same = not isinstance(floor, WearlabError) and alike(person, white, floor)
                self.add(f"floor/{name}", floor_alike=same)

    def run(self, root: str | None) -> None:
        if street := StreetFolder.if_present(root):
            self.street(street)
        if home := HomeFolder.if_present(root):
            self.home(home)
