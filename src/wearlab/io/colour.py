"""What a photo's numbers mean as colours: its ICC profile, or the code points that HEIC and AVIF use instead."""

import io
import re
import struct
from typing import IO

from PIL import Image, ImageCms

SRGB = ImageCms.createProfile("sRGB")
# By ITU-T H.273's code points: each wide gamut's red, green and blue in XYZ under D50, and the HDR transfer curves.
GAMUTS = {
    9: ("Rec. 2020", ((0.67348, 0.27904, -0.00194), (0.16566, 0.67534, 0.02998), (0.12505, 0.04561, 0.79684))),
    12: ("Display P3", ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407))),
}
HDR_CURVES = {16: "PQ", 18: "HLG"}
UNSPECIFIED = 2


def code_points(image: Image.Image, file: IO[bytes] | None = None) -> tuple[int, int]:
    """The primaries and the transfer curve."""
    if stated := image.info.get("nclx_profile"):
        return stated["color_primaries"], stated["transfer_characteristics"]
    if file and image.format == "AVIF":  # Pillow does not pass them on.
        file.seek(0)
        if box := re.search(rb"colrnclx(....)", file.read(2**16), re.DOTALL):
            return struct.unpack(">HH", box[1])
    return UNSPECIFIED, UNSPECIFIED


def gamut_profile(primaries: int) -> bytes:
    """sRGB's profile with other primaries. Pillow has no call that builds one."""
    name, colours = GAMUTS[primaries]
    data = bytearray(ImageCms.ImageCmsProfile(SRGB).tobytes())
    for tag, colour in zip((b"rXYZ", b"gXYZ", b"bXYZ"), colours):
        (offset,) = struct.unpack_from(">I", data, data.index(tag) + 4)
        struct.pack_into(">3i", data, offset + 8, *(round(value * 65536) for value in colour))
    old = "sRGB built-in"
    data = data.replace(old.encode("utf-16-be"), name.ljust(len(old)).encode("utf-16-be"))
    return bytes(data.replace(b"chrm", b"none", 1))  # That optional tag repeats sRGB's primaries.


def colour_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """The embedded profile, if it describes this image's colours; editors often leave a stale one behind."""
    if not image.info.get("icc_profile"):
        return None
    mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        ImageCms.buildTransform(profile, SRGB, mode, "RGB")  # Fails on another colour space, or a cut-off profile.
    except OSError, ImageCms.PyCMSError:
        return None
    return profile
