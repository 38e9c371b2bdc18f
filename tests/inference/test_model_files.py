import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

import wearlab
from wearlab.inference.model_card import model_card
from wearlab.inference.model_file import read_model, write_model
from wearlab.inference.onnx_export import export_onnx
from wearlab.io.errors import WearlabError

CPU, OLD = torch.device("cpu"), Path(__file__).parents[1] / "formats/v1/gc_vton.safetensors"
ABOUT = {
    "scores": {"warper": {"mask_iou": 0.91234, "lpips": None}},
    "licences": {"VITON-HD": "CC-BY-NC-4.0"},
    "commands": [r"""wearlab train experiment=tryon/full data.root=/home/viton 'runs="/home/me/my runs"' a=C:\me\b"""],
}


@pytest.fixture
def warper(tmp_path):
    card, parts = read_model(OLD, CPU)
    card = replace(card, parts={"warper": card.parts["warper"]}, **ABOUT)
    write_model(path := tmp_path / "warper.safetensors", card, {"warper": parts["warper"]})
    return path


def test_damage_to_weights_or_settings_is_found(warper):
    whole = warper.read_bytes()
    for damaged in (whole[:-600] + bytes(512) + whole[-88:], whole.replace(b"0.91234", b"0.99234")):
        warper.write_bytes(damaged)
        with pytest.raises(WearlabError, match=r"warper\.safetensors is damaged.*checksum"):
            wearlab.load(warper)


def test_equal_models_are_equal_files(warper, tmp_path):
    card, parts = read_model(warper, CPU)
    for _ in range(4):
        write_model(tmp_path / "again.safetensors", card, parts)
        assert (tmp_path / "again.safetensors").read_bytes() == warper.read_bytes()


def test_a_warper_alone_opens_as_a_network_and_try_on_says_what_it_lacks(warper, cli, people, capsys, tmp_path):
    torch.testing.assert_close(wearlab.load(warper, "cpu").state_dict(), read_model(OLD, CPU)[1]["warper"].state_dict())
    assert "Running on" not in capsys.readouterr().err
    photos = [people.path(field, people.names("test")[0]) for field in ("person", "garment")]
    command = ["try-on", *photos, "--device", "cpu", "--out", tmp_path / "a.png", "--model"]
    assert "only the warper, and photos need the generator and annotator" in cli(*command, warper, ok=False).err
    assert "Running on cpu" in cli(*command, OLD, ok=False).err  # Untrained, it finds no one.


def test_the_card_gives_scores_licences_and_commands_without_paths(warper):
    card = read_model(warper, CPU)[0]
    assert b"home" not in warper.read_bytes() and "experiment=tryon/full data.root=viton " in card.commands[0]
    assert "my runs" in card.commands[0] and card.commands[0].endswith(" a=b")
    _, front, text = model_card(card, warper.name).split("---\n", 2)
    assert yaml.safe_load(front)["library_name"] == "wearlab"
    assert all(said in text for said in ("Mask IoU | 0.912 ", "not measured", "CC-BY-NC-4.0", "toy", card.commands[0]))
    assert "## Scores" not in model_card(read_model(OLD, CPU)[0], OLD.name)


def test_a_hub_reference_is_downloaded(warper, monkeypatch):
    asked = []

    def download(repo, file, revision):
        asked.append((repo, file, revision))
        if repo != "me/lab":
            raise OSError("404 Client Error")
        return str(warper)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    wearlab.load("hf://me/lab/w.safetensors")
    wearlab.load(Path("hf://me/lab@v1.0/old/w.safetensors"))  # As the command line passes it on.
    assert asked == [("me/lab", "w.safetensors", None), ("me/lab", "old/w.safetensors", "v1.0")]
    for reference, said in (("hf://me/lab", "OWNER/REPO"), ("hf://me/gone/w.safetensors", "hf://me/gone.*404")):
        with pytest.raises(WearlabError, match=said):
            wearlab.load(reference)


def test_onnx_keeps_users_files_and_says_why_it_is_missing_on_3_15(tmp_path, monkeypatch):
    model = shutil.copy(OLD, tmp_path / "model.safetensors")
    (mine := tmp_path / "model.generator.onnx").write_text("mine")
    with pytest.raises(WearlabError, match=r"model\.generator\.onnx"):
        export_onnx(model)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(WearlabError, match=r"no build for Python 3\.15"):
        export_onnx(model, overwrite=True)
    assert mine.read_text() == "mine" and len([*tmp_path.glob("*.onnx")]) == 1
