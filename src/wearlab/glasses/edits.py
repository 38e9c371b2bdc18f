"""Using a trained editor to put glasses on bare faces."""

import torch
from torch import Tensor

from wearlab.glasses.editors import AttGAN, StarGAN
from wearlab.glasses.geometry import eye_region
from wearlab.nn.pixels import rescale

# A short run's "residual" editor draws faintly. AttGAN answers to a stronger attribute, and StarGAN to a gain on its
# change. Both were chosen on validation faces; beyond them, frames smear.
ATTRIBUTE, GAIN = 1.5, 1.5


def put_glasses_on(editor: AttGAN | StarGAN, size: int, faces: Tensor, eyes_only: bool = True) -> Tensor:
    """Run an editor trained at `size`. Editors also change beards, skin and hair; `eyes_only` keeps that out."""
    attribute, gain = 1.0, 1.0
    if editor.head.output == "residual":
        attribute, gain = (ATTRIBUTE, 1.0) if isinstance(editor, AttGAN) else (1.0, GAIN)
    small = rescale(faces, (size, size))
    # Only the change is enlarged, so the face keeps its own detail.
    change = gain * rescale(editor(small, faces.new_full((len(faces), 1), attribute)).image - small, faces.shape[-2:])
    region = torch.from_numpy(eye_region(faces.shape[-1])).to(faces) if eyes_only else 1
    return (faces + change * region).clamp(-1, 1)
