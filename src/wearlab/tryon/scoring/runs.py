"""Scoring warps and try-on images."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.utils import flow_to_image

from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, resize
from wearlab.metrics.base import Mean
from wearlab.metrics.protocols import protocol
from wearlab.metrics.scorer import Scorer, realism_scores
from wearlab.metrics.warp import FlowError, FoldOver, MaskIoU, Stretch
from wearlab.nn.pixels import rescale, show_mask, to_float, to_uint8
from wearlab.training.scoring import Scoring, spread
from wearlab.tryon.baselines.box import box_warp, paste
from wearlab.tryon.best.painter import stack
from wearlab.tryon.data.module import TryOnData
from wearlab.tryon.data.viton import CASES
from wearlab.tryon.flow import identity_grid, positions, warp
from wearlab.tryon.gc_vton.generator import dress
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.scoring.outside import match_outputs
from wearlab.tryon.warper import Warped, run_warper

WARP_METRICS = ("mask_iou", "fold_over", "stretch")


@dataclass
class Dresser:
    warp: Callable[[TryOnBatch], Warped] | None
    dress: Callable[[TryOnBatch, Warped], Tensor] = paste
    files: dict[str, dict[str, Path]] | None = None  # An outside system's pictures, by setting and person.
    acceptance: Callable[[TryOnBatch], Tensor] | None = None  # Its own discriminator's verdict.


class WarpScoring(Scoring):
    data: TryOnData

    def system(self, networks: Mapping[str, Any]) -> Dresser:
        warper = networks["warper"]
        judged = getattr(warper, "rejector", None)
        return Dresser(partial(run_warper, warper), acceptance=warper.acceptance if judged else None)

    def baseline(self) -> Dresser:
        return Dresser(partial(box_warp, category=self.data.description.get("category", "upper_body")))

    def try_on(self, system: Dresser, setting: str, batch: TryOnBatch) -> tuple[Warped | None, Tensor | None]:
        if system.warp:
            warped = system.warp(batch)
            return warped, system.dress(batch, warped)
        files = (system.files or {}).get(setting)
        return None, self.read([files[name] for name in batch.names]) if files else None

    def read(self, paths: list[Path]) -> Tensor:
        resample = Image.Resampling[protocol(self.protocol).resize_filter.upper()]
        pictures = [resize(read_rgb(path), self.data.size, resample) for path in paths]
        return to_float(torch.from_numpy(np.stack(pictures)).to(self.device))

    def measure(self, system: Dresser, scorer: Scorer, batch: TryOnBatch) -> None:
        scorer.record |= {
            "size": list(self.data.size),
            "pairing": "paired, but realism unpaired",
        }
        warped, image = self.try_on(system, "paired", batch)
        if warped:
            self.measure_warp(scorer, batch, warped)
        if image is not None:
            self.save("paired", stems(batch.names), to_uint8(image))
            self.measure_image(scorer, batch.names, to_uint8(image))
        if system.acceptance and not self.quick:
            verdicts = system.acceptance(self.data.unpaired(self.split, self.device, batch.names))
            scorer.add("acceptance", Mean, stems(batch.names), verdicts)

    def measure_image(self, scorer: Scorer, names: Sequence[str], image: Tensor) -> None:
        """A warper alone makes no finished image."""

    def measure_warp(self, scorer: Scorer, batch: TryOnBatch, warped: Warped) -> None:
        names, sampled = batch.names, positions(warped.flow)
        scorer.add("mask_iou", MaskIoU, stems(names), warped.mask, batch.worn_mask)
        scorer.add("fold_over", FoldOver, stems(names), sampled, warped.mask)
        scorer.add("stretch", Stretch, stems(names), sampled, warped.mask)
        truths = self.data.source.index["truth"]
        for i, name in enumerate(names):
            if name in truths:
                with np.load(truths[name]) as truth:
                    flow, case = torch.from_numpy(truth["flow"]).float().to(self.device), CASES[truth["case"]]
                true = positions(rescale(flow[None], sampled.shape[-2:]))
                for metric in ("flow_error", f"flow_error_{case}"):
                    scorer.add(metric, FlowError, stems([name]), sampled[i : i + 1], true, batch.worn_mask[i : i + 1])

    def panels(self, system: Dresser, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        side = "test" if self.split == "test" else "train"
        names = [f"{side}/{name}" for name in names] if names else self.data.samples(self.split).names[:count]
        batch = next(self.data.batches(self.split, self.device, len(names), names))
        other = self.data.unpaired(self.split, self.device, names)
        warped, image = self.try_on(system, "paired", batch)
        panels = {
            "person": batch.person,
            "garment": on_white(batch.garment, batch.garment_mask),
            "other_garment": on_white(other.garment, other.garment_mask),
            "worn": on_white(batch.person, batch.worn_mask),
            "paired": image,
            "unpaired": self.try_on(system, "unpaired", other)[1],
        }
        if warped:
            cells = (identity_grid(warped.flow) * warped.flow.new_tensor([9, 12]).view(2, 1, 1)).floor()
            board = show_mask(cells.sum(1, keepdim=True) % 2).expand_as(batch.garment) * 0.7
            panels |= {
                "warped": on_white(warped.garment, warped.mask),
                "checkerboard": on_white(warp(warped.flow, board), warped.mask),
                "flow": torch.stack([flow_to_image(flow) for flow in warped.flow * warped.mask]) / 127.5 - 1,
                "visibility": show_mask(warped.hidden),
            }
        return {name: panel for name, panel in panels.items() if panel is not None}


class TryOnScoring(WarpScoring):
    pretrained = ("lpips", "fid", "dinov2")

    def system(self, networks: Mapping[str, Any]) -> Dresser:
        return replace(super().system(networks), dress=partial(dress, networks["generator"]))

    def outside(self, folder: Path) -> Dresser:
        return Dresser(None, files=match_outputs(folder, self.data.source.partners(self.split)))

    def photos(self, names: Sequence[str]) -> Tensor:
        """Read again, so that real and outside pictures pass through the protocol's own resize."""
        return to_uint8(self.read([self.data.source.path("person", name) for name in names]))

    def measure_image(self, scorer: Scorer, names: Sequence[str], image: Tensor) -> None:
        scorer.paired(stems(names), image, self.photos(names))

    @cached_property
    def references(self) -> dict[str, str]:
        """A training photo for each person who is scored, if there are enough."""
        names, others = self.data.samples(self.split).names, []
        with suppress(WearlabError):  # Outside folders can be scored on a test split alone.
            others = self.data.source.names("train")
        return dict(zip(names, spread(others, len(names))))

    def measure(self, system: Dresser, scorer: Scorer, batch: TryOnBatch) -> None:
        super().measure(system, scorer, batch)
        if not any([scorer.inception(), scorer.dinov2(), self.save_to]):
            return
        names = batch.names
        image = self.try_on(system, "unpaired", self.data.unpaired(self.split, self.device, names))[1]
        if image is not None:
            image, real = to_uint8(image), self.photos(names)
            self.save("unpaired", stems(names), image)
            scorer.unpaired(stems(names), image, real)
            if self.references and scorer.dinov2():
                scorer.realism(stems(names), image, real, self.photos([self.references[name] for name in names]))

    def measure_rest(self, system: Dresser, scorer: Scorer, most: int | None) -> None:
        if scorer.dinov2() and not self.references:
            scorer.not_measured |= dict.fromkeys(realism_scores(), "They need as many training photos as test photos.")
        if system.files is not None:
            scorer.not_measured |= dict.fromkeys(WARP_METRICS, "Finished images do not show their warp.")
            needs = {"paired": ("ssim", "psnr", "lpips"), "unpaired": ("fid", "kid", *realism_scores())}
            for setting, metrics in needs.items():
                if setting not in system.files:
                    scorer.not_measured |= dict.fromkeys(metrics, f"The folder holds no {setting} images.")


class LayerScoring(TryOnScoring):
    """The warped mask that counts is the trimmed one."""

    def system(self, networks: Mapping[str, Any]) -> Dresser:
        def finish(batch: TryOnBatch, warped: Warped) -> Tensor:
            layers = networks["generator"].layers(batch, warped)
            warped.mask = layers.cover
            return stack(batch, warped, layers)

        return replace(super().system(networks), dress=finish)


def stems(names: Sequence[str]) -> list[str]:
    return [name.partition("/")[2] for name in names]


def on_white(image: Tensor, mask: Tensor) -> Tensor:
    return torch.lerp(torch.ones_like(image), image, mask)
