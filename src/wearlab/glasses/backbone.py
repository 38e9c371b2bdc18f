"""The ResNets under the classifiers, the critics and glasses/best."""

from collections.abc import Sequence
from typing import Any, Self

from torch import Tensor, nn

from wearlab.io.errors import WearlabError
from wearlab.nn.blocks import conv
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import imagenet, rescale


def resnet_stages(width: int) -> nn.Module:
    """At `width` 64, ResNet-18 up to its third stage."""
    from timm.models.resnet import BasicBlock, ResNet

    resnet = ResNet(BasicBlock, (2, 2, 2, 1), 0, channels=(width, 2 * width, 4 * width, 8))  # type: ignore[arg-type]
    del resnet.layer4
    return resnet


class ResNetClassifier(nn.Module):
    """At `width` 64, `layers` [2, 2, 2, 2] is ResNet-18 and [3, 4, 6, 3] ResNet-34, with torchvision's names."""

    def __init__(self, outputs: int, size: Sequence[int], layers: Sequence[int], width: int) -> None:
        from timm.models.resnet import BasicBlock, ResNet

        super().__init__()
        self.size = (size[0], size[1])
        channels = tuple(width * 2**i for i in range(4))
        self.resnet = ResNet(BasicBlock, tuple(layers), outputs, channels=channels)  # type: ignore[arg-type]

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        """The last layer is loaded only if it has our outputs."""
        own = self.resnet.state_dict()
        state = {
            key: value for key, value in state.items() if not key.startswith("fc.") or value.shape == own[key].shape
        }
        absent = [key for key in own if key not in state and not key.startswith("fc.") and "num_batches" not in key]
        if absent or any(key not in own or own[key].shape != value.shape for key, value in state.items()):
            raise WearlabError(
                "The pretrained file does not fit this ResNet. Restore `layers` and `width`, or set pretrained=null."
            )
        self.resnet.load_state_dict(state, strict=False)

    def forward(self, image: Tensor) -> Tensor:
        return self.resnet(channels_last(imagenet(rescale(image, self.size)))).float()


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
