"""FID and KID, on the Inception network that FID was defined with."""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor, nn
from torchmetrics import Metric
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import poly_mmd
from torchmetrics.utilities import dim_zero_cat

from wearlab.io import weights
from wearlab.metrics.base import pillow_resize
from wearlab.nn.device import freeze

Features = Callable[[Tensor], Tensor]


@lru_cache(maxsize=1)
def inception(device: torch.device, clean: bool, download: bool) -> Features:
    """uint8 BCHW to B×2048. `clean` resizes as clean-fid does (antialiased bicubic), otherwise as torch-fidelity."""
    path = weights.fetch("inception", download)
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    network = freeze(FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], str(path)), device)

    def features(images: Tensor) -> Tensor:
        if clean:
            images = pillow_resize(images, (299, 299), "bicubic").round().to(torch.uint8)
        return network(images)[0]

    return features


class _FeatureSets(Metric):
    """Takes features, so that one Inception pass serves both metrics."""

    full_state_update = False
    fake: list[Tensor]
    real: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)
        self.add_state("fake", [], dist_reduce_fx="cat")
        self.add_state("real", [], dist_reduce_fx="cat")

    def update(self, fake: Tensor, real: Tensor) -> None:
        self.fake.append(fake.cpu().double())
        self.real.append(real.cpu().double())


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


class KID(_FeatureSets):
    """×1000. One unbiased estimate over the whole sets, so it needs no random subsets."""

    def compute(self) -> Tensor:
        return 1000 * poly_mmd(dim_zero_cat(self.real), dim_zero_cat(self.fake))
