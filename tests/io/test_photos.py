import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from wearlab.io import images
from wearlab.io.errors import WearlabError
from wearlab.io.images import list_images, read_rgb
from wearlab.io.photos import Photo

y, x = np.mgrid[:48, :64]
CLEAN = np.dstack([x * 4, y * 5, 255 - x * 2]).astype(np.uint8)
WINDOW = np.s_[10:20, 10:30]
T = Image.Transpose
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def near(a, b, levels=3):
    return a.shape == b.shape and np.abs(a.astype(int) - b).mean() < levels


def edited(path, out):
    photo = Photo(path)
    photo.blend(WINDOW, np.full((10, 20, 3), (200, 30, 30), np.uint8), np.ones((10, 20), np.float32))
    photo.save(out)
    return out


def outside(pixels):
    pixels = np.array(pixels)
    pixels[WINDOW] = 0
    return pixels


def swapped_profile():
    """sRGB with its red and green primaries exchanged: unmistakable if it is ignored."""
    data = ImageCms.ImageCmsProfile(images.SRGB).tobytes()
    return data.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".webp", ".HEIC", ".tif", ".bmp"])
def test_every_format_reads_and_writes(tmp_path, suffix):
    path = tmp_path / f"фото [1]{suffix}"
    Image.fromarray(CLEAN).save(path, quality=95)
    out = edited(path, tmp_path / f"out{suffix}")
    assert near(read_rgb(path), CLEAN) and near(outside(read_rgb(out)), outside(CLEAN), 4)
    assert Image.open(out).format == Image.open(path).format


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_every_rotation_comes_back_upright_without_its_location(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    exif.get_ifd(0x8825)[1] = "N"
    Image.fromarray(CLEAN).transpose(STORED[orientation]).save(
        tmp_path / f"in{suffix}", exif=exif.tobytes(), quality=95
    )
    Photo(tmp_path / f"in{suffix}").save(tmp_path / f"out{suffix}")
    out = Image.open(tmp_path / f"out{suffix}")
    assert near(np.asarray(out), CLEAN) and not {0x0112, 0x8825} & set(out.getexif())


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_colour_modes_keep_their_pixels_outside_the_edit(tmp_path, mode):
    stored, suffix = Image.fromarray(CLEAN).convert(mode), ".tif" if mode == "CMYK" else ".png"
    if "A" in mode:
        stored.putalpha(Image.fromarray((x * 4).astype(np.uint8)))
    stored.save(tmp_path / f"in{suffix}")
    out = Image.open(edited(tmp_path / f"in{suffix}", tmp_path / "out.png")).convert("RGBA")
    np.testing.assert_array_equal(outside(out), outside(stored.convert("RGBA")))
    assert out.getpixel((15, 15))[:3] == (200, 30, 30)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_come_back_bit_for_bit(tmp_path, channels):
    deep = np.random.default_rng(0).integers(0, 65536, (48, 64, channels), np.uint16)
    cv2.imwrite(tmp_path / "in.png", deep)
    out = cv2.imread(edited(tmp_path / "in.png", tmp_path / "out.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(outside(out)[..., :channels], outside(deep))
    assert Photo(tmp_path / "in.png").colours[..., 2].tolist() == (deep[..., 0] >> 8).tolist()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".heic"])
def test_a_profile_is_honoured_and_kept(tmp_path, suffix):
    Image.fromarray(CLEAN[..., [1, 0, 2]]).save(tmp_path / f"in{suffix}", icc_profile=swapped_profile(), quality=98)
    out = edited(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}")
    assert Image.open(out).info["icc_profile"] == swapped_profile()
    assert near(outside(read_rgb(out)), outside(CLEAN), 4) and near(read_rgb(out)[15, 20], np.array([200, 30, 30]), 9)


def test_an_unedited_jpeg_keeps_its_pixels_and_loses_its_metadata(tmp_path):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x010F] = "SECRET"
    noisy = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(noisy).save(buffer, "JPEG", exif=exif, comment="SECRET", xmp=b"SECRET", progressive=True)
    (tmp_path / "in.jpg").write_bytes(buffer.getvalue() + b"SECRET preview")
    Photo(tmp_path / "in.jpg").save(tmp_path / "out.jpg")
    assert b"SECRET" not in (tmp_path / "out.jpg").read_bytes()
    np.testing.assert_array_equal(read_rgb(tmp_path / "out.jpg"), read_rgb(tmp_path / "in.jpg"))


def test_bad_files_are_named(tmp_path, monkeypatch):
    Image.fromarray(CLEAN).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:700])
    (tmp_path / "text.png").write_text("hello")
    for name, cause in (("cut.jpg", "damaged"), ("text.png", "not a JPEG"), ("absent.png", "No such file")):
        with pytest.raises(WearlabError, match=f"{name}.*{cause}"):
            read_rgb(tmp_path / name)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(WearlabError, match="past the limit"):
        read_rgb(tmp_path / "cut.jpg")  # Refused from its header, before the damage is met.


def test_listing_skips_what_systems_leave_behind(tmp_path):
    for name in ("a.JPG", "._a.JPG", ".DS_Store", "notes.txt", "sub/b.png", "__MACOSX/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_images(tmp_path, recursive=True) == [tmp_path / "a.JPG", tmp_path / "sub/b.png"]


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK"])
def test_a_rotated_uncompressed_tiff(tmp_path, mode):
    upright = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)).convert(mode)
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.tif", tiffinfo={0x0112: 6})
    np.testing.assert_array_equal(read_rgb(tmp_path / "a.tif"), read_rgb(upright))


def test_a_mistyped_tag_and_a_cut_off_profile_do_not_stop_a_photo(tmp_path):
    entries = struct.pack("<HHHIHH", 2, 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4sI", 0x011A, 2, 3, b"72", 0)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[:300]
    exif = b"Exif\0\0II*\0\x08\0\0\0" + entries  # The resolution as text.
    Image.new("RGB", (16, 8), "red").save(tmp_path / "a.jpg", exif=exif, icc_profile=profile)
    with Image.open(tmp_path / "a.jpg") as opened:
        for source in (tmp_path / "a.jpg", opened):
            assert read_rgb(source).shape == (16, 8, 3) and Photo(source).result().size == (8, 16)
        assert opened.size == (16, 8) and opened.getexif()[0x0112] == 6
