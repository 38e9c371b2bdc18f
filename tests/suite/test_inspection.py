from contextlib import suppress

import pytest
import torch

from wearlab.io.errors import WearlabError
from wearlab.suite.notebook import inspect
from wearlab.tryon.flow import warp


def titles(seen):
    assert seen._repr_png_().startswith(b"\x89PNG")
    return " | ".join(axes.get_title() for axes in seen.figure.axes)


def test_label_files_give_the_data_sets_own_flows_without_an_annotator(trained, people):
    run, name = trained("tryon/full"), people.names("val")[0]
    files = {"parse": "parse", "densepose": "parts", "pose": "pose", "garment_mask": "garment_mask"}
    labels = {label: people.path(field, name) for label, field in files.items()}
    photos = people.path("person", name), people.path("garment", name)
    seen = inspect(run.folder, *photos, model="never-opened.safetensors", **labels)
    got, own = seen.tensors, inspect(run).tensors
    assert [flow.shape for flow in got.local_flows] == [flow.shape for flow in got.global_flows]
    assert len(got.local_flows) == 5 and not torch.equal(got.local_flows[-1], got.global_flows[-1])
    torch.testing.assert_close(got.local_flows, own.local_flows, atol=0.01, rtol=0)
    flow = torch.nn.functional.interpolate(got.local_flows[-1], got.person.shape[2:], mode="bilinear")
    torch.testing.assert_close(got.warped, warp(flow, got.garment) * (1 - got.visibility))
    assert all(words in titles(seen) for words in ("local flow, 32×24", "global flow, 2×2", "visibility", "warped"))
    with pytest.raises(WearlabError, match="a person and a garment"):
        inspect(run, photos[0])


def test_a_model_file_lends_its_annotator_and_a_generator_shows_its_warper(trained, toys):
    photos, model = (toys / "person.png", toys / "garment.png"), toys / "tryon.safetensors"
    generator = trained("tryon/generator")
    got, direct = (inspect(run, *photos, model=model).tensors for run in (generator, generator.needs["warper"]))
    assert torch.equal(got.warped, direct.warped) and got.warped_mask.mean() > 0.05


def test_the_remover_shows_its_attention_and_conditions(trained, toys):
    run = trained("glasses/cgan")
    seen = inspect(run, toys / "face.png", model=toys / "glasses.safetensors")
    got = seen.tensors
    assert (got.attention.min(), got.attention.max()) == pytest.approx((0, 1), abs=1e-3)
    assert got.conditions.shape == (1, 18) and got.conditions.sum() == 3
    assert f"age: {got.guesses['age']}" in titles(seen) and "attention" in titles(seen)
    assert inspect(run, toys / "face.png", eyes=[(10, 20), (30, 20)]).tensors.face.shape == got.face.shape
    with pytest.raises(WearlabError, match="not a remover"):
        inspect(run.needs["pairs"])


@pytest.mark.slow
def test_without_a_model_file_the_annotator_is_trained(trained, plan, people, tmp_path):
    run, name = trained("tryon/loc", f"runs={tmp_path}"), people.names("val")[0]
    with suppress(WearlabError):  # So short a training may find nobody.
        inspect(run, people.path("person", name), people.path("garment", name))
    assert plan("tryon/annotator", f"runs={tmp_path}").trained
