"""Between the two image conventions: uint8 at files and metrics, float BCHW in [-1, 1] inside models."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor


def to_float(pixels: Tensor) -> Tensor:
    """uint8 BHWC to float BCHW. The result is a channels-last view, as the networks want."""
    return pixels.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def to_uint8(images: Tensor) -> Tensor:
    """Float BCHW to uint8 BCHW."""
    return ((images.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)


def show_mask(mask: Tensor) -> Tensor:
    """B1HW in [0, 1] as a grey picture in [-1, 1]."""
    return mask.float().expand(-1, 3, -1, -1) * 2 - 1


def rescale(images: Tensor, size: tuple[int, ...] | list[int]) -> Tensor:
    """Area means going down, bilinear going up."""
    height, width = images.shape[-2:]
    if (height, width) == tuple(size):
        return images
    if height < size[0]:
        return F.interpolate(images, tuple(size), mode="bilinear", align_corners=False)
    if height % size[0] == 0 and width % size[1] == 0:
        if (
            images.device.type == "cpu" and images.stride(-1) == 1 and not images.requires_grad
        ):  # Three times faster there than pooling.
            rows = reduce(torch.add, images.unflatten(-2, (size[0], -1)).unbind(-2))
            return reduce(torch.add, rows.unflatten(-1, (size[1], -1)).unbind(-1)) * (
                size[0] * size[1] / height / width
            )
        return F.avg_pool2d(images, (height // size[0], width // size[1]))
    return F.interpolate(images, tuple(size), mode="bilinear", align_corners=False, antialias=True)


def dilate(mask: Tensor, radius: int) -> Tensor:
    """Of values from 0 up. Shifted maxima are 15 times faster than max-pooling one channel on a CPU."""
    height, width = mask.shape[-2:]
    padded, shifts = F.pad(mask, [radius] * 4), range(2 * radius + 1)
    tall = reduce(torch.maximum, (padded.narrow(-2, shift, height) for shift in shifts))
    return reduce(torch.maximum, (tall.narrow(-1, shift, width) for shift in shifts))


def mean_colour(image: Tensor, mask: Tensor) -> Tensor:
    """BC11: inside a B1HW mask."""
    return (image * mask).sum((2, 3), keepdim=True) / mask.sum((2, 3), keepdim=True).clamp(min=1)


def imagenet(images: Tensor) -> Tensor:
    """From [-1, 1] to the statistics that ImageNet backbones expect."""
    mean, std = _IMAGENET.to(images.device, non_blocking=True)
    return (images - (2 * mean - 1)) / (2 * std)


_IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)
