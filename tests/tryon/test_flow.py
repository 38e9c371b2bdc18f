import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wearlab.tryon import regularisers
from wearlab.tryon.flow import bounding_box, identity_grid, refine, warp
from wearlab.tryon.gc_vton.nipr import size_ratio

H, W = 16, 12
GRID = identity_grid(torch.zeros(H, W))
WHOLE = torch.ones(1, 1, H, W)


def rescaling(x, y):
    return GRID * torch.tensor([x - 1, y - 1]).view(1, 2, 1, 1)


def nipr(flow, r):
    return regularisers.second_order(flow) + regularisers.preserve(flow, torch.tensor([r]), WHOLE)


@given(st.integers(2, 20), st.integers(2, 20))
def test_zero_flow_is_the_identity(height, width):
    image = torch.rand(2, 3, height, width)
    torch.testing.assert_close(warp(torch.zeros(2, 2, height, width), image), image)


def test_a_step_is_in_pixels_and_samples_backward():
    image, step = torch.rand(1, 3, H, W), torch.zeros(1, 2, H, W)
    step[:, 0] = 2
    torch.testing.assert_close(warp(refine(0 * step, step), image)[..., :-2], image[..., 2:])


def test_refining_equals_warping_twice():
    ramp, step = GRID.clone(), torch.ones(1, 2, H, W)
    twice = warp(refine(0 * step, step), warp(rescaling(0.5, 0.7), ramp))
    torch.testing.assert_close(warp(refine(rescaling(0.5, 0.7), step), ramp)[..., :-1, :-1], twice[..., :-1, :-1])


def test_grids_stay_float32_under_bfloat16():
    with torch.autocast("cpu", torch.bfloat16):
        assert refine(torch.zeros(1, 2, H, W), torch.ones(1, 2, H, W, dtype=torch.bfloat16)).dtype == torch.float32


@given(st.floats(0.4, 2.5), st.floats(0.4, 2.5))
def test_a_pure_rescale_costs_nothing_under_nipr(x, y):
    assert nipr(rescaling(x, y), [x, y]) < 1e-4


def test_the_ratio_from_masks_is_the_one_that_makes_their_rescale_free():
    flat, worn = torch.zeros(2, 1, 1, H, W)
    flat[..., 2:14, 2:10], worn[..., 5:11, 4:8] = 1, 1
    r, usable = size_ratio(flat, worn)
    assert r.tolist() == [pytest.approx([2, 2])] and usable.all()
    torch.testing.assert_close(warp(rescaling(2, 2), flat), worn)
    assert not size_ratio(flat, 0 * worn)[1].any()
    assert bounding_box(worn)[0].abs().max() == 0


@pytest.mark.parametrize(("y", "cost"), [(1.5, 0.5), (0.75, 0.25)], ids=["squeeze", "stretch"])
def test_uniform_squeeze_and_stretch_escape_second_order_but_not_nipr(y, cost):
    assert regularisers.second_order(rescaling(1, y)) < 1e-5
    assert nipr(rescaling(1, y), [1.0, 1.0]).item() == pytest.approx(cost, abs=1e-4)


def test_a_fold_costs_something():
    flow = torch.zeros(1, 2, H, W)
    flow[:, :1] = GRID[:, :1].abs() - GRID[:, :1]
    assert nipr(flow, [1.0, 1.0]) > 0.1


def test_regularisers_by_hand():
    flow = torch.zeros(1, 2, 3, 3)
    flow[0, 0, 1, 1] = 2 / 3  # One pixel sideways, in the middle of nine.
    assert regularisers.second_order(flow).item() == pytest.approx(2 * 2 / 6)
    assert regularisers.total_variation(flow).item() == pytest.approx(2 * 2 / 12)
    rest, bump = 1e-6**0.45, (4 + 1e-6) ** 0.45
    assert regularisers.charbonnier(flow).item() == pytest.approx(2 * (bump + 5 * rest) / 6 + 2 * (bump + rest) / 2)


def test_the_preserve_term_ignores_what_is_outside_its_region():
    region = torch.zeros_like(WHOLE)
    region[..., :8, :] = 1
    flow = torch.zeros(1, 2, H, W)
    flow[..., 8:, :] = torch.rand(1, 2, 8, W)
    assert regularisers.preserve(flow, torch.ones(1, 2), region) < 1e-5
