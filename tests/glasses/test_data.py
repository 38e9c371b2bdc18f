import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.data.labelled import LabelledFolder
from wearlab.glasses.geometry import EYES, align
from wearlab.glasses.pairs import overlays
from wearlab.glasses.pairs.builder import apportion
from wearlab.glasses.pairs.frames import frame_types
from wearlab.glasses.scoring import damage
from wearlab.io.errors import WearlabError
from wearlab.io.files import file_digest
from wearlab.io.images import write_image
from wearlab.suite.assembly import data_of


@pytest.fixture
def celeba(tmp_path):
    FaceFolder.write_demo(tmp_path / "celeba", 36)
    return tmp_path / "celeba"


def facts(root):
    return {name: (face.wears, face.identity, face.split) for name, face in FaceFolder.open(root).faces.items()}


def test_official_kaggle_and_subset_layouts_agree(celeba):
    clean = facts(celeba)
    rows = [line.split() for line in (celeba / "list_attr_celeba.txt").read_text().splitlines()[2:]]
    rows.append(["999999.jpg", "1"])  # Listed, but absent.
    official = "37\r\nBald Eyeglasses Male \r\n" + "".join(f"{name}  1 {wears:>2} -1\r\n" for name, wears in rows)
    (celeba / "list_attr_celeba.txt").unlink()
    for folder, file in (
        ("Anno", "identity_CelebA.txt"),
        ("Eval", "list_eval_partition.txt"),
        ("Img", "img_align_celeba"),
    ):
        (celeba / folder).mkdir()
        shutil.move(celeba / file, celeba / folder)
    (celeba / "Anno/list_attr_celeba.txt").write_text(official)
    assert facts(celeba) == clean

    (celeba / "Anno/list_attr_celeba.txt").unlink()
    (celeba / "Img").rename(celeba / "img_align_celeba")
    kaggle = "image_id,Bald,Eyeglasses,Male\n" + "".join(f"{name},1,{wears},-1\n" for name, wears in rows)
    (celeba / "list_attr_celeba.csv").write_text(kaggle)
    assert facts(celeba) == clean


def test_a_person_listed_in_two_splits_ends_in_one(celeba):
    partition = celeba / "list_eval_partition.txt"
    partition.write_text(partition.read_text().replace("000007.jpg 0", "000007.jpg 2"))
    assert {facts(celeba)[f"00000{n}.jpg"][2] for n in (7, 8, 9)} == {"test"}


def test_no_identity_is_in_two_splits_and_no_test_face_is_trained_on(trained, faces):
    run = trained("glasses/cgan")
    pairs = pd.read_csv(run.needs["pairs"].folder / "pairs.csv")
    assert pairs.groupby("identity").split.nunique().max() == 1
    assert all(faces.faces[photo].split == split for photo, split in zip(pairs.photo, pairs.split))
    held_out = [faces.faces[name] for split in ("val", "test") for name in faces.names(split)]
    photos, people = {file_digest(face.path) for face in held_out}, {face.identity for face in held_out}
    for helper in (*run.needs["pairs"].needs.values(), run.needs["classifier"], run.judges["judge"]):
        data = data_of(helper)
        used = [data.source.faces[name] for name in data.samples("train").names]
        assert used and not photos & {file_digest(face.path) for face in used}
        assert not people & {getattr(face, "identity", None) for face in used}
    frames = pairs.dropna(subset="frame").groupby("split").frame.agg(set)
    assert not frames["test"] & (frames["train"] | frames["val"])


def test_shuffled_labels_are_the_same_labels_on_other_faces(trained, plan):
    true, shuffled = (data_of(run).labels("train") for run in (trained("glasses/cgan"), plan("glasses/shuffled")))
    assert (true >= 0).all() and sorted(true.tolist()) == sorted(shuffled.tolist())
    assert (data_of(plan("glasses/gan")).labels("train") == -1).all()


def test_without_a_classifier_a_conditional_run_says_what_to_fetch(celeba, cli):
    said = cli("train", "experiment=glasses/cgan", "scale=tiny", f"data.root={celeba}", ok=False).err
    assert "UTKFace" in said and "res34_fair_align_multi_7" in said
    said = cli("table", "glasses-conditions", "--scale", "tiny", "--data", celeba, "--dry-run").out
    assert "cGAN: not measured" in said and "glasses/gan " in said and "glasses/cgan " not in said


@given(st.integers(1, 400))
def test_the_mix_holds_at_any_count(count):
    made = Counter(apportion({"attgan": 63, "stargan": 27, "flat": 10, "rendered": 0}, count))
    assert (
        abs(made["attgan"] - 0.63 * count) < 1.5 and abs(made["stargan"] - 0.27 * count) < 1.5 and not made["rendered"]
    )


def test_pairs_from_own_frames_resume_and_train_a_remover(celeba, cli, tmp_path, plan):
    frame = Image.new("RGBA", (90, 40))
    ImageDraw.Draw(frame).rectangle((5, 5, 85, 35), outline="red", width=5)
    write_image(tmp_path / "frames" / "=red.png", frame)
    out = tmp_path / "my pairs (1)"
    command = ["data", "pairs", "--data", celeba, "--scale", "tiny", "--out", out, "--frames", tmp_path / "frames"]
    command += ["model.mix.attgan=0", "model.mix.stargan=0"]
    cli(*command)
    whole = {path.name: file_digest(path) for path in (out / "glasses").iterdir()}
    assert json.loads((out / "pair-set.json").read_text())["made"]["own_frames"] > 10
    assert ",'=red.png" in (out / "pairs.csv").read_text() and (out / "contact-sheet.png").exists()

    early = (out / "glasses/train-000000.png").stat().st_mtime_ns
    for lost in ("provenance.json", "pair-set.json", "progress/128.json", "glasses/train-000150.png"):
        (out / lost).unlink()
    cli(*command)
    assert {path.name: file_digest(path) for path in (out / "glasses").iterdir()} == whole
    assert (out / "glasses/train-000000.png").stat().st_mtime_ns == early
    run = plan("glasses/gan", f"data.root='{out}'")
    assert not run.needs and len(data_of(run).samples("train")) == 160


def test_a_users_own_paired_folders_train(faces, tmp_path, trained):
    for number, name in enumerate(faces.names("train", wears=False)[:44]):
        bare = faces.crop(name, 64)
        worn = overlays.flat(bare, frame_types("train")[1], np.random.default_rng(number)).image
        write_image(tmp_path / "With Glasses" / f"{number}.png", worn)
        write_image(tmp_path / "without_glasses" / f"{number}.PNG", bare)
    scores = trained("glasses/pix2pix", f"data.root={tmp_path}").metrics()["scores"]
    assert scores["psnr_glasses"] > 0 and scores["removal_rate"] is None


@given(st.integers(0, 10**6), st.sampled_from([overlays.flat, overlays.rendered]), st.sampled_from([64, 96]))
def test_overlays_cover_both_eyes_and_leave_the_mouth(seed, draw, size):
    rng, types = np.random.default_rng(seed), frame_types("train") + frame_types("test")
    face = (
        np.full((size, size, 3), 150, np.uint8)
        + np.abs(np.arange(size) - size / 2 + 0.5).astype(np.uint8)[:, None] % 7 * 9
    )
    overlay = draw(face, types[seed % len(types)], rng)
    assert len(frame_types("train")) >= 20 and all(overlay.mask[round(y * size), round(x * size)] for x, y in EYES)
    assert (overlay.image != face).any() and (overlay.image == face)[size * 13 // 16 :].all()


@pytest.mark.parametrize("kind", damage.KINDS)
def test_damage_changes_the_eyes_only(faces, kind):
    face = faces.crop(faces.names("test")[1], 128)
    changed = np.abs(damage.damage(face, kind, np.random.default_rng(1)).astype(int) - face).max(2) > 8
    assert changed[40:64].sum() > 50 and not changed[96:].any()


@given(st.floats(-0.6, 0.6), st.floats(20, 150))
def test_alignment_puts_the_eyes_in_place(tilt, span):
    photo = np.zeros((400, 500, 3), np.uint8)
    eyes = np.round([250, 180] + np.outer([-0.5, 0.5], [np.cos(tilt), np.sin(tilt)]) * span).astype(int)
    for channel, (x, y) in enumerate(eyes):
        photo[y - 4 : y + 4, x - 4 : x + 4, channel] = 255
    face = align(photo, eyes, 96).astype(float)
    for channel, place in enumerate(EYES):
        centre = [np.average(np.arange(96) + 0.5, weights=face[..., channel].sum(axis)) for axis in (0, 1)]
        assert centre == pytest.approx(np.array(place) * 96, abs=0.3)


def test_labelled_faces_as_people_have_them(tmp_path):
    for name in ("25_1_3_2017.jpg.chip.jpg", "61_1_20170109142408075.jpg.chip.jpg"):
        write_image(tmp_path / "utk" / name, np.zeros((8, 8, 3), np.uint8))
    utk = LabelledFolder.open(tmp_path)
    assert [face.labels for face in utk.faces.values()] == [(3, 1, 3)] and "61_1_2017" in utk.summary()

    table = tmp_path / "fairface_label_val.csv"
    table.write_text("\ufeffLabels\n\nFile;Age;Gender;Race\nval/1.jpg;3-9;female;Latino Hispanic\n")
    assert LabelledFolder(tmp_path).faces["val/1.jpg"].labels == (2, 1, 1)
    table.write_text("file,age,gender,race\nval/1.jpg,09-Mar,Male,White\nval/2.jpg,Oct-19,Male,White\n")
    assert [face.labels[2] for face in LabelledFolder(tmp_path).faces.values()] == [1, 2]
    table.write_text("file,age,gender,race\nval/1.jpg,43533,Male,White\n")
    with pytest.raises(WearlabError, match=r"line 2.*spreadsheet"):
        LabelledFolder(tmp_path).names("test")
