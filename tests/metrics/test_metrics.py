import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.linalg import sqrtm
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch._subclasses import FakeTensorMode
from torchmetrics.functional.image import structural_similarity_index_measure
from torchvision.transforms.functional import pil_to_tensor

from wearlab.io import weights
from wearlab.io.errors import WearlabError
from wearlab.io.files import file_digest
from wearlab.metrics import distribution, image
from wearlab.metrics.base import Mean
from wearlab.metrics.pixel_classes import PixelClassScore, pixel_scores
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


def pillow(pixels):
    return Image.fromarray(pixels.permute(1, 2, 0).numpy())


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
    def score(protocol, output, target):
        scorer = Scorer(protocol, CPU, download=False)
        with torch.autocast("cpu", torch.bfloat16):
            scorer.paired(list("abcde")[: len(output)], output, target)
        return scorer.scores()["ssim"]

    greys = [[np.asarray(pillow(x).convert("L")) for x in images] for images in pairs]
    assert score("hr-viton", *pairs) == pytest.approx(np.mean([skimage_ssim(*pair) for pair in zip(*greys)]), abs=2e-5)
    y, x = np.mgrid[:64, :48]
    target = torch.from_numpy(np.stack([(x * 5 + y * c) % 256 for c in (1, 2, 3)]).astype(np.uint8))[None]
    output = target.clone()
    output[:, :, :4] = 0
    output[:, :, 20:40, 10:30] //= 2
    # From StructuralSimilarityIndexMeasure(data_range=1.0) of torchmetrics 1.4.0, as CatVTON's eval.py calls it.
    assert score("catvton", output, target) == pytest.approx(0.749986, abs=2e-5)
    today = structural_similarity_index_measure(output / 255, target / 255, data_range=1.0)
    assert image.SSIM(reflect=True).measure(output, target).item() == pytest.approx(today.item(), abs=2e-5)


@pytest.fixture
def old_file(tmp_path, monkeypatch):
    """Stands in for a download: weights in torch's format before 1.6, known to the registry by their hash."""

    def store(name, state):
        torch.save(state, path := tmp_path / f"{name}.pth", _use_new_zipfile_serialization=False)
        monkeypatch.setitem(weights.REGISTRY, name, weights.Pretrained(path.name, None, file_digest(path), "", ""))
        return path

    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path))
    yield store
    image.lpips_network.cache_clear()
    distribution.inception.cache_clear()


@pytest.mark.parametrize(("protocol", "trunk"), [("wearlab", "vgg"), ("hr-viton", "alex"), ("catvton", "squeeze")])
def test_lpips_from_an_old_file_agrees_with_its_package_even_under_autocast(pairs, protocol, trunk, old_file):
    import lpips

    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"), torch.device("meta"):
        reference = lpips.LPIPS(net=trunk, pnet_rand=True, pretrained=False, verbose=False).eval()
    reference.to_empty(device="cpu").scaling_layer = lpips.ScalingLayer()
    for value in reference.net.state_dict().values():
        torch.nn.init.kaiming_normal_(value) if value.dim() > 1 else value.fill_(0.01)
    heads = torch.load(f"{lpips.__path__[0]}/weights/v0.1/{trunk}.pth", "cpu", weights_only=False)
    reference.load_state_dict(heads, strict=False)
    state = {f"features.{key.partition('.')[2]}": value for key, value in reference.net.state_dict().items()}
    old_file(image.LPIPS_TRUNKS[trunk], state)
    pairs = given = [images[:2] for images in pairs]
    if protocol == "hr-viton":
        given = [torch.stack([pil_to_tensor(pillow(x).resize((128, 128), Image.BILINEAR)) for x in y]) for y in pairs]
    expected = reference(*(images / 127.5 - 1 for images in given)).flatten().tolist()
    scorer = Scorer(protocol, CPU, download=False)
    scorer.prepare(["lpips", "fid"])
    with torch.autocast("cpu", torch.bfloat16):
        scorer.paired(["a", "b"], *pairs)
    assert scorer.per_image()["lpips"].tolist() == pytest.approx(expected, rel=1e-3 if trunk == "alex" else 2e-5)
    assert scorer.scores()["fid"] is None


def test_a_broken_file_is_found_before_any_scoring(old_file):
    old_file("vgg16", {}).write_bytes(b"broken")
    with pytest.raises(WearlabError, match=r"vgg16\.pth.*fresh copy"):
        Scorer("wearlab", CPU, download=False).prepare(["ssim", "lpips"])


def test_fid_and_kid_follow_their_formulas():
    fake, real = np.random.default_rng(0).normal([[[0.5]], [[0]]], 1, (2, 60, 4))
    a, b = np.cov(fake.T), np.cov(real.T)
    fid = np.square(fake.mean(0) - real.mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    xx, yy, xy = ((x @ y.T / 4 + 1) ** 3 for x, y in ((fake, fake), (real, real), (fake, real)))
    kid = 1000 * ((xx.sum() - xx.trace() + yy.sum() - yy.trace()) / (60 * 59) - 2 * xy.mean())
    sets = torch.from_numpy(fake), torch.from_numpy(real)
    assert in_batches(distribution.FID(), sets, 7) == pytest.approx(fid)
    assert in_batches(distribution.KID(), sets, 7) == pytest.approx(kid)


def test_inception_from_an_old_file_resizes_as_each_reference_does(pairs, old_file, monkeypatch):
    from torch_fidelity import feature_extractor_inceptionv3 as source

    with monkeypatch.context() as patch:
        patch.setattr(source.torch, "load", lambda *_, **__: {})
        patch.setattr(source.FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        random = source.FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], "unused")
    old_file("inception", random.state_dict())
    picture = pairs[0][:1]
    with torch.autocast("cpu", torch.bfloat16):
        features = distribution.inception(CPU, False, False)(picture)
    torch.testing.assert_close(features, random(picture)[0], rtol=1e-3, atol=1e-3 * features.abs().max().item())
    seen = []
    monkeypatch.setattr(source.BasicConv2d, "forward", lambda _, x: seen.append(x) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        distribution.inception(CPU, True, False)(picture)
    # clean-fid resizes each channel as floats, and clips without rounding.
    clean = np.stack([Image.fromarray(x.float().numpy()).resize((299, 299), Image.BICUBIC) for x in picture[0]])
    torch.testing.assert_close(seen[0][0] * 128 + 128, torch.from_numpy(clean).clamp(0, 255), rtol=0, atol=0.01)


def test_validation_leaves_pretrained_metrics_out_without_a_record(pairs):
    scorer = Scorer("wearlab", CPU, download=False)
    scorer.pretrained_metrics = False
    scorer.paired(list("abcde"), *pairs)
    scorer.unpaired(list("abcde"), *pairs)
    assert scorer.scores().keys() == {"ssim", "psnr"} and not scorer.pretrained


BYTES, MASK, FLOW = torch.zeros(2, 3, 16, 16, dtype=torch.uint8), torch.ones(2, 1, 16, 16), torch.ones(2, 2, 16, 16)


@pytest.mark.parametrize(
    ("make", "inputs", "said"),
    [
        (image.SSIM, (BYTES / 255, BYTES / 255), "as uint8, but got torch.float32"),
        (image.SSIM, (BYTES.permute(0, 2, 3, 1),) * 2, "C is 1 or 3"),
        (image.SSIM, (BYTES[..., :8],) * 2, "at least 11"),
        (image.SSIM, (BYTES.numpy(), BYTES), "torch tensor"),
        (image.PSNR, (BYTES, BYTES[:1]), "B=2"),
        (image.PSNR, (BYTES, BYTES, MASK[:, 0]), "`mask` of shape"),
        (lambda: PixelClassScore("mean_iu"), (BYTES / 255, BYTES), "as uint8"),
        (MaskIoU, (MASK, MASK[:1]), "B=2"),
        (FoldOver, (FLOW.permute(0, 2, 3, 1), MASK), "B×2×H×W"),
        (Stretch, (FLOW.long(), MASK), "as float"),
        (FlowError, (FLOW, FLOW[:, :1], MASK), "`truth`"),
        (Mean, (MASK,), "shape B"),
        (distribution.FID, (BYTES, BYTES), "as float"),
        (distribution.KID, (torch.ones(2, 4), torch.ones(2, 5)), "D=4"),
    ],
)
def test_a_metric_refuses_what_it_would_misread(make, inputs, said):
    with pytest.raises(WearlabError, match=said):
        make().update(*inputs)


def test_metrics_and_their_checks_read_no_values():
    scorer = Scorer("wearlab", CPU, download=False)
    with FakeTensorMode():
        pixels, mask, flow = (torch.empty(x.shape, dtype=x.dtype) for x in (BYTES, MASK, FLOW))
        scorer.paired(["a", "b"], pixels, pixels)
        scorer.add("iu", lambda: PixelClassScore("mean_iu"), ["a", "b"], pixels, pixels, mask)
        for make, *inputs in ((MaskIoU, mask), (FoldOver, flow), (Stretch, flow), (FlowError, flow, flow)):
            scorer.add(make.__name__, make, ["a", "b"], *inputs, mask)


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
