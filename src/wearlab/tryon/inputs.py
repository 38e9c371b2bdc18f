"""The input builder: from photos and their labels to what the networks see, for training and for users' photos."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale, to_float
from wearlab.training.batch import Batch
from wearlab.tryon import labels

PERSON_CHANNELS = len(labels.UPPER_JOINTS) + 3 + 3
_GROUPS = (labels.GARMENT, labels.SKIN, labels.FACE_AND_GLASSES, labels.HEADWEAR_AND_HAIR, labels.BOTTOMS)


@dataclass
class TryOnBatch(Batch):
    """Images are B3HW in [-1, 1] and masks B1HW in [0, 1]."""

    person: Tensor  # I^P
    garment: Tensor  # I^G, grey outside its mask
    garment_mask: Tensor  # M^G
    regions: Tensor  # B5HW, from S: worn garment, arms and neck, face, hair, bottoms
    dense: Tensor  # I^dense
    pose: Tensor  # B×25×3: x and y in [0, 1], found
    hole: Tensor  # What I^ag paints grey.
    parse: Tensor  # BHW uint8: S itself

    @property
    def worn_mask(self) -> Tensor:
        return self.regions[:, :1]

    @property
    def skin(self) -> Tensor:
        """The target of M′."""
        return self.regions[:, 1:2]

    @property
    def face(self) -> Tensor:
        return self.regions[:, 2:3]

    @property
    def preserve(self) -> Tensor:
        """I^preserve: head and lower body only. Arms or a neckline would tell the warper what was worn."""
        return self.regions[:, 2:]

    @cached_property
    def hair_and_bottoms(self) -> Tensor:
        """M^{h+b}"""
        return self.regions[:, 3:4] + self.regions[:, 4:]

    @cached_property
    def agnostic(self) -> Tensor:
        """I^ag"""
        return self.person * (1 - self.hole)


def make_batch(raw: Mapping[str, Tensor]) -> TryOnBatch:
    """From uint8 BHWC photos, BHW masks and label maps, and poses.

    The pictures are planar: a CPU multiplies three interleaved channels by a mask four times more slowly.
    """
    groups, colours = _tables(raw["parse"].device)
    garment_mask = raw["garment_mask"][:, None] / 255
    return TryOnBatch(
        person=to_float(raw["person"]).contiguous(),
        garment=to_float(raw["garment"]).contiguous() * garment_mask,
        garment_mask=garment_mask,
        regions=F.embedding(raw["parse"].int(), groups).permute(0, 3, 1, 2).contiguous(),
        dense=F.embedding(raw["parts"].int(), colours).permute(0, 3, 1, 2).contiguous(),
        pose=raw["pose"],
        hole=raw["hole"][:, None] / 255,
        parse=raw["parse"],
    )


def warper_inputs(batch: TryOnBatch, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The garment, and I^pose ⊙ I^dense ⊙ I^preserve (Eq. 1), at the warper's size."""
    pose = heatmaps(upper_joints(batch.pose), size)
    person = torch.cat([pose, rescale(batch.dense, size), rescale(batch.preserve, size)], 1)
    return channels_last(rescale(batch.garment, size)), channels_last(person)


def upper_joints(pose: Tensor) -> Tensor:
    """Indexing by a list would copy it to the GPU, and wait."""
    return torch.stack([pose[:, joint] for joint in labels.UPPER_JOINTS], 1)


def heatmaps(joints: Tensor, size: tuple[int, ...], sigma: float = 0.025) -> Tensor:
    """BJHW Gaussians from BJ3 joints; `sigma` is a share of the height."""

    def profile(centres: Tensor, count: int) -> Tensor:
        distance = torch.arange(count, device=joints.device) + 0.5 - centres[..., None] * count
        # Floored, since denormal numbers slow a CPU's convolutions several times over.
        return F.threshold(torch.exp(-0.5 * (distance / (sigma * size[0])).square().clamp(max=20)), 1e-3, 0)

    rows, columns = profile(joints[..., 1], size[0]) * joints[..., 2:], profile(joints[..., 0], size[1])
    return rows[..., :, None] * columns[..., None, :]


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor]:
    groups = torch.tensor([[label in group for group in _GROUPS] for label in range(labels.LABELS)])
    return groups.float().to(device), (torch.from_numpy(labels.PART_COLOURS) / 127.5 - 1).to(device)
