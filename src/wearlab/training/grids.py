"""Sample grids."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor
from torchvision.utils import make_grid

from wearlab.nn.pixels import rescale, to_uint8


def grid(rows: Mapping[str, Tensor] | Sequence[Tensor]) -> np.ndarray:
    """uint8 HWC from rows of B3HW pictures in [-1, 1], at the first one's size. A mapping's keys label its rows."""
    pictures = list(rows.values() if isinstance(rows, Mapping) else rows)
    tiles = torch.cat([to_uint8(rescale(row.float(), pictures[0].shape[-2:])) for row in pictures])
    sheet = make_grid(tiles, nrow=len(pictures[0]), pad_value=255).permute(1, 2, 0).cpu().numpy()
    if not isinstance(rows, Mapping):
        return sheet
    height = len(sheet) / len(rows)
    font = ImageFont.load_default(max(12, height // 14))
    margin = Image.new("RGB", (round(max(map(font.getlength, rows))) + 16, len(sheet)), "white")
    for place, label in enumerate(rows):
        ImageDraw.Draw(margin).text((8, (place + 0.5) * height), label, "black", font, anchor="lm")
    return np.hstack([np.asarray(margin), sheet])
