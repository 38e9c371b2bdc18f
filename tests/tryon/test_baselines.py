"""VITON-HD and HR-VITON."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RBFInterpolator

import wearlab
from wearlab.io.images import read_rgb
from wearlab.nn.build import build
from wearlab.suite.assembly import data_of, module_of
from wearlab.suite.tables.rows import Table
from wearlab.training.checkpoints import Weights
from wearlab.tryon import labels
from wearlab.tryon.baselines import hr_viton, segments, spade, viton_hd
from wearlab.tryon.baselines.box import box_warp
from wearlab.tryon.flow import identity_grid

CPU = torch.device("cpu")


@pytest.fixture
def batch(plan):
    return next(data_of(plan("tryon/hr_viton_warper")).batches("val", CPU, 2))


# Counted on the networks in github.com/shadow2496/VITON-HD and github.com/sangyun884/HR-VITON.
@pytest.mark.parametrize(
    ("experiment", "place", "theirs"),
    [
        ("viton_hd_warper", "networks.warper.segmentation", 34_531_149),
        ("viton_hd_warper", "networks.warper.matching", 19_042_290),
        ("viton_hd", "networks.generator", 100_498_115),
        ("hr_viton_warper", "networks.warper", 47_431_697),
        ("hr_viton_warper", "critics.critic", 5_590_914),
        ("hr_viton", "networks.generator", 100_481_987),
        ("hr_viton", "critics.critic", 1_339_522),
    ],
)
def test_at_paper_each_network_has_its_authors_size(plan, experiment, place, theirs):
    group, name, *part = place.split(".")
    with torch.device("meta"):
        network = build(plan(f"tryon/{experiment}", "scale=paper").config["model"][group][name])
    trained = [p for p in network.get_submodule(".".join(part)).parameters() if p.requires_grad]
    assert sum(p.numel() for p in trained) == pytest.approx(theirs, rel=0.02)


@given(st.integers(0, 2**32 - 1))
def test_the_spline_is_scipys_thin_plate_spline(seed):
    moves = np.random.default_rng(seed).uniform(-0.3, 0.3, (25, 2))
    spline = RBFInterpolator(viton_hd.control_points(5).flatten(1).T, moves, kernel="thin_plate_spline")
    theirs = spline(identity_grid(torch.empty(8, 6))[0].flatten(1).T)
    assert viton_hd.spline_basis(5, (8, 6)).flatten(1).T.numpy() @ moves == pytest.approx(theirs, abs=1e-5)


def test_the_constraint_is_free_for_affine_maps_and_counts_a_moved_point_by_hand():
    rest = viton_hd.control_points(3)[None]
    sheared = torch.einsum("ij,bjhw->bihw", torch.tensor([[1.3, 0.4], [-0.2, 0.6]]), rest) + 0.1
    assert viton_hd.second_order_constraint(sheared) == pytest.approx(0, abs=1e-6)
    rest[0, 0, 1, 1] = 0.1  # Along its row, steps of 1.0 and 0.8; its column bends by a cross product of 2 × 0.1 × 0.9.
    assert viton_hd.second_order_constraint(rest) == pytest.approx(0.2 + 0.18)


def test_alias_standardises_the_misaligned_pixels_apart_from_the_rest():
    x, mask = torch.randn(2, 3, 8, 8), torch.zeros(2, 1, 8, 8)
    mask[0, :, :3] = 1
    out = spade.standardise_apart(x + 50 * mask, mask)
    for region, source in ((out[0, :, :3], x[0, :, :3]), (out[0, :, 3:], x[0, :, 3:]), (out[1], x[1])):
        assert torch.allclose(region, torch.nn.functional.instance_norm(source[None])[0], atol=1e-4)


def test_misalignment_is_the_garments_segment_that_the_warp_misses(plan, batch):
    warper = module_of(plan("tryon/viton_hd_warper")).nets.warper
    truth = segments.one_hot(segments.classes(batch.parse, batch.parse.shape[-2:]))
    warped = warper.finish(batch, segments.Conditions([torch.zeros(2, 2, 4, 3)], truth))
    misaligned = spade.misalignment(warped)
    assert misaligned.any() and torch.equal(misaligned, batch.worn_mask * (warped.outline < 0.5))
    divided = spade.divided(warped.groups, misaligned)
    assert (divided.sum(1) == 1).all() and divided.min() == 0


def test_hr_viton_keeps_the_garment_within_its_warp_and_behind_hair_and_arms(plan, batch):
    logits = torch.ones(1, 13, 1, 2)
    logits[:, segments.UPPER] = 9
    assert hr_viton.aligned(logits, torch.tensor([[[[1.0, 0.0]]]])).argmax(1).tolist() == [[[segments.UPPER, 0]]]
    truth = segments.one_hot(segments.classes(batch.parse, batch.parse.shape[-2:]))
    hidden = module_of(plan("tryon/hr_viton_warper")).nets.warper.hidden(100 * truth)[:, 0] > 0.5
    assert hidden[np.isin(batch.parse, (*labels.ARMS, labels.HAIR))].all()
    assert not hidden[np.isin(batch.parse, (*labels.GARMENT, labels.BACKGROUND))].any()


@pytest.mark.parametrize("system", ["viton_hd", "hr_viton"])
def test_the_first_stage_is_told_nothing_of_what_was_worn(plan, batch, system):
    warper = module_of(plan(f"tryon/{system}_warper")).nets.warper
    parse = batch.parse.masked_fill(batch.worn_mask[:, 0] > 0, labels.LEFT_ARM)
    other = replace(batch, parse=parse, person=batch.person * (1 - batch.worn_mask))
    assert torch.equal(warper.inputs(batch)[1], warper.inputs(other)[1])


def test_the_skeleton_draws_only_limbs_that_were_found():
    pose = torch.zeros(1, labels.JOINTS, 3)
    pose[0, 1], pose[0, 2] = torch.tensor([0.5, 0.5, 1]), torch.tensor([0.25, 0.5, 1])
    rows, columns = (segments.skeleton(pose, (200, 100))[0].amax(0) > -1).nonzero().T
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (97, 102, 22, 52)


def test_acceptance_is_the_trained_discriminators_verdict(trained):
    run = trained("tryon/hr_viton")
    stage = Weights.open(run.needs["warper"])
    assert all(
        torch.equal(v, stage.state("warper")[f"rejector.{k}"]) for k, v in stage.state("critic", "critics").items()
    )
    assert 0 < run.metrics()["scores"]["acceptance"] < 1
    assert "acceptance" not in trained("tryon/hr_viton_warper", "model.weights.adversarial=0").metrics()["scores"]


def test_a_generator_names_the_warper_that_it_cannot_use(trained, cli):
    trained("tryon/full")
    said = cli("train", "experiment=tryon/hr_viton", "scale=tiny", "needs.warper=tryon/full", ok=False).err
    assert "needs a segmentation" in said


def test_the_comparison_gives_every_row_the_same_budgets():
    for overrides, budgets in ([], (4800, 2400)), (["budget.images=24"], (24, 24)):
        rows = Table("tryon-comparison", overrides).rows
        spent = [
            tuple(r.config["budget"]["images"] for r in (row.runs[0].needs["warper"], row.runs[0])) for row in rows
        ]
        assert spent == [budgets] * 4


def test_the_authors_own_outputs_still_fill_their_row(tmp_path):
    rows = Table("tryon-comparison", ["scale=tiny"], external=[f"HR-VITON={tmp_path}"]).rows
    assert [row.spec.label for row in rows if row.outside] == ["HR-VITON"] and len(rows) == 4


def test_the_trivial_box_goes_where_its_category_is_worn(batch):
    rows = {c: box_warp(batch, c).outline[0, 0].amax(1).nonzero() for c in ("upper_body", "lower_body", "dresses")}
    assert rows["upper_body"].min() < rows["lower_body"].min() and rows["upper_body"].max() < rows["dresses"].max()


@pytest.mark.slow
@pytest.mark.parametrize("system", ["viton_hd", "hr_viton"])
def test_a_baseline_beats_the_box_and_dresses_a_photo(trained, cli, toys, tmp_path, system):
    run = trained(f"tryon/{system}", f"tryon/{system}_warper:budget.images=2400", "budget.images=400")
    scores, box = run.metrics()["scores"], run.metrics()["baseline"]
    assert scores["mask_iou"] > box["mask_iou"] and scores["ssim"] > box["ssim"]
    annotator = trained("tryon/annotator", "budget.images=4000").folder  # The demo's.
    cli("export", run.folder, annotator, "--out", tmp_path / "model.safetensors")
    dressed = wearlab.load(tmp_path / "model.safetensors")(toys / "person.png", toys / "garment.png")
    assert (np.asarray(dressed) != read_rgb(toys / "person.png")).any(2).mean() > 0.05
