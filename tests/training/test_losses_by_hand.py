"""The terms that the papers' own test files do not work out."""

import math
from types import SimpleNamespace as Record

import pytest
import torch
from torch import nn

from wearlab.glasses.baselines.module import Direction
from wearlab.glasses.blocks import Translation
from wearlab.glasses.cgan.losses import blend_loss, pixel_loss
from wearlab.io.errors import WearlabError
from wearlab.suite.assembly import module_of
from wearlab.tryon.annotator.losses import class_loss, joint_loss, label_loss
from wearlab.tryon.annotator.scenes import EXACT, UNKNOWN
from wearlab.tryon.best.losses import masked_l1, unfold
from wearlab.tryon.best.painter import Logits
from wearlab.tryon.data.street import Seen
from wearlab.tryon.flow import identity_grid
from wearlab.tryon.gc_vton.module import Generation
from wearlab.tryon.gc_vton.nipr import NIPR
from wearlab.tryon.inputs import TryOnBatch

LN2 = math.log(2)


def flat(value, channels=3, side=8, count=1):
    return torch.full((count, channels, side, side), float(value))


def values(terms, *names):
    return {name: terms[name]().item() for name in names or terms}


class Answers(nn.Module):
    def __init__(self, answer):
        super().__init__()
        self.forward = answer


def test_nipr_alone():
    whole = flat(1, 1)
    squeeze = identity_grid(whole) * torch.tensor([0, 0.5]).view(2, 1, 1)  # Rows are sampled 1.5 apart, not 1.
    assert NIPR(3, 2)(squeeze, whole, whole).item() == pytest.approx(2 * 0.5, abs=1e-4)
    kink = torch.zeros(1, 2, 8, 8)
    kink[:, 0, 4:] = 2 / 8  # The lower half moves by a pixel: 2 of 6 rows bend by 1, in one of two channels.
    assert NIPR(3, 0)(kink, whole, whole).item() == pytest.approx(3 * (2 / 6) / 2)
    with pytest.raises(WearlabError, match="B×2×H×W"):
        NIPR()(squeeze.permute(0, 2, 3, 1), whole, whole)
    with pytest.raises(WearlabError, match="A mask here is float"):
        NIPR()(squeeze, whole.to(torch.uint8) * 255, whole)


def test_eq_12():
    method = Record(critics=Record(critic=lambda x: [4 * x.mean((1, 2, 3))]))
    batch, output = Record(person=flat(0.5)), Record(image=flat(0.2), fake=flat(0.1), real=flat(0.2))
    assert values(Generation.terms(method, batch, output)) == pytest.approx({"l1": 0.3, "adversarial": -0.4})
    assert values(Generation.critic_terms(method, batch, output)) == pytest.approx({"adversarial": 0.2 + 1.4})


def test_the_annotators():
    logits, indices = torch.zeros(1, 20, 1, 1), torch.tensor([[[0, 0], [0, 1]]])
    logits[0, 0] = math.log(21)  # The background has 21 fortieths, and each other label one.
    assert label_loss(logits, indices, 0 * indices + EXACT, "parse") == pytest.approx(
        -(3 * math.log(21 / 40) + math.log(1 / 40)) / 4
    )
    seen = torch.tensor([[[Seen.BACKGROUND, Seen.UNKNOWN], [Seen.BOTTOMS, Seen.TOP]]])  # Bottoms have two labels.
    assert label_loss(logits, indices, seen, "parse") == pytest.approx(-math.log(21 / 40 * 1 * 2 / 40 * 1 / 40) / 4)
    assert class_loss(torch.zeros(2, 6), torch.tensor([3, UNKNOWN])) == pytest.approx(math.log(6) / 2)
    joints = torch.tensor([[[0.5, 0.5, 1], [0, 0, 0]]])  # The second was not found, and costs nothing.
    assert joint_loss(torch.zeros(1, 2, 64, 48), joints) == pytest.approx(math.log(64 * 48) / 2)


def test_tryon_bests(plan):
    half = flat(1, 1)
    half[..., 4:] = 0
    assert masked_l1(flat(0.5) * half, flat(0), half) == 0.5
    assert unfold(-identity_grid(half), flat(1, 1), least=0.35) == pytest.approx(2 * 0.35 * 7 / 8)  # All at one point.

    regions = torch.zeros(1, 5, 64, 48)
    regions[:, 0, 32:], regions[:, 1, :32] = 1, 1  # Garment below, skin above.
    ones, zeros = torch.ones(1, 1, 64, 48), torch.zeros(1, 1, 64, 48)
    batch = TryOnBatch(0.3 * ones.expand(-1, 3, -1, -1), None, ones, regions, zeros, None, ones, None)
    layers, local = Record(body=zeros.expand(-1, 3, -1, -1)), Record(flows=[torch.zeros(1, 2, 64, 48)])
    output = Record(layers=layers, logits=Logits(zeros, zeros, zeros), hole=ones, local=local, total=None)
    known = 31 / 64  # The skin, less the garment's rim.
    expected = {"cover": LN2, "neckline": LN2, "body": 0.3 + 3 * LN2 * (known + 0.03 / 2)}
    assert values(module_of(plan("tryon/best")).terms(batch, output), *expected) == pytest.approx(expected, rel=1e-5)


def test_the_removers_aids():
    mask = flat(0, 1)
    mask[..., :2] = 1
    assert pixel_loss(flat(0.1), flat(0), mask, focus=8) == pytest.approx(0.1 * (1 + 8 / 4))
    sure = Translation(flat(0), mask=flat(math.log(3), 1))
    assert blend_loss(sure, flat(1), flat(0)) == pytest.approx(-math.log(0.75))
    assert blend_loss(sure, flat(0), flat(0)) == pytest.approx(-math.log(0.25))


def test_the_removers_adversarial_terms(plan):
    method = module_of(plan("glasses/gan"))
    method.critics["critic"] = Answers(lambda image, condition: [image.mean((1, 2, 3))])
    batch = Record(source=flat(0), target=flat(0.8), condition=torch.zeros(1, 18))
    output = Record(fake=Translation(flat(0.3)), same=None)
    assert method.terms(batch, output)["adversarial"]() == pytest.approx(0.7**2)
    assert method.critic_terms(batch, output)["adversarial"]() == pytest.approx(0.2**2 + 0.3**2)


def test_glasses_bests(plan):
    method = module_of(plan("glasses/best", "model.ghosts=false"))
    method.critics["critic"] = Answers(lambda levels: [levels[0].mean((1, 2, 3))])
    batch = Record(source=flat(0), target=flat(0), wearer=flat(0))
    output = Record(fake=[flat(0.5, count=2)], real=[flat(0.4)], wearers=flat(0.24))
    expected = {"features": 0.1 / 0.4, "adversarial": -0.5, "keep": 0.24 / 0.32}
    assert values(method.terms(batch, output), *expected) == pytest.approx(expected)
    assert method.critic_terms(batch, output)["adversarial"]() == pytest.approx(0.6 + 1.5)


def test_ergans(plan):
    back = Record(decode=lambda content, eyes, image: Translation(content + eyes), content=lambda image: 2 * image)
    one = Direction(None, back, "critic", flat(0.1), None, Translation(flat(0.3)), (flat(0.2), flat(0.05)))
    expected = {"face": 2 * 0.15, "eyes": 2 * 0.15, "content": 2 * 0.4, "cycle": 2 * 0.55}
    terms = module_of(plan("glasses/ergan")).terms(Record(source=flat(0)), [one, one])
    assert values(terms, *expected) == pytest.approx(expected)


def test_the_editors_and_classifiers(plan):
    method = module_of(plan("glasses/stargan"))
    method.nets["editor"] = Answers(lambda face, wears: Translation(face + 0.1))
    method.critics["critic"] = Answers(
        lambda face, wears: (face.mean((1, 2, 3)), torch.full((len(face),), math.log(3)))
    )
    batch, edited = Record(face=flat(0.2), labels=torch.tensor([[0]])), flat(0.5)
    expected = {"adversarial": -0.5, "label": -math.log(0.75), "reconstruction": 0.1, "cycle": 0.4}
    assert values(method.terms(batch, edited)) == pytest.approx(expected)
    slope = (3 * 64) ** -0.5
    expected = {"wasserstein": 0.3, "gradient_penalty": (1 - slope) ** 2, "adversarial": 0.8 + 1.5, "label": 2 * LN2}
    assert values(method.critic_terms(batch, edited)) == pytest.approx(expected)
    terms = module_of(plan("glasses/fairface")).terms(
        Record(labels=torch.tensor([[0, 1]])), [torch.zeros(1, n) for n in (7, 2)]
    )
    assert values(terms) == pytest.approx({"labels": math.log(7) + LN2})
