"""The annotator's losses."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.tryon import labels
from wearlab.tryon.annotator.scenes import EXACT, UNKNOWN
from wearlab.tryon.data.street import Seen
from wearlab.tryon.inputs import heatmaps

# The parse labels, and the parts, that a pixel of each group in a street map may have. Otherwise, any.
PERMITTED: dict[str, dict[Seen, tuple[int, ...]]] = {
    "parse": {
        Seen.BACKGROUND: (labels.BACKGROUND,),
        Seen.TOP: (labels.TOP,),
        Seen.DRESS: (labels.DRESS,),
        Seen.COAT: (labels.COAT,),
        Seen.SKIN: (*labels.SKIN, labels.FACE, *labels.LEGS_AND_FEET),
        Seen.HAIR: (labels.HAIR,),
        Seen.ON_THE_HEAD: (labels.HAT, *labels.FACE_AND_GLASSES),
        Seen.BOTTOMS: labels.BOTTOMS,
        Seen.LEGWEAR: labels.LEGS_AND_FEET,
        Seen.HELD: labels.GLOVES,
    },
    "parts": {
        Seen.BACKGROUND: (0,),
        Seen.SKIN: tuple(range(1, labels.PARTS)),
        Seen.BOTTOMS: (0, *labels.TORSO_PARTS, *labels.LEG_PARTS),
        Seen.LEGWEAR: (0, *labels.LEG_PARTS),
    },
}


@cache
def _permitted(field: str, count: int, device: torch.device) -> Tensor:
    """A row for each group, then one for each exact label."""
    groups = [[label in PERMITTED[field].get(group, range(count)) for label in range(count)] for group in Seen]
    return torch.cat([torch.tensor(groups).float(), torch.eye(count)]).to(device)


def label_loss(logits: Tensor, indices: Tensor, seen: Tensor, field: str) -> Tensor:
    """Cross-entropy of half-size logits against all four labels under each, which keeps edges finer than a pixel.

    Where only a street map's group is known, the chances of all labels that it permits count together.
    """
    rows = F.pixel_unshuffle(torch.where(seen == EXACT, EXACT + indices, seen)[:, None], 2).permute(0, 2, 3, 1)
    with torch.autocast(logits.device.type, enabled=False):
        chances = logits.permute(0, 2, 3, 1).softmax(3) @ _permitted(field, logits.shape[1], logits.device).T
    return -(chances.gather(3, rows) + 1e-8).log().mean()


def joint_loss(logits: Tensor, joints: Tensor) -> Tensor:
    target = heatmaps(joints, logits.shape[-2:], sigma=0.012).flatten(2)
    return -(target / target.sum(2, keepdim=True).clamp(min=1e-3) * logits.flatten(2).log_softmax(2)).sum(2).mean()


def class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Over the whole batch, in which few pictures or none may have a class."""
    return F.cross_entropy(logits, classes, ignore_index=UNKNOWN, reduction="none", label_smoothing=0.02).mean()
