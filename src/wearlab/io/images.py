"""The one image reader: training, scoring and the photo pipelines all see the same upright sRGB pixels."""

import io
import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from wearlab.io.errors import WearlabError
from wearlab.io.files import atomic

pillow_heif.register_heif_opener()

Source = str | os.PathLike[str] | Image.Image
Size = tuple[int, int]  # height, width

MAX_PIXELS = 210_000_000  # Phone cameras reach 200 megapixels.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)
SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif"), "JPEG"),
    **dict.fromkeys((".heic", ".heif"), "HEIF"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **{".png": "PNG", ".webp": "WEBP", ".bmp": "BMP"},
}
ORIENTATION = 0x0112
SRGB = ImageCms.createProfile("sRGB")


def name_of(source: Source) -> str:
    return (getattr(source, "filename", "") or "the image") if isinstance(source, Image.Image) else os.fspath(source)


def open_image(source: Source) -> Image.Image:
    """The decoded, upright image in its own colour mode."""
    name = name_of(source)
    too_large = f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    try:
        with ExitStack() as stack:
            image = source
            if not isinstance(image, Image.Image):  # Given a name, Pillow maps a rotated TIFF with its sides swapped.
                image = Image.open(stack.enter_context(Path(image).open("rb")), formats=[*set(SUFFIXES.values())])
            if image.width * image.height > MAX_PIXELS:
                raise WearlabError(too_large)
            image.load()
        rotation = image.getexif().get(ORIENTATION, 1)
        image = image.copy() if image is source else image
        if rotation != 1:
            # Pillow writes the other tags out again as it turns the picture, and fails on any that a camera mistyped.
            for key in ("exif", "Raw profile type exif"):
                image.info.pop(key, None)
            image.getexif()[ORIENTATION] = rotation
            ImageOps.exif_transpose(image, in_place=True)
        return image
    except Image.DecompressionBombError as error:
        raise WearlabError(too_large) from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise WearlabError(f"Cannot open {name}: {error.strerror}. Check the path.") from error
    except Image.UnidentifiedImageError as error:
        raise WearlabError(f"{name} is not a JPEG, PNG, WebP, HEIC, TIFF or BMP image. Save it as one.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise WearlabError(f"{name} is damaged ({error}). Replace it with a whole copy.") from error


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


def split_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """8-bit sRGB colours, and the transparency if there is any."""
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey instead of scaling it.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB"), None
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    profile = colour_profile(image)
    plain = image.convert({"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB" if alpha is None else "RGBA"))
    managed = ImageCms.profileToProfile(plain, profile, SRGB, outputMode="RGB") if profile else None
    return managed or plain.convert("RGB"), alpha


def on_white(colours: Image.Image, alpha: Image.Image | None) -> Image.Image:
    return colours if alpha is None else Image.composite(colours, Image.new("RGB", colours.size, "white"), alpha)


def read_rgb(source: Source) -> np.ndarray:
    """uint8 HWC in sRGB, with transparency laid on white."""
    return np.array(on_white(*split_alpha(open_image(source))))


def read_mask(source: Source) -> np.ndarray:
    """uint8 HW, 0 or 255. Masks come as JPEGs, so they are thresholded."""
    colours, alpha = split_alpha(open_image(source))
    grey = np.asarray(colours.convert("L"))
    return ((grey if alpha is None else np.minimum(grey, np.asarray(alpha))) > 127).astype(np.uint8) * 255


def resize(pixels: np.ndarray, size: Size, resample: Image.Resampling = Image.Resampling.BICUBIC) -> np.ndarray:
    """Antialiased; labels take `Image.Resampling.NEAREST`."""
    if pixels.shape[:2] == tuple(size):
        return pixels
    return np.array(Image.fromarray(pixels).resize((size[1], size[0]), resample))


def write_image(path: Path, pixels: np.ndarray | Image.Image) -> None:
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    with atomic(path) as draft:
        image.save(draft, SUFFIXES[path.suffix.lower()], quality=95, compress_level=1)


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    """Image files by name, without hidden ones such as macOS's `._` companions."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=False):
        folders[:] = [name for name in folders if recursive and not name.startswith((".", "__MACOSX"))]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in SUFFIXES]
    return sorted(found, key=str)
