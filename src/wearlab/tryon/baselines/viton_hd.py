"""VITON-HD's first stages (Choi et al., CVPR 2021): the segmentation generator and the geometric matching module."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import InstanceNorm, conv
from wearlab.nn.pixels import rescale
from wearlab.tryon.baselines.segments import CLASSES, UPPER, Conditions, Segmenter, skeleton
from wearlab.tryon.flow import identity_grid
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import SIZE

REACH, TRAVEL = 0.9, 2  # Of the control points at rest, and the furthest that one can move, in grid units.


class SegmentationGenerator(nn.Module):
    """G_S: a U-Net with instance norm, and dropout on its two deepest levels."""

    def __init__(self, inputs: int, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        layer = partial(conv, norm=InstanceNorm)
        self.downs = nn.ModuleList(
            nn.Sequential(layer(a, b), layer(b, b), nn.Dropout(dropout * (i >= len(widths) - 2)))
            for i, (a, b) in enumerate(pairwise([inputs, *widths]))
        )
        climb = list(pairwise(reversed(widths)))
        self.ups = nn.ModuleList(layer(a, b) for a, b in climb)
        self.joins = nn.ModuleList(nn.Sequential(layer(2 * b, b), layer(b, b)) for _, b in climb)
        self.head = conv(widths[0], len(CLASSES), slope=None)

    def forward(self, x: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for down in self.downs:
            levels.append(x := down(F.max_pool2d(x, 2) if levels else x))
        for skip, up, join in zip(reversed(levels[:-1]), self.ups, self.joins):
            x = join(torch.cat([skip, up(F.interpolate(x, skip.shape[-2:]))], 1))
        return self.head(x).float()


def control_points(count: int) -> Tensor:
    """2×n×n: (x, y) at rest."""
    line = torch.linspace(-REACH, REACH, count)
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))


def spline_basis(count: int, size: Sequence[int]) -> Tensor:
    """n²×H×W: how far each pixel follows each control point. A thin-plate spline is linear in its points."""
    points = control_points(count).flatten(1).T.double()

    def terms(at: Tensor) -> Tensor:
        squared = (at[:, None] - points).square().sum(2)
        return torch.cat([torch.xlogy(squared, squared), torch.ones_like(at[:, :1]), at], 1)

    bending = terms(points)
    system = torch.cat([bending, F.pad(bending[:, -3:].T, [0, 3])])
    pixels = identity_grid(torch.empty(*size))[0].flatten(1).T.double()
    return (terms(pixels) @ system.inverse()[:, :-3]).T.reshape(-1, *size).float()


class GeometricMatching(nn.Module):
    """Correlates the person's features with the garment's, and regresses a thin-plate spline from that."""

    rest: Tensor
    basis: Tensor

    def __init__(self, inputs: int, size: Sequence[int], widths: Sequence[int], grid: int) -> None:
        super().__init__()
        layer, deep = partial(conv, norm=nn.BatchNorm2d), widths[-1]

        def extractor(channels: int) -> nn.Sequential:
            halvings = [layer(a, b, 4, 2) for a, b in pairwise([channels, *widths])]
            return nn.Sequential(*halvings, layer(deep, deep), conv(deep, deep))

        self.person, self.garment = extractor(inputs), extractor(3)
        rows, columns = (side // 2 ** len(widths) for side in size)
        steps = pairwise([rows * columns, deep, deep // 2, deep // 4, deep // 8])
        self.regression = nn.Sequential(*(layer(a, b, *((4, 2) if i < 2 else ())) for i, (a, b) in enumerate(steps)))
        self.theta = nn.Linear(deep // 8 * (rows // 4) * (columns // 4), 2 * grid**2)
        for parameter in self.theta.parameters():
            nn.init.zeros_(parameter)
        self.register_buffer("rest", control_points(grid))
        self.register_buffer("basis", spline_basis(grid, [side // 2 for side in size]))

    def forward(self, person: Tensor, garment: Tensor) -> tuple[Tensor, Tensor]:
        """The flow, and the moved control points."""
        p, g = F.normalize(self.person(person).float()), F.normalize(self.garment(garment).float())
        correlation = (p.flatten(2).mT @ g.flatten(2)).unflatten(2, g.shape[-2:])
        theta = self.theta(self.regression(correlation).flatten(1)).float().unflatten(1, self.rest.shape)
        theta = TRAVEL * (theta / TRAVEL).tanh()
        return (theta.flatten(2)[..., None, None] * self.basis).sum(2), self.rest + theta


def second_order_constraint(points: Tensor) -> Tensor:
    """L_const: each inner control point should lie in line with its two neighbours, and as far from either."""
    total = points.new_zeros(())
    for axis, inner in ((2, points[..., 1:-1]), (3, points[..., 1:-1, :])):
        steps = inner.diff(dim=axis)
        before, after = (steps.narrow(axis, start, steps.shape[axis] - 1) for start in (0, 1))
        slopes = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]  # Cross-multiplied: a column's is infinite.
        total = total + ((before.norm(dim=1) - after.norm(dim=1)).abs() + slopes.abs()).mean()
    return total


class VitonHDWarper(Segmenter):
    """The person's channels are S_a, P and I_a."""

    person_channels = len(CLASSES) + 6

    def __init__(
        self,
        size: Sequence[int] = SIZE,
        widths: Sequence[int] = (64, 128, 256, 512, 1024),
        matching_widths: Sequence[int] = (64, 128, 256, 512),
        grid: int = 5,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(size)
        self.segmentation = SegmentationGenerator(4 + len(CLASSES) + 3 + 1, widths, dropout)
        self.matching = GeometricMatching(7, size, matching_widths, grid)

    def body(self, batch: TryOnBatch) -> Tensor:
        return torch.cat([skeleton(batch.pose, self.size), rescale(batch.agnostic, self.size)], 1)

    def hidden(self, logits: Tensor) -> Tensor:
        return (logits.argmax(1, keepdim=True) != UPPER).float()

    def forward(self, garment: Tensor, person: Tensor) -> Conditions:
        noise = (torch.randn_like if self.training else torch.zeros_like)(garment[:, :1])
        logits = self.segmentation(torch.cat([garment, person[:, :-3], noise], 1))
        flow, points = self.matching(torch.cat([1 - self.hidden(logits), person[:, -6:]], 1), garment[:, :3])
        return Conditions([flow], logits, points)
