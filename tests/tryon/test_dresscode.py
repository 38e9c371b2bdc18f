"""DressCode, on drawings in its layout: we have no sample of the real one."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from wearlab.glasses.data.folders import FaceFolder
from wearlab.io import kinds
from wearlab.io.errors import WearlabError
from wearlab.io.files import bundled_dir
from wearlab.io.images import write_image
from wearlab.tryon import labels
from wearlab.tryon.data import dresscode
from wearlab.tryon.data.dresscode import CATEGORIES, DressCodeFolder, read_keypoints, translate
from wearlab.tryon.inputs import make_batch, warper_inputs

SIZE = (256, 192)


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    DressCodeFolder.write_demo(root := tmp_path_factory.mktemp("data") / "DressCode", 12)
    return root


@pytest.fixture
def trousers(download, tmp_path):
    return shutil.copytree(download / "lower_body", tmp_path / "lower_body")


def first(root):
    folder = kinds.resolve("tryon.viton").open(root)
    name = folder.names("test")[0]
    return folder, name, np.array(Image.open(folder.path("parse", name)).resize(SIZE[::-1], Image.NEAREST))


@pytest.mark.parametrize(
    ("category", "worn", "hidden", "kept"),
    [
        ("upper_body", [4], [], [2, 5, 6, 9, 10, 12, 13]),
        ("lower_body", [5, 6], [12, 13], [2, 4, 9, 10, 11, 14, 15]),
        ("dresses", [7], [12, 13], [2, 9, 10]),
    ],
)
def test_each_category_hides_its_own_garment(download, category, worn, hidden, kept):
    folder, name, atr = first(download / category)
    sample = folder.sample(name, SIZE)
    np.testing.assert_array_equal(np.isin(sample["parse"], labels.GARMENT), np.isin(atr, worn))
    assert sample["hole"][np.isin(atr, worn + hidden)].all() and not sample["hole"][np.isin(atr, kept)].any()
    flat = sample["garment"].min(2) < 235
    assert (flat != (sample["garment_mask"] > 127)).mean() < 0.02 < flat.mean()
    assert set(folder.partners("test").values()) == set(folder.names("test")) and folder.partners("test")[name] != name


@pytest.mark.parametrize("category", CATEGORIES)
def test_the_warper_cannot_see_the_worn_garments_cut(download, category):
    folder, name, atr = first(download / category)
    sample, other = folder.sample(name, SIZE), atr.copy()
    if category != "lower_body":  # A higher neckline.
        other[(atr == dresscode.HEAD) & (np.arange(256)[:, None] > 48)] = dresscode.WORN[category][0]
    if category != "upper_body":  # A longer hem.
        other[np.isin(atr, dresscode.LEGS)] = dresscode.PANTS
    assert (other != atr).any()
    batches = []
    for labelled in (atr, other):
        parse = translate(labelled, sample["parts"], sample["pose"], category)
        fields = {**sample, "parse": parse, "hole": folder.hole(parse, sample["parts"], sample["pose"])}
        batches.append(make_batch({key: torch.from_numpy(value[None]) for key, value in fields.items()}))
    assert torch.equal(*(warper_inputs(batch, SIZE)[1] for batch in batches))
    assert (batches[0].hole != batches[1].hole).float().mean() < 0.005


def test_keypoints_become_body_25(tmp_path):
    points = [[10.0 * (joint + 1), 256.0, 0.9, joint] for joint in range(18)]
    points[4] = [-1, -1, 0, -1]
    (tmp_path / "a.json").write_text(json.dumps({"keypoints": points}))
    pose = read_keypoints(tmp_path / "a.json")
    assert (pose[[9, 8, 12], 0] * 384).round().tolist() == [90, 105, 120] and pose[0, 1] == 0.5
    assert not pose[4].any() and not pose[19:].any()


def test_the_whole_download_asks_for_a_category_and_is_checked_whole(download, cli):
    said = cli("train", "experiment=tryon/loc", "scale=tiny", f"data.root={download}", ok=False).err
    assert "one at a time" in said and all(str(download / category) in said for category in CATEGORIES)
    assert cli("data", "check", download).out.count("(DressCode): 9 train, 1 val, 2 test") == 3


def test_faults_are_named(trousers):
    (trousers / "dense/000012_5.png").unlink()
    (trousers / "keypoints/000013_2.json").write_text('{"people": []}')
    shutil.copy(trousers / "images/000014_0.jpg", trousers / "label_maps/000014_4.png")
    faults = DressCodeFolder(trousers).faults()
    assert len(faults) == 3 and all(stem in str(faults) for stem in ("000012_5", "000013_2", "000014_4"))
    with pytest.raises(WearlabError, match="no DressCode category"):
        DressCodeFolder.describe(str(trousers.rename(trousers.with_name("mine"))))


def test_a_users_garment_masks_win(trousers):
    write_image(trousers / "masks/000012_1.png", np.full(SIZE, 255, np.uint8))
    assert DressCodeFolder(trousers).read_field("garment_mask", "train/000012_0", SIZE).all()
    assert not FaceFolder.recognises(trousers)


@pytest.mark.slow
@pytest.mark.parametrize("category", CATEGORIES)
@pytest.mark.parametrize("experiment", ["tryon/generator", "tryon/fs_vton"])  # The first trains tryon/full too.
def test_the_methods_train_and_score(download, trained, experiment, category):
    run = trained(experiment, f"data.root={download / category}", "all:budget.images=16")
    assert run.metrics()["scores"]["mask_iou"] > 0


def test_a_users_own_reader_is_a_kind(people, tmp_path, monkeypatch, cli, plan, request):
    manual = (bundled_dir() / "docs/data.md").read_text()
    (tmp_path / "my_lab_reader.py").write_text(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0])
    (info := tmp_path / "my_lab_reader-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my_lab_reader\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[wearlab.kinds]\nmy_lab.reader = my_lab_reader:Reader\n")
    monkeypatch.syspath_prepend(tmp_path)
    kinds.kinds.cache_clear()
    request.addfinalizer(kinds.kinds.cache_clear)
    for name in (*people.names("train")[:4], *people.names("test")[:2]):
        (look := tmp_path / "data/looks" / name.replace("/", "-")).mkdir(parents=True)
        for field in dresscode.FOLDERS:
            shutil.copy(people.path(field, name), look / f"{field}{people.path(field, name).suffix}")
    assert "3 train, 1 val, 2 test" in cli("data", "check", tmp_path / "data", "--layout", "my_lab.reader").out
    run = plan("tryon/generator", "all:data.layout=my_lab.reader", f"data.root={tmp_path / 'data'}")
    reader = kinds.resolve(run.needs["warper"].config["data"]["layout"]).open(tmp_path / "data")
    np.testing.assert_equal(reader.sample(name, SIZE), people.sample(name, SIZE))
