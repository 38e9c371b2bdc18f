"""The one streaming scorer, for runs, trivial baselines and other systems' folders."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torchmetrics import Metric

from wearlab.io import weights
from wearlab.io.errors import Unavailable
from wearlab.metrics.base import PerImage
from wearlab.metrics.distribution import FID, KID, KernelDistance, dinov2, inception
from wearlab.metrics.image import LPIPS, LPIPS_TRUNKS, PSNR, SSIM
from wearlab.metrics.protocols import protocol


def realism_scores(suffix: str = "") -> list[str]:
    return [f"{distance}_dinov2{suffix}{floor}" for floor in ("", "_floor") for distance in ("fd", "kd")]


class Scorer:
    def __init__(self, protocol_name: str, device: torch.device, download: bool) -> None:
        self.protocol, self.device, self.download = protocol(protocol_name), device, download
        self.metrics: dict[str, Metric] = {}
        self.names: dict[str, list[str]] = defaultdict(list)
        self.notes: dict[str, dict[str, Any]] = defaultdict(dict)  # Columns of per_image.csv that are not scores.
        self.not_measured: dict[str, str] = {}
        self.pretrained: dict[str, str | None] = {}  # The hash of each file asked for; None if it could not be had.
        self.record: dict[str, Any] = {"name": protocol_name}
        self.pretrained_metrics = True  # False leaves out, without a record, every score that needs a pretrained file.

    def prepare(self, metrics: Iterable[str]) -> None:
        """Build now those of these metrics that have a pretrained network, so that a broken file stops a run early."""
        wanted = set(metrics)
        if "lpips" in wanted:
            self.lpips()
        if wanted & {"fid", "kid"}:
            self.inception()
        if "dinov2" in wanted:
            self.dinov2()

    def add(self, metric: str, make: Callable[[], Metric], names: Sequence[str], *inputs: Any) -> None:
        if metric not in self.metrics:
            self.metrics[metric] = make()
        self.metrics[metric].update(*inputs)
        self.names[metric] += names

    def learned[T](self, metrics: Sequence[str], file: str, load: Callable[[], T]) -> T | None:
        """What `load` gives, or None if its weights can't be had; these metrics then read "not measured"."""
        if not self.pretrained_metrics or metrics[0] in self.not_measured:
            return None
        try:
            loaded = load()
        except Unavailable as error:
            self.not_measured |= dict.fromkeys(metrics, str(error))
            self.pretrained[file] = None
            return None
        self.pretrained[file] = weights.REGISTRY[file].sha256
        return loaded

    def paired(self, names: Sequence[str], output: Tensor, target: Tensor) -> None:
        """SSIM, PSNR and LPIPS, between uint8 BCHW images."""
        p = self.protocol
        self.record |= {**asdict(p), "precision": "float32", "size": list(target.shape[-2:])}
        self.add("ssim", lambda: SSIM(p.grey_ssim, p.ssim_border == "reflected"), names, output, target)
        self.add("psnr", PSNR, names, output, target)
        if (lpips := self.lpips()) is not None:
            self.add("lpips", lambda: lpips, names, output, target)

    def lpips(self) -> LPIPS | None:
        p = self.protocol
        return self.learned(
            ["lpips"],
            LPIPS_TRUNKS[p.lpips_trunk],
            lambda: LPIPS(p.lpips_trunk, p.lpips_size, self.device, self.download),
        )

    def inception(self) -> Callable[[Tensor], Tensor] | None:
        clean = self.protocol.fid_resize == "clean-fid"
        return self.learned(["fid", "kid"], "inception", lambda: inception(self.device, clean, self.download))

    def unpaired(self, names: Sequence[str], output: Tensor, real: Tensor) -> None:
        """FID and KID, between sets of uint8 BCHW images."""
        if features := self.inception():
            sets = features(output), features(real)
            self.add("fid", FID, names, *sets)
            self.add("kid", KID, names, *sets)

    def dinov2(self, suffix: str = "") -> Callable[[Tensor], Tensor] | None:
        return self.learned(realism_scores(suffix), "dinov2", lambda: dinov2(self.device, self.download))

    def realism(self, names: Sequence[str], output: Tensor, real: Tensor, reference: Tensor, suffix: str = "") -> None:
        """The DINOv2 distances from `reference` of `output` and, as their floor, of `real`.

        The reference shows other people than either. Against their own originals, outputs would beat real photos.
        """
        if features := self.dinov2(suffix):
            self.record["realism"] = "DINOv2 ViT-S/14 at 224×224, against as many training photos"
            *judged, against = map(features, (output, real, reference))
            for metric, (own, make) in zip(realism_scores(suffix), product(judged, (FID, KernelDistance))):
                self.add(metric, make, names, own, against)

    def scores(self) -> dict[str, float | None]:
        values = {name: float(metric.compute()) for name, metric in self.metrics.items()}
        for name in values.keys() - self.not_measured.keys():
            if not math.isfinite(values[name]):
                self.not_measured[name] = "The test set has too few images of the kind that this score is taken on."
        return {**values, **dict.fromkeys(self.not_measured)}

    def describe(self) -> dict[str, Any]:
        counts = self.per_image().count()
        samples = {name: int(counts.get(name, len(names))) for name, names in self.names.items()}
        return {**self.record, "samples": samples, "weights": self.pretrained, "not_measured": self.not_measured}

    def per_image(self) -> pd.DataFrame:
        columns = {
            name: pd.Series(torch.cat(metric.values).numpy(), self.names[name])
            for name, metric in self.metrics.items()
            if isinstance(metric, PerImage | KernelDistance)
        }
        return pd.DataFrame({**columns, **self.notes}).rename_axis("name")
