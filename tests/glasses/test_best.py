import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wearlab.glasses.best.losses import changed_area
from wearlab.glasses.pairs.builder import PairBuilder
from wearlab.glasses.photos.sorting import find_wearers
from wearlab.suite.assembly import data_of


def test_a_black_frame_costs_little_more_to_remove_than_a_faint_one():
    face = torch.zeros(1, 3, 4, 4)
    assert changed_area(face + 0.08, face) == pytest.approx(0.5) and changed_area(face, face) == 0
    assert changed_area(face + 1.6, face) < 1.2 * changed_area(face + 0.4, face)


def test_each_pair_comes_with_a_training_wearer(trained, faces):
    data = data_of(trained("glasses/best"))
    assert data.wearers.names == faces.names("train", wears=True)
    raw = data.draw(range(16))
    assert raw["wearer"].shape == raw["source"].shape
    wearers = data.wearers.take(range(len(data.wearers)))["face"]
    assert all((wearers == face).all((1, 2, 3)).any() for face in raw["wearer"])
    assert np.abs(raw["source"].astype(int) - raw["target"])[:, 56:].max() <= 1  # Below the glasses.


def test_bare_faces_are_drawn_like_the_wearers(faces):
    template = next(iter(faces.faces.values()))
    looks = {"old": (True,), "young": (False,)}
    people = {f"{kind}{n}": replace(template, looks=looks[kind]) for kind in looks for n in range(9)}
    folder = SimpleNamespace(faces=people, names=lambda *_, **__: [f"old{n}" for n in range(1, 9)])
    bare = ["old0", "young0", "young1", "young2"]
    assert Counter(PairBuilder.like_wearers(SimpleNamespace(faces=folder), bare)) == {
        **dict.fromkeys(bare, 1),
        "old0": 16,
    }


@pytest.mark.parametrize("share", [0, 0.3])
def test_wearers_are_found_along_the_direction_of_drawn_glasses(share):
    rng = np.random.default_rng(0)
    plain, wears, glasses = rng.normal(size=(400, 30)), rng.random(400) < share, np.full(30, 2.0)
    plain += wears[:, None] * glasses * rng.uniform(0.5, 1.1, 30)  # Real ones are like the drawn, not the same.
    assert (find_wearers(plain, plain + glasses) == wears).mean() > 0.99


def test_a_folder_of_bare_faces_makes_a_model_and_the_editors_say_what_they_lack(cli, faces, tmp_path):
    (tmp_path / "faces").mkdir()
    for name in faces.names("train", wears=False)[:40]:
        shutil.copy(faces.faces[name].path, tmp_path / "faces")
    said = cli("recipe", "glasses", "--data", tmp_path / "faces", "--scale", "tiny", "--out", tmp_path / "model").out
    assert "The judge needs wearers" in said and (tmp_path / "model").exists()
    said = cli("train", "experiment=glasses/attgan", "scale=tiny", f"data.root={tmp_path / 'faces'}", ok=False).err
    assert "has no wearers" in said
