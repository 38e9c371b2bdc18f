import math

import pytest
import torch
import torch.nn.functional as F
import torchvision

from wearlab.glasses.baselines.module import Direction, ImagePool
from wearlab.glasses.baselines.networks import EyeSwapper
from wearlab.glasses.blocks import LIN, DoublingConv, Translation, clamp_rho
from wearlab.glasses.cgan import networks as ugatit
from wearlab.glasses.cgan.conditions import FairFace, one_hot
from wearlab.glasses.cgan.module import Removed
from wearlab.glasses.data.paired import PairBatch
from wearlab.glasses.geometry import eye_box
from wearlab.io import weights
from wearlab.io.kinds import resolve
from wearlab.suite.assembly import module_of
from wearlab.suite.launch import finish
from wearlab.training.checkpoints import trained_network

PAPER = ["model.weights.adversarial=0", "model.weights.cam=1000", "model.weights.blend=0", "model.focus=0"]


def flat(value):
    return torch.full((2, 3, 64, 64), value)


def pair(wears=(1.0, 1.0)):
    return PairBatch(flat(0.5), flat(0.0), torch.ones(2, 1, 64, 64), torch.zeros(2, 18), torch.tensor(wears))


def test_the_networks_have_the_published_sizes():
    def millions(network):
        return round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 2)

    with torch.device("meta"):
        assert millions(ugatit.Generator(64)) == 10.59
        assert millions(resolve("glasses.resnet")(64)) == 11.37  # CycleGAN's 11.38, less biases under norms.
    assert millions(ugatit.Discriminator(64)) == 3.29


def test_labels_change_the_output_and_unknown_is_zeros():
    torch.manual_seed(0)
    generator, critic = ugatit.Generator(8, 1, conditions=18), ugatit.Discriminator(4, conditions=18).eval()
    face, conditions = torch.rand(1, 3, 64, 64), one_hot(torch.tensor([[0, 0, 0], [6, 1, 8], [-1, -1, -1]]))
    assert conditions.sum(1).tolist() == [3, 3, 0] and conditions[1].nonzero().flatten().tolist() == [6, 8, 17]
    outputs = [generator(face, condition[None]).image for condition in conditions]
    assert (outputs[0] - outputs[1]).abs().max() > 1e-3 and outputs[2].isfinite().all()
    assert not torch.equal(critic(face, conditions[:1])[0], critic(face, conditions[1:2])[0])


def test_lin_mixes_instance_and_layer_norm_and_rho_is_clamped():
    norm, x = LIN(3, rho=0.25), torch.randn(2, 3, 4, 4)
    torch.testing.assert_close(norm(x), 0.25 * F.instance_norm(x) + 0.75 * F.layer_norm(x, x.shape[1:]))
    with torch.no_grad():
        norm.rho.copy_(torch.tensor([-1, 0.5, 2]))
        clamp_rho(norm)
    assert norm.rho.tolist() == [0, 0.5, 1]


def test_eq_2_by_hand(plan):
    method = module_of(plan("glasses/gan", *PAPER))
    sure = torch.full((2, 2), 30.0)
    output = Removed(Translation(flat(0.3), cam=sure), Translation(flat(-0.1), cam=0 * sure))
    losses = {name: value.item() for name, value in method.losses(pair(), output).items()}
    assert losses == pytest.approx({"identity": 10 * 0.1, "cam": 1000 * math.log(2), "pixel": 10 * 0.3}, rel=1e-5)
    # A bare face mapped to itself takes CAM label 0.
    assert method.losses(pair((1.0, 0.0)), output)["cam"].item() == pytest.approx(1000 * (15 + math.log(2)), rel=1e-5)


def test_cycle_losses_by_hand(plan):
    method, batch = module_of(plan("glasses/cyclegan", "model.weights.adversarial=0")), pair()

    def brighten(image, _):
        return Translation(image + 0.1)

    route = Direction(brighten, brighten, "critic", batch.source, batch.target, brighten(batch.source, None))
    losses = {name: value.item() for name, value in method.losses(batch, [route, route]).items()}
    assert losses == pytest.approx({"cycle": 10 * 2 * 0.2, "identity": 5 * 2 * 0.1}, rel=1e-5)


@pytest.mark.parametrize(
    ("term", "reaches"),
    [("cam", {"encoder", "cam"}), *((term, {"encoder", "cam", "decoder", "head"}) for term in ("pixel", "identity"))],
)
def test_each_loss_reaches_its_parts_only(plan, term, reaches):
    method, batch = module_of(plan("glasses/gan")), pair()
    batch.source, batch.target = torch.rand(2, 2, 3, 64, 64)
    method.losses(batch, method(batch))[term].backward()
    assert {name.split(".")[2] for name, value in method.named_parameters() if value.grad is not None} == reaches


def test_the_pixel_ablation_skips_the_second_pass(plan):
    assert module_of(plan("glasses/pixel"))(pair()).same is None


def test_ergan_never_sees_the_eyes_that_it_replaces():
    network, face = EyeSwapper(4, 1, "blend"), torch.rand(1, 3, 64, 64)
    other = face.clone()
    other[(..., *eye_box(64))] = -1
    assert torch.equal(network(face, None).image, network(other, None).image)


def test_the_image_pool_fills_then_returns_past_fakes():
    torch.manual_seed(0)
    pool = ImagePool(4, 2)
    shown = [pool(torch.full((1, 3, 2, 2), float(i)), i).mean().item() for i in range(40)]
    assert shown[:4] == [0, 1, 2, 3] and all(value <= i for i, value in enumerate(shown))
    assert 8 < sum(value < i for i, value in enumerate(shown)) < 30


def test_utkfaces_five_races_stay_explicit():
    network = FairFace(32, [1, 1, 1, 1], 8).eval()
    network.resnet.fc.bias.data[6] = 100
    assert network.labels(flat(0.0))[0, 0] == 6
    network.races.fill_(5)
    assert network.labels(flat(0.0))[0, 0] < 5 and network.vocabulary()["race"][2] == "Asian"


def test_fairfaces_published_file_stands_in_for_training(plan, tmp_path, monkeypatch):
    published = torchvision.models.resnet34(num_classes=18).eval()
    torch.save(published.state_dict(), tmp_path / weights.REGISTRY["fairface"].file)
    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path))
    run = plan("glasses/cgan", "scale=small").needs["classifier"]
    finish([run])
    x = torch.rand(1, 3, 64, 64)
    assert run.name == "glasses/fairface_published"
    torch.testing.assert_close(
        trained_network(run, "classifier", torch.device("cpu")).resnet(x), published(x), atol=1e-3, rtol=1e-3
    )


def test_the_doubling_convolution_is_upsampling_then_a_reflected_one():
    layer, x = DoublingConv(4, 3, 3), torch.rand(2, 4, 5, 6)
    doubled = torch.nn.functional.pad(x.repeat_interleave(2, 2).repeat_interleave(2, 3), [1] * 4, "reflect")
    torch.testing.assert_close(layer(x), torch.nn.functional.conv2d(doubled, layer.weight, layer.bias))
