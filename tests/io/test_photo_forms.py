"""A photo keeps what it had, or is refused by name."""

import io
import os

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import EpsImagePlugin, Image

from wearlab.io.encoding import write_deep
from wearlab.io.errors import WearlabError
from wearlab.io.images import list_images, open_image, read_rgb, search_folder
from wearlab.io.photos import Photo, result_name

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 4), np.uint8)
DEEP = np.random.default_rng(0).integers(0, 65536, (48, 64, 3), np.uint16)
WINDOW = np.s_[10:20, 10:30]
P3 = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}


def edited(path, name=None):
    photo, out = Photo(path), path.parent / "out" / (name or result_name(path).name)
    photo.blend(WINDOW, np.full((10, 20, 3), (200, 30, 30), np.uint8), np.ones((10, 20), np.float32))
    photo.save(out)
    return out


def same_outside(a, b):
    differs = np.atleast_3d(np.asarray(a) != np.asarray(b)).any(2)
    return differs[WINDOW].any() and differs.sum() == differs[WINDOW].sum()


def flat(colour=(200, 100, 50)):
    return Image.new("RGB", (64, 48), colour)


@pytest.mark.parametrize("name", ["a.avif", "a.HIF", "a.jpe", "a.gif", "a.jp2", "a.ppm", "a.tga", "a.pcx", "a.qoi"])
def test_whatever_pillow_reads_is_found_and_edited(tmp_path, name):
    Image.fromarray(NOISE[..., :3]).save(tmp_path / name)
    assert list_images(tmp_path) == [tmp_path / name]
    out = edited(tmp_path / name)
    assert out.name == (f"{name}.png" if name in ("a.pcx", "a.qoi") else name)
    assert name in ("a.avif", "a.HIF", "a.jpe") or same_outside(read_rgb(out), read_rgb(tmp_path / name))


def test_no_outside_program_is_run(tmp_path, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_: pytest.fail("Ghostscript was called"))
    for name in ("a.eps", "b.jpg"):
        flat().save(tmp_path / name, "EPS")
    assert list_images(tmp_path) == [tmp_path / "b.jpg"]
    with pytest.raises(WearlabError, match=r"b\.jpg is not"):
        read_rgb(tmp_path / "b.jpg")


def test_links_are_followed_once_and_the_rest_is_counted(tmp_path):
    for name in ("in/z/a.jpg", "in/raw.cr2", "in/.DS_Store", "in/.hidden.jpg", "elsewhere/b.jpg", "beside.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for link, target in (("linked", "elsewhere"), ("again", "in/z"), ("up", ""), ("z/loop", "in")):
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    os.mkfifo(tmp_path / "in/pipe.jpg")
    photos, others = ([str(p.relative_to(tmp_path / "in")) for p in paths] for paths in search_folder(tmp_path / "in"))
    assert photos == ["linked/b.jpg", "z/a.jpg"]
    assert others == [".hidden.jpg", "again", "pipe.jpg", "raw.cr2", "up", "z/loop"]


@pytest.mark.parametrize("suffix", [".tif", ".webp", ".gif", ".png", ".heic", ".avif"])
def test_several_frames_are_refused(tmp_path, suffix):
    flat().save(tmp_path / f"a{suffix}", save_all=True, append_images=[flat("blue"), flat("green")])
    with pytest.raises(WearlabError, match=f"a{suffix} holds 3 frames"):
        Photo(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("kind", ["MPO", "HEIF", "TIFF"])
def test_a_depth_map_gain_map_or_preview_is_part_of_one_photo(tmp_path, kind):
    small = Image.new("L", (32, 24), 90)
    if kind == "TIFF":
        small.encoderinfo = {"tiffinfo": {254: 1}}
    flat().save(tmp_path / "a", kind, save_all=True, append_images=[small])
    assert np.abs(read_rgb(edited(tmp_path / "a", "a.jpg"))[40, 50] - np.array([200, 100, 50])).max() < 6


@pytest.mark.parametrize("channels", [3, 4])
def test_a_lossless_webp_stays_lossless_and_a_lossy_one_small(tmp_path, channels):
    picture = Image.fromarray(NOISE[..., :channels])
    picture.save(tmp_path / "a.webp", lossless=True, exact=True, xmp=b"odd")
    assert same_outside(open_image(edited(tmp_path / "a.webp")), picture)
    picture.save(tmp_path / "b.webp")
    assert b"VP8 " in edited(tmp_path / "b.webp").read_bytes()


@pytest.mark.parametrize("name", ["a.heic", "a.png", "a.bmp"])
def test_display_p3_without_a_profile_is_honoured_and_kept(tmp_path, name):
    flat().save(tmp_path / "a.heic", quality=100, **P3)
    in_srgb = np.array([215, 93, 31])
    assert np.abs(read_rgb(tmp_path / "a.heic")[40, 50] - in_srgb).max() < 4
    out = edited(tmp_path / "a.heic", name)
    assert np.abs(read_rgb(out)[40, 50] - in_srgb).max() < 5
    assert name != "a.heic" or b"colrnclx\0\x0c\0\x0d" in out.read_bytes()


def test_a_heic_with_a_profile_is_not_also_labelled_srgb(tmp_path):
    flat().save(tmp_path / "p3.heic", **P3)
    flat().save(
        tmp_path / "a.heic",
        icc_profile=Photo(tmp_path / "p3.heic").result().info["icc_profile"],
        save_nclx_profile=False,
    )
    assert b"colrnclx\0\x01" not in edited(tmp_path / "a.heic").read_bytes()


def test_an_avifs_gamut_is_read_and_hdr_is_refused(tmp_path):
    flat().save(buffer := io.BytesIO(), "AVIF", quality=100)
    (tmp_path / "a.avif").write_bytes(buffer.getvalue().replace(b"colrnclx\0\x01", b"colrnclx\0\x0c"))
    assert np.abs(read_rgb(edited(tmp_path / "a.avif"))[40, 50] - np.array([215, 93, 31])).max() < 5
    flat().save(tmp_path / "a.hif", **{**P3, "transfer_characteristics": 16})
    flat().convert("F").save(tmp_path / "a.tif")
    for name in ("a.hif", "a.tif"):
        with pytest.raises(WearlabError, match=f"{name} is an HDR image"):
            Photo(tmp_path / name)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp", ".heic", ".avif"])
@pytest.mark.parametrize("stated", ["by the format", "in EXIF"])
def test_dpi_is_kept(tmp_path, suffix, stated):
    exif = Image.Exif()
    exif.update({0x011A: 300, 0x011B: 300, 0x0128: 2})
    in_exif = suffix in (".webp", ".heic", ".avif") or (stated == "in EXIF" and suffix != ".bmp")
    flat().save(tmp_path / f"a{suffix}", **({"exif": exif.tobytes()} if in_exif else {"dpi": (300, 300)}))
    Photo(tmp_path / f"a{suffix}").save(tmp_path / f"same{suffix}")
    for out in (edited(tmp_path / f"a{suffix}"), tmp_path / f"same{suffix}"):
        with Image.open(out) as image:
            assert (image.info.get("dpi") or [image.getexif()[0x011A]])[0] == pytest.approx(300, abs=0.1)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_survive_beside_a_profile_and_dpi(tmp_path, kind):
    flat().save(tmp_path / "p3.heic", **P3)
    info = {"icc_profile": Photo(tmp_path / "p3.heic").result().info["icc_profile"], "dpi": (240, 240)}
    (tmp_path / f"a.{kind}").write_bytes(write_deep(DEEP, kind, info))
    out = edited(tmp_path / f"a.{kind}")
    assert same_outside(cv2.imread(out, cv2.IMREAD_UNCHANGED)[..., ::-1], DEEP)
    kept = open_image(out).info
    assert kept["icc_profile"] == info["icc_profile"] and kept["dpi"] == pytest.approx(info["dpi"], abs=0.1)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_survive_a_rotation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(DEEP[..., 0]).save(tmp_path / f"a{suffix}", exif=exif.tobytes())
    Photo(tmp_path / f"a{suffix}").save(tmp_path / f"b{suffix}")
    np.testing.assert_array_equal(open_image(tmp_path / f"b{suffix}"), open_image(tmp_path / f"a{suffix}"))


def test_a_ten_bit_heic_keeps_its_depth(tmp_path):
    pillow_heif.encode("RGB;16", (64, 48), np.full_like(DEEP, (50000, 25000, 12000)).tobytes(), tmp_path / "a.hif")
    out = edited(tmp_path / "a.hif")
    assert open_image(out).info["bit_depth"] == 10
    assert np.abs(read_rgb(out)[40, 50].astype(int) - read_rgb(tmp_path / "a.hif")[40, 50]).max() < 4
