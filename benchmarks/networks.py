"""The networks alone, at batch 1: as `wearlab.load` runs them, and in plain float32."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmarks.setting import Setting
from benchmarks.timing import Result, in_units, peak_megabytes, plain_layout, timed
from wearlab.glasses.data.labelled import CONDITIONS
from wearlab.inference.model_file import read_model
from wearlab.metrics.image import PSNR
from wearlab.nn.build import build
from wearlab.nn.device import autocast, freeze, pick_device
from wearlab.nn.packing import pack
from wearlab.nn.pixels import to_float, to_uint8
from wearlab.suite.plan import Planner
from wearlab.training.data import on_device
from wearlab.tryon.best.painter import stack
from wearlab.tryon.data.agnostic import agnostic_mask
from wearlab.tryon.data.viton import VitonFolder
from wearlab.tryon.gc_vton.generator import dress
from wearlab.tryon.inputs import make_batch
from wearlab.tryon.warper import run_warper

Parts = dict[str, Any]


def at_paper_size(experiment: str, name: str) -> Any:
    """Random weights, its silent output layers too, so that the comparison with float32 can fail."""
    torch.manual_seed(0)
    network = build(Planner().composer.compose(experiment, ("scale=paper",))["model"]["networks"][name])
    for parameter in network.parameters():
        if parameter.dim() == 4 and not parameter.any():
            torch.nn.init.normal_(parameter, std=0.01)
    return network


@torch.inference_mode()
def compare(work: str, target: float, parts: Parts, run: Callable[[Parts], Tensor]) -> Result:
    device = pick_device()
    packed = {name: pack(copy.deepcopy(network), device) for name, network in parts.items()}
    with autocast(device):
        ours, picture = timed(lambda: run(packed), 9), run(packed)
    megabytes = peak_megabytes()
    with plain_layout():
        parts = {name: freeze(network, device) for name, network in parts.items()}
        plain, reference = timed(lambda: run(parts), 3, 1), run(parts)
    decibels = PSNR().measure(to_uint8(picture), to_uint8(reference)).item()
    return Result(work, in_units(ours), "VGG", target, in_units(plain), megabytes, f"{decibels:.0f} dB from float32")


def removers(setting: Setting) -> list[Result]:
    from wearlab.glasses.data.folders import FaceFolder

    faces, device = FaceFolder.open(setting.data), pick_device()
    face = to_float(torch.from_numpy(faces.crop(faces.names("test", wears=True)[6], 256)[None]).to(device))

    def run(parts: Parts) -> Tensor:
        return parts["generator"](
            face.contiguous(memory_format=torch.channels_last), face.new_zeros(1, CONDITIONS)
        ).image

    best = {"generator": read_model(setting.model("glasses"), device)[1]["generator"]}
    return [
        compare("glasses/best, a 256² face", 0.5, best, run),
        compare(
            "the paper's remover, a 256² face", 1.0, {"generator": at_paper_size("glasses/cgan", "generator")}, run
        ),
    ]


def try_ons(setting: Setting) -> list[Result]:
    people, device = VitonFolder.open(setting.data), pick_device()
    sample = people.read(people.names("test")[0], (512, 384))
    sample["hole"] = agnostic_mask(sample["parse"], sample["parts"], sample["pose"])
    batch = make_batch(on_device({field: array[None].copy() for field, array in sample.items()}, device))

    def layered(parts: Parts) -> Tensor:
        warped = run_warper(parts["warper"], batch)
        return stack(batch, warped, parts["generator"].layers(batch, warped))

    def published(parts: Parts) -> Tensor:
        return dress(parts["generator"], batch, run_warper(parts["warper"], batch))

    best = {name: part for name, part in read_model(setting.model("tryon"), device)[1].items() if name != "annotator"}
    results = [compare("tryon/best at 512×384", 0.6, best, layered)]
    paper = {
        "warper": at_paper_size("tryon/full", "warper"),
        "generator": at_paper_size("tryon/generator", "generator"),
    }
    return [*results, compare("the paper's GC-VTON at 512×384", 1.5, paper, published)]
