"""The photo commands replace only their own results, and pass on no metadata."""

import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from wearlab.io.datasets import share
from wearlab.tryon.data.viton import VitonFolder


@pytest.fixture
def remove(toys, cli):
    return lambda *words, ok=True: cli("remove-glasses", *words, "--model", toys / "glasses.safetensors", ok=ok)


def test_results_inside_the_source_replace_no_original_and_hide_none(toys, remove, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("x.png", "a.png", "sub/x.png", "sub/y.png"):
        shutil.copy(toys / "face.png", tmp_path / name)
    for _ in range(2):
        said = remove(tmp_path, "--out", tmp_path / "sub", "--overwrite", ok=False)
        assert "Wrote 3 photos" in said.out and "sub/x.png is an input" in said.err
    assert (tmp_path / "sub/x.png").read_bytes() == (toys / "face.png").read_bytes()
    assert sorted(path.name for path in (tmp_path / "sub/sub").iterdir()) == ["x.png", "y.png"]


def test_overwrite_replaces_results_and_nothing_else(toys, cli, remove, tmp_path):
    def dress(ok):
        files = (toys / "person.png", toys / "garment.png", "--model", toys / "tryon.safetensors")
        return cli("try-on", *files, "--out", out, "--overwrite", ok=ok)

    (out := tmp_path / "face.png").touch()
    dress(ok=True)
    remove(toys / "face.png", "--out", tmp_path, "--overwrite")
    Image.open(out).rotate(3).save(out)  # Now it is the user's work.
    mine = out.read_bytes()
    for said in (dress(ok=False), remove(toys / "face.png", "--out", tmp_path, "--overwrite", ok=False)):
        assert "not even --overwrite" in said.err and out.read_bytes() == mine


def test_the_summary_says_why_a_face_was_left_and_what_was_passed_over(faces, remove, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(faces.faces[faces.names("test", wears=False)[0]].path, tmp_path / "in/bare.jpe")
    (tmp_path / "in/raw.cr2").touch()
    said = remove(tmp_path / "in", "--out", tmp_path / "out").out
    assert "1 photo to" in said and "1 face found, 0 edited, 1 left alone as no glasses were seen" in said
    assert "Passed over 1 other file" in said and "raw.cr2" in said


@pytest.mark.parametrize("words", [["remove-glasses", "big.png"], ["try-on", "small.png", "big.png"]])
def test_a_huge_photo_is_refused_before_torch_loads(tmp_path, words):
    Image.new("1", (8, 8)).save(tmp_path / "small.png")
    data = (tmp_path / "small.png").read_bytes()
    header = b"IHDR" + (16000).to_bytes(4) + (14000).to_bytes(4) + data[24:29]
    (tmp_path / "big.png").write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])
    script = "import sys; sys.modules['torch'] = None; from wearlab.cli.main import main; main()"
    command = [sys.executable, "-c", script, *words, "--model", "absent", "--out", "out.png"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
    assert "big.png is past the limit of 210 megapixels" in said and len(said.splitlines()) == 1


def test_annotating_passes_on_no_metadata(toys, cli, few_people, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[0x12] = "SECRET"
    for path in (*few_people.glob("*/*/00001_00.jpg"), *few_people.glob("*/*/00001_00.png")):
        Image.open(path).copy().save(path, exif=exif, quality=95)
    cli("data", "annotate", few_people, "--model", toys / "tryon.safetensors", "--out", tmp_path / "set")
    assert not [path for path in (tmp_path / "set").rglob("*.*") if b"SECRET" in path.read_bytes()]
    np.testing.assert_equal(*(VitonFolder(r).read("train/00001_00", (64, 48)) for r in (few_people, tmp_path / "set")))


def test_annotating_again_keeps_the_splits_apart_and_notices_other_photos(toys, cli, people, tmp_path):
    def add(stem, name):
        for field in ("person", "garment"):
            (tmp_path / field).mkdir(exist_ok=True)
            shutil.copy(people.path(field, name), tmp_path / field / f"{stem}.jpg")

    command = ["data", "annotate", tmp_path / "person", tmp_path / "garment", "--out", tmp_path / "set"]
    command += ["--model", toys / "tryon.safetensors"]
    names = people.names("test")
    for stem, name in zip(sorted("ab", key=share, reverse=True), names):  # The second would take the first's place.
        add(stem, name)
        cli(*command)
    assert sorted(path.stem for path in (tmp_path / "set").glob("*/image/*")) == ["a", "b"]
    add(stem, names[2])
    assert "made from other photos" in cli(*command, ok=False).err
