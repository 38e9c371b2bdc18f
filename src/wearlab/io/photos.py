"""A user's photo on its way through an edit. Untouched pixels, colour and transparency survive; metadata does not."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms, JpegImagePlugin

from wearlab.io.errors import WearlabError
from wearlab.io.files import atomic
from wearlab.io.images import (
    ORIENTATION,
    SRGB,
    SUFFIXES,
    Source,
    colour_profile,
    name_of,
    on_white,
    open_image,
    split_alpha,
)

Window = tuple[slice, slice]


class Photo:
    def __init__(self, source: Source) -> None:
        self.source, self.name = source, name_of(source)
        self.image = open_image(source)
        colours, self.alpha = split_alpha(self.image)
        self.colours = np.array(colours)  # sRGB, with the edits.
        self.seen = self.colours if self.alpha is None else np.array(on_white(colours, self.alpha))  # For networks.
        self.edited: np.ndarray | None = None  # HW bool

    @property
    def grey(self) -> bool:
        return self.image.mode in ("1", "L", "LA") or self.image.mode.startswith("I")

    def blend(self, window: Window, pixels: np.ndarray, weight: np.ndarray) -> None:
        """Mix uint8 sRGB `pixels` into a window by a float32 HW weight. Where that is 0, nothing changes."""
        if self.edited is None:
            self.edited = np.zeros(self.colours.shape[:2], bool)
        before = np.ascontiguousarray(self.colours[window])
        after = cv2.blendLinear(pixels, before, weight, 1 - weight)
        changed = (weight > 0) & (cv2.cvtColor(cv2.absdiff(after, before), cv2.COLOR_RGB2GRAY) > 0)
        self.colours[window] = cv2.copyTo(after, changed.view(np.uint8), before)
        self.edited[window] |= changed

    def result(self) -> Image.Image:
        """Upright. RGB stays in its own colour space, with its profile; other modes come back as sRGB."""
        profile = colour_profile(self.image) if self.image.mode in ("RGB", "RGBA", "P") else None
        image = Image.fromarray(self.colours)
        if profile:
            image, edits = self.image.convert("RGB" if self.alpha is None else "RGBA").convert("RGB"), image
            if self.edited is not None and (box := (mask := Image.fromarray(self.edited)).getbbox()):
                patch = ImageCms.profileToProfile(edits.crop(box), SRGB, profile)
                image.paste(patch or edits.crop(box), box, mask.crop(box))
        elif self.grey and (self.colours[..., :1] == self.colours).all():
            image = image.getchannel(0)
        if self.alpha is not None:
            image.putalpha(self.alpha)
        image.info = {"icc_profile": self.image.info["icc_profile"]} if profile else {}
        return image

    def save(self, path: Path) -> None:
        encoded = self.encode(output_format(path))
        with atomic(path) as draft:
            draft.write_bytes(encoded)

    def encode(self, kind: str) -> bytes:
        image, options = self.result(), dict[str, Any](quality=95)
        if kind == "JPEG":
            if self.image.format in ("JPEG", "MPO") and (same := self._same_jpeg()):
                return same
            if self.image.format in ("JPEG", "MPO") and self.image.mode == image.mode:
                # Its own tables, under which blocks that we left alone come through almost unchanged.
                tables = self.image.quantization  # type: ignore[attr-defined]
                options = {"qtables": tables, "subsampling": JpegImagePlugin.get_sampling(self.image)}
            image = on_white(image.convert("RGB"), self.alpha) if self.alpha else image
        elif kind in ("PNG", "TIFF"):
            if deep := self._sixteen_bits(image, kind):
                return deep
            options = {"compress_level": 3} if kind == "PNG" else {"compression": "tiff_adobe_deflate"}
        elif kind == "BMP":  # It holds no profile, so its pixels must be sRGB.
            image = (
                Image.merge("RGBA", [*Image.fromarray(self.colours).split(), self.alpha])
                if self.alpha
                else Image.fromarray(self.colours)
            )
        if (
            icc := colour_profile(self.image)
            and self.image.mode in ("RGB", "RGBA", "P")
            and self.image.info["icc_profile"]
        ):
            options["icc_profile"] = icc
        buffer = io.BytesIO()
        image.save(buffer, kind, **options)
        return buffer.getvalue()

    def _stored(self) -> tuple[bytes, int]:
        """The file's bytes and rotation tag."""
        if isinstance(self.source, Image.Image):
            return b"", 1
        with Image.open(self.source) as stored:
            return Path(self.source).read_bytes(), stored.getexif().get(ORIENTATION, 1)

    def _same_jpeg(self) -> bytes | None:
        """An unedited, upright JPEG keeps its compressed data: encoding it again would change every pixel."""
        data, orientation = self._stored()
        if not data or orientation > 1 or (self.edited is not None and self.edited.any()):
            return None
        kept, at = [data[:2]], 2
        while data[at : at + 1] == b"\xff" and data[at + 1] != 0xDA:  # Each segment up to the picture's own data.
            segment = data[at : at + 2 + int.from_bytes(data[at + 2 : at + 4])]
            describes_colour = segment[4:].startswith((b"ICC_PROFILE", b"Adobe")) or (segment[4:8], len(segment)) == (
                b"JFIF",
                18,
            )
            if segment[1] < 0xE0 or describes_colour:
                kept.append(segment)
            at += len(segment)
        # Phones append previews and video after the end marker.
        stripped = b"".join([*kept, data[at : data.find(b"\xff\xd9", at) + 2]])
        try:
            return stripped if Image.open(io.BytesIO(stripped)).tobytes() == self.image.tobytes() else None
        except OSError:
            return None

    def _sixteen_bits(self, result: Image.Image, kind: str) -> bytes | None:
        """Pillow holds colour in 8 bits, so a 16-bit file goes through OpenCV, with only its edited pixels replaced."""
        data, orientation = self._stored() if self.image.format in ("PNG", "TIFF") else (b"", 1)
        deep = data and (
            data[24] == 16 if self.image.format == "PNG" else 16 in getattr(self.image, "tag_v2", {}).get(258, ())
        )
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if deep else None
        if pixels is None or pixels.dtype != np.uint16 or orientation > 1 or (kind == "TIFF" and result.info):
            return None
        if self.edited is not None:
            pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 and result.mode != "L" else pixels
            new = np.asarray(result.convert("RGB"))[self.edited].astype(np.uint16) * 257
            if pixels.ndim == 2:
                pixels[self.edited] = new[:, 0]
            else:
                pixels[self.edited, :3] = new[:, ::-1]
        profiles = [np.frombuffer(icc, np.uint8) for icc in result.info.values()]
        kinds = [cv2.IMAGE_METADATA_ICCP] * len(profiles)
        return cv2.imencodeWithMetadata(f".{kind.lower()}", pixels, kinds, profiles)[1].tobytes()


def output_format(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise WearlabError(
            f"Cannot tell which format {path} should have. End its name with one of {' '.join(SUFFIXES)}."
        )
    return SUFFIXES[path.suffix.lower()]
