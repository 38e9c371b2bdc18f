"""A critic for short runs: small heads on frozen ImageNet features of the eye region.

A critic that starts from nothing needs hours to learn what glasses are, and is fooled by faint noise until then.
Frozen features shorten that to minutes, as in Projected GANs (Sauer et al. 2021).
"""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.glasses.backbone import resnet_stages
from wearlab.nn.blocks import conv
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import imagenet

VIEW = (48, 80)


def patch_head(inputs: int, width: int, outputs: int, stride: int) -> nn.Sequential:
    first = conv(inputs, width, 3, stride, slope=0.2, spectral=True)
    return nn.Sequential(first, conv(width, outputs, 3, slope=None, spectral=True))


class FrozenResNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.resnet: Any = resnet_stages(width).eval()
        for module in self.resnet.modules():  # As buffers, no optimiser or requires_grad_ can reach them.
            for name, parameter in list(module.named_parameters(recurse=False)):
                delattr(module, name)
                module.register_buffer(name, parameter.data)

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        self.resnet.load_state_dict({key: state[key] for key in self.resnet.state_dict()})

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.resnet.eval()
        return self

    def stages(self, image: Tensor) -> list[Tensor]:
        net = self.resnet
        levels = [net.layer1(net.maxpool(net.act1(net.bn1(net.conv1(imagenet(image))))))]
        levels.append(net.layer2(levels[-1]))
        return [*levels, net.layer3(levels[-1])]


class FeatureCritic(FrozenResNet):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.heads = nn.ModuleList(patch_head(width * 2**i, width, 2, 2 if i == 0 else 1) for i in range(3))
        self.pixels = nn.Sequential(
            conv(3, width // 4, 4, 2, slope=0.2),
            conv(width // 4, width, 4, 2, slope=0.2),
            patch_head(width, width, 2, 2),
        )
        self.label = nn.Linear(4 * width, 1)

    def forward(self, image: Tensor, wears: Tensor) -> tuple[Tensor, Tensor]:
        """B×4 scores of how real the faces look for their B1 labels, and B logits that they wear glasses."""
        side = image.shape[-1]
        # A window that moves with each call, so that no fixed pattern of noise can fool it.
        top, left = (int(torch.randint(side // 12 + 1, ())) if self.training else side // 24 for _ in range(2))
        eyes = image[..., side // 6 + top : side * 5 // 8 + top, side // 12 + left : side * 5 // 6 + left]
        eyes = channels_last(F.interpolate(eyes, VIEW, mode="bilinear", antialias=side > 100))
        if self.training:
            eyes = eyes + 0.03 * torch.randn_like(eyes)
        maps, levels = [self.pixels(eyes)], self.stages(eyes)
        maps += [head(level) for head, level in zip(self.heads, levels)]
        scores = torch.stack([logits.float().mean((2, 3)) for logits in maps], 2)
        return torch.where(wears > 0, scores[:, 1], scores[:, 0]), self.label(levels[-1].mean((2, 3))).float().flatten()
