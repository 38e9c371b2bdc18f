"""Scoring warps and try-on images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.utils import flow_to_image

from wearlab.io.images import read_rgb, resize
from wearlab.io.progress import progress
from wearlab.io.runs import Run
from wearlab.metrics.protocols import protocol
from wearlab.metrics.scorer import Scorer
from wearlab.metrics.warp import FlowError, FoldOver, MaskIoU, Stretch
from wearlab.nn.pixels import rescale, show_mask, to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.evaluation import Evaluation
from wearlab.tryon.baselines.box import box_warp, paste
from wearlab.tryon.best.painter import stack
from wearlab.tryon.data.viton import CASES
from wearlab.tryon.flow import identity_grid, positions, warp
from wearlab.tryon.gc_vton.generator import dress
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.scoring.outside import match_outputs
from wearlab.tryon.warper import Warped, run_warper

WARP_METRICS = ("mask_iou", "fold_over", "stretch")


@dataclass
class System:
    warp: Callable[[TryOnBatch], Warped] | None
    dress: Callable[[TryOnBatch, Warped], Tensor] = paste
    files: dict[str, dict[str, Path]] | None = None  # An outside system's pictures, by setting and person.


class WarpEvaluation(Evaluation):
    def warper_run(self) -> Run:
        return self.run

    def system(self) -> System:
        warper = trained_network(self.warper_run(), "warper", self.device)
        return System(lambda batch: run_warper(warper, batch))

    def baseline(self) -> System:
        return System(box_warp)

    def try_on(
        self, system: System, setting: str, names: list[str], batch: TryOnBatch
    ) -> tuple[Warped | None, Tensor | None]:
        if system.warp:
            with self.autocast():
                warped = system.warp(batch)
                return warped, system.dress(batch, warped)
        files = (system.files or {}).get(setting)
        return None, self.read([files[name] for name in names]) if files else None

    def read(self, paths: list[Path]) -> Tensor:
        resample = Image.Resampling[protocol(self.settings["protocol"]).resize_filter.upper()]
        pictures = [resize(read_rgb(path), self.data.settings["size"], resample) for path in paths]
        return to_float(torch.from_numpy(np.stack(pictures)).to(self.device))

    def measure(self, system: System, scorer: Scorer) -> None:
        scorer.record |= {"size": self.data.settings["size"], "pairing": "paired; FID and KID unpaired"}
        total = -(-len(self.data.samples(self.split)) // 4)
        for names, batch in progress(self.data.batches(self.split, self.device, 4), "scoring", total=total):
            warped, image = self.try_on(system, "paired", names, batch)
            if warped:
                self.measure_warp(scorer, names, batch, warped)
            if image is not None:
                self.save("paired", stems(names), to_uint8(image))
                self.measure_image(scorer, names, to_uint8(image))

    def measure_image(self, scorer: Scorer, names: list[str], image: Tensor) -> None:
        """A warper alone makes no finished image."""

    def measure_warp(self, scorer: Scorer, names: list[str], batch: TryOnBatch, warped: Warped) -> None:
        sampled = positions(warped.flow)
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

    def panels(self, system: System, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        side = "test" if self.split == "test" else "train"
        names = [f"{side}/{name}" for name in names] if names else self.data.samples(self.split).names[:count]
        chosen, batch = next(self.data.batches(self.split, self.device, len(names), names))
        _, other = next(self.data.unpaired(self.split, self.device, len(names), names))
        warped, image = self.try_on(system, "paired", chosen, batch)
        panels = {
            "person": batch.person,
            "garment": on_white(batch.garment, batch.garment_mask),
            "other_garment": on_white(other.garment, other.garment_mask),
            "worn": on_white(batch.person, batch.worn_mask),
            "paired": image,
            "unpaired": self.try_on(system, "unpaired", chosen, other)[1],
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


class TryOnEvaluation(WarpEvaluation):
    def warper_run(self) -> Run:
        return self.run.needs["warper"]

    def system(self) -> System:
        generator = trained_network(self.run, "generator", self.device)
        return replace(super().system(), dress=lambda batch, warped: dress(generator, batch, warped))

    def outside(self, folder: Path) -> System:
        return System(None, files=match_outputs(folder, self.data.source.partners(self.split)))

    def photos(self, names: list[str]) -> Tensor:
        """Read again, so that real and outside pictures pass through the protocol's own resize."""
        return to_uint8(self.read([self.data.source.path("person", name) for name in names]))

    def measure_image(self, scorer: Scorer, names: list[str], image: Tensor) -> None:
        scorer.paired(stems(names), image, self.photos(names))

    def measure(self, system: System, scorer: Scorer) -> None:
        super().measure(system, scorer)
        if system.files is not None:
            scorer.not_measured |= dict.fromkeys(WARP_METRICS, "Finished images do not show their warp.")
            for setting, metrics in (("paired", ("ssim", "psnr", "lpips")), ("unpaired", ("fid", "kid"))):
                if setting not in system.files:
                    scorer.not_measured |= dict.fromkeys(metrics, f"The folder holds no {setting} images.")
        if scorer.inception() or self.save_to:
            for names, batch in self.data.unpaired(self.split, self.device, 4):
                if (image := self.try_on(system, "unpaired", names, batch)[1]) is not None:
                    self.save("unpaired", stems(names), to_uint8(image))
                    scorer.unpaired(stems(names), to_uint8(image), self.photos(names))


class LayerEvaluation(TryOnEvaluation):
    """One run holds both networks, and the warped mask that counts is the trimmed one."""

    def warper_run(self) -> Run:
        return self.run

    def system(self) -> System:
        painter = trained_network(self.run, "generator", self.device)

        def finish(batch: TryOnBatch, warped: Warped) -> Tensor:
            layers = painter.layers(batch, warped)
            warped.mask = layers.cover
            return stack(batch, warped, layers)

        return replace(WarpEvaluation.system(self), dress=finish)


def stems(names: list[str]) -> list[str]:
    return [name.partition("/")[2] for name in names]


def on_white(image: Tensor, mask: Tensor) -> Tensor:
    return torch.lerp(torch.ones_like(image), image, mask)
