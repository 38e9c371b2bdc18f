"""The photo commands, with the toy models of `make demo` on built-in pictures."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import wearlab
from wearlab.glasses.geometry import CELEBA_EYES, align
from wearlab.glasses.photos import pipeline
from wearlab.glasses.photos.examples import BOLD_FRAMES
from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, write_image
from wearlab.io.photos import Photo
from wearlab.metrics.scorer import Scorer
from wearlab.suite.assembly import data_of
from wearlab.tryon import labels
from wearlab.tryon.data.viton import VitonFolder, read_parse
from wearlab.tryon.scoring.photos import score_photos


@pytest.fixture(scope="module")
def try_on(toys):
    return wearlab.load(toys / "tryon.safetensors")


@pytest.fixture(scope="module")
def remover(toys):
    return wearlab.load(toys / "glasses.safetensors", device="cpu")


def test_the_demo_learns_both_tasks(toys, home):
    said = (home / "demo.txt").read_text()
    scores = {line.split()[0]: line.split()[1:] for line in said.splitlines() if line.startswith("  ")}
    for name, lead in (("mask_iou", 0.08), ("ssim", 0.1), ("psnr_glasses", 2)):
        assert float(scores[name][0]) > float(scores[name][1]) + lead
    assert str(toys / "before-and-after.png") in said


def test_loading_needs_neither_lightning_nor_hydra_and_a_toy_says_so(toys):
    script = f"import sys, wearlab; wearlab.load({str(toys / 'tryon.safetensors')!r}); print(sorted(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "toy model" in done.stderr and "'torch'" in done.stdout
    assert not any(f"'{name}'" in done.stdout for name in ("pytorch_lightning", "hydra", "omegaconf"))


def test_a_model_file_holds_what_inference_needs_and_nothing_else(toys, cli, trained, tmp_path):
    def parts(path):
        return {key.partition(".")[0] for key in load_file(path)}

    assert parts(toys / "tryon.safetensors") == {"warper", "generator", "annotator"}
    assert parts(toys / "glasses.safetensors") == {"generator", "classifier", "detector"}
    assert str(toys.parent).encode() not in (toys / "tryon.safetensors").read_bytes()
    out = tmp_path / "model.safetensors"
    assert (
        "nothing that goes in a model file"
        in cli("export", trained("glasses/judge").folder, "--out", out, ok=False).err
    )
    cli("export", trained("glasses/ergan").folder, "--out", out)
    assert parts(out) == {"generator", "detector"}
    assert "already exists" in cli("export", trained("glasses/ergan").folder, "--out", out, ok=False).err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "os:system"}, "Unknown kind"),
        ({"kind": "glasses.pair_builder"}, "not a network"),
        ({"width": 10**9}, "out of range"),
        ({"width": 4000}, "damaged"),
        (None, "model format 2"),
    ],
)
def test_a_model_file_is_data(toys, tmp_path, change, cause):
    record = json.loads(safe_open(toys / "glasses.safetensors", "pt").metadata()["wearlab"])
    (record["parts"]["generator"] if change else record).update(change or {"format": 2})
    save_file(load_file(toys / "glasses.safetensors"), tmp_path / "odd.safetensors", {"wearlab": json.dumps(record)})
    with pytest.raises(WearlabError, match=cause):
        wearlab.load(tmp_path / "odd.safetensors")


def test_the_pipeline_and_the_datamodule_give_the_networks_equal_inputs(try_on, plan, people):
    name = people.names("test")[0]
    given = {field: people.path(field, name) for field in ("parse", "parts", "pose", "garment_mask")}
    sample = try_on.inputs(Photo(people.path("person", name)), Photo(people.path("garment", name)), given)[2]
    for field, expected in data_of(plan("tryon/generator")).decode(name).items():
        np.testing.assert_allclose(sample[field], expected, atol=1e-6, err_msg=field)


def test_the_removers_pipeline_aligns_as_its_data_does(remover, faces):
    name = faces.names("test", wears=True)[BOLD_FRAMES]
    photo = Photo(faces.faces[name].path)
    ((eyes, wears),) = remover.find(photo)
    assert wears and np.array_equal(align(photo.seen, eyes, 64), faces.crop(name, 64))


@pytest.mark.parametrize("landscape", [False, True])
def test_try_on_changes_the_garment_and_nothing_else(try_on, people, landscape):
    name = people.names("test")[0]
    person, parse = read_rgb(people.path("person", name)), read_parse(people.path("parse", name))
    if landscape:
        person, parse = np.pad(person, ((0, 0), (330, 20), (0, 0)), "edge"), np.pad(parse, ((0, 0), (330, 20)))
    garment = np.zeros((256, 192, 4), np.uint8)
    garment[people.read_field("garment_mask", name, (256, 192)) > 127] = (20, 200, 40, 255)
    result = np.asarray(try_on(Image.fromarray(person), Image.fromarray(garment)))
    assert np.abs(np.median(result[parse == labels.TOP], 0) - (20, 200, 40)).max() < 25
    changed = (result != person).any(2)
    assert (
        changed[parse == labels.FACE].mean() < 0.05
        and not changed[:30].any()
        and not changed[:, : 300 * landscape].any()
    )


@pytest.mark.parametrize(("left", "right"), [(330, 20), (15, 200), (120, 120)])
def test_a_person_anywhere_in_a_wide_photo_is_framed_in_the_middle(try_on, people, left, right):
    gaps = []
    for name in people.names("test")[:5]:
        person = np.pad(read_rgb(people.path("person", name)), ((0, 0), (left, right), (0, 0)), "edge")
        try:
            frame, _ = try_on.labeller.person(Photo(Image.fromarray(person)), {})
        except WearlabError:  # The toy annotator misses about one in forty.
            continue
        torso = left + np.nonzero(np.isin(people.read_field("parts", name, (256, 192)), (1, 2)))[1].mean()
        gaps.append(abs(frame.left + frame.width / 2 - torso) / frame.height)
    assert len(gaps) >= 4 and np.median(gaps) < 0.07


def test_try_on_mistakes_name_the_file(toys, cli, tmp_path):
    write_image(tmp_path / "wall.png", np.full((300, 400, 3), 200, np.uint8))
    person, garment, model = toys / "person.png", toys / "garment.png", toys / "tryon.safetensors"
    for first, second, file, cause in (
        (garment, person, model, "garment.png. It looks like a flat garment"),
        (person, person, model, "person.png shows a person"),
        (tmp_path / "wall.png", garment, model, "No person was found in"),
        (person, tmp_path / "wall.png", model, "No garment was found in"),
        (person, garment, toys / "glasses.safetensors", "is a glasses model"),
        (person, garment, person, "not a wearlab model file"),
    ):
        assert cause in cli("try-on", first, second, "--model", file, "--out", tmp_path / "out.png", ok=False).err
    assert not (tmp_path / "out.png").exists()


def test_a_list_of_pairs(toys, cli, tmp_path):
    shutil.copy(toys / "person.png", tmp_path / "me (1).png")
    (tmp_path / "list.csv").write_text(
        f"\ufeffPerson;Garment\r\nme (1).png;{toys}/garment.png\r\nno.png;{toys}/garment.png\r\n"
    )
    command = [
        "try-on",
        "--pairs",
        tmp_path / "list.csv",
        "--model",
        toys / "tryon.safetensors",
        "--out",
        tmp_path / "out",
    ]
    assert "no.png" in cli(*command, ok=False).err
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["me (1)_garment.png"]


def test_a_folder_of_faces(toys, cli, faces, tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "photos" / "out"
    write_image(photos / "trip" / "wearer.PNG", read_rgb(toys / "face.png"))
    write_image(photos / "wall.png", np.full((300, 400, 3), 200, np.uint8))
    shutil.copy(faces.faces[faces.names("test", wears=False)[0]].path, photos / "bare.jpg")
    (photos / "cut.jpg").write_bytes((photos / "bare.jpg").read_bytes()[:900])
    (photos / "._bare.jpg").write_text("junk")
    command = ["remove-glasses", photos, "--model", toys / "glasses.safetensors", "--out"]
    said = cli(*command, out, ok=False)
    assert "2 faces found, 1 edited, 1 left alone" in said.out
    assert "cut.jpg is damaged" in said.err and "No face was found" in said.err and "2 failed" in said.err
    assert np.array_equal(read_rgb(out / "bare.jpg"), read_rgb(photos / "bare.jpg"))
    changed = (read_rgb(out / "trip/wearer.PNG") != read_rgb(toys / "face.png")).any(2)
    assert changed[100:125].sum() > 200 and not changed[:75].any() and not changed[160:].any()

    assert "already exists" in cli(*command, out, ok=False).err
    assert "2 faces found" in cli(*command, out, "--overwrite", ok=False).out
    assert "never overwritten" in cli(*command, photos, "--overwrite", ok=False).err
    two = ["remove-glasses", photos / "bare.jpg", out / "bare.jpg", "--model", toys / "glasses.safetensors"]
    assert "would share" in cli(*two, "--out", tmp_path / "both", ok=False).err


def test_the_command_says_whose_eyes_were_invented(toys, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline.GlassesRemover, "chances", lambda *_: [0, 1, 0])
    for name, lens in (("clear", 180), ("dark", 20)):
        photo = np.full((218, 178, 3), 200, np.uint8)
        photo[100:124, 50:128] = lens
        write_image(tmp_path / f"{name}.png", photo)
    words = ["--model", toys / "glasses.safetensors", "--out"]
    assert "invented" not in cli("remove-glasses", tmp_path / "clear.png", *words, tmp_path / "a").out
    assert "eyes of 1 face were invented" in cli("remove-glasses", *tmp_path.glob("*.png"), *words, tmp_path / "b").out


@pytest.mark.parametrize(("spans", "searches"), [([200], 1), ([], 3), ([30], 3), ([200, 200], 3)])
def test_slow_searches_are_spared_for_a_portrait_alone(remover, monkeypatch, spans, searches):
    usual = [
        (np.array([(300 + 900 * i, 500), (300 + 900 * i + span, 500)], float), 1.0) for i, span in enumerate(spans)
    ]
    small, made = (np.array([(1500.0, 1400), (1530, 1400)]), 1.0), []

    def find_eyes(_, search):
        made.append(search)
        return usual + [small] * (search == pipeline.faces.FINE)

    monkeypatch.setattr(pipeline.faces, "find_eyes", find_eyes)
    assert remover.remove(Image.new("RGB", (2000, 1500))).found == len(spans) + (searches > 1) and len(made) == searches


def test_every_wearer_of_a_large_group_photo_is_edited_in_place(remover, toys, monkeypatch):
    face = Image.open(toys / "face.png").resize((534, 654))
    group = Image.new("RGB", (1300, 700), "grey")
    places = [(20, 10), (700, 40)]
    for place in places:
        group.paste(face, place)
    # dlib knows photographs, not drawings; the slow tests run it on real faces.
    monkeypatch.setattr(pipeline.faces, "find_eyes", lambda *_: [(np.array(CELEBA_EYES) * 3 + p, 1.0) for p in places])
    changed = (np.asarray(remover(group)) != np.asarray(group)).any(2)
    for left, top in places:
        assert changed[top + 290 : top + 380, left + 150 : left + 390].mean() > 0.2
    assert not changed[:200].any() and not changed[560:].any() and not changed[:, 560:700].any()


@pytest.mark.parametrize(("middle", "most"), [("#808080", 0), ("#a67c52", 3)])
def test_a_black_and_white_or_sepia_photo_gains_no_other_colour(remover, toys, middle, most):
    ramp = np.asarray(ImageOps.colorize(Image.linear_gradient("L"), "black", "white", middle))[:, 0].astype(int)
    ramp = ramp if most else np.arange(256).repeat(3).reshape(256, 3)
    photo = ramp[np.asarray(Image.open(toys / "face.png").convert("L"))].astype(np.uint8)
    result = np.asarray(remover(Image.fromarray(photo)))
    edited = result[(result != photo).any(2)]
    off = np.abs(edited[:, None] - ramp).max(2).min(1)
    assert len(edited) > 500 and off.mean() <= most and off.max() <= 4 * most


def test_plain_photos_become_a_trainable_data_set(toys, cli, people, trained, tmp_path):
    # The toy annotator loses pale garments against their white backdrop.
    names = sorted(people.names("train")[:60], key=lambda name: read_rgb(people.path("garment", name)).mean())[:12]
    for field in ("person", "garment"):
        for number, name in enumerate(names):
            write_image(
                tmp_path / field / f"look {number}.png",
                np.pad(read_rgb(people.path(field, name)), ((0, 0), (0, 40), (0, 0)), "edge"),
            )
    command = ["data", "annotate", tmp_path / "person", tmp_path / "garment", "--model", toys / "tryon.safetensors"]
    cli(*command, "--out", tmp_path / "set")
    cli("data", "check", tmp_path / "set")
    assert (
        trained("tryon/loc", f"data.root={tmp_path / 'set'}").metrics()["protocol"]["data"]["origin"]
        == "model-labelled"
    )


def test_annotating_fills_gaps_and_keeps_the_users_labels(toys, cli, few_people, tmp_path):
    truth = VitonFolder(few_people).read("train/00003_00", (64, 48))
    for side in ("train", "test"):
        shutil.rmtree(few_people / side / "image-densepose")
    cli("data", "annotate", few_people, "--model", toys / "tryon.safetensors", "--out", tmp_path / "set")
    sample = VitonFolder(tmp_path / "set").read("train/00003_00", (64, 48))
    assert (sample.pop("parts") == truth.pop("parts")).mean() > 0.8
    np.testing.assert_equal(sample, truth)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(toys):
    results = [
        np.asarray(wearlab.load(toys / "glasses.safetensors", d)(toys / "face.png"), float) for d in ("cpu", "cuda")
    ]
    assert np.abs(results[0] - results[1]).mean() < 0.5


def test_a_crowd_is_refused(remover, toys, monkeypatch):
    monkeypatch.setattr(pipeline.faces, "find_eyes", lambda *_: [(np.array(CELEBA_EYES), 1.0)] * 301)
    with pytest.raises(WearlabError, match="301 faces, past the limit of 300"):
        remover(Image.new("RGB", (400, 300)))


def test_a_model_file_is_scored_on_plain_photos_and_copying_fails_the_swap(toys, cli, few_people):
    scores = json.loads(cli("evaluate", toys / "glasses.safetensors", "--json").out)["scores"]
    assert scores["bare_untouched"] > 0.8 and 0 <= scores["removal_rate"] <= 1
    scorer = Scorer("wearlab", torch.device("cpu"), download=False)
    score_photos(lambda person, garment: person, str(few_people), "test", scorer, None)
    scores = scorer.scores()
    assert scores["ssim"] == pytest.approx(1) and scores["nearer_new_colour"] == 0
    assert scores["ssim_loss_recoloured"] > 0.005
