import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.linalg import sqrtm
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torchmetrics.functional.image import structural_similarity_index_measure

from wearlab.io import weights
from wearlab.metrics import distribution, image
from wearlab.metrics.pixel_classes import pixel_scores
from wearlab.metrics.scorer import Scorer
from wearlab.metrics.warp import FlowError, FoldOver, MaskIoU, Stretch
from wearlab.tryon.flow import positions

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def pairs(people):
    def stack(field):
        pictures = [people.read_field(field, name, (64, 48)) for name in people.names("test")[:5]]
        return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)

    return stack("person"), stack("garment")


def in_batches(metric, pairs, size):
    for x, y in zip(*(images.split(size) for images in pairs)):
        metric.update(x, y)
    return metric.compute().item()


def skimage_ssim(x, y, **options):
    return structural_similarity(x, y, data_range=255, gaussian_weights=True, use_sample_covariance=False, **options)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_ssim_and_psnr_agree_with_scikit_image(pairs, size):
    arrays = list(zip(*(images.numpy() for images in pairs)))
    expected = np.mean([skimage_ssim(x, y, channel_axis=0) for x, y in arrays])
    assert in_batches(image.SSIM(), pairs, size) == pytest.approx(expected, abs=1e-4)
    expected = np.mean([peak_signal_noise_ratio(x, y) for x, y in arrays])
    assert in_batches(image.PSNR(), pairs, size) == pytest.approx(expected, abs=1e-4)


def test_ssim_under_the_fields_protocols(pairs):
    greys = [[np.asarray(Image.fromarray(x.permute(1, 2, 0).numpy()).convert("L")) for x in images] for images in pairs]
    hr_viton = np.mean([skimage_ssim(x, y) for x, y in zip(*greys)])
    assert in_batches(image.SSIM(grey=True), pairs, 2) == pytest.approx(hr_viton, abs=2e-4)
    catvton = structural_similarity_index_measure(pairs[0] / 255, pairs[1] / 255, data_range=1.0)
    assert in_batches(image.SSIM(reflect=True), pairs, 2) == pytest.approx(catvton.item(), abs=2e-4)


@pytest.mark.parametrize("trunk", ["vgg", "alex", "squeeze"])
def test_lpips_agrees_with_its_package_whatever_the_batch_size(pairs, trunk, monkeypatch):
    import lpips

    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        reference = lpips.LPIPS(net=trunk, pnet_rand=True, verbose=False)
    # A trunk of the right shape, under torchvision's names, stands in for the download.
    state = {f"features.{key.partition('.')[2]}": value.clone() for key, value in reference.net.state_dict().items()}
    monkeypatch.setattr(image, "pretrained_state", lambda *_: state)
    image.lpips_network.cache_clear()
    expected = reference(*(images / 127.5 - 1 for images in pairs)).mean().item()
    values = [in_batches(image.LPIPS(trunk, None, CPU), pairs, size) for size in (1, 3)]
    image.lpips_network.cache_clear()
    assert values[0] == values[1] == pytest.approx(expected, abs=0.002, rel=0.02)


def test_fid_and_kid_follow_their_formulas():
    fake, real = np.random.default_rng(0).normal([[[0.5]], [[0]]], 1, (2, 60, 4))
    a, b = np.cov(fake.T), np.cov(real.T)
    fid = np.square(fake.mean(0) - real.mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    xx, yy, xy = ((x @ y.T / 4 + 1) ** 3 for x, y in ((fake, fake), (real, real), (fake, real)))
    kid = 1000 * ((xx.sum() - xx.trace() + yy.sum() - yy.trace()) / (60 * 59) - 2 * xy.mean())
    sets = torch.from_numpy(fake), torch.from_numpy(real)
    assert in_batches(distribution.FID(), sets, 7) == pytest.approx(fid)
    assert in_batches(distribution.KID(), sets, 7) == pytest.approx(kid)


def test_inception_loads_from_a_local_file(pairs, tmp_path, monkeypatch):
    from torch_fidelity import feature_extractor_inceptionv3 as source

    with monkeypatch.context() as patch:
        patch.setattr(source.torch, "load", lambda *_, **__: {})
        patch.setattr(source.FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        random = source.FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], "unused")
    torch.save(random.state_dict(), tmp_path / "inception.pth")
    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path))
    monkeypatch.setitem(weights.REGISTRY, "inception", weights.Pretrained("inception.pth", None, "", "", ""))
    features = distribution.inception.__wrapped__(CPU, False, False)(pairs[0][:1])
    torch.testing.assert_close(features, random(pairs[0][:1])[0])


def test_a_metric_without_its_weights_is_not_measured(pairs):
    scorer = Scorer("wearlab", CPU, download=False)
    scorer.paired(list("abcde"), *pairs)
    scorer.unpaired(list("abcde"), *pairs)
    assert {name for name, value in scorer.scores().items() if value is None} == {"lpips", "fid", "kid"}
    assert "WEARLAB_WEIGHTS" in scorer.describe()["not_measured"]["fid"]


def test_warp_measures_by_hand():
    still, whole = positions(torch.zeros(1, 2, 9, 9)), torch.ones(1, 1, 9, 9)
    half = whole.clone()
    half[..., 6:] = 0
    assert MaskIoU().measure(half, whole) == pytest.approx(2 / 3)
    assert FoldOver().measure(still, whole) == 0 and Stretch().measure(3 * still, whole) < 1e-6
    folded, uneven = still.clone(), still.clone()
    folded[:, 0], uneven[:, 0] = still[:, 0].abs(), torch.where(still[:, 0] > 0, 4 * still[:, 0], still[:, 0])
    assert FoldOver().measure(folded, whole) == 0.5
    assert Stretch().measure(uneven, whole) == pytest.approx(np.log(4) / 2 / 2, abs=1e-5)
    assert FlowError().measure(still + torch.tensor([3, 4]).view(2, 1, 1), still, half) == pytest.approx(100 * 5 / 9)


def test_pixel_metrics_by_hand():
    def greys(*levels):
        return torch.tensor(levels, dtype=torch.uint8).view(1, 1, 1, -1).expand(1, 3, 1, -1)

    # Off by 51 still matches; the third pixel strays into the fourth's class.
    output, target = greys(51, 0, 255, 255), greys(0, 0, 0, 255)
    scores = {name: value.item() for name, value in pixel_scores(output, target).items()}
    expected = {"pixel_accuracy": 3 / 4, "mean_accuracy": 5 / 6, "mean_iu": 7 / 12, "weighted_iu": 5 / 8}
    assert scores == pytest.approx(expected)
    assert pixel_scores(output, target, torch.tensor([0, 1, 1, 0]).view(1, 1, 1, 4))["pixel_accuracy"] == 0.5


@given(st.integers(0, 2**32 - 1))
def test_equal_images_score_perfectly(seed):
    x = torch.from_numpy(np.random.default_rng(seed).integers(0, 256, (2, 3, 16, 16), np.uint8))
    for values in (*pixel_scores(x, x).values(), image.SSIM().measure(x, x)):
        assert values.tolist() == pytest.approx([1, 1], abs=1e-5)
