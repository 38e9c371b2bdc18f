"""Folders of faces as people download and arrange them."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from wearlab.glasses.data import twins
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.data.labelled import LabelledFolder
from wearlab.glasses.pairs import overlays
from wearlab.glasses.pairs.frames import random_frame
from wearlab.glasses.photos import sorting
from wearlab.io.images import list_images, write_image


@pytest.fixture
def two_folders(faces, tmp_path):
    """Pairs 0 to 2, strangers 3 to 9, and two photos of Ann."""
    rng = np.random.default_rng(0)
    for stem, name, other in zip([*range(10), "ann"], faces.names("train", False), faces.names("train", True)[::-1]):
        bare = faces.crop(name, 64)
        worn = overlays.rendered(bare, random_frame("train", rng), rng, bold=True).image
        write_image(tmp_path / "bare" / f"{stem}.png", bare)
        write_image(tmp_path / "glasses" / f"{stem}.jpg", worn if stem in (0, 1, 2) else faces.crop(other, 64))
    return tmp_path


def test_strangers_with_one_number_are_neither_a_pair_nor_one_person(two_folders):
    folder = FaceFolder.open(two_folders)
    wearers = {face.path.stem: face for face in folder.faces.values() if face.wears}
    assert [stem for stem, face in wearers.items() if face.bare] == ["0", "1", "2"]
    shared = [stem for stem, face in wearers.items() if face.identity == folder.faces[f"bare/{stem}.png"].identity]
    assert shared == ["0", "1", "2", "ann"]
    assert not folder.paired and "8 wearers differ" in folder.summary()


def test_pairs_are_compared_once_without_torch_and_again_after_a_change(two_folders, monkeypatch):
    script = f"import sys, {FaceFolder.__module__} as m; m.FaceFolder.describe({str(two_folders)!r})"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)
    with monkeypatch.context() as patch:
        patch.setattr(twins, "disagreement", None)
        assert FaceFolder.open(two_folders).faces["glasses/0.jpg"].bare
    shutil.copyfile(two_folders / "bare/5.png", two_folders / "bare/0.png")
    assert not FaceFolder.open(two_folders).faces["glasses/0.jpg"].bare


@pytest.mark.parametrize("hq", ["CelebAMask-HQ", "CelebA"])
def test_celeba_beside_celebamask_hq(tmp_path, hq):
    photo = np.zeros((8, 8, 3), np.uint8)
    write_image(tmp_path / "CelebA/Img/img_align_celeba/000001.jpg", photo)
    (tmp_path / "CelebA/Anno").mkdir()
    (tmp_path / "CelebA/Anno/list_attr_celeba.txt").write_text("1\nEyeglasses\n000001.jpg 1\n")
    write_image(tmp_path / hq / "CelebA-HQ-img/0.jpg", photo)
    (tmp_path / hq / "CelebAMask-HQ-attribute-anno.txt").write_text("1\nEyeglasses\n0.jpg -1\n")
    assert list(FaceFolder.open(tmp_path).faces) == ["000001.jpg"]
    shutil.rmtree(tmp_path / "CelebA/Img")
    assert list(FaceFolder.open(tmp_path).faces) == ["0.jpg"]


def test_utkface_beside_its_own_crop_part1(tmp_path, cli):
    for folder in ("UTKFace", "crop_part1", "utkface_aligned_cropped/UTKFace", "utkface_aligned_cropped/crop_part1"):
        write_image(tmp_path / folder / "25_1_3_2017.jpg.chip.jpg", np.zeros((8, 8, 3), np.uint8))
    assert LabelledFolder.open(tmp_path).root == tmp_path / "UTKFace"
    assert LabelledFolder.open(tmp_path / "crop_part1").faces
    assert "crop_part1 (FairFace or UTKFace): passed over" in cli("data", "check", tmp_path).out


def test_sorted_copies_lose_their_metadata(faces, tmp_path, monkeypatch):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[0x12] = "SECRET"
    (tmp_path / "in").mkdir()
    for name in faces.names("train")[:20]:
        Image.open(faces.faces[name].path).save(tmp_path / "in" / name, exif=exif)
    monkeypatch.setattr(sorting, "pretrained_state", lambda _: None)
    monkeypatch.setattr(sorting.FrozenResNet, "load_pretrained", lambda *_: None)
    sorting.sort_faces(FaceFolder(tmp_path / "in"), tmp_path / "out")
    copies = list_images(tmp_path / "out", recursive=True)
    assert len(copies) == 20 and not any(b"SECRET" in path.read_bytes() for path in copies)
