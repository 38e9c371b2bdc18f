import math

import numpy as np
import pytest
import torch

from wearlab.nn.device import pick_device
from wearlab.suite.assembly import data_of, module_of
from wearlab.training.data import on_device
from wearlab.tryon import labels
from wearlab.tryon.data.module import mirrored
from wearlab.tryon.flow import warp
from wearlab.tryon.gc_vton.generator import compose
from wearlab.tryon.gc_vton.losses import Scale, WarpOutput
from wearlab.tryon.inputs import make_batch, warper_inputs
from wearlab.tryon.warper import apply_flow

CPU = pick_device("cpu")


@pytest.fixture(scope="module")
def data(plan):
    return data_of(plan("tryon/full"))


@pytest.fixture
def raw(data):
    return on_device(data.take("train", range(4)), CPU)


def test_the_warper_cannot_see_what_was_worn(raw):
    before = warper_inputs(make_batch(raw), (64, 48))
    worn = raw["parse"] == labels.TOP
    sleeves = worn & torch.isin(raw["parts"], torch.tensor([15, 16]))
    assert sleeves.any()
    raw["person"][worn] = 255 - raw["person"][worn]
    raw["parse"][sleeves] = labels.LEFT_ARM
    assert all(map(torch.equal, before, warper_inputs(make_batch(raw), (64, 48)), strict=False))


def test_the_agnostic_image_hides_the_garment_and_keeps_face_hands_and_bottoms(raw):
    hole = raw["hole"] > 0
    assert hole[raw["parse"] == labels.TOP].all()
    hands = torch.isin(raw["parts"], torch.tensor(labels.HAND_PARTS)) & (raw["parse"] >= labels.LEFT_ARM)
    assert hands.any()
    assert not hole[hands | (raw["parse"] == labels.FACE) | (raw["parse"] == labels.TROUSERS)].any()


def test_mirroring_swaps_left_and_right_and_undoes_itself(raw):
    every = torch.ones(4, dtype=torch.bool)
    once = mirrored(raw, every)
    assert torch.equal(once["parse"] == labels.LEFT_ARM, (raw["parse"] == labels.RIGHT_ARM).flip(2))
    assert (once["pose"][:, 2, 0] < once["pose"][:, 5, 0]).all()
    for field, value in mirrored(once, every).items():
        torch.testing.assert_close(value, raw[field])


def test_paired_samples_use_column_one_twice_and_unpaired_the_list(data, people):
    names = (batch := next(data.batches("test", CPU, 2))).names
    other = data.unpaired("test", CPU, names)
    assert people.partners("test")[names[0]] == names[1]
    assert torch.equal(other.garment[0], batch.garment[1]) and torch.equal(other.person, batch.person)


def test_the_true_flow_of_the_built_in_data_gives_the_worn_garment(people):
    name = people.names("train")[1]
    sample = people.read(name, (256, 192))
    batch = make_batch({k: torch.from_numpy(v[None]) for k, v in {**sample, "hole": sample["parse"]}.items()})
    flow = torch.from_numpy(np.load(people.index["truth"][name])["flow"]).float()[None]
    error = (warp(flow, batch.garment) - batch.person).abs() * batch.worn_mask
    assert error.sum() / (3 * batch.worn_mask.sum()) < 0.06


def test_the_generator_cannot_touch_kept_pixels_where_no_garment_lands(raw):
    batch = make_batch(raw)
    warped = apply_flow(batch, torch.zeros(4, 2, 128, 96), 1 - batch.hole)
    image = compose(batch, warped, torch.rand(4, 4, 32, 24))
    assert torch.equal(image * (1 - batch.hole), batch.person * (1 - batch.hole))


def test_eq_11_by_hand(plan):
    def planes(*values):
        return torch.tensor(values).view(1, -1, 1, 1).expand(1, -1, 4, 4)

    still, away = torch.zeros(1, 2, 4, 4), torch.full((1, 2, 4, 4), 9.0)
    # A quarter is hidden. The local branch lands the whole garment, and the global one none of it.
    scale = Scale(
        still, away, planes(0.0), *planes(0.8, 0.8, 0.8, 1, 0.2, 0.2, 0.2, 0.5, 0.25, 0).split([3, 1, 3, 1, 1, 1], 1)
    )
    method = module_of(plan("tryon/loc_glob_occ"))
    losses = {name: value.item() for name, value in method.losses(None, WarpOutput(None, [scale])).items()}
    expected = {"l1": 0.4, "mask": 2 * 0.25, "global_mask": 2 * 0.5, "visibility": 2 * math.log(2), "consistency": 0.75}
    assert losses == pytest.approx(expected)
    assert WarpOutput(None, [1.0, 0.0, 4.0]).total(torch.tensor).item() == pytest.approx((1 + 3 * 4) / 6)


def gradients(plan, raw, experiment, *overrides):
    method = module_of(plan(experiment, *overrides))
    for name, parameter in method.named_parameters():  # Wake the zero-initialised heads, alike in every variant.
        if not parameter.any() and parameter.dim() == 4:
            parameter.data = 0.01 * torch.randn(parameter.shape, generator=torch.Generator().manual_seed(len(name)))
    batch = make_batch(raw)
    sum(method.losses(batch, method(batch)).values()).backward()
    groups = {}
    for name, parameter in method.nets.named_parameters():
        gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        groups.setdefault(".".join(name.split(".")[:2]), []).append(gradient.flatten())
    return {group: torch.cat(values) for group, values in groups.items()}


LOCAL = {"warper.garment_encoder", "warper.person_encoder", "warper.local_net"}
GLOBAL = {"global_net.mask_encoder", "global_net.blocks"}


@pytest.mark.parametrize(
    ("term", "reaches"),
    [
        ("consistency", LOCAL),
        ("second_order", LOCAL),
        ("preserve", LOCAL),
        ("visibility", LOCAL),
        ("global_mask", GLOBAL | {"warper.person_encoder"}),
    ],
)
def test_a_switch_changes_the_gradients_it_should_and_no_others(plan, raw, term, reaches):
    on = gradients(plan, raw, "tryon/full", "model.weights.global_mask=2")
    off = gradients(plan, raw, "tryon/full", "model.weights.global_mask=2", f"model.weights.{term}=0")
    assert {group for group in on if not torch.allclose(on[group], off[group], atol=1e-9)} == reaches


def test_switched_off_branches_are_not_built(plan):
    method = module_of(plan("tryon/loc"))
    assert list(method.nets) == ["warper"] and not method.nets.warper.occlusion and not method.frozen


def test_the_generator_leaves_its_warper_frozen_and_out_of_its_checkpoint(trained, weights_of):
    run = trained("tryon/generator")
    assert not any("warper" in key for key in weights_of(run.folder))
    assert run.metrics()["scores"]["mask_iou"] == run.needs["warper"].metrics()["scores"]["mask_iou"]
