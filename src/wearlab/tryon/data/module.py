"""The DataModule of both try-on stages."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from wearlab.training.augment import choose, mirror, swap_channels
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import Data, Raw, on_device
from wearlab.tryon import labels
from wearlab.tryon.inputs import TryOnBatch, make_batch

GARMENT_FIELDS = ("garment", "garment_mask")


class TryOnData(Data):
    default_layout, default_size = "tryon.viton", (512, 384)
    held_out_batch = 4

    def read(self, split: str) -> Samples:
        return self.cached(split, self.source.names(split), self.decode, self.size)

    def decode(self, name: str) -> Arrays:
        return self.source.sample(name, tuple(self.size))

    def batch(self, raw: Raw) -> TryOnBatch:
        if (draws := raw.get("draws")) is None:
            return make_batch(raw)
        batch = make_batch(mirrored(raw, draws[:, 0] < 0.5))
        # Recolouring the garment in both photos keeps a small data set's garments from being memorised.
        batch.garment = swap_channels(batch.garment, draws[:, 1])
        batch.person = torch.lerp(batch.person, swap_channels(batch.person, draws[:, 1]), batch.worn_mask)
        return batch

    def unpaired(self, split: str, device: torch.device, names: Sequence[str]) -> TryOnBatch:
        """These people, each with the other garment that the pair list gives them."""
        samples, partners = self.samples(split), self.source.partners(split)
        raw = self.named(split, [samples.names.index(name) for name in names])
        for field in GARMENT_FIELDS:
            raw[field] = np.stack([self.source.read_field(field, partners[name], tuple(self.size)) for name in names])
        return self.on_after_batch_transfer(on_device(raw, device))


def moved_pose(pose: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The joints of a photo that OpenCV has warped by `matrix`. Those that leave it are no longer found."""
    points = np.c_[pose[:, :2] * size[::-1], np.ones(len(pose))] @ matrix.T / size[::-1]
    found = ((points > 0) & (points < 1)).all(1, keepdims=True) * pose[:, 2:]
    return (np.hstack([points, pose[:, 2:]]) * found).astype(np.float32)


def mirrored(raw: Raw, chosen: torch.Tensor) -> Raw:
    """Mirror the chosen samples, swapping every left label for its right."""
    label_order, part_order, joint_order = _mirror_tables(chosen.device)
    out = {field: mirror(value, chosen) for field, value in raw.items() if value.dtype == torch.uint8}
    for field, order in (("parse", label_order), ("parts", part_order)):
        out[field] = choose(chosen, order[out[field].int()], out[field])
    pose = raw["pose"][:, joint_order]
    pose[..., 0] = (1 - pose[..., 0]) * pose[..., 2]
    return {**raw, **out, "pose": choose(chosen, pose, raw["pose"])}


@cache
def _mirror_tables(device: torch.device) -> list[torch.Tensor]:
    maps = [
        torch.from_numpy(order).to(device, torch.uint8) for order in (labels.MIRRORED_LABELS, labels.MIRRORED_PARTS)
    ]
    return [*maps, torch.from_numpy(labels.MIRRORED_JOINTS).to(device)]
