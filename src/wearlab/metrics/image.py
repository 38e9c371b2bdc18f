"""SSIM, PSNR and LPIPS, between uint8 BCHW images."""

import copy
import warnings
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.metrics.base import PerImage, masked_mean, pillow_resize
from wearlab.nn.build import pretrained_state
from wearlab.nn.device import autocast, channels_last, freeze
from wearlab.nn.packing import pack

LPIPS_TRUNKS = {"vgg": "vgg16", "alex": "alexnet", "squeeze": "squeezenet"}


class SSIM(PerImage):
    """Wang et al.'s, with an 11×11 Gaussian of σ 1.5.

    scikit-image averages over whole windows only; torchmetrics reflects the borders, which `reflect` repeats.
    """

    def __init__(self, grey: bool = False, reflect: bool = False) -> None:
        super().__init__()
        self.grey, self.reflect = grey, reflect

    def measure(self, output: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        x, y = (self._prepare(images) for images in (output, target))
        maps = channels_last(torch.cat([x, y, x * x + y * y, x * y], 1))
        count = maps.shape[1]
        taps = torch.exp(-0.5 * (torch.arange(-5, 6, device=x.device) / 1.5).square())
        taps = (taps / taps.sum()).repeat(count, 1, 1, 1)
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
            x = (0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]).round()
        x = x / 255 - 0.5  # Centred, so that float32 keeps the variances' digits.
        return F.pad(x, [5] * 4, "reflect") if self.reflect else x


class PSNR(PerImage):
    """In decibels, inside a B1HW mask if one is given. Equal images score 100, so that a mean stays finite."""

    def measure(self, output: Tensor, target: Tensor, mask: Tensor | None = None) -> Tensor:  # type: ignore[override]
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
    heads = torch.load(f"{lpips.__path__[0]}/weights/v0.1/{trunk}.pth", "cpu", weights_only=True)
    # lpips keeps torchvision's layer numbers inside its slices.
    trunk_state = {key: state[f"features.{key.partition('.')[2]}"] for key in features.net.state_dict()}
    features.net.load_state_dict(trunk_state, assign=True)
    features.load_state_dict(heads, strict=False, assign=True)
    features.scaling_layer = lpips.ScalingLayer()
    return freeze(features, device)


@lru_cache(maxsize=1)
def _packed(trunk: nn.Module, device: torch.device) -> nn.Module:
    return pack(copy.deepcopy(trunk), device)


class LPIPS(PerImage):
    """The `lpips` package's networks and heads, with the trunk on the tuned path and one pair at a time in memory."""

    def __init__(self, trunk: str, size: tuple[int, int] | None, device: torch.device, download: bool = True) -> None:
        super().__init__()
        self.size, self.place = size, device
        self.networks = (lpips_network(trunk, device, download),)  # A tuple keeps it out of the metric's state.

    @torch.no_grad()
    def measure(self, output: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        return torch.stack([self._distance(torch.stack(pair)) for pair in zip(output, target)])

    def _distance(self, pair: Tensor) -> Tensor:
        network: nn.Module = self.networks[0]
        pair = pillow_resize(pair, self.size).round() if self.size else pair.float()
        trunk = _packed(network.get_submodule("net"), self.place)
        with autocast(self.place):
            levels = trunk(channels_last(network.get_submodule("scaling_layer")(pair / 127.5 - 1)))
        total = pair.new_zeros(())
        for index, level in enumerate(levels):
            head = network.get_parameter(f"lin{index}.model.1.weight").flatten()
            pixels = level.permute(0, 2, 3, 1).flatten(1, 2)
            for chunk in pixels.split(4096, 1):  # Small enough to stay in the processor's cache.
                unit = chunk.float()
                unit /= torch.linalg.vector_norm(unit, dim=2, keepdim=True) + 1e-10
                total += (unit[0] - unit[1]).square_().sum(0) @ head / pixels.shape[1]
        return total
