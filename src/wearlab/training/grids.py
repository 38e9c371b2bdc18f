"""Sample grids."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchvision.utils import make_grid

from wearlab.nn.pixels import rescale, to_uint8


def grid(rows: Sequence[Tensor]) -> np.ndarray:
    """uint8 HWC from rows of B3HW pictures in [-1, 1], all brought to the size of the first."""
    tiles = torch.cat([to_uint8(rescale(row.float(), rows[0].shape[-2:])) for row in rows])
    return make_grid(tiles, nrow=len(rows[0]), pad_value=255).permute(1, 2, 0).cpu().numpy()
