"""What VITON-HD and HR-VITON share: both first predict the dressed person's segmentation, in 13 classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale
from wearlab.tryon import labels
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import Warped, apply_flow

# The parse labels of each class. Both papers count the neck as background.
CLASSES = (
    *((labels.BACKGROUND, labels.NECK), labels.HEADWEAR_AND_HAIR, labels.FACE_AND_GLASSES, labels.GARMENT),
    *(labels.BOTTOMS, (labels.LEFT_ARM,), (labels.RIGHT_ARM,), (16,), (17,), (18,), (19,), (8,), (3, 11)),
)
HAIR, UPPER, LEFT_ARM = 1, 3, 5
# The groups of classes that the image generators see: background, garment, hair, each arm, what stays, and the rest.
GROUPS = ((0,), (UPPER,), (HAIR,), (5,), (6,), (2, 4, 7, 8, 9, 10, 11), (12,))
GARMENT_GROUP = 1
LIMBS = ((1, 0), (1, 2), (2, 3), (3, 4), (1, 5), (5, 6), (6, 7), (1, 8), (8, 9), (8, 12))
STROKE = 0.012  # Half a limb's width, as a share of the height.


@dataclass
class Conditions:
    flows: list[Tensor]  # Coarse to fine.
    logits: Tensor  # B×13×h×w: Ŝ
    points: Tensor | None = None  # B×2×n×n: a thin-plate spline's control points.


@dataclass
class Segmented(Warped):
    groups: Tensor  # B7HW, one-hot.

    @property
    def segment(self) -> Tensor:
        """Ŝ_c: where the garment should show."""
        return self.groups.narrow(1, GARMENT_GROUP, 1)


class Segmenter(nn.Module):
    """A first stage: from the garment with its mask, and `person_channels` of the person, to `Conditions`."""

    person_channels: int

    def __init__(self, size: Sequence[int]) -> None:
        super().__init__()
        self.size = (size[0], size[1])

    def body(self, batch: TryOnBatch) -> Tensor:
        """What it sees of the person besides S_a, at `size`."""
        raise NotImplementedError

    def hidden(self, logits: Tensor) -> Tensor:
        """B1HW: where the warped garment does not show."""
        raise NotImplementedError

    def inputs(self, batch: TryOnBatch) -> tuple[Tensor, Tensor]:
        garment = rescale(torch.cat([batch.garment, batch.garment_mask], 1), self.size)
        agnostic = one_hot(classes(batch.parse * (batch.hole[:, 0] < 0.5), self.size))
        return channels_last(garment), channels_last(torch.cat([agnostic, self.body(batch)], 1))

    def finish(self, batch: TryOnBatch, out: Conditions) -> Segmented:
        size = batch.person.shape[-2:]
        logits = rescale(out.logits, size)
        groups = F.embedding(logits.argmax(1), _tables(logits.device)[1]).permute(0, 3, 1, 2)
        return Segmented(**vars(apply_flow(batch, rescale(out.flows[-1], size), self.hidden(logits))), groups=groups)

    def warp(self, batch: TryOnBatch) -> Segmented:
        return self.finish(batch, self(*self.inputs(batch)))


def classes(parse: Tensor, size: Sequence[int]) -> Tensor:
    """B×h×w classes, from BHW parse labels."""
    return _tables(parse.device)[0][F.interpolate(parse[:, None], tuple(size), mode="nearest-exact")[:, 0].int()]


def one_hot(indices: Tensor) -> Tensor:
    return (indices[:, None] == torch.arange(len(CLASSES), device=indices.device).view(-1, 1, 1)).float()


def show_classes(indices: Tensor, size: Sequence[int]) -> Tensor:
    return rescale(F.embedding(indices, _tables(indices.device)[2]).permute(0, 3, 1, 2), tuple(size))


def skeleton(pose: Tensor, size: Sequence[int]) -> Tensor:
    """VITON-HD's pose map P, B3HW: each limb in its own colour, on black."""
    y, x = ((torch.arange(count, device=pose.device) + 0.5) / size[0] for count in size)
    first, second = (torch.stack([pose[:, limb[end]] for limb in LIMBS], 1)[..., None, None] for end in (0, 1))
    aspect = size[1] / size[0]
    dx, dy = (second[:, :, 0] - first[:, :, 0]) * aspect, second[:, :, 1] - first[:, :, 1]
    x, y = x - first[:, :, 0] * aspect, y[:, None] - first[:, :, 1]
    along = ((x * dx + y * dy) / (dx * dx + dy * dy).clamp(min=1e-8)).clamp(0, 1)
    ink = ((STROKE - torch.hypot(x - along * dx, y - along * dy)) * size[0] + 0.5).clamp(0, 1)
    strength, limb = (ink * (first[:, :, 2] * second[:, :, 2] > 0)).max(1)
    return (show_classes(limb + 1, size) + 1) * strength[:, None] - 1


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The class of each label, and the group and colour of each class."""
    of_label = [next(i for i, members in enumerate(CLASSES) if label in members) for label in range(labels.LABELS)]
    groups = [[float(index in group) for group in GROUPS] for index in range(len(CLASSES))]
    colours = labels.LIP_PALETTE[[members[0] for members in CLASSES]] / 127.5 - 1
    with torch.inference_mode(False):  # Training may use them after a photo pipeline has.
        return (
            torch.tensor(of_label).to(device),
            torch.tensor(groups).to(device),
            torch.tensor(colours).float().to(device),
        )
