"""The image generator of HR-VITON (SPADE) and of VITON-HD (ALIAS, which is SPADE told of misalignment)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from wearlab.io.errors import WearlabError
from wearlab.nn.blocks import InstanceNorm, conv, instance_norm
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale
from wearlab.tryon.baselines.segments import GARMENT_GROUP, GROUPS, Segmented, skeleton
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.layers import Layers, compose, on_body
from wearlab.tryon.warper import Warped

PICTURES = 9  # I_a, the pose's picture, and the warped garment.
WIDTHS = (1024, 1024, 1024, 512, 256, 128, 64, 32)


def standardise_apart(x: Tensor, mask: Tensor) -> Tensor:
    """Instance norm inside a mask and outside it, each by its own statistics."""
    x, mask, total = x.float(), (mask > 0.5).float(), x.new_zeros(())
    for region in (mask, 1 - mask):
        weights = region / region.sum((2, 3), keepdim=True).clamp(min=1)
        centred = x - (x * weights).sum((2, 3), keepdim=True)
        total = total + centred * region * ((centred.square() * weights).sum((2, 3), keepdim=True) + 1e-5).rsqrt()
    return total


class Modulation(nn.Module):
    """SPADE: standardise, then scale and shift by the segmentation. With `alias`, its last channel is M_misalign."""

    def __init__(self, width: int, hidden: int, alias: bool) -> None:
        super().__init__()
        self.alias, self.noise = alias, nn.Parameter(torch.zeros(width, 1, 1))
        self.affine = nn.Sequential(conv(len(GROUPS) + alias, hidden), conv(hidden, 2 * width, slope=None))

    def forward(self, x: Tensor, segments: Tensor) -> Tensor:
        gamma, beta = self.affine(segments).chunk(2, 1)
        if self.training:
            x = torch.addcmul(x, torch.randn_like(x[:, :1]), self.noise.to(x.dtype))
        x = standardise_apart(x, segments[:, -1:]) if self.alias else instance_norm(x)
        return torch.addcmul(beta, x.to(beta.dtype), 1 + gamma)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, hidden: int, alias: bool) -> None:
        super().__init__()
        steps = list(pairwise([inputs, min(inputs, outputs), outputs]))
        self.norms = nn.ModuleList(Modulation(a, hidden, alias) for a, _ in steps)
        self.convs = nn.ModuleList(conv(a, b, slope=None, spectral=True) for a, b in steps)
        self.shortcut_norm = Modulation(inputs, hidden, alias) if inputs != outputs else None
        self.shortcut = spectral_norm(nn.Conv2d(inputs, outputs, 1, bias=False)) if inputs != outputs else None

    def forward(self, x: Tensor, segments: Tensor) -> Tensor:
        change = x
        for norm, layer in zip(self.norms, self.convs):
            change = layer(F.leaky_relu(norm(change, segments), 0.2))
        return change + (self.shortcut(self.shortcut_norm(x, segments)) if self.shortcut and self.shortcut_norm else x)


class SpadeGenerator(nn.Module):
    """One block for each of `widths`, coarse to fine, each at twice the last one's size and shown the inputs anew.

    With `blend` it works as GC-VTON's generator does: it paints, and says where the warped garment shows instead.
    """

    inputs = PICTURES + len(GROUPS)

    def __init__(
        self,
        size: Sequence[int] = (512, 384),
        widths: Sequence[int] = WIDTHS,
        hidden: int = 128,
        shown: int = 16,
        blend: bool = False,
        alias_blocks: int = 0,
    ) -> None:
        super().__init__()
        self.size, self.blend, self.alias_blocks = (size[0], size[1]), blend, alias_blocks
        self.views = nn.ModuleList(conv(PICTURES, shown if i else widths[0], slope=None) for i in range(len(widths)))
        entries = [widths[0], *(width + shown for width in widths[:-1])]
        self.blocks = nn.ModuleList(
            Block(a, b, hidden, alias=i < alias_blocks) for i, (a, b) in enumerate(zip(entries, widths))
        )
        self.head = conv(widths[-1], 3 + blend, slope=None)

    def forward(self, inputs: Tensor) -> Tensor:
        """Colours in [-1, 1] and, with `blend`, a fourth channel in [0, 1]."""
        below: list[Tensor] = []
        for i, (view, block) in enumerate(zip(self.views, self.blocks)):
            size = [-(-side // 2 ** (len(self.blocks) - 1 - i)) for side in self.size]
            seen = F.interpolate(inputs, size, mode="nearest-exact")
            segments = seen[:, PICTURES : PICTURES + len(GROUPS)]
            if i < self.alias_blocks:
                segments = divided(segments, seen[:, -1:])
            x = torch.cat([*(F.interpolate(x, size) for x in below), view(seen[:, :PICTURES])], 1)
            below = [block(x, channels_last(segments))]
        out = self.head(F.leaky_relu(below[0], 0.2)).float()
        return torch.cat([out[:, :3].tanh(), (out[:, 3:] + 2).sigmoid()], 1)  # It starts by trusting the warp.

    def conditions(self, batch: TryOnBatch, warped: Segmented) -> tuple[list[Tensor], list[Tensor]]:
        """The pictures and the masks of its inputs."""
        return [batch.agnostic, batch.dense, warped.garment * warped.mask], [warped.groups]

    def paint(self, batch: TryOnBatch, warped: Warped) -> tuple[Tensor, Warped]:
        """With the warp, cut to the predicted garment."""
        if not isinstance(warped, Segmented):
            raise WearlabError("This generator needs a segmentation. Give needs.warper one of the baselines' own.")
        pictures, masks = self.conditions(batch, warped)
        inputs = [rescale(x, self.size) for x in pictures]
        inputs += [F.interpolate(x, self.size, mode="nearest-exact") for x in masks]
        painted = rescale(self(channels_last(torch.cat(inputs, 1))), batch.person.shape[-2:])
        return painted, replace(warped, mask=warped.mask * warped.segment)

    def dress(self, batch: TryOnBatch, warped: Warped) -> Tensor:
        painted, cut = self.paint(batch, warped)
        return compose(batch, cut, painted) if self.blend else painted

    def layers(self, batch: TryOnBatch, warped: Warped) -> Layers:
        painted, cut = self.paint(batch, warped)
        return Layers(painted[:, :3], on_body(batch), cut.mask * painted[:, 3:] if self.blend else cut.mask)


class AliasGenerator(SpadeGenerator):
    """Its first `alias_blocks` treat apart the garment's segment that the spline left uncovered."""

    inputs = SpadeGenerator.inputs + 1

    def __init__(
        self,
        size: Sequence[int] = (512, 384),
        widths: Sequence[int] = WIDTHS,
        hidden: int = 128,
        shown: int = 16,
        blend: bool = False,
        alias_blocks: int = 5,
    ) -> None:
        super().__init__(size, widths, hidden, shown, blend, alias_blocks)

    def conditions(self, batch: TryOnBatch, warped: Segmented) -> tuple[list[Tensor], list[Tensor]]:
        pictures = [batch.agnostic, skeleton(batch.pose, self.size), warped.garment]
        return pictures, [warped.groups, misalignment(warped)]


def misalignment(warped: Segmented) -> Tensor:
    """M_misalign"""
    return warped.segment * (warped.outline < 0.5)


def divided(groups: Tensor, misaligned: Tensor) -> Tensor:
    """Ŝ_div: the garment's group is split into M_align and, as a last channel, M_misalign."""
    parts = list(groups.split(1, 1))
    parts[GARMENT_GROUP] = parts[GARMENT_GROUP] - misaligned
    return torch.cat([*parts, misaligned], 1)


class SpadeCritic(nn.Module):
    """Sees an image beside its segmentation, at two scales."""

    def __init__(self, width: int = 64, layers: int = 3) -> None:
        super().__init__()
        widths = [3 + len(GROUPS), *(width * 2**i for i in range(layers))]

        def one_scale() -> nn.ModuleList:
            steps = [
                conv(a, b, 4, 2, norm=InstanceNorm if i else None, slope=0.2, spectral=i > 0)
                for i, (a, b) in enumerate(pairwise(widths))
            ]
            return nn.ModuleList([*steps, conv(widths[-1], 1, 4, slope=None)])

        self.scales = nn.ModuleList(one_scale() for _ in range(2))

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each scale's logits, and the features before them."""
        logits, features = [], []
        for i, layers in enumerate(self.scales):
            maps = [F.avg_pool2d(images, 2**i) if i else images]
            for layer in layers.children():
                maps.append(layer(maps[-1]))
            logits.append(maps.pop().float())
            features += maps[1:]
        return logits, features
