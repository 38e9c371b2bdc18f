"""What is painted where the old garment was, and the light on the new one."""

import numpy as np
import pytest

from wearlab.tryon import labels
from wearlab.tryon.photos.body import with_arms, with_skirt
from wearlab.tryon.photos.coverage import in_a_long_coat, skirt
from wearlab.tryon.photos.hidden import continued, under_layer
from wearlab.tryon.photos.light import light_on

SKIN, DENIM, WALL = (220, 160, 130), (30, 40, 120), (90, 140, 90)


def person(label=labels.COAT, hem=190):
    """A torso from row 70 to the hips at 170, in a garment with sleeves, over trousers."""
    parse, parts = np.zeros((2, 256, 192), np.uint8)
    parse[170:, 64:128], parts[170:, 64:128] = labels.TROUSERS, 9
    parse[64:hem, 30:162], parts[64:170, 66:126] = label, 2
    pose = np.zeros((labels.JOINTS, 3), np.float32)
    points = [(64, 70), (48, 120), (44, 165), (128, 70), (144, 120), (148, 165), (76, 170), (116, 170)]
    pose[[2, 3, 4, 5, 6, 7, 9, 12]] = np.c_[np.array(points) / (192, 256), np.ones(8)]
    photo = np.full((256, 192, 3), WALL, np.uint8)
    photo[parse == labels.TROUSERS], photo[parse == label] = DENIM, (250, 0, 0)
    return {"person": photo, "parse": parse, "parts": parts, "pose": pose}


def test_a_jacket_hid_arms_trousers_and_background():
    sample = person()
    sample["parts"] = with_arms(sample)
    under = under_layer(sample, np.full((256, 192, 3), SKIN, np.uint8), np.float32(sample["parts"] > 0))
    for place, colour in {(120, 48): SKIN, (140, 146): SKIN, (182, 96): DENIM, (75, 34): WALL}.items():
        assert under[place].tolist() == pytest.approx(colour, abs=12)
    assert under[120, 48, 0] > under[120, 43, 0] + 5  # An arm is round.


def test_a_dress_is_a_skirt_below_the_waist_and_a_tunic_is_not():
    assert with_skirt(person(labels.DRESS))[[100, 185], 96].tolist() == [labels.DRESS, labels.TROUSERS]
    assert with_skirt(tunic := person(labels.TOP))[185, 96] == labels.TOP
    assert not skirt(tunic).any() and skirt(person(labels.TOP, hem=256))[185, 96]


def test_a_long_coat_is_told_from_a_jacket_and_a_dress():
    assert in_a_long_coat(person(hem=250))
    assert not in_a_long_coat(person()) and not in_a_long_coat(person(labels.DRESS, hem=250))


def test_a_walls_lines_go_on_behind_a_sleeve():
    wall = np.repeat(np.uint8([60, 60, 180, 180] * 64), 192 * 3).reshape(256, 192, 3)
    known = np.ones((256, 192), bool)
    known[:, 90:100] = False
    assert np.abs(continued(wall * known[..., None], known) - wall).mean() < 5


def test_the_light_follows_the_scene_and_not_the_old_garment():
    dim, white_coat, bright = person(), person(), person()
    white_coat["person"][white_coat["parse"] == labels.COAT] = 255
    bright["person"][:40] = 250
    assert np.array_equal(light_on(dim), light_on(white_coat))
    assert light_on(dim).max() < 0.8 and light_on(bright) == pytest.approx(1)
