"""The terms of Eq. 2 that are not plain L1 or LSGAN, and one aid to short runs."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.blocks import Translation
from wearlab.io.errors import WearlabError
from wearlab.nn.pixels import dilate


def cam_loss(fake: Translation, same: Translation, wears: Tensor | float = 1.0) -> Tensor:
    """The auxiliary classifier should fire on the source domain, and not on the target's."""
    if fake.cam is None or same.cam is None:
        raise WearlabError("model.weights.cam needs a generator with a CAM, such as glasses.ugatit. Set it to 0.")
    label = (torch.ones_like(fake.cam).T * wears).T
    return F.binary_cross_entropy_with_logits(fake.cam, label) + F.softplus(same.cam).mean()


def pixel_loss(image: Tensor, target: Tensor, mask: Tensor, focus: float) -> Tensor:
    """L1, with the glasses counted 1 + `focus` times: they are so small a part that plain L1 teaches copying."""
    return ((image - target).abs() * (1 + focus * mask)).mean()


def blend_loss(fake: Translation, source: Tensor, target: Tensor, step: float = 0.15) -> Tensor:
    """Teach a "blend" head where the pair differs by `step`. Left to L1, it closes early and never opens again."""
    if fake.mask is None:
        raise WearlabError("model.weights.blend needs model.networks.generator.output=blend. Set it to 0.")
    changed = ((source - target).abs().amax(1, keepdim=True) / step - 0.2).clamp(0, 1)
    return F.binary_cross_entropy_with_logits(fake.mask, dilate(changed, source.shape[-1] // 64))
