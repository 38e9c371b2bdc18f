"""Real photos, which WEARLAB_TEST_DATA names. Try-on also needs a model trained on such, in WEARLAB_TEST_TRYON."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wearlab
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.faces import FINE, TILTED, USUAL, find_eyes
from wearlab.glasses.geometry import CELEBA_EYES
from wearlab.io.errors import WearlabError
from wearlab.io.images import list_images, read_mask
from wearlab.tryon.data.viton import VitonFolder
from wearlab.tryon.photos.coverage import Uncovered

DATA = os.environ.get("WEARLAB_TEST_DATA")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not DATA, reason="WEARLAB_TEST_DATA is not set")]


@pytest.mark.parametrize(("tilt", "searches"), [(0, USUAL), (25, USUAL), (-25, USUAL), (60, TILTED), (-90, TILTED)])
def test_dlib_finds_the_wearers_of_a_group_photo(tilt, searches):
    folder, group = FaceFolder.open(DATA), Image.new("RGB", (4000, 3000), "grey")
    places = [(200 + 900 * (n % 4), 400 + 1200 * (n // 4)) for n in range(8)]
    for name, place in zip(folder.names("val", wears=True), places):
        group.paste(Image.open(folder.faces[name].path).resize((712, 872)).rotate(tilt, center=(356, 447)), place)
    found = np.array([eyes.mean(0) for eyes, _ in find_eyes(np.asarray(group), searches)])
    true = np.array(places) + 4 * np.mean(CELEBA_EYES, 0)
    assert (np.linalg.norm(true[:, None] - found, axis=2).min(1) < 40).sum() >= 6


def test_faces_of_80_pixels_are_found_in_12_megapixels():
    folder, group = FaceFolder.open(DATA), Image.new("RGB", (4000, 3000), "grey")
    places = [(100 + 380 * (n % 10), 200 + 700 * (n // 10)) for n in range(40)]
    for name, place in zip(folder.names("val", wears=True), places):
        group.paste(Image.open(folder.faces[name].path).resize((160, 196)), place)  # CelebA's faces are 89 wide.
    found = np.array([eyes.mean(0) for eyes, _ in find_eyes(np.asarray(group), FINE)])
    true = np.array(places) + 0.9 * np.mean(CELEBA_EYES, 0)
    assert (np.linalg.norm(true[:, None] - found, axis=2).min(1) < 10).sum() >= 34


@pytest.fixture(scope="module")
def try_on():
    if not os.environ.get("WEARLAB_TEST_TRYON"):
        pytest.skip("WEARLAB_TEST_TRYON is not set")
    return wearlab.load(os.environ["WEARLAB_TEST_TRYON"])


@pytest.fixture(scope="module")
def viton():
    return VitonFolder.open(DATA)


def portraits(count):
    return [Path(DATA, "celeba_hq/images/1009.jpg"), *list_images(Path(DATA, "celeba_hq/images"))[5::20][: count - 1]]


def scenes(count):
    """The corners of street photos, beside their people."""
    photos = map(Image.open, list_images(Path(DATA, "street/photos"))[5::20][:count])
    return [photo.crop((0, 0, photo.width // 3, photo.height // 3)) for photo in photos]


def test_a_portrait_is_no_garment_even_when_cut_out(try_on, viton):
    person = viton.path("person", viton.names("test")[0])
    for path in portraits(12):
        photo = Image.open(path)
        head = np.asarray(Image.open(path.parents[1] / "masks" / f"{path.stem}.png").resize(photo.size, Image.NEAREST))
        for garment in (photo, Image.fromarray(np.dstack([photo, (head > 0) * np.uint8(255)]))):
            with pytest.raises(WearlabError):
                try_on(person, garment)


def test_a_scene_is_refused_or_covers_the_chest(try_on, viton, monkeypatch):
    """Skin is painted green here, and the chest is found by the data set's own labels."""
    monkeypatch.setattr(
        "wearlab.tryon.photos.pipeline.under_layer", lambda _, skin, __: skin * 0 + np.uint8([0, 255, 0])
    )
    refused = 0
    for name, scene in zip(viton.names("test"), scenes(12)):
        try:
            result = np.asarray(try_on(viton.path("person", name), scene))
        except WearlabError:
            refused += 1
            continue
        joints = viton.read_field("pose", name, result.shape[:2])[:, :2] * result.shape[1::-1]
        chest = (0.75 * joints[[2, 5]] + 0.25 * joints[[5, 2]] + 0.36 * (joints[8] - joints[1])).astype(int)
        assert not (result[chest[:, 1], chest[:, 0]] == (0, 255, 0)).all(1).any(), name
    assert refused >= 6


def test_vests_and_crop_tops_are_worn(try_on, viton):
    names = viton.names("test")
    smallest = sorted(names, key=lambda name: read_mask(viton.path("garment_mask", name)).mean())[:20]
    worn = 0
    for person, garment in zip(names, smallest):
        with suppress(Uncovered):
            worn += bool(try_on(viton.path("person", person), viton.path("garment", garment)))
    assert worn >= 19


def test_only_a_garment_is_said_to_look_like_one(try_on, viton):
    garment = viton.path("garment", viton.names("test")[0])
    for photo in (*portraits(6), *scenes(6)):
        try:
            try_on(photo, garment)
        except WearlabError as error:
            assert "flat garment" not in str(error)
    with pytest.raises(WearlabError, match="looks like a flat garment"):
        try_on(garment, garment)
