import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models.vgg import cfgs, make_layers

from wearlab.io.errors import WearlabError
from wearlab.nn import adversarial
from wearlab.nn.blocks import conv, instance_norm
from wearlab.nn.perceptual import PerceptualLoss
from wearlab.nn.pixels import to_float, to_uint8

REAL, FAKE = [torch.tensor([2.0, 0.0])], [torch.tensor([-3.0, 1.0])]


def test_adversarial_losses_by_hand():
    assert adversarial.lsgan(FAKE, 1) == 8
    assert adversarial.lsgan_critic(REAL, FAKE) == 1 + 5
    assert adversarial.hinge_generator(FAKE) == 1
    assert adversarial.hinge_critic(REAL, FAKE) == 0.5 + 1


def test_losses_refuse_what_they_would_misread():
    images = torch.zeros(2, 3, 8, 8)
    with torch.device("meta"):
        perceptual = PerceptualLoss()
    for loss, *inputs, said in (
        (adversarial.lsgan, images, 1, "list of logit maps"),
        (adversarial.hinge_generator, [images.long()], "as float"),
        (adversarial.hinge_critic, REAL * 2, FAKE, "as many"),
        (adversarial.lsgan_critic, REAL, FAKE * 2, "as many"),
        (adversarial.halves, [torch.zeros(3)], "as many"),
        (adversarial.gradient_penalty, torch.sum, images, images[:1], torch.zeros(2), "B=2"),
        (perceptual, images.byte(), images, "as float"),
        (perceptual, images, images[:, :1], "B×3×H×W"),
    ):
        with pytest.raises(WearlabError, match=said):
            loss(*inputs)


def test_the_gradient_penalty_of_a_linear_critic():
    real, fake = torch.rand(2, 3, 1, 2, 2)
    penalty = adversarial.gradient_penalty(lambda x: 1.5 * x.sum((1, 2, 3)), real, fake, torch.rand(3))
    assert penalty.item() == pytest.approx((3 - 1) ** 2)


@pytest.mark.parametrize(("side", "taps"), [(32, 5), (8, 3)])
def test_the_perceptual_loss_weighs_the_first_relu_of_each_block(side, taps):
    vgg = make_layers(cfgs["D"])
    loss = PerceptualLoss()
    loss.load_pretrained({f"features.{key}": value for key, value in vgg.state_dict().items()})
    x, y = torch.rand(2, 1, 3, side, side)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    relus = [2] + [index + 3 for index, layer in enumerate(vgg) if isinstance(layer, torch.nn.MaxPool2d)]
    weights = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1][:taps]
    expected = sum(
        w * F.l1_loss(vgg[:end]((x - mean) / std), vgg[:end]((y - mean) / std)) for w, end in zip(weights, relus)
    )
    assert loss(2 * x - 1, 2 * y - 1).item() == pytest.approx(expected.item(), rel=1e-3)


@given(st.integers(1, 4), st.integers(1, 6))
def test_the_fast_instance_norm_is_instance_norm(batch, channels):
    x, weight, bias = torch.randn(batch, channels, 5, 4), torch.rand(channels), torch.rand(channels)
    torch.testing.assert_close(instance_norm(x, weight, bias), F.instance_norm(x, weight=weight, bias=bias))


def test_the_reflected_convolution_is_torchs():
    ours, theirs = (
        conv(2, 3, 7, slope=None, padding="reflect")[0],
        torch.nn.Conv2d(2, 3, 7, 1, 3, padding_mode="reflect"),
    )
    theirs.load_state_dict(ours.state_dict())
    x = torch.rand(1, 2, 9, 9)
    torch.testing.assert_close(ours(x), theirs(x))


def test_every_level_survives_the_round_trip():
    levels = torch.arange(256, dtype=torch.uint8).view(1, 16, 16, 1)
    assert torch.equal(to_uint8(to_float(levels)).flatten(), levels.flatten())
