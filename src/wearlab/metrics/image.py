"""SSIM, PSNR and LPIPS, between uint8 BCHW images."""

import copy
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.metrics.base import PerImage, masked_mean, pillow_resize
from wearlab.nn.build import pretrained_state
from wearlab.nn.checks import WrongTensor, check
from wearlab.nn.device import channels_last, exact, freeze
from wearlab.nn.packing import frozen_in_float32
from wearlab.nn.state_files import read_state

LPIPS_TRUNKS = {"vgg": "vgg16", "alex": "alexnet", "squeeze": "squeezenet"}
LPIPS_SIDES = {"vgg": 16, "alex": 31, "squeeze": 17}  # The least that leaves a pixel after the last pooling.


def _check_side(metric: str, size: Sequence[int], least: int) -> None:
    if min(size) < least:
        raise WrongTensor(f"{metric} needs images of at least {least}×{least} pixels, but got {size[0]}×{size[1]}.")


class SSIM(PerImage):
    """Wang et al.'s, with an 11×11 Gaussian of σ 1.5.

    scikit-image averages over whole windows only; `reflect` adds the borders, as torchmetrics now does.
    """

    def __init__(self, grey: bool = False, reflect: bool = False) -> None:
        super().__init__()
        self.grey, self.reflect = grey, reflect

    def measure(self, output: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        form = "uint8 B3HW" if self.grey else "uint8 BCHW"
        check("SSIM", output=(output, form), target=(target, form))
        _check_side("SSIM", target.shape[-2:], 11)
        x, y = (self._prepare(images) for images in (output, target))
        maps = channels_last(torch.cat([x, y, x * x + y * y, x * y], 1))
        count = maps.shape[1]
        taps = torch.exp(-0.5 * (torch.arange(-5, 6, device=x.device) / 1.5).square())
        taps = (taps / taps.sum()).repeat(count, 1, 1, 1)
        with exact(x.device):
            blurred = F.conv2d(F.conv2d(maps, taps, groups=count), taps.transpose(2, 3), groups=count)
        mx, my, squares, product = blurred.chunk(4, 1)
        variances, covariance = squares - mx * mx - my * my, product - mx * my
        mx, my, c1, c2 = mx + 0.5, my + 0.5, 0.01**2, 0.03**2
        return ((2 * mx * my + c1) * (2 * covariance + c2) / ((mx * mx + my * my + c1) * (variances + c2))).mean(
            (1, 2, 3)
        )

    def _prepare(self, images: Tensor) -> Tensor:
        x = images.float()
        if self.grey:  # As Pillow's mode "L".
            x = ((19595 * x[:, :1] + 38470 * x[:, 1:2] + 7471 * x[:, 2:] + 2**15) / 2**16).floor()
        x = x / 255 - 0.5  # Centred, so that float32 keeps the variances' digits.
        return F.pad(x, [5] * 4, "reflect") if self.reflect else x


class PSNR(PerImage):
    """In decibels, inside a B1HW mask if one is given. Equal images score 100, so that a mean stays finite."""

    def measure(self, output: Tensor, target: Tensor, mask: Tensor | None = None) -> Tensor:  # type: ignore[override]
        check("PSNR", output=(output, "uint8 BCHW"), target=(target, "uint8 BCHW"), mask=(mask, "any B1HW?"))
        error = masked_mean(((output.float() - target.float()) / 255).square(), mask)
        return -10 * error.clamp(min=1e-10).log10()


@lru_cache(maxsize=1)
def lpips_network(trunk: str, device: torch.device, download: bool) -> nn.Module:
    state = pretrained_state(LPIPS_TRUNKS[trunk], download)
    import lpips

    # Built on the meta device: a random VGG with its classifier takes seconds to fill, only to be overwritten.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # lpips calls torchvision with arguments that it has renamed.
        with torch.device("meta"):
            features = lpips.LPIPS(net=trunk, pnet_rand=True, pretrained=False, verbose=False)
    heads = read_state(Path(lpips.__path__[0], "weights", "v0.1", f"{trunk}.pth"))
    # lpips keeps torchvision's layer numbers inside its slices.
    trunk_state = {key: state[f"features.{key.partition('.')[2]}"] for key in features.net.state_dict()}
    features.net.load_state_dict(trunk_state, assign=True)
    features.load_state_dict(heads, strict=False, assign=True)
    features.scaling_layer = lpips.ScalingLayer()
    return freeze(features, device)


@lru_cache(maxsize=1)
def _fast(trunk: nn.Module, device: torch.device) -> nn.Module:
    return frozen_in_float32(copy.deepcopy(trunk), device)


class LPIPS(PerImage):
    """The `lpips` package's networks and heads, in float32, with one pair at a time in memory."""

    def __init__(self, trunk: str, size: tuple[int, int] | None, device: torch.device, download: bool = True) -> None:
        super().__init__()
        self.trunk, self.size, self.place = trunk, size, device
        self.networks = (lpips_network(trunk, device, download),)  # A tuple keeps it out of the metric's state.

    @torch.no_grad()
    def measure(self, output: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        check("LPIPS", output=(output, "uint8 B3HW"), target=(target, "uint8 B3HW"))
        _check_side("LPIPS", self.size or target.shape[-2:], LPIPS_SIDES[self.trunk])
        with exact(self.place):
            return torch.stack([self._distance(torch.stack(pair)) for pair in zip(output, target)])

    def _distance(self, pair: Tensor) -> Tensor:
        network: nn.Module = self.networks[0]
        if self.size:  # Pillow resizes across, then down, and rounds each time.
            for size in ((pair.shape[2], self.size[1]), self.size):
                pair = (pillow_resize(pair, size) + 0.5).floor()
        trunk = _fast(network.get_submodule("net"), self.place)
        levels = trunk(channels_last(network.get_submodule("scaling_layer")(pair / 127.5 - 1)))
        total = pair.new_zeros((), dtype=torch.float32)
        for index, level in enumerate(levels):
            head = network.get_parameter(f"lin{index}.model.1.weight").flatten()
            pixels = level.permute(0, 2, 3, 1).flatten(1, 2)
            for chunk in pixels.split(4096, 1):  # Small enough to stay in the processor's cache.
                unit = chunk / (torch.linalg.vector_norm(chunk, dim=2, keepdim=True) + 1e-10)
                total += (unit[0] - unit[1]).square_().sum(0) @ head / pixels.shape[1]
        return total
