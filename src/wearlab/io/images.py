"""The one image reader: training, scoring and the photo pipelines all see the same upright sRGB pixels."""

import os
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, ImageSequence

from wearlab.io.colour import GAMUTS, HDR_CURVES, SRGB, code_points, colour_profile, gamut_profile
from wearlab.io.errors import WearlabError
from wearlab.io.files import atomic

pillow_heif.register_heif_opener()

Source = str | os.PathLike[str] | Image.Image
Size = tuple[int, int]  # height, width

MAX_PIXELS = 210_000_000  # Phone cameras reach 200 megapixels.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)
# Pillow hands EPS to Ghostscript, and an IPTC file may wrap one. The others it can only recognise.
UNREAD = ("EPS", "IPTC", "WMF", "BUFR", "GRIB", "HDF5", "MPEG")
SUFFIXES = {suffix: kind for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
SUFFIXES = {suffix: kind for suffix, kind in SUFFIXES.items() if kind not in UNREAD} | {".mpo": "JPEG"}
FORMATS = [kind for kind in Image.ID if kind not in UNREAD]
ORIENTATION = 0x0112


def name_of(source: Source) -> str:
    return (getattr(source, "filename", "") or "the image") if isinstance(source, Image.Image) else os.fspath(source)


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    """The image, not yet decoded, once its header has passed."""
    name = name_of(source)
    too_large = f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    try:
        with ExitStack() as stack:
            image, file = source, None
            if not isinstance(image, Image.Image):  # Given a name, Pillow maps a rotated TIFF with its sides swapped.
                image = Image.open(file := stack.enter_context(Path(image).open("rb")), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise WearlabError(too_large)
            if file and (count := _pictures_in(image)) > 1:  # A caller's own image is at the frame that they chose.
                raise WearlabError(f"{name} holds {count} frames or pages. Save each one that you want as a photo.")
            primaries, curve = code_points(image, file)
            if curve in HDR_CURVES or image.mode == "F":
                form = HDR_CURVES.get(curve, "floating-point")
                raise WearlabError(f"{name} is an HDR image ({form}). Export it in standard dynamic range.")
            if primaries in GAMUTS and not image.info.get("icc_profile"):
                image = image if file else image.copy()
                image.info["icc_profile"] = gamut_profile(primaries)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise WearlabError(too_large) from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise WearlabError(f"Cannot open {name}: {error.strerror}. Check the path.") from error
    except Image.UnidentifiedImageError as error:
        raise WearlabError(f"{name} is not a JPEG, PNG, HEIC or other image that we read. Save it as one.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError) as error:
        raise WearlabError(f"{name} is damaged ({error}). Replace it with a whole copy.") from error


def _pictures_in(image: Any) -> int:
    """Previews, layers, and a phone's depth and gain maps belong to the one picture."""
    if getattr(image, "n_frames", 1) == 1 or image.format == "PSD":
        return 1
    if image.format == "MPO" and not any("Multi-Frame" in e["Attribute"]["MPType"] for e in image.mpinfo[0xB002]):
        return 1
    main, area, mode = image.tell(), image.width * image.height, image.mode
    if image.format == "TIFF":  # NewSubfileType marks previews and masks.
        count = 1 + sum(page.tell() > 0 and not page.tag_v2.get(254, 0) & 5 for page in ImageSequence.Iterator(image))  # type: ignore[attr-defined]
    elif image.format in ("HEIF", "MPO"):
        count = sum(f.width * f.height >= area and f.mode == mode for f in ImageSequence.Iterator(image))
    else:
        return image.n_frames
    image.seek(main)
    return count


def check_image(path: Path) -> None:
    """Refuse what can be refused from the header alone."""
    with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning), _opened(path):
        pass


def open_image(source: Source) -> Image.Image:
    """The decoded, upright image in its own colour mode. `info["turned"]` is the rotation tag that it had."""
    with _opened(source) as image:
        stored = image.getexif().get(ORIENTATION, 1) if image.format == "TIFF" else 1  # Loading turns a TIFF.
        image.load()
        rotation = image.getexif().get(ORIENTATION, 1)
        image = image.copy() if image is source else image
        if rotation != 1:
            # Pillow writes the other tags out again as it turns the picture, and fails on any that a camera mistyped.
            for key in ("exif", "Raw profile type exif"):
                image.info.pop(key, None)
            image.getexif()[ORIENTATION] = rotation
            ImageOps.exif_transpose(image, in_place=True)
        image.info["turned"] = next((tag for tag in (rotation, stored) if tag in range(2, 9)), 1)
        return image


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


def read_thumbnail(path: Path, size: Size) -> np.ndarray:
    """As `read_rgb`, at this size. A JPEG is decoded no more finely than that needs."""
    with _opened(path) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft(None, (4 * max(size),) * 2)
        image.load()
    return resize(read_rgb(image), size, Image.Resampling.BOX)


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


def search_folder(folder: Path, recursive: bool = True) -> tuple[list[Path], list[Path]]:
    """Image files by name, and all else that was passed over, except for the hidden files that systems leave behind."""
    images: list[Path] = []
    others: list[Path] = []
    pending, seen = deque([folder]), set(folder.resolve().parents)  # A link upwards would take in the neighbours.
    while pending:
        parent = pending.popleft()
        if parent.resolve() in seen or not os.access(parent, os.R_OK | os.X_OK) or not parent.is_dir():
            others.append(parent)
            continue
        seen.add(parent.resolve())
        with os.scandir(parent) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path, hidden = parent / entry.name, entry.name.startswith(".")
                is_image = path.suffix.lower() in SUFFIXES
                if entry.name.startswith(("._", "__MACOSX")):
                    continue
                if hidden:
                    others += [path] * (is_image or path.is_dir())
                elif entry.is_symlink() and path.is_dir() and recursive:
                    pending.append(path)  # Last, so that a folder is met under its own name first.
                elif entry.is_dir(follow_symlinks=False) and recursive:
                    pending.appendleft(path)
                else:
                    readable = entry.is_file(follow_symlinks=False) or path.is_file() or not path.exists()
                    (images if is_image and readable else others).append(path)
    return sorted(images, key=str), sorted(others, key=str)


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    return search_folder(folder, recursive)[0]
