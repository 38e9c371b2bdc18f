import json
import shutil

import numpy as np
import pytest
from PIL import Image

from wearlab.io.errors import WearlabError
from wearlab.tryon import labels
from wearlab.tryon.data.viton import VitonFolder, read_parse, read_parts, read_pose
from wearlab.tryon.scoring.outside import match_outputs

NAME, SIZE = "train/00001_00", (64, 48)


def test_the_first_releases_spelling_nested_one_deeper_reads_the_same(few_people, tmp_path):
    clean = VitonFolder(few_people).read(NAME, SIZE)
    moved = shutil.move(few_people, tmp_path / "download" / "zalando")
    (moved / "train/image-parse-v3").rename(moved / "train/image-parse")
    (moved / "train/openpose_json").rename(moved / "train/openpose-json")
    np.testing.assert_equal(VitonFolder.open(tmp_path).read(NAME, SIZE), clean)


@pytest.mark.parametrize("form", ["grey", "grey as RGB", "RGB", "palette reordered", "other palette"])
def test_parse_maps_in_any_form_give_the_labels(people, tmp_path, form):
    stored = Image.open(people.path("parse", NAME))
    indices, other = np.asarray(stored), stored.copy()
    other.putpalette(np.random.default_rng(0).integers(0, 256, 768, np.uint8).tobytes())
    forms = {
        "grey": Image.fromarray(indices),
        "grey as RGB": Image.fromarray(indices).convert("RGB"),
        "RGB": stored.convert("RGB"),
        "palette reordered": stored.convert("RGB").quantize(16),
        "other palette": other,
    }
    forms[form].save(tmp_path / "map.png")
    np.testing.assert_array_equal(read_parse(tmp_path / "map.png"), indices)


def test_a_photo_is_not_taken_for_labels(people):
    for reader in (read_parse, lambda path: read_parts(path, SIZE)):
        with pytest.raises(WearlabError, match="00001_00"):
            reader(people.path("person", NAME))


def test_every_densepose_colour_reads_as_its_part(tmp_path):
    parts = np.repeat(np.arange(labels.PARTS, dtype=np.uint8), 8)[None].repeat(8, 0)
    Image.fromarray(labels.PART_COLOURS[parts]).save(tmp_path / "parts.png")
    np.testing.assert_array_equal(read_parts(tmp_path / "parts.png", parts.shape), parts)


def test_pose_files_with_nobody_or_several_people(tmp_path):
    def pose(*people):
        (tmp_path / "pose.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": p} for p in people]}))
        return read_pose(tmp_path / "pose.json", (200, 100))

    assert not pose().any()
    bystander, subject = [5, 5, 0.2] + [0] * 72, [50, 50, 0.9] * 2 + [0] * 69
    assert pose(bystander, subject)[:3].tolist() == [[0.5, 0.25, 1], [0.5, 0.25, 1], [0, 0, 0]]
    with pytest.raises(WearlabError, match="BODY_25"):
        pose([1, 2, 3] * 18)


def test_splits_are_disjoint(people):
    splits = [set(people.names(split)) for split in ("train", "val", "test")]
    assert all(splits) and sum(map(len, splits)) == len(set.union(*splits)) == people.demo_count


def test_check_lists_every_fault_and_training_names_them_first(few_people, cli, tmp_path):
    (few_people / "train/image/00002_00.jpg").write_bytes((few_people / "train/image/00002_00.jpg").read_bytes()[:900])
    (few_people / "train/cloth/00003_00.jpg").unlink()
    (few_people / "test/openpose_json/00019_00_keypoints.json").write_text("{")
    said = cli("data", "check", few_people, ok=False).out
    assert all(name in said for name in ("00002_00.jpg is damaged", "no file for 00003_00", "00019_00_keypoints.json"))
    run = tmp_path / "run"
    said = cli("train", "experiment=tryon/loc", "scale=tiny", f"data.root={few_people}", f"run_dir={run}", ok=False).err
    assert "00002_00.jpg" in said and not (run / "checkpoints").exists()


PARTNERS = {"test/00006_00": "test/00008_00", "test/00008_00": "test/00006_00"}


@pytest.mark.parametrize(
    ("files", "setting"),
    [
        (["00006_00_00008_00.png", "00008_00_00006_00.png"], "unpaired"),  # HR-VITON
        (["00006_00006_00.jpg", "00008_00008_00.jpg"], "paired"),  # VITON-HD
        (["00006_00.png", "00008_00.PNG"], "paired"),
        (["unpaired/00006_00.png", "unpaired/00008_00.png"], "unpaired"),
    ],
)
def test_other_systems_file_names(tmp_path, files, setting):
    (tmp_path / "unpaired").mkdir()
    for file in files:
        (tmp_path / file).touch()
    assert match_outputs(tmp_path, PARTNERS) == {setting: dict(zip(PARTNERS, (tmp_path / file for file in files)))}


def test_missing_and_extra_outputs_are_named(tmp_path):
    (tmp_path / "00006_00.png").touch()
    (tmp_path / "stray.png").touch()
    with pytest.raises(WearlabError, match=r"(?s)extra: .*stray.png.*missing \(paired\): 00008_00"):
        match_outputs(tmp_path, PARTNERS)
