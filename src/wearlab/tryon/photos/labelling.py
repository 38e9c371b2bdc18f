"""Labels for plain photos: the annotator's, except where the user gives their own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wearlab.io.images import Size, read_mask, resize
from wearlab.io.photos import Photo
from wearlab.nn.device import autocast
from wearlab.nn.pixels import to_float
from wearlab.tryon.annotator.network import Annotator, read_out
from wearlab.tryon.data.viton import NEAREST, read_parse, read_parts, read_pose
from wearlab.tryon.photos.framing import Frame, Labels, find_person
from wearlab.tryon.photos.garments import find_garment, require_a_top

BLANK = 4  # Levels of 255.
Given = Mapping[str, Path | None]  # Files for the whole photo, as in VITON-HD: parse, parts, pose, garment_mask.


class Labeller:
    def __init__(self, annotator: Annotator, size: Size, device: torch.device) -> None:
        self.annotator, self.size, self.device = annotator, (size[0], size[1]), device

    @torch.inference_mode()
    def annotate(self, photo: np.ndarray, frame: Frame) -> Labels:
        cut = frame.cut(photo, self.annotator.size)
        pixels = torch.from_numpy(cut[None]).to(self.device)
        with autocast(self.device):
            out = self.annotator(to_float(pixels))
        found = {field: value[0].cpu().numpy() for field, value in read_out(out, self.size).items()}
        if np.ptp(cut, axis=(0, 1)).max() < BLANK:  # It has seen few such pictures, and may take one for cloth.
            found["garment_mask"][:] = 0
        return found

    def person(self, photo: Photo, given: Given) -> tuple[Frame, Labels]:
        whole = (photo.seen.shape[0], photo.seen.shape[1])
        if all(given.get(field) for field in ("parse", "parts", "pose")) and abs(whole[1] / whole[0] - 0.75) < 0.01:
            frame, found = Frame.whole(photo.seen), Labels()
        else:
            frame, found = find_person(photo.seen, photo.name, self.annotate)
        if path := given.get("parse"):
            found["parse"] = frame.cut(resize(read_parse(path), whole, NEAREST), self.size, NEAREST, "constant")
        if path := given.get("parts"):
            own = self.size if frame == Frame(0, 0, whole[0]) else whole
            parts = read_parts(path, own)
            found["parts"] = parts if own == self.size else frame.cut(parts, self.size, NEAREST, "constant")
        if path := given.get("pose"):
            found["pose"] = pose = read_pose(path, whole)
            pose[:, :2] = (
                (pose[:, :2] * whole[::-1] - (frame.left, frame.top)) / (frame.width, frame.height) * pose[:, 2:]
            )
        return frame, {field: found[field] for field in ("parse", "parts", "pose")}

    def garment(self, photo: Photo, given: Given, any_kind: bool = False) -> tuple[Frame, np.ndarray]:
        """Transparency is a mask too. Whoever names a mask's file has also said that the garment is a top."""
        mask = None
        if path := given.get("garment_mask"):
            mask = resize(read_mask(path), (photo.seen.shape[0], photo.seen.shape[1]), NEAREST)
            if self.annotator is None:  # `wearlab inspect` loads none when every label is given.
                frame = Frame.whole(photo.seen)
                return frame, frame.cut(mask, self.size, Image.Resampling.BOX, "constant")
        elif photo.alpha is not None and (np.asarray(photo.alpha) < 128).mean() > 0.05:
            mask = np.asarray(photo.alpha)
        frame, found = find_garment(photo.seen, photo.name, self.annotate, mask)
        if not (path or any_kind):
            require_a_top(found, photo.name)
        return frame, found["garment_mask"]
