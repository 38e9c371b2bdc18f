"""Readers and face finding on real data, which WEARLAB_TEST_DATA names."""

import os

import numpy as np
import pytest
from PIL import Image

from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.faces import find_eyes
from wearlab.glasses.geometry import CELEBA_EYES

DATA = os.environ.get("WEARLAB_TEST_DATA")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not DATA, reason="WEARLAB_TEST_DATA is not set")]


@pytest.mark.parametrize("tilt", [0, 25, -25])
def test_dlib_finds_the_wearers_of_a_group_photo(tilt):
    folder, group = FaceFolder.open(DATA), Image.new("RGB", (4000, 3000), "grey")
    places = [(200 + 900 * (n % 4), 400 + 1200 * (n // 4)) for n in range(8)]
    for name, place in zip(folder.names("val", wears=True), places):
        group.paste(Image.open(folder.faces[name].path).resize((712, 872)).rotate(tilt, center=(356, 447)), place)
    found = np.array([eyes.mean(0) for eyes, _ in find_eyes(np.asarray(group))])
    true = np.array(places) + 4 * np.mean(CELEBA_EYES, 0)
    assert (np.linalg.norm(true[:, None] - found, axis=2).min(1) < 40).sum() >= 6
