"""Augmentation of whole batches, with a separate draw for each sample."""

from itertools import permutations

import torch
from torch import Tensor

_CHANNEL_ORDERS = torch.tensor(list(permutations(range(3))))


def choose(chosen: Tensor, these: Tensor, others: Tensor) -> Tensor:
    """`these` for the samples where `chosen` (B, bool) holds, else `others`."""
    return torch.where(chosen.view(-1, *[1] * (these.dim() - 1)), these, others)


def mirror(pixels: Tensor, chosen: Tensor) -> Tensor:
    """Flip the chosen samples of a BHW or BHWC batch."""
    return choose(chosen, pixels.flip(2), pixels)


def relight(images: Tensor, draws: Tensor, strength: float = 0.2) -> Tensor:
    """Scale brightness, and each channel a little, by B×4 uniform draws."""
    gain = (1 + strength * (2 * draws[:, :1] - 1)) * (1 + strength / 3 * (2 * draws[:, 1:4] - 1))
    return ((images + 1) * gain[..., None, None] - 1).clamp(-1, 1)


def swap_channels(images: Tensor, draws: Tensor) -> Tensor:
    """Give each sample one of the six channel orders, by B uniform draws."""
    orders = _CHANNEL_ORDERS.to(images.device, non_blocking=True)[(draws * 6).long()]
    return images[torch.arange(len(images), device=images.device)[:, None], orders]
