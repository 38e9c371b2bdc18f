"""Fréchet and kernel distances between sets: FID and KID on Inception, and Stein et al.'s (2023) on DINOv2."""

import io
from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor, nn
from torchmetrics import Metric
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import poly_kernel
from torchmetrics.utilities import dim_zero_cat

from wearlab.metrics.base import pillow_resize
from wearlab.nn.build import pretrained_state
from wearlab.nn.checks import check
from wearlab.nn.device import exact, freeze
from wearlab.nn.dinov2 import dinov2_small, load_dinov2
from wearlab.nn.pixels import imagenet

Features = Callable[[Tensor], Tensor]


@lru_cache(maxsize=1)
def inception(device: torch.device, clean: bool, download: bool) -> Features:
    """uint8 BCHW to B×2048. `clean` resizes as clean-fid does (antialiased bicubic), otherwise as torch-fidelity."""
    copy = io.BytesIO()  # torch-fidelity unpickles whatever it is given, so it gets a file that we wrote.
    torch.save(pretrained_state("inception", download), copy)
    copy.seek(0)
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    network = freeze(FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], copy), device)

    def features(images: Tensor) -> Tensor:
        check("FID", images=(images, "uint8 B3HW"))
        with exact(device):
            if not clean:
                return network(images)[0]
            # clean-fid does not round what it has resized, and the network takes only uint8: so past its own resize.
            resized = (pillow_resize(images, (299, 299), "bicubic") - 128) / 128
            with network.Conv2d_1a_3x3.register_forward_pre_hook(lambda *_: (resized,)):
                return network(images)[0]

    return features


@lru_cache(maxsize=1)
def dinov2(device: torch.device, download: bool) -> Features:
    """uint8 BCHW to B×384: the class token of DINOv2's ViT-S/14, for the whole picture squeezed to 224×224."""
    state = pretrained_state("dinov2", download)
    network = dinov2_small((16, 16))
    load_dinov2(network, state, antialias=False)  # As its authors' code resizes the positions.
    freeze(network, device)

    def features(images: Tensor) -> Tensor:
        check("FD-DINOv2", images=(images, "uint8 B3HW"))
        # On a CPU, torch resizes bytes as Pillow does. Resized as floats, they would move the features by 2%.
        seen = nn.functional.interpolate(images.cpu(), (224, 224), mode="bicubic", antialias=True).to(device)
        with exact(device):
            return network(imagenet(seen / 127.5 - 1))

    return features


class _FeatureSets(Metric):
    """Takes features, so that one pass of a network serves both metrics."""

    full_state_update = False
    fake: list[Tensor]
    real: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)
        self.add_state("fake", [], dist_reduce_fx="cat")
        self.add_state("real", [], dist_reduce_fx="cat")

    def update(self, fake: Tensor, real: Tensor) -> None:
        check(type(self).__name__, fake=(fake, "float MD"), real=(real, "float ND"))
        self.fake.append(fake.detach().cpu().double())
        self.real.append(real.detach().cpu().double())


class FID(_FeatureSets):
    def compute(self) -> Tensor:
        fake, real = dim_zero_cat(self.fake), dim_zero_cat(self.real)
        if len(fake) < 2:
            return torch.tensor(torch.nan)
        passthrough = nn.Identity()
        passthrough.num_features = fake.shape[1]  # type: ignore[assignment]
        metric = FrechetInceptionDistance(passthrough, sync_on_compute=False)
        metric.update(fake, real=False)
        metric.update(real, real=True)
        return metric.compute()


class KernelDistance(_FeatureSets):
    """With a cubic kernel. One unbiased estimate over the whole sets, so it needs no random subsets."""

    scale = 1

    @property
    def values(self) -> list[Tensor]:
        """Each fake image's influence on the estimate, which is their mean. Intervals can then be taken as usual."""
        fake, real = dim_zero_cat(self.fake), dim_zero_cat(self.real)
        own, theirs = (poly_kernel(x, x).fill_diagonal_(0).sum(1) / (len(x) - 1) for x in (fake, real))
        return [self.scale * (2 * own - own.mean() - 2 * poly_kernel(fake, real).mean(1) + theirs.mean())]

    def compute(self) -> Tensor:
        return self.values[0].mean()


class KID(KernelDistance):
    scale = 1000
