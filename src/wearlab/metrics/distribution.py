"""FID and KID, on the Inception network that FID was defined with."""

import io
from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor, nn
from torchmetrics import Metric
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import poly_mmd
from torchmetrics.utilities import dim_zero_cat

from wearlab.metrics.base import pillow_resize
from wearlab.nn.build import pretrained_state
from wearlab.nn.checks import check
from wearlab.nn.device import exact, freeze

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


class KID(_FeatureSets):
    """×1000. One unbiased estimate over the whole sets, so it needs no random subsets."""

    def compute(self) -> Tensor:
        return 1000 * poly_mmd(dim_zero_cat(self.real), dim_zero_cat(self.fake))
