"""What a warper does with one person and one garment, scale by scale."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.colors import hsv_to_rgb
from torch import Tensor

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.images import Source
from wearlab.io.kinds import resolve
from wearlab.io.photos import Photo
from wearlab.io.runs import Run
from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.checkpoints import trained_network
from wearlab.tryon.flow import identity_grid, warp
from wearlab.tryon.inputs import make_batch, warper_inputs
from wearlab.tryon.photos.pipeline import TryOn
from wearlab.tryon.warper import warp_garment

LABEL_FILES = {"parse": "parse", "densepose": "parts", "pose": "pose", "garment_mask": "garment_mask"}


@dataclass
class WarpTensors:
    """A batch of one. Images are in [-1, 1], masks in [0, 1], and flows as in `wearlab.tryon.flow`, coarse to fine."""

    person: Tensor  # Framed, at the size of the training photos.
    garment: Tensor
    garment_mask: Tensor
    local_flows: list[Tensor]  # f^L
    global_flows: list[Tensor]  # f^G; empty for a run without GlobalNet.
    visibility: Tensor  # M^vis: 1 where arms, neck, hair or bottoms hide the garment.
    warped: Tensor  # The garment after Eq. 6, grey outside
    warped_mask: Tensor  # this mask.

    def panels(self) -> list[dict[str, Tensor]]:
        """Rows of titled pictures."""
        longest = max(max(float(flow.norm(dim=1).max()) for flow in (*self.local_flows, *self.global_flows)), 1e-6)
        key = identity_grid(self.person)
        rows = [
            {
                "person": self.person,
                "garment": self.garment,
                "visibility mask\n(white hides)": show_mask(self.visibility),
                "warped garment": self.warped,
                "on the person": self.warped + self.person * (1 - self.warped_mask),
                f"flow key: full colour is\n{longest / 2:.0%} of the frame": _coloured(key),
            }
        ]
        for name, flows in (("local", self.local_flows), ("global", self.global_flows)):
            sizes = [f"{flow.shape[2]}×{flow.shape[3]}" for flow in flows]
            rows.append({f"{name} flow, {size}": _coloured(flow / longest) for size, flow in zip(sizes, flows)})
        whole = (rescale(flow, self.garment.shape[-2:]) for flow in self.local_flows)
        rows.insert(2, {f"warped by scale {i + 1}": warp(flow, self.garment) for i, flow in enumerate(whole)})
        return [row for row in rows if row]


def _coloured(flow: Tensor) -> Tensor:
    """Hue is the direction in which a pixel samples, and saturation how far, up to 1."""
    x, y = flow[0].cpu().numpy()
    hsv = np.dstack([np.arctan2(y, x) / (2 * np.pi) % 1, np.hypot(x, y).clip(0, 1), np.ones_like(x)])
    return torch.from_numpy(hsv_to_rgb(hsv)).permute(2, 0, 1)[None] * 2 - 1


def inspect(
    run: Run, device: torch.device, annotator: Callable[[], Any], *photos: Source, **labels: str | os.PathLike[str]
) -> WarpTensors:
    run = run.needs.get("warper", run)
    run.require_trained()
    networks, data = run.config["model"].get("networks", {}), run.config["data"]
    if not networks.get("warper"):
        raise WearlabError(f"{run.folder} ({run.name}) has no warper to look inside. Give a run such as tryon/full.")
    if stray := sorted(labels.keys() - LABEL_FILES.keys()):
        raise unknown("label", stray[0], LABEL_FILES)
    if len(photos) == 2:
        given = {LABEL_FILES[name]: Path(file) for name, file in labels.items() if file}
        person, garment = map(Photo, photos)
        # A photo of another shape must be framed, whatever labels it has.
        labelled = len(given) == len(LABEL_FILES) and abs(person.seen.shape[1] / person.seen.shape[0] - 0.75) < 0.01
        pipeline = TryOn({"annotator": None if labelled else annotator()}, data["size"], device)
        sample = pipeline.inputs(person, garment, given)[2]
    elif photos or labels:
        raise WearlabError("Give a person and a garment: inspect(run, person, garment).")
    else:
        source = resolve(data["layout"]).open(data["root"])
        sample = source.sample(source.names("val")[0], data["size"])
    batch = make_batch({field: torch.tensor(array[None], device=device) for field, array in sample.items()})
    warper, global_flows = trained_network(run, "warper", device), []
    if hasattr(warper, "warp"):
        raise WearlabError(f"{run.name} has none of GC-VTON's flows and masks. Its samples/ folder shows its own.")
    with torch.no_grad():
        local = warper(*warper_inputs(batch, warper.size))
        if networks.get("global_net"):
            global_net = trained_network(run, "global_net", device)
            global_flows = global_net(rescale(batch.garment_mask, warper.size), local.person)
        warped = warp_garment(batch, local)
    return WarpTensors(
        person=batch.person,
        garment=batch.garment,
        garment_mask=batch.garment_mask,
        local_flows=local.flows,
        global_flows=global_flows,
        visibility=warped.hidden,
        warped=warped.garment * (1 - warped.hidden),
        warped_mask=warped.mask,
    )
