"""Flows and warping (Eq. 3).

A flow is B2HW float32: for each output pixel, the (x, y) offset at which to sample the source, in grid units, where
the picture spans [-1, 1] from edge to edge (`align_corners=False`). So one flow means the same at every resolution.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.pixels import rescale


def identity_grid(like: Tensor) -> Tensor:
    """1×2×H×W: the centre of each pixel."""
    y, x = ((2 * torch.arange(count, device=like.device) + 1) / count - 1 for count in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def warp(flow: Tensor, x: Tensor, padding: str = "zeros") -> Tensor:
    """Eq. 3. The result has the flow's size."""
    grid = (identity_grid(flow) + flow).permute(0, 2, 3, 1)
    return F.grid_sample(x.float(), grid, padding_mode=padding, align_corners=False)


def refine(flow: Tensor, step: Tensor) -> Tensor:
    """The flow that warps by `flow`, then by `step`, which is in pixels of its own size."""
    step = from_pixels(step)
    return step + warp(step, flow, padding="border")


def start_from(coarser: Tensor | None, features: Tensor) -> Tensor:
    """The flow with which a scale begins: the last one enlarged, or none."""
    if coarser is None:
        return features.new_zeros((len(features), 2, *features.shape[-2:]), dtype=torch.float32)
    return rescale(coarser, features.shape[-2:])


def in_pixels(offsets: Tensor) -> Tensor:
    height, width = offsets.shape[-2:]
    return torch.stack([offsets[:, 0] * (width / 2), offsets[:, 1] * (height / 2)], 1)


def from_pixels(offsets: Tensor) -> Tensor:
    height, width = offsets.shape[-2:]
    return torch.stack([offsets[:, 0].float() * (2 / width), offsets[:, 1].float() * (2 / height)], 1)


def positions(flow: Tensor) -> Tensor:
    """Where each pixel samples the source, in pixels of the flow's size."""
    return in_pixels(identity_grid(flow) + flow)


def bounding_box(mask: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the size of each B1HW mask's box, as B2 (x, y) in grid units. An empty mask has size 0."""
    centres, sizes = [], []
    for occupied in ((mask[:, 0] > 0.5).any(1), (mask[:, 0] > 0.5).any(2)):
        count = occupied.shape[1]
        first, end = occupied.int().argmax(1), count - occupied.flip(1).int().argmax(1)
        centres.append((first + end) / count - 1)
        sizes.append(2 * (end - first) / count * occupied.any(1))
    return torch.stack(centres, 1), torch.stack(sizes, 1)
