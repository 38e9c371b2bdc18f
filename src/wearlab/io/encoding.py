"""The forms of a photo that Pillow cannot write: a JPEG's own compressed data, and more than 8 bits a colour."""

import io
import struct
import zlib
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import Image, TiffImagePlugin

Dpi = tuple[float, float] | None

DEEP_FORMATS = {"PNG": ".png", "TIFF": ".tif", "HEIF": ".heic", "JPEG2000": ".jp2", "PPM": ".pnm"}


def bare_jpeg(data: bytes, dpi: Dpi) -> bytes:
    """The same compressed picture, with only the segments that say how to show it."""
    kept, at = [], 2
    while data[at : at + 1] == b"\xff" and data[at + 1] != 0xDA:  # Each segment up to the picture's own data.
        segment = data[at : at + 2 + int.from_bytes(data[at + 2 : at + 4])]
        if segment[1] < 0xE0 or segment[4:].startswith((b"ICC_PROFILE", b"Adobe")):
            kept.append(segment)
        at += len(segment)
    if dpi or data[6:10] == b"JFIF":  # Written anew: the old one may hold a thumbnail, or leave the dpi to EXIF.
        density = struct.pack(">BHH", bool(dpi), *map(round, dpi or (1, 1)))
        kept.insert(0, b"\xff\xe0\x00\x10JFIF\x00\x01\x01" + density + b"\x00\x00")
    # Phones append previews and video after the end marker.
    return b"".join([data[:2], *kept, data[at : data.find(b"\xff\xd9", at) + 2]])


def is_lossless_webp(data: bytes) -> bool:
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return data[at : at + 4] == b"VP8L"


def read_deep(data: bytes, image: Image.Image, orientation: int) -> np.ndarray | None:
    """Upright uint16 HWC, in RGB order, if the file that `image` came from has more than 8 bits."""
    if image.format == "HEIF":
        if image.info["bit_depth"] == 8:
            return None
        return np.atleast_3d(np.array(pillow_heif.open_heif(data, convert_hdr_to_8bit=False)))
    shallow = (image.format == "PNG" and data[24] != 16) or 8 in getattr(image, "tag_v2", {}).get(258, ())
    pixels = None if shallow else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype != np.uint16:
        return None
    pixels = _swap_red_and_blue(np.atleast_3d(pixels))
    if image.format == "PNG":  # OpenCV turns only a TIFF itself.
        pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
        pixels = pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return np.ascontiguousarray(pixels)


def write_deep(pixels: np.ndarray, kind: str, options: dict[str, Any]) -> bytes:
    """`options` are those that Pillow would get."""
    (height, width, channels), buffer = pixels.shape, io.BytesIO()
    icc, dpi = options.get("icc_profile"), options.get("dpi")
    if kind == "HEIF":
        mode = {1: "I;16", 3: "RGB;16", 4: "RGBA;16"}[channels]
        pillow_heif.encode(mode, (width, height), pixels.tobytes(), buffer, **options)
    elif kind == "TIFF":  # OpenCV writes no profile into one.
        strip, tags = zlib.compress(pixels.astype("<u2").tobytes(), 3), TiffImagePlugin.ImageFileDirectory_v2()
        tags.update({256: width, 257: height, 258: (16,) * channels, 259: 8, 262: 1 + (channels > 1), 273: 0})
        tags.update({277: channels, 278: height, 279: len(strip)} | ({338: 2} if channels == 4 else {}))
        tags.update(({34675: icc} if icc else {}) | ({282: dpi[0], 283: dpi[1], 296: 2} if dpi else {}))
        tags.save(buffer)
        buffer.write(strip)
    else:
        data = cv2.imencode(DEEP_FORMATS[kind], _swap_red_and_blue(pixels))[1].tobytes()
        chunks = [b"iCCPICC\0\0" + zlib.compress(icc)] if icc else []
        chunks += [b"pHYs" + struct.pack(">IIB", *(round(value / 0.0254) for value in dpi), 1)] if dpi else []
        added = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
        return data[:33] + added + data[33:] if kind == "PNG" else data  # After the signature and the header.
    return buffer.getvalue()


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.shape[2] > 2 else pixels
