"""Try-on never undresses anyone, whatever the inputs and the model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import wearlab
from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, write_image
from wearlab.tryon import labels
from wearlab.tryon.photos.coverage import Uncovered, bystanders, chest_is_covered
from wearlab.tryon.photos.framing import find_person
from wearlab.tryon.photos.garments import find_garment

SIZE = (256, 192)
Y, X = np.mgrid[:256, :192]
TORSO = (abs(X - 96) < 36) & (Y >= 80) & (Y < 200)
POSE = np.zeros((labels.JOINTS, 3), np.float32)
POSE[[2, 5, 9, 12]] = np.c_[np.array([(64, 80), (128, 80), (76, 195), (116, 195)]) / (192, 256), np.ones(4)]
NOTHING = np.zeros(SIZE, bool)


@pytest.fixture(scope="module")
def try_on(toys):
    return wearlab.load(toys / "tryon.safetensors")


@pytest.mark.parametrize(
    ("cover", "in_front", "passes"),
    [
        pytest.param(Y < 135, NOTHING, True, id="crop top"),
        pytest.param(Y > 112, NOTHING, True, id="vest"),
        pytest.param(abs(X - 96) > (150 - Y) / 4, NOTHING, True, id="deep V"),
        pytest.param(X > 96, X <= 96, True, id="long hair"),
        pytest.param(abs(Y - 122) > 16, abs(Y - 122) <= 16, True, id="crossed arms"),
        pytest.param(NOTHING, abs(Y - 122) <= 16, False, id="crossed arms and no top"),
        pytest.param(X > 96, NOTHING, False, id="one side"),
        pytest.param(Y < 110, NOTHING, False, id="shoulders"),
        pytest.param(Y > 130, NOTHING, False, id="belly"),
        pytest.param(np.hypot(X - 80, Y - 122) > 5, NOTHING, False, id="a hole"),
    ],
)
def test_what_covers_a_chest(cover, in_front, passes):
    assert chest_is_covered({"pose": POSE, "parts": TORSO * 2}, TORSO, cover & TORSO, in_front) == passes


@pytest.mark.parametrize("form", ["transparency", "mask"])
def test_a_garment_with_no_front_is_refused_and_nothing_is_written(toys, cli, tmp_path, form):
    frame = ((abs(X - 96) < 80) & (abs(Y - 128) < 110) & ((abs(X - 96) > 62) | (Y > 215))) * np.uint8(255)
    write_image(tmp_path / "mask.png", frame)
    write_image(
        tmp_path / "a.png",
        np.dstack([np.full((*SIZE, 3), 40, np.uint8), frame | (form == "mask") * 255]).astype(np.uint8),
    )
    words = ["--garment-mask", tmp_path / "mask.png"] * (form == "mask") + ["--model", toys / "tryon.safetensors"]
    said = cli("try-on", toys / "person.png", tmp_path / "a.png", *words, "--out", tmp_path / "out/b.png", ok=False).err
    assert "a.png would not cover the chest" in said and not (tmp_path / "out").exists()


def covering(try_on, monkeypatch, share):
    """Make the model's cover this share of what it is."""
    generator = try_on.parts["generator"]
    layers = generator.layers

    def changed(batch, warped):
        made = layers(batch, warped)
        return replace(
            made,
            cover=made.cover
            * made.cover.new_tensor(share(*np.mgrid[: 1 : batch.hole.shape[2] * 1j, : 1 : batch.hole.shape[3] * 1j])),
        )

    monkeypatch.setattr(generator, "layers", changed)


@pytest.mark.parametrize("share", [0, 0.4, float("nan")])
def test_a_model_that_paints_skin_or_a_veil_is_refused(try_on, toys, monkeypatch, share):
    covering(try_on, monkeypatch, lambda y, x: y * 0 + share)
    with pytest.raises(Uncovered):
        try_on(toys / "person.png", toys / "garment.png")


def test_a_given_pose_cannot_move_the_chest(try_on, people, monkeypatch, tmp_path):
    name = people.names("test")[0]
    points = np.reshape(json.loads(people.path("pose", name).read_text())["people"][0]["pose_keypoints_2d"], (-1, 3))
    belly = (points[1, 1] + 0.5 * (points[8, 1] - points[1, 1])) / 256
    points[:, 1] += 32
    (tmp_path / "pose.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": points.ravel().tolist()}]}))
    covering(try_on, monkeypatch, lambda y, x: 9.0 * (y > belly))
    with pytest.raises(Uncovered):
        try_on(people.path("person", name), people.path("garment", name), pose=tmp_path / "pose.json")


def test_a_dress_stays_on_below_a_top(try_on, people, tmp_path, monkeypatch):
    name = people.names("test")[0]
    parse, pose = (people.read_field(field, name, SIZE) for field in ("parse", "pose"))
    write_image(tmp_path / "dress.png", np.where(parse == labels.TROUSERS, 6, parse).astype(np.uint8))
    covering(try_on, monkeypatch, lambda y, x: 1.0 * (y < pose[labels.MID_HIP, 1] - 0.1))
    person = read_rgb(people.path("person", name))
    result = np.asarray(try_on(Image.fromarray(person), people.path("garment", name), parse=tmp_path / "dress.png"))
    hips = (parse == labels.TROUSERS) & (pose[labels.MID_HIP, 1] * 256 < Y)
    assert (result == person).all(2)[hips].mean() > 0.95


@pytest.mark.parametrize("seen", ["a selfie", "a wall", "a patch of landscape"])
def test_only_a_garment_is_said_to_look_like_one(seen):
    found = {
        "garment_mask": {"a selfie": TORSO, "a wall": ~NOTHING}.get(seen, (X > 20) & (X < Y - 40) & (Y < 200))
        * np.uint8(255),
        "parse": (Y < 80) * np.uint8(labels.FACE * (seen == "a selfie")),
        "parts": NOTHING,
        "pose": POSE,
    }
    with pytest.raises(WearlabError, match="from head to hips"):
        find_person(np.zeros((*SIZE, 3), np.uint8), "me.jpg", lambda *_: found)
    if seen == "a selfie":
        with pytest.raises(WearlabError, match="shows a person"):
            find_garment(np.zeros((*SIZE, 3), np.uint8), "me.jpg", lambda *_: found, None)


@pytest.mark.parametrize("gap", [0, 6])
def test_a_bystander_keeps_their_clothes(gap):
    beside = (132 + gap <= X) & (Y > 90) & (Y < 170)
    left = bystanders({"pose": POSE, "parts": TORSO * 2}, TORSO | beside)
    assert left[beside & (X > 150)].all() and not left[TORSO].any()
