import copy

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from wearlab.inference.onnx_export import interface
from wearlab.nn.build import build
from wearlab.nn.device import autocast, freeze
from wearlab.nn.packing import pack
from wearlab.nn.pixels import dilate, rescale

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("experiment", "name", "part"),
    [
        *((f"glasses/{name}", "generator", "generator") for name in ("best", "cgan", "pix2pix", "cyclegan", "ergan")),
        *((f"tryon/{name}", "warper", "warper") for name in ("full", "fs_vton")),
        *((f"tryon/{name}", "generator", "generator") for name in ("generator", "best")),
        ("tryon/annotator", "annotator", "annotator"),
        ("glasses/detector", "classifier", "detector"),
    ],
)
def test_a_packed_network_is_within_40_db_of_float32(plan, experiment, name, part):
    torch.manual_seed(0)
    network = build(plan(experiment).config["model"]["networks"][name])
    for key, value in network.state_dict().items():  # As after training: no silent layer, no idle norm.
        if key.endswith(("running_mean", "running_var")) or (value.is_floating_point() and not value.any()):
            value += 0.03 * torch.randn_like(value) * (5 if "running" in key else 1)
    shapes, pick = interface(experiment.partition("/")[0], part, network, 64)
    inputs = [torch.rand(1, *shape) * 2 - 1 for shape in shapes.values()]
    packed, expected = pack(copy.deepcopy(network), CPU), pick(freeze(network, CPU)(*inputs))
    with autocast(CPU):
        for got, want in zip(pick(packed(*inputs)).values(), expected.values()):
            assert (got - want).square().mean().sqrt() < 0.01 * 2 * want.abs().max()


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 3))
def test_the_fast_pooling_and_dilation_are_torchs(down, across, radius):
    x = torch.rand(2, 3, 5 * down, 7 * across)
    torch.testing.assert_close(rescale(x, (5, 7)), F.avg_pool2d(x, (down, across)))
    assert torch.equal(dilate(x, radius), F.max_pool2d(x, 2 * radius + 1, 1, radius))
