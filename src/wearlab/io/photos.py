"""A user's photo on its way through an edit. Untouched pixels, colour, transparency and dpi survive; no more."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms, JpegImagePlugin

from wearlab.io.colour import GAMUTS, SRGB, code_points, colour_profile
from wearlab.io.encoding import DEEP_FORMATS, Dpi, bare_jpeg, is_lossless_webp, read_deep, write_deep
from wearlab.io.errors import WearlabError
from wearlab.io.files import atomic
from wearlab.io.images import SUFFIXES, Source, name_of, on_white, open_image, split_alpha

Window = tuple[slice, slice]

WITH_PROFILE = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF")
WRITTEN = (*WITH_PROFILE, "BMP", "GIF", "JPEG2000", "PPM", "TGA")
LOSSY = ("JPEG", "MPO", "HEIF", "AVIF")
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 0x011A, 0x011B, 0x0128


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

    @property
    def dpi(self) -> Dpi:
        exif = self.image.getexif()
        scale = 2.54 if exif.get(RESOLUTION_UNIT) == 3 else 1
        try:
            x, y = map(float, self.image.info.get("dpi") or (scale * exif[tag] for tag in (X_RESOLUTION, Y_RESOLUTION)))
        except KeyError, TypeError, ValueError, ZeroDivisionError:
            return None
        # Pillow reports 1 for a TIFF that states none.
        return ((y, x) if self.image.info["turned"] > 4 else (x, y)) if all(1 < v < 65535 for v in (x, y)) else None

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
        if dpi := self.dpi:
            image.info["dpi"] = dpi
        return image

    def save(self, path: Path) -> None:
        encoded = self.encode(output_format(path))
        with atomic(path) as draft:
            draft.write_bytes(encoded)

    def encode(self, kind: str) -> bytes:
        if kind == "JPEG" and (same := self._same_jpeg()):
            return same
        image = self.result()
        recolour = kind not in WITH_PROFILE and image.info.pop("icc_profile", None)
        options: dict[Any, Any] = image.info | self._options(kind, image)
        if recolour:  # With no place for a profile, the pixels must be sRGB.
            image = Image.merge(
                "RGBA" if self.alpha else "RGB", [*Image.fromarray(self.colours).split(), *filter(None, [self.alpha])]
            )
        elif (deep := self._deep_pixels(image) if kind in DEEP_FORMATS else None) is not None:
            return write_deep(deep, kind, options)
        if self.alpha and kind in ("JPEG", "PPM"):
            image = on_white(image.convert("RGB"), self.alpha)
        elif kind == "GIF" and self.image.mode == "P":  # A new palette would shift every colour.
            edits, image = image.convert("RGB").quantize(palette=self.image), self.image.copy()
            image.info = {key: value for key, value in image.info.items() if key == "transparency"}
            if self.edited is not None:
                image.paste(edits, mask=Image.fromarray(self.edited))
        elif kind == "BMP" and image.mode == "LA":
            image = image.convert("RGBA")
        buffer = io.BytesIO()
        try:
            image.save(buffer, kind, **options)
        except (OSError, ValueError, RuntimeError) as error:
            raise WearlabError(f"{self.name} cannot be saved as {kind} ({error}). Save it as a PNG.") from error
        return buffer.getvalue()

    def _options(self, kind: str, result: Image.Image) -> dict[str, Any]:
        own = self.image
        if kind == "JPEG" and own.format in ("JPEG", "MPO") and own.mode == result.mode:
            # Its own tables, under which blocks that we left alone come through almost unchanged.
            return {"qtables": own.quantization, "subsampling": JpegImagePlugin.get_sampling(own)}  # type: ignore[attr-defined]
        if kind in ("PNG", "TIFF"):
            return {"compress_level": 3} if kind == "PNG" else {"compression": "tiff_adobe_deflate"}
        options: dict[str, Any] = {"quality": 95}
        if kind == "WEBP" and (is_lossless_webp(self._stored()) if own.format == "WEBP" else own.format not in LOSSY):
            options = {"lossless": True, "exact": True}
        primaries, curve = code_points(own)
        if kind == "HEIF" and primaries in GAMUTS:  # As it was labelled, in place of the profile that we made for it.
            options |= {"icc_profile": None, "color_primaries": primaries, "transfer_characteristics": curve}
            options |= {"matrix_coefficients": 6, "full_range_flag": 1}
        if kind in ("WEBP", "HEIF", "AVIF") and (dpi := self.dpi):  # They have no field of their own for it.
            exif = Image.Exif()
            exif.update({X_RESOLUTION: dpi[0], Y_RESOLUTION: dpi[1], RESOLUTION_UNIT: 2})
            options["exif"] = exif.tobytes()
        return options

    def _stored(self) -> bytes:
        return b"" if isinstance(self.source, Image.Image) else Path(self.source).read_bytes()

    def _same_jpeg(self) -> bytes | None:
        """An unedited, upright JPEG keeps its compressed data: encoding it again would change every pixel."""
        edited = self.edited is not None and self.edited.any()
        if self.image.format not in ("JPEG", "MPO") or self.image.info["turned"] > 1 or edited:
            return None
        stripped = bare_jpeg(self._stored(), self.dpi)
        try:
            same = Image.open(io.BytesIO(stripped), formats=["JPEG"]).tobytes() == self.image.tobytes()
        except OSError:
            return None
        return stripped if same else None

    def _deep_pixels(self, result: Image.Image) -> np.ndarray | None:
        """Pillow holds colour in 8 bits, so a deeper file is read again, and only its edited pixels are replaced."""
        data = self._stored() if self.image.format in DEEP_FORMATS and self.image.mode != "CMYK" else b""
        pixels = read_deep(data, self.image, self.image.info["turned"]) if data else None
        if pixels is None or pixels.shape[:2] != self.colours.shape[:2]:
            return None
        if self.edited is not None:
            pixels = pixels.repeat(3, 2) if pixels.shape[2] == 1 and result.mode != "L" else pixels
            new = np.asarray(result.convert("RGB"))[self.edited].astype(np.uint16) * 257
            pixels[self.edited, :3] = new[:, : pixels.shape[2]]
        return pixels


def output_format(path: Path) -> str:
    if (kind := SUFFIXES.get(path.suffix.lower(), "")) not in WRITTEN:
        raise WearlabError(f"Cannot tell which format {path} should have. End its name with .jpg, .png or the like.")
    return kind


def result_name(path: Path) -> Path:
    """The same name, with `.png` added if its format is one that is only read."""
    return path if SUFFIXES.get(path.suffix.lower()) in WRITTEN else path.with_name(f"{path.name}.png")
