"""glasses/best's own losses."""

from torch import Tensor


def changed_area(after: Tensor, before: Tensor) -> Tensor:
    """Roughly the share of pixels that changed. L1 would make black frames the dearest thing to remove."""
    change = (after - before).abs().mean(1)
    return (change / (change + 0.08)).sum() / max(change.numel(), 1)
