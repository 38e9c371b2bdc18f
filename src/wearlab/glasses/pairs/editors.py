"""The attribute editors that put glasses on (the paper's Section 3.1). Their condition is B1: 1 to wear glasses."""

from functools import partial

import torch
from torch import Tensor, nn

from wearlab.glasses.blocks import Head, Output, Translation, UNet, encoder
from wearlab.glasses.geometry import eye_region
from wearlab.nn.blocks import InstanceNorm, conv, up_conv, with_planes
from wearlab.nn.pixels import rescale


class AttGAN(UNet):
    """He et al. 2019: five levels, one skip, and the attribute as ±0.5 at the bottom."""

    def __init__(self, width: int = 64, depth: int = 5, output: Output = "whole") -> None:
        super().__init__([width * 2**i for i in range(depth)], skips=1, output=output, labels=1)

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return super().forward(image, condition - 0.5)


class StarGAN(nn.Module):
    """Choi et al. 2018. With `first_norm`, as published, the tiled label survives only along the zero-padded border."""

    def __init__(self, width: int = 64, blocks: int = 6, output: Output = "whole", first_norm: bool = True) -> None:
        super().__init__()
        body = encoder(4, width, blocks, padding="zeros", affine=True)
        if not first_norm:
            body[0] = conv(4, width, 7)
        ups = (up_conv(inputs, inputs // 2, partial(InstanceNorm, affine=True)) for inputs in (4 * width, 2 * width))
        self.body = nn.Sequential(body, *ups)
        self.head = Head(width, output, padding="zeros")

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return self.head(self.body(with_planes(image, 2 * condition - 1)), image)


# A short run's "residual" editor draws faintly. AttGAN answers to a stronger attribute, and StarGAN to a gain on its
# change. Both were chosen on validation faces; beyond them, frames smear.
ATTRIBUTE, GAIN = 1.5, 1.5


def put_glasses_on(editor: AttGAN | StarGAN, size: int, faces: Tensor, eyes_only: bool = True) -> Tensor:
    """Run an editor trained at `size`. Editors also change beards, skin and hair; `eyes_only` keeps that out."""
    attribute, gain = 1.0, 1.0
    if editor.head.output == "residual":
        attribute, gain = (ATTRIBUTE, 1.0) if isinstance(editor, AttGAN) else (1.0, GAIN)
    small = rescale(faces, (size, size))
    # Only the change is enlarged, so the face keeps its own detail.
    change = gain * rescale(editor(small, faces.new_full((len(faces), 1), attribute)).image - small, faces.shape[-2:])
    region = torch.from_numpy(eye_region(faces.shape[-1])).to(faces) if eyes_only else 1
    return (faces + change * region).clamp(-1, 1)
