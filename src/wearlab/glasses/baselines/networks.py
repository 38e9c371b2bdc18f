"""The baselines' generators: CycleGAN's ResNet, pix2pix's U-Net and ERGAN. None looks at the condition."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from wearlab.glasses.blocks import AdaptiveDecoder, Head, Output, Translation, UNet, encoder
from wearlab.glasses.geometry import eye_box
from wearlab.nn.blocks import InstanceNorm, conv, up_conv


class ResNetGenerator(nn.Module):
    def __init__(self, width: int = 64, blocks: int = 9, output: Output = "whole") -> None:
        super().__init__()
        ups = (up_conv(inputs, inputs // 2, InstanceNorm, kernel=3) for inputs in (4 * width, 2 * width))
        self.body = nn.Sequential(encoder(3, width, blocks), *ups)
        self.head = Head(width, output)

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return self.head(self.body(image), image)


class UNetGenerator(UNet):
    def __init__(self, width: int = 64, depth: int = 8, output: Output = "whole") -> None:
        super().__init__([width * min(2**i, 8) for i in range(depth)], depth - 1, output, dropout=max(depth - 5, 0))


class EyeSwapper(nn.Module):
    """One domain of ERGAN (Hu et al. 2020): a face with its eye box blanked, redrawn with an eye-region code."""

    donor: Tensor

    def __init__(self, width: int = 64, blocks: int = 4, output: Output = "whole") -> None:
        super().__init__()
        self.content_encoder = encoder(3, width, blocks)
        steps = (conv(a, b, 4, 2) for a, b in pairwise([3, width, 2 * width, 4 * width]))
        self.eye_encoder = nn.Sequential(*steps, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * width, 8))
        self.decoder = AdaptiveDecoder(8, width, blocks, layer_norm=False)
        self.head = Head(width, output)
        self.register_buffer("donor", torch.zeros(8))  # The mean code of the donors seen in training.

    @staticmethod
    def blanked(image: Tensor) -> Tensor:
        image = image.clone()
        image[(..., *eye_box(image.shape[-1]))] = 0
        return image

    def content(self, image: Tensor) -> Tensor:
        return self.content_encoder(self.blanked(image))

    def eyes(self, image: Tensor) -> Tensor:
        return self.eye_encoder(image[(..., *eye_box(image.shape[-1]))])

    def decode(self, content: Tensor, eyes: Tensor, image: Tensor) -> Translation:
        return self.head(self.decoder(content, eyes), self.blanked(image))

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return self.decode(self.content(image), self.donor.expand(len(image), -1), image)
