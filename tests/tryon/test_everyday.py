"""Street photos and garments at home: reading them, learning from them, and standing a garment upright."""

import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import wearlab
from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb
from wearlab.suite.assembly import data_of
from wearlab.tryon import labels
from wearlab.tryon.annotator import scenes
from wearlab.tryon.data.home import HomeFolder
from wearlab.tryon.data.street import Seen, StreetFolder
from wearlab.tryon.photos.framing import Frame
from wearlab.tryon.photos.garments import NoTop, find_garment, require_a_top, tilt
from wearlab.tryon.scoring.everyday import alike, street_scores

WORDS = ["null", "bag", "coat", "hair", "jeans", "skin", "suit", "t-shirt"]
MAP = np.zeros((90, 60), np.uint8)
MAP[5:12, 25:35], MAP[12:20, 25:35], MAP[20:50, 18:42], MAP[50:85, 20:40], MAP[40:55, 42:52] = 3, 5, 7, 4, 1


def write_street(folder, published=True, count=6):
    maps = folder / ("annotations/pixel-level" if published else "labels")
    maps.mkdir(parents=True)
    (folder / "photos").mkdir()
    for number in range(count + 1):
        Image.fromarray(MAP * 30).convert("RGB").save(folder / f"photos/{number:04}.jpg")
    for number in range(count):
        if published:
            savemat(maps / f"{number:04}.mat", {"groundtruth": MAP})
        else:
            Image.fromarray(MAP).save(maps / f"{number:04}.png")
    if published:
        savemat(folder / "label_list.mat", {"label_list": np.array([WORDS], object)})
    else:
        (folder / "labels.txt").write_text("\n".join(WORDS))
    return StreetFolder(folder)


def write_home(folder, text=None):
    (folder / "images").mkdir(parents=True)
    classes = ["T-Shirt", "Shoes", "Not sure", "Dress", "Pants", "Hat"] * 2
    for number in range(len(classes)):
        Image.new("RGB", (30, 40), (20 * number, 90, 90)).save(folder / f"images/a{number}.jpg")
    rows = "".join(f"a{number},{number // 2},{label},False\n" for number, label in enumerate([*classes, "Top"]))
    (folder / "images.csv").write_text((text or str)(f"image,sender_id,label,kids\n{rows}"))
    return HomeFolder(folder)


def test_published_maps_read_as_converted_ones_do(tmp_path):
    published, converted = write_street(tmp_path / "a"), write_street(tmp_path / "b", published=False)
    assert list(published.maps) == list(converted.maps) and len(published.maps) == 6
    seen = published.read("0000")[1]
    assert np.array_equal(seen, converted.read("0000")[1])
    groups = [seen[point] for point in ((0, 0), (6, 30), (30, 30), (60, 30), (45, 45))]
    assert groups == [Seen.BACKGROUND, Seen.HAIR, Seen.TOP, Seen.BOTTOMS, Seen.HELD]


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"x" * 200), lambda path: savemat(path, {"a": MAP})])
def test_a_bad_map_is_named(tmp_path, cli, damage):
    damage(write_street(tmp_path / "street").maps["0002"])
    assert "0002.mat is no MATLAB file" in cli("data", "check", tmp_path, ok=False).out


@pytest.mark.parametrize(
    "form",
    [
        str,
        lambda text: f"My clothes\n\n{text}\n\n",
        lambda text: text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.replace("image,sender_id,label", "Image,Sender_ID,Label"),
    ],
)
def test_home_garments_have_classes_and_are_split_by_contributor(tmp_path, form):
    write_home(tmp_path / "home", form)
    home = HomeFolder.open(tmp_path)
    kinds = [labels.GARMENT_KINDS[home.garments[f"a{number}"].kind] for number in (0, 1, 3, 4, 5)]
    assert kinds == ["a top", "shoes", "a dress", "trousers or shorts", "a hat"] and len(home.garments) == 10
    senders = [{home.garments[name].sender for name in home.names(split)} for split in ("train", "val", "test")]
    assert sum(map(len, senders)) == len(set().union(*senders)) == 6


def test_the_annotator_learns_from_them_if_they_are_there_and_says_so(few_people, tmp_path, plan, trained, cli):
    alone = plan("tryon/annotator", f"data.root={tmp_path}")
    write_street(tmp_path / "street"), write_home(tmp_path / "home")
    run = trained("tryon/annotator", f"data.root={tmp_path}", "budget.images=8", "scoring.kind=null")
    assert run.folder != alone.folder
    drawn = data_of(run).draw(range(80))
    assert (drawn["seen"] == Seen.TOP).any() and len(set(drawn["facts"][:, 0])) > 3
    cli("export", trained("tryon/best").folder, run.folder, "--out", tmp_path / "out/a.safetensors")
    card = "".join(path.read_text() for path in (tmp_path / "out").glob("*.md"))
    assert "Clothing Co-Parsing" in card and "CC0" in card
    shutil.rmtree(tmp_path / "street"), shutil.rmtree(tmp_path / "home")
    assert plan("tryon/annotator", f"data.root={tmp_path}").folder == alone.folder


def test_an_emptied_photo_keeps_nothing_of_its_subject():
    photo, subject = np.full((80, 60, 3), 10, np.uint8), np.zeros((80, 60), bool)
    photo[10:70, 15:45], subject[10:70, 15:45] = 200, True
    assert (scenes.emptied(photo, subject) == 10).all()


SHIRT = np.zeros((256, 192), np.uint8)
SHIRT[40:220, 56:136] = SHIRT[40:90, 20:172] = 255


def turned(picture, angle):
    return cv2.warpAffine(picture, cv2.getRotationMatrix2D((95.5, 127.5), angle, 1), (192, 256))


@given(st.floats(5, 20), st.sampled_from([-1, 1]))
def test_a_tilt_is_measured(angle, side):
    assert tilt(turned(SHIRT, side * angle)) == pytest.approx(-side * angle, abs=1.6) and tilt(SHIRT) == 0


@given(st.floats(-180, 180), st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.floats(0.75, 1.1))
def test_a_turned_frame_cuts_what_it_points_at(angle, x, y, aspect):
    frame, photo = Frame(60, 40, 160, angle, aspect), np.zeros((240, 260, 3), np.uint8)
    cv2.circle(photo, frame.to_photo(np.array([x, y])).round().astype(int).tolist(), 4, (255,) * 3, cv2.FILLED)
    spot = np.argwhere(frame.cut(photo, (160, 120))[..., 0] > 127).mean(0)
    assert spot == pytest.approx((y * 160, x * 120), abs=2)


@pytest.mark.parametrize("angle", [0, 12, -90, 180])
def test_a_garment_is_stood_upright(angle):
    def annotate(photo, frame):
        mask, nothing = frame.cut(photo, (256, 192))[..., 0], np.zeros((256, 192), np.uint8)
        quarters = np.eye(4)[round((angle + frame.angle) / 90) % 4]
        found = {"parse": nothing, "parts": nothing, "pose": np.zeros((labels.JOINTS, 3)), "turn": quarters}
        return found | {"garment_mask": (mask > 127) * np.uint8(255)}

    mask = find_garment(np.dstack([turned(SHIRT, angle)] * 3), "a.jpg", annotate, None)[1]["garment_mask"]
    left, top, width, height = cv2.boundingRect(mask)
    assert (
        cv2.resize(mask[top : top + height, left : left + width], (152, 180)) == SHIRT[40:220, 20:172]
    ).mean() > 0.94


def test_what_is_no_top_is_refused_by_name():
    require_a_top({"kind": np.array([0.7, 0.3, 0, 0, 0, 0])}, "tunic.jpg")
    with pytest.raises(NoTop, match=r"a\.jpg seems to show shoes"):
        require_a_top({"kind": np.array([0.1, 0, 0.2, 0, 0.7, 0])}, "a.jpg")


def test_a_given_mask_vouches_for_the_garment(toys, people, monkeypatch):
    try_on, name = wearlab.load(toys / "tryon.safetensors"), people.names("test")[0]
    monkeypatch.setattr("wearlab.tryon.photos.garments.TOP", 2)
    photos = people.path("person", name), people.path("garment", name)
    with pytest.raises(WearlabError, match="only tops"):
        try_on(*photos)
    assert not np.array_equal(try_on(*photos, garment_mask=people.path("garment_mask", name)), read_rgb(photos[0]))


def test_the_everyday_scores_count_what_is_left_and_what_is_spilt():
    seen, photo = np.full((100, 100), Seen.BACKGROUND, np.uint8), np.full((100, 100, 3), 100, np.uint8)
    seen[20:70, 30:70] = Seen.TOP
    result = np.where((seen == Seen.TOP)[..., None], 0, photo).astype(np.uint8)
    assert street_scores(photo, seen, result) == {"street_left": 0, "street_spilt": 0, "street_clean": True}
    spoilt = result.copy()
    spoilt[30:40, 40:50], spoilt[80:90, 10:30] = 100, 0
    assert street_scores(photo, seen, spoilt) == {"street_left": 0.05, "street_spilt": 0.1, "street_clean": False}
    assert alike(photo, result, np.roll(result, 1, 0)) and not alike(photo, result, spoilt)
