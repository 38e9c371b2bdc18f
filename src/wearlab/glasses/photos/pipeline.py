"""Glasses off a whole photo: find each face, align it as in training, and paste back only what changed."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wearlab.glasses import faces
from wearlab.glasses.best.detector import NO_FACE, WEARER
from wearlab.glasses.cgan.conditions import UTKFACE_EYES, condition_of
from wearlab.glasses.geometry import CELEBA_EYES, CELEBA_SIZE, EYES, align, eye_region, similarity
from wearlab.glasses.lenses import dark_lenses
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.images import Source
from wearlab.io.photos import Photo
from wearlab.nn.device import autocast
from wearlab.nn.pixels import to_float, to_uint8

MAX_FACES = 300
PORTRAIT = 1 / 40  # The eyes' distance, over the photo's long side, from which a lone face ends the search.
SURE = 0.5  # From this dlib score up, a face needs no second opinion.
WEARS = 0.8  # The detector saw as many wearers as bare faces; in photos, most are bare. Chosen on validation faces.
TONED = 8  # In levels. Of 350 validation faces, all lay further from one tone, and 6 of their sepia JPEGs.
SQUARE_CROPS = (EYES, ((0.38, 0.475), (0.62, 0.475)), UTKFACE_EYES)  # Ours, CelebA-HQ's and FFHQ's, UTKFace's.


@dataclass
class BarePhoto:
    photo: Photo
    found: int
    edited: int
    invented: int  # Of the edited: those whose lenses were too dark to show the eyes.


class GlassesRemover:
    def __init__(self, parts: dict[str, Any], size: int, device: torch.device) -> None:
        self.parts, self.size, self.device = parts, size, device

    def __call__(self, photo: Source) -> Image.Image:
        """The photo, upright and at its own size, with every wearer's glasses taken off."""
        return self.remove(photo).photo.result()

    @torch.inference_mode()
    def remove(self, source: Source) -> BarePhoto:
        photo = Photo(source)
        found = self.find(photo)
        # All are cut out before any is pasted back, since neighbours' squares may overlap.
        wearers = [(eyes, align(photo.seen, eyes, self.size)) for eyes, wears in found if wears]
        for eyes, crop in wearers:
            face = self.tensor(crop)
            with autocast(self.device):
                bare = self.parts["generator"](face, condition_of(self.parts.get("classifier"), face)).image
            paste_back(photo, eyes, crop, to_uint8(bare)[0].permute(1, 2, 0).cpu().numpy())
        return BarePhoto(photo, len(found), len(wearers), sum(dark_lenses(crop) for _, crop in wearers))

    def tensor(self, crop: np.ndarray) -> Tensor:
        return to_float(torch.from_numpy(crop[None]).to(self.device))

    def chances(self, photo: Photo, eyes: np.ndarray) -> list[float]:
        detector = self.parts["detector"]
        with autocast(self.device):
            return detector(self.tensor(align(photo.seen, eyes, detector.size[0])))[0].softmax(0).tolist()

    def search(self, photo: Photo) -> list[tuple[np.ndarray, list[float]]]:
        """Each face's eyes and chances. The slow searches are for groups, and for photos that seem to hold no face."""
        side = max(photo.seen.shape)
        found: list[tuple[np.ndarray, list[float]]] = []
        for searches in (faces.USUAL, faces.TILTED, *[faces.FINE] * (side > faces.USUAL[0])):
            detected = faces.find_eyes(photo.seen, searches)
            if len(detected) > MAX_FACES:
                raise WearlabError(f"{photo.name} has {len(detected)} faces, past the limit of {MAX_FACES}. Crop it.")
            for eyes, score in detected:
                if not any(faces.same_face(eyes, seen) for seen, _ in found):
                    chances = self.chances(photo, eyes)
                    if score > SURE or chances[NO_FACE] < 0.05:
                        found.append((eyes, chances))
            if len(found) == 1 and faces.span(found[0][0]) > PORTRAIT * side:
                break
        return found

    def find(self, photo: Photo) -> list[tuple[np.ndarray, bool]]:
        """Each face's eyes, and whether it wears glasses."""
        height, width = photo.seen.shape[:2]
        aligned = [np.array(eyes) * width for eyes in SQUARE_CROPS] if abs(height / width - 1) < 0.02 else []
        if abs(height / width - CELEBA_SIZE[0] / CELEBA_SIZE[1]) < 0.005:
            aligned = [np.array(CELEBA_EYES) * height / CELEBA_SIZE[0]]
        # CelebA's own photos were aligned by landmarks that dark lenses do not mislead.
        if (height, width) == CELEBA_SIZE and (chances := self.chances(photo, aligned[0]))[NO_FACE] < 0.01:
            return [(aligned[0], chances[WEARER] > WEARS)]
        try:
            found = self.search(photo)
        except Unavailable as error:
            raise Unavailable(f"{photo.name} is not an aligned CelebA crop. {error}") from error
        if not found and aligned and min(height, width) >= 32:
            best = min(((eyes, self.chances(photo, eyes)) for eyes in aligned), key=lambda face: face[1][NO_FACE])
            found = [best] if best[1][NO_FACE] < 0.05 else []
        if not found:
            raise WearlabError(
                f"No face was found in {photo.name}. Use a photo in which a face is seen from the front."
            )
        return [(eyes, chances[WEARER] > WEARS) for eyes, chances in found]


def _brightness(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def tone_of(face: np.ndarray) -> np.ndarray | None:
    """uint8 256×3: the colour of each brightness, if the face has only one for each, as in grey and sepia photos."""
    brightness, levels = _brightness(face).ravel(), np.arange(256)
    tints = face.reshape(-1, 3) - brightness[:, None].astype(float)
    powers = np.vander(levels.clip(brightness.min(), brightness.max()) / 255, 5)
    curve = powers @ np.linalg.lstsq(powers[brightness], tints)[0]
    if np.percentile(np.abs(tints - curve[brightness]).max(1), 95) > TONED:
        return None
    return (levels[:, None] + curve).round().clip(0, 255).astype(np.uint8)


def paste_back(photo: Photo, eyes: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Where the change is slight, as in a tint, add it and keep the photo's detail; where it is strong, replace."""
    size = len(before)
    if (tone := tone_of(before)) is not None:
        after = tone[_brightness(after)]
    change = after.astype(np.float32) - before
    amount = cv2.dilate(np.abs(change).max(2), np.ones((3, 3), np.uint8))
    amount = cv2.GaussianBlur(amount, (0, 0), size / 160)
    # Wider than the eye box, for temples and tall frames, and still zero at the square's edge.
    reach = cv2.dilate(eye_region(size), np.ones((size // 10 | 1, size // 12 | 1), np.uint8))
    reach[:, :1] = reach[:, -1:] = 0
    weight, replace = ((amount - 2) / 4).clip(0, 1) * reach, ((amount - 10) / 15).clip(0, 1)

    to_photo = similarity(np.array(EYES) * size, eyes)
    corners = np.array([[0, 0, 1], [size, 0, 1], [0, size, 1], [size, size, 1]]) @ to_photo.T
    left, top = np.maximum(corners.min(0), 0).astype(int)
    right, bottom = np.minimum(corners.max(0) + 1, photo.colours.shape[1::-1]).astype(int)
    to_photo[:, 2] -= left, top

    def placed(layer: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.warpAffine(layer.astype(np.float32), to_photo, (right - left, bottom - top), flags=method)

    window = np.s_[top:bottom, left:right]
    replaced = placed(replace)
    pixels = cv2.blendLinear(
        placed(after, cv2.INTER_CUBIC), photo.colours[window] + placed(change), replaced, 1 - replaced
    )
    pixels = pixels.round().clip(0, 255).astype(np.uint8)
    if tone is not None:  # A mix of two of its colours is not one of them.
        pixels = tone[_brightness(pixels)]
    photo.blend(window, pixels, placed(weight))
