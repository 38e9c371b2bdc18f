"""The VGG perceptual loss."""

import torch
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from wearlab.nn.checks import check
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import imagenet

TAPS = (2, 7, 12, 19, 26)  # Where relu1_1 … relu5_1 end in VGG16.
WEIGHTS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1)


class PerceptualLoss(nn.Module):
    """L1 between VGG16 features. Taps at which an image would be under two pixels wide are skipped."""

    def __init__(self) -> None:
        super().__init__()
        self.features = make_layers(cfgs["D"])[: TAPS[-1]]

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        self.load_state_dict({key: state[key] for key in self.state_dict()})

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        """Between float B3HW images in [-1, 1]."""
        check("PerceptualLoss", output=(output, "float B3HW"), target=(target, "float B3HW"))
        x, y = channels_last(imagenet(output)), channels_last(imagenet(target))
        total = output.new_zeros((), dtype=torch.float32)
        for start, end, weight in zip((0, *TAPS), TAPS, WEIGHTS):
            if start and min(x.shape[-2:]) < 4:
                break
            x = self.features[start:end](x)
            with torch.no_grad():
                y = self.features[start:end](y)
            total = total + weight * (x - y).abs().mean(dtype=torch.float32)
        return total
