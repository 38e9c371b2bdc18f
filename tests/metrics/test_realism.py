"""The Fréchet and kernel distances on DINOv2 features."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import linalg
from torchmetrics.image.kid import poly_mmd

from wearlab.io import weights
from wearlab.metrics import distribution
from wearlab.metrics.scorer import Scorer, realism_scores
from wearlab.suite.assembly import data_of

CPU = torch.device("cpu")


def frechet(a, b):
    (ma, ca), (mb, cb) = ((x.mean(0), np.cov(x.T)) for x in (a, b))
    return np.square(ma - mb).sum() + np.trace(ca + cb - 2 * linalg.sqrtm(ca @ cb).real)


def colours(images):
    return images.double().unflatten(2, (2, -1)).mean((3, 4)).flatten(1) / 64


@pytest.fixture
def quick_features(monkeypatch):
    monkeypatch.setattr("wearlab.metrics.scorer.dinov2", lambda *_: colours)


def test_both_distances_and_their_floors_agree_with_references(quick_features):
    torch.manual_seed(0)
    made, real, reference = ((torch.rand(30, 3, 2, 1) * top).byte() for top in (120, 255, 255))
    scorer = Scorer("wearlab", CPU, False)
    for part in (slice(0, 7), slice(7, 30)):
        scorer.realism([*map(str, range(30))][part], made[part], real[part], reference[part])
    against, expected = colours(reference), []
    for own in map(colours, (made, real)):
        expected += [frechet(own.numpy(), against.numpy()), poly_mmd(against, own).item()]
    assert scorer.scores() == pytest.approx(dict(zip(realism_scores(), expected)), rel=1e-5)
    assert scorer.per_image()["kd_dinov2"].mean() == pytest.approx(expected[1])


@given(st.integers(0, 2**32 - 1))
def test_an_images_share_of_the_kernel_distance_follows_the_jackknife(seed):
    fake, real = torch.from_numpy(np.random.default_rng(seed).normal(size=(2, 100, 8)))
    (metric := distribution.KernelDistance()).update(fake + 1, real)

    def without(index):
        (rest := distribution.KernelDistance()).update(torch.cat([fake[:index], fake[index + 1 :]]) + 1, real)
        return rest.compute()

    pseudo = [float(100 * metric.compute() - 99 * without(index)) for index in range(3)]
    assert metric.values[0][:3].tolist() == pytest.approx(pseudo, abs=0.06 * metric.values[0].abs().max().item())


@pytest.mark.parametrize(("experiment", "suffix"), [("tryon/generator", ""), ("glasses/gan", "_wearers")])
def test_a_task_sets_outputs_and_real_photos_against_as_many_other_photos(trained, monkeypatch, experiment, suffix):
    scoring, shown = data_of(trained(experiment)).scoring(CPU), []
    monkeypatch.setattr("wearlab.metrics.scorer.dinov2", lambda *_: lambda x: shown.append(x) or colours(x))
    scores = scoring.score(scoring.baseline()).scores()
    assert all(scores[name] is not None for name in realism_scores(suffix))
    sets = [{image.numpy().tobytes() for images in shown[start::3] for image in images} for start in range(3)]
    assert len(sets[0]) == len(sets[1]) == len(sets[2]) > 1 and not sets[2] & (sets[0] | sets[1])


@pytest.mark.slow
def test_the_features_are_timms_class_token_after_pillows_resize(people, monkeypatch):
    import timm
    from safetensors.torch import load_file

    monkeypatch.delenv("WEARLAB_CACHE")
    network = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    network.load_state_dict(load_file(weights.fetch("dinov2")))
    photo = Image.open(people.path("person", people.names("test")[0]))
    seen = (np.asarray(photo.resize((224, 224), Image.Resampling.BICUBIC)) / 255 - (0.485, 0.456, 0.406)) / (
        0.229,
        0.224,
        0.225,
    )
    with torch.no_grad():
        theirs = network(torch.from_numpy(seen).float().permute(2, 0, 1)[None])
        ours = distribution.dinov2(CPU, True)(torch.from_numpy(np.array(photo)).permute(2, 0, 1)[None])
    assert (
        torch.cosine_similarity(ours, theirs) > 0.98
    )  # timm antialiases the positions, and DINOv2's own code does not.
