"""The trivial baseline: the garment's box scaled onto the body, from the pose alone."""

import numpy as np
import torch
from torch import Tensor

from wearlab.tryon.data.agnostic import torso
from wearlab.tryon.flow import bounding_box, identity_grid
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import Warped, apply_flow

# The box's width and its reach above the shoulders, in shoulder widths: the best mask IoU on validation photos.
WIDTH, ABOVE = 1.5, 0.2
# Where it starts and ends, in torso lengths below the shoulders. DressCode's two others are by a body's proportions.
REACH = {"upper_body": (0, 1), "lower_body": (0.95, 2.4), "dresses": (0, 1.8)}


def box_warp(batch: TryOnBatch, category: str = "upper_body") -> Warped:
    """Hair, face and bottoms stay in front."""
    height, width = batch.person.shape[-2:]
    corners = []
    for pose in batch.pose.cpu().numpy():
        shoulders, hips = torso(pose, (height, width))
        span = max(float(np.linalg.norm(shoulders[1] - shoulders[0])), 1)
        neck, waist = shoulders.mean(0), hips.mean(0)
        x, (top, bottom) = (neck[0] + waist[0]) / 2, neck[1] + np.array(REACH[category]) * (waist[1] - neck[1])
        top -= ABOVE * span
        corners.append([[x - WIDTH * span / 2, top], [x + WIDTH * span / 2, max(bottom, top + 1)]])
    box = batch.person.new_tensor(np.array(corners) / (width, height) * 2 - 1)[..., None, None]
    centre, size = (value[..., None, None] for value in bounding_box(batch.garment_mask))
    grid = identity_grid(batch.person)
    flow = centre + (grid - box.mean(1)) * size / (box[:, 1] - box[:, 0]) - grid
    return apply_flow(batch, flow, batch.preserve.sum(1, keepdim=True))


def paste(batch: TryOnBatch, warped: Warped) -> Tensor:
    return torch.lerp(batch.agnostic, warped.garment, warped.mask)
