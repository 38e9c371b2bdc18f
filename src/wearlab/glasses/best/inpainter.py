"""glasses/best's network: a U-Net on ResNet-18's first three stages, which looks only at the band around the eyes."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.glasses.backbone import resnet_stages
from wearlab.glasses.blocks import Head, Translation
from wearlab.glasses.geometry import EYE_BAND
from wearlab.nn.blocks import Decoder, conv
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import imagenet


class Inpainter(nn.Module):
    def __init__(self, width: int = 64, output: str = "blend") -> None:
        super().__init__()
        if output != "blend":
            raise ValueError("it redraws a band of the face, so its output must be 'blend'")
        channels = (width, 2 * width, 4 * width)
        self.resnet: Any = resnet_stages(width)
        # Each eye also sees the other, through the mirrored features.
        self.mirror = conv(8 * width, 4 * width, 1, norm=nn.BatchNorm2d)
        self.decoder = Decoder([64 + 12, *channels], [width * 3 // 4, width, width * 3 // 2], blocks=1)
        self.up = nn.Sequential(conv(width * 3 // 4, 64), nn.PixelShuffle(2))
        self.head = Head(16, "blend", kernel=3, padding="zeros")

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        self.resnet.load_state_dict({key: state[key] for key in self.resnet.state_dict()})

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        side, net = image.shape[-1], self.resnet
        rows = EYE_BAND.slices(side)[0]
        top, bottom = rows.start, rows.stop
        band = channels_last(image[..., top:bottom, :])
        stem = net.act1(net.bn1(net.conv1(imagenet(band))))
        levels = [torch.cat([stem, F.pixel_unshuffle(band, 2).to(stem.dtype)], 1), net.layer1(net.maxpool(stem))]
        levels.append(net.layer2(levels[-1]))
        deepest = net.layer3(levels[-1])
        levels.append(self.mirror(torch.cat([deepest, deepest.flip(3)], 1)))
        out = self.head(self.up(self.decoder(levels)), band)
        assert out.mask is not None
        whole = torch.cat([image[..., :top, :], out.image, image[..., bottom:, :]], 2)
        return Translation(channels_last(whole), mask=F.pad(out.mask, (0, 0, top, side - bottom), value=-10))
