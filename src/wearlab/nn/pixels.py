"""Between the two image conventions: uint8 at files and metrics, float BCHW in [-1, 1] inside models."""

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
        return F.avg_pool2d(images, (height // size[0], width // size[1]))
    return F.interpolate(images, tuple(size), mode="bilinear", align_corners=False, antialias=True)


def dilate(mask: Tensor, radius: int) -> Tensor:
    wide = F.max_pool2d(mask, (1, 2 * radius + 1), 1, (0, radius))
    return F.max_pool2d(wide, (2 * radius + 1, 1), 1, (radius, 0))


def imagenet(images: Tensor) -> Tensor:
    """From [-1, 1] to the statistics that ImageNet backbones expect."""
    mean, std = _IMAGENET.to(images.device, non_blocking=True)
    return (images - (2 * mean - 1)) / (2 * std)


_IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)
