"""Named ways of scoring images. They differ by more than methods do: never rank across them."""

from dataclasses import dataclass
from typing import Literal

from wearlab.io.errors import unknown


@dataclass(frozen=True)
class Protocol:
    grey_ssim: bool
    ssim_border: Literal["cropped", "reflected"]
    lpips_trunk: Literal["vgg", "alex", "squeeze"]
    lpips_size: tuple[int, int] | None
    fid_resize: Literal["torch-fidelity", "clean-fid"]
    resize_filter: Literal["bicubic", "bilinear", "lanczos"]  # For photos and outputs of another size.


PROTOCOLS = {
    "wearlab": Protocol(False, "cropped", "vgg", None, "torch-fidelity", "bicubic"),
    # After evaluate.py in github.com/sangyun884/HR-VITON, which leaves FID to another tool.
    "hr-viton": Protocol(True, "cropped", "alex", (128, 128), "torch-fidelity", "bilinear"),
    # After eval.py in github.com/Zheng-Chong/CatVTON. The torchmetrics of its day, before 1.4.2, cropped the border.
    "catvton": Protocol(False, "cropped", "squeeze", None, "clean-fid", "lanczos"),
}


def protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
