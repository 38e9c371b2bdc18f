"""Try-on for plain photos: the networks work on a small frame, and their layers are applied at the photo's own size."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.io.images import Size, Source
from wearlab.io.photos import Photo
from wearlab.nn.device import autocast
from wearlab.nn.pixels import to_uint8
from wearlab.tryon import labels
from wearlab.tryon.data.agnostic import agnostic_mask
from wearlab.tryon.inputs import make_batch
from wearlab.tryon.layers import old_garment
from wearlab.tryon.photos.body import with_arms, with_skirt
from wearlab.tryon.photos.coverage import Uncovered, bystanders, chest_is_covered, in_a_long_coat, skirt
from wearlab.tryon.photos.framing import Frame, Labels, person_share
from wearlab.tryon.photos.hidden import STUDIO, blurred, under_layer
from wearlab.tryon.photos.labelling import Given, Labeller
from wearlab.tryon.photos.light import light_on
from wearlab.tryon.photos.remnants import claim_remnants
from wearlab.tryon.warper import run_warper

File = str | os.PathLike[str] | None
CLEAR, OPAQUE = 0.33, 0.48  # The cover at which the new garment starts to show, and at which it hides all below.
RIM = 256  # The frame's height over the rim that is repainted around the old garment.
STRIP = 1_000_000  # Pixels composited at a time, which bounds the memory of a large photo.


class LongCoat(WearlabError):
    pass


class TryOn:
    def __init__(self, parts: dict[str, Any], size: Size, device: torch.device) -> None:
        self.parts, self.size, self.device = parts, (size[0], size[1]), device
        self.labeller = Labeller(parts["annotator"], self.size, device)

    def __call__(
        self,
        person: Source,
        garment: Source,
        *,
        parse: File = None,
        densepose: File = None,
        pose: File = None,
        garment_mask: File = None,
    ) -> Image.Image:
        """The person's photo, upright and at its own size, wearing the garment.

        The other arguments name label files in VITON-HD's forms. They win over the annotator's labels.
        """
        files = {"parse": parse, "parts": densepose, "pose": pose, "garment_mask": garment_mask}
        return self.dress(person, garment, {field: Path(file) for field, file in files.items() if file}).result()

    def inputs(self, person: Photo, garment: Photo, given: Given) -> tuple[Frame, Frame, Labels]:
        """Both frames, and the sample as the DataModule would read it."""
        frame, sample = self.labeller.person(person, given)
        flat_frame, sample["garment_mask"] = self.labeller.garment(garment, given)
        sample |= {"person": frame.cut(person.seen, self.size), "garment": flat_frame.cut(garment.seen, self.size)}
        if not given.get("parse"):
            sample["parse"] = claim_remnants(sample["person"], sample["parse"])
        if not given.get("parts"):
            sample["parts"] = with_arms(sample)
        sample["parse"] = with_skirt(sample)
        sample["hole"] = agnostic_mask(sample["parse"], sample["parts"], sample["pose"])
        return frame, flat_frame, sample

    def bodies(self, person: Photo, frame: Frame, sample: Labels, given: Given) -> list[Labels]:
        """Each opinion on where the body is. Given labels may be wrong, or another photo's."""
        if not (given.get("pose") or given.get("parts") or given.get("parse")):
            return [sample]
        own = self.labeller.annotate(person.seen, frame)
        return [sample, own] if person_share(own) > 0.03 else [sample]

    @torch.inference_mode()
    def dress(self, person: Source, garment: Source, given: Given | None = None) -> Photo:
        photo, flat, given = Photo(person), Photo(garment), given or {}
        frame, flat_frame, sample = self.inputs(photo, flat, given)
        if not given.get("parse") and in_a_long_coat(sample):
            raise LongCoat(
                f"The person in {photo.name} seems to wear a long coat, and the legs under it cannot be drawn. "
                "Use a photo without the coat, or in one that ends at the hips."
            )
        backdrop, shown = (sample["parse"] == labels.BACKGROUND) & (sample["parts"] == 0), sample["person"].copy()
        if backdrop.any() and np.percentile(shown[backdrop].min(1), 10) < 170:
            shown[backdrop] = STUDIO  # The generator has seen no other background, and would tint the skin by it.
        batch = make_batch(
            {k: torch.from_numpy(v[None]).to(self.device) for k, v in {**sample, "person": shown}.items()}
        )
        with autocast(self.device):
            warped = run_warper(self.parts["warper"], batch)
            layers = self.parts["generator"].layers(batch, warped)
        colours = under_layer(sample, _array(to_uint8(layers.body)), _smooth(layers.figure, 1.3))
        kept = ((sample["hole"] == 0) & (sample["parse"] != labels.BACKGROUND)).astype(np.float32)
        old, cover = _array(old_garment(batch, RIM))[..., 0], _smooth(layers.cover, 0.9)
        # A hem that stops just short of the waistband would leave a line of painted skin.
        bottoms = np.isin(sample["parse"], labels.BOTTOMS).astype(np.float32)
        joined = cv2.morphologyEx(
            np.maximum(cover, bottoms), cv2.MORPH_CLOSE, np.ones((len(old) // 40 | 1, 1), np.uint8)
        )
        cover = np.maximum(cover, joined * old) * (1 - kept)
        removed, covered = (old > 0.5) & (kept == 0), cover >= OPAQUE
        in_front = (kept > 0) | (np.isin(sample["parse"], labels.ARMS) & ~removed)
        for body in self.bodies(photo, frame, sample, given):
            if not chest_is_covered(body, removed, covered, in_front):
                raise Uncovered(
                    f"{flat.name} would not cover the chest of the person in {photo.name}, so no picture was made. "
                    "Use a front view of one whole top on a plain background, and a person seen from head to hips."
                )
            old = old * ~skirt(body)
        masks = np.dstack([old * ~bystanders(sample, old > 0), cover, kept])
        cloth = _flat_garment(flat, flat_frame, sample["garment_mask"], frame.height)
        cloth = cv2.transform(cloth, np.diag(light_on(sample)))
        composite(photo, frame, cloth, _array(warped.flow), colours, masks)
        return photo


def _array(images: Tensor) -> np.ndarray:
    return images[0].permute(1, 2, 0).contiguous().cpu().numpy()


def _smooth(mask: Tensor, sigma: float) -> np.ndarray:
    """Without the steps of the networks' grid, which would show when enlarged."""
    return blurred(_array(mask), sigma)


def _flat_garment(flat: Photo, frame: Frame, mask: np.ndarray, wanted: int) -> np.ndarray:
    """The framed garment at its own resolution, or at what the person needs, with its colours carried past its edge."""
    height = min(frame.height, round(1.25 * wanted))
    size = (round(height * 0.75), height)
    cloth = frame.cut(flat.colours, (size[1], size[0]))
    # Otherwise the backdrop would show as a rim wherever the mask is a pixel too wide.
    small = cv2.resize(cloth, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    on_white = (
        mask.min() == 255 or np.median(small[mask < 255]) > 220
    )  # There masks are surer, and straps are kept whole.
    core = cv2.erode((mask > 250).astype(np.uint8), np.ones((3 if on_white else 7,) * 2, np.uint8)).astype(np.float32)
    spread = cv2.GaussianBlur(
        np.dstack([small * core[..., None], core]),
        (0, 0),
        2,
    )
    beyond = cv2.resize((spread[..., :3] / (spread[..., 3:] + 1e-6)).astype(np.uint8), size)
    rim = cv2.resize(((1 - core) * (spread[..., 3] > 1e-3)).astype(np.float32), size)
    return cv2.blendLinear(beyond, cloth, rim, 1 - rim)


def composite(
    photo: Photo, frame: Frame, cloth: np.ndarray, flow: np.ndarray, colours: np.ndarray, masks: np.ndarray
) -> None:
    """`masks` holds the old garment, the new one's cover, and what must stay."""
    rows, columns = frame.overlap(photo.colours)
    height, width = flow.shape[:2]
    centres = np.dstack(np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height))
    sampling = ((centres + flow / 2) * cloth.shape[1::-1] - 0.5).astype(np.float32)
    x, y, w, h = cv2.boundingRect((masks[..., :2].max(2) > 0.1).astype(np.uint8))
    sx, sy = width / frame.width, height / frame.height
    left, right = (
        max(frame.left + int((x - 1) / sx), columns.start),
        min(frame.left + int((x + w + 1) / sx), columns.stop),
    )
    top, bottom = max(frame.top + int((y - 1) / sy), rows.start), min(frame.top + int((y + h + 1) / sy), rows.stop)
    step = max(STRIP // max(right - left, 1), 1)
    for start in range(top, bottom if right > left else top, step):
        extent = (right - left, min(step, bottom - start))
        matrix = np.array(
            [[sx, 0, (left - frame.left + 0.5) * sx - 0.5], [0, sy, (start - frame.top + 0.5) * sy - 0.5]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        under, where, shares = (
            cv2.warpAffine(layer, matrix, extent, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for layer in (colours, sampling, masks)
        )
        old, cover, kept = cv2.split(shares)
        # Firm edges: what the networks leave half-covered would show as a ghost over the photo's own skin.
        cover = ((cover - CLEAR) / (OPAQUE - CLEAR)).clip(0, 1)
        weight = (old + cover - old * cover) * (1 - 2 * kept).clip(0, 1)
        share = cover / np.maximum(old + cover - old * cover, 1e-6)
        worn = cv2.remap(cloth, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        photo.blend(
            np.s_[start : start + extent[1], left:right], cv2.blendLinear(worn, under, share, 1 - share), weight
        )
