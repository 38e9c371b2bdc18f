"""The annotator's losses."""

import torch.nn.functional as F
from torch import Tensor

from wearlab.tryon.inputs import heatmaps


def label_loss(logits: Tensor, indices: Tensor) -> Tensor:
    """Cross-entropy of half-size logits against all four labels under each, which keeps edges finer than a pixel."""
    under = F.pixel_unshuffle(indices[:, None], 2).permute(0, 2, 3, 1)
    return -logits.permute(0, 2, 3, 1).log_softmax(3).gather(3, under).mean()


def joint_loss(logits: Tensor, joints: Tensor) -> Tensor:
    target = heatmaps(joints, logits.shape[-2:], sigma=0.012).flatten(2)
    return -(target / target.sum(2, keepdim=True).clamp(min=1e-3) * logits.flatten(2).log_softmax(2)).sum(2).mean()
