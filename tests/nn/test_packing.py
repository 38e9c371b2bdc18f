import copy

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from wearlab.inference.onnx_export import interface
from wearlab.nn import winograd
from wearlab.nn.blocks import conv
from wearlab.nn.build import build
from wearlab.nn.device import autocast, freeze
from wearlab.nn.packing import frozen, pack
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


@given(st.integers(1, 3), st.integers(17, 26), st.integers(17, 70), st.sampled_from(["zeros", "reflect"]))
def test_winograds_convolution_and_its_gradient_are_torchs(count, height, width, padding):
    torch.manual_seed(0)
    layer = conv(5, 7, padding=padding)[0]
    x, direction = torch.randn(count, 5, height, width, requires_grad=True), torch.randn(count, 7, height, width)
    outputs = winograd.WinogradConv(layer)(x), layer(x)
    assert outputs[0].grad_fn.name() != outputs[1].grad_fn.name()
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, direction)[0] for y in outputs), atol=1e-4, rtol=0)


def test_without_bfloat16_a_frozen_perceptual_loss_keeps_its_value_and_gradient(monkeypatch):
    for module in ("packing", "winograd"):
        monkeypatch.setattr(f"wearlab.nn.{module}.has_bfloat16", lambda kind: False)
    torch.manual_seed(0)
    plain, x, y = build({"kind": "perceptual"}), torch.rand(2, 3, 64, 48, requires_grad=True), torch.rand(2, 3, 64, 48)
    fast = frozen(copy.deepcopy(plain), CPU)
    assert any(isinstance(layer, winograd.WinogradConv) for layer in fast.modules())
    losses = fast(x, y), plain(x, y)
    torch.testing.assert_close(*losses, atol=0, rtol=1e-4)
    got, want = (torch.autograd.grad(loss, x)[0] for loss in losses)
    assert (got - want).norm() < 0.02 * want.norm()
