"""A finished network, rewritten for use alone. Compiling would cost more than it saves on a thousand photos."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wearlab.nn import winograd
from wearlab.nn.blocks import ReflectedConv
from wearlab.nn.device import M, channels_last, freeze, has_bfloat16


class PackedConv(nn.Module):
    """oneDNN's convolution, with weights laid out for it once and not at every call, as torch's compiler does."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.reflected = int(conv.padding[0]) if isinstance(conv, ReflectedConv) else 0
        self.shape = ([0, 0] if self.reflected else list(conv.padding), conv.stride, conv.dilation, conv.groups)
        self.weight, self.bias = conv.weight.data, conv.bias
        self.activation: tuple[str, list[float], str] = ("none", [], "")
        self.packed: dict[torch.Size, Tensor] = {}  # The best layout depends on the input's size.

    @staticmethod
    def available() -> bool:
        """These operators are private to torch. A release without them gets the plain convolution."""
        names = ("_reorder_convolution_weight", "_convolution_pointwise")
        return torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in names)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            x = channels_last(x.bfloat16())
            x = nn.functional.pad(x, [self.reflected] * 4, "reflect") if self.reflected else x
            if x.shape not in self.packed:
                self.packed[x.shape] = torch.ops.mkldnn._reorder_convolution_weight(self.weight, *self.shape, x.shape)
            return torch.ops.mkldnn._convolution_pointwise(
                x, self.packed[x.shape], self.bias, *self.shape, *self.activation
            )


def pack(network: M, device: torch.device) -> M:
    """Fold batch norms into their convolutions, and store weights in the precision that they run in."""
    network = freeze(network, device)
    for parent in _own_modules(network):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            in_a_row = isinstance(parent, nn.Sequential) or (first, second) in (("conv1", "bn1"), ("conv2", "bn2"))
            if in_a_row and isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())
    for parent in _own_modules(network) if has_bfloat16(device.type) else ():
        last, in_a_row = None, isinstance(parent, nn.Sequential)
        for name, layer in list(parent.named_children()):
            # Outside a Sequential, our modules may read a layer's weights, as the CAM does.
            if type(layer) in (nn.Conv2d, ReflectedConv, nn.Linear) and (in_a_row or _from_timm(parent)):
                layer.bfloat16()
                if device.type == "cpu" and isinstance(layer, nn.Conv2d) and PackedConv.available():
                    setattr(parent, name, last := PackedConv(layer))
                    continue
            if last and in_a_row and isinstance(layer, nn.ReLU | nn.LeakyReLU):
                last.activation = ("leaky_relu", [getattr(layer, "negative_slope", 0.0)], "")
                setattr(parent, name, nn.Identity())
            last = last if isinstance(layer, nn.Identity) else None
    return frozen(network, device)


def frozen(network: M, device: torch.device) -> M:
    """For weights that will not change. Unlike a packed network, it passes gradients on to its input."""
    return freeze(network, device) if has_bfloat16("cpu") else frozen_in_float32(network, device)


def frozen_in_float32(network: M, device: torch.device) -> M:
    """As `frozen`, for a network that never runs under autocast."""
    for parent in _own_modules(network) if device.type == "cpu" else ():
        for name, layer in list(parent.named_children()) if isinstance(parent, nn.Sequential) else ():
            if type(layer) in (nn.Conv2d, ReflectedConv) and winograd.suits(layer):  # type: ignore[arg-type]
                setattr(parent, name, winograd.WinogradConv(layer))  # type: ignore[arg-type]
    return freeze(network, device)


def _from_timm(module: nn.Module) -> bool:
    return type(module).__module__.startswith("timm.")


def _own_modules(network: nn.Module) -> list[nn.Module]:
    """Of another package's network, none: what it does with its layers is unknown."""
    return list(network.modules()) if type(network).__module__.startswith(("wearlab.", "lpips.")) else []
