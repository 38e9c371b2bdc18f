"""tryon/best's own losses."""

from torch import Tensor

from wearlab.tryon.flow import positions


def unfold(flow: Tensor, region: Tensor, least: float = 0.35) -> Tensor:
    """Ours: how far each step across, or down, falls short of `least` pixels the same way in the source.

    Eq. 9's distance has no sign, so a warp that has once doubled back on itself can stay so, and mirror the print.
    """
    x, y = positions(flow).split(1, 1)
    across, down = (least - x.diff(dim=3)).relu() * region[..., 1:], (least - y.diff(dim=2)).relu() * region[..., 1:, :]
    return (across.sum() + down.sum()) / region.sum().clamp(min=1)


def masked_l1(a: Tensor, b: Tensor, mask: Tensor) -> Tensor:
    return ((a - b).abs() * mask).sum() / (a.shape[1] * mask.sum()).clamp(min=1)
