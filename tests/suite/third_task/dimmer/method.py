from dataclasses import dataclass

import torch
from PIL import Image

from wearlab.io.images import read_rgb
from wearlab.metrics.base import Mean
from wearlab.nn.pixels import to_float, to_uint8
from wearlab.training.batch import Batch
from wearlab.training.data import Data
from wearlab.training.method import Method
from wearlab.training.scoring import Scoring


@dataclass
class DimBatch(Batch):
    dim: torch.Tensor
    lit: torch.Tensor


class DimData(Data):
    def read(self, split):
        return self.cached(split, self.source.names(split), self.decode)

    def decode(self, name):
        return {"lit": read_rgb(self.source.root / "lit" / name)}

    def batch(self, raw):
        return DimBatch((to_float(raw["lit"]) - 1) / 2, to_float(raw["lit"]))


class Gain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(()))

    def forward(self, image):
        return (image + 1) * self.gain - 1


class Brightening(Method):
    def forward(self, batch):
        return self.nets.gain(batch.dim)

    def terms(self, batch, output):
        return {"l1": lambda: (output - batch.lit).abs().mean()}


class DimScoring(Scoring):
    def system(self, networks):
        return networks["gain"]

    def baseline(self):
        return lambda image: image

    def measure(self, system, scorer, batch):
        scorer.add("error", Mean, batch.names, (system(batch.dim) - batch.lit).abs().mean((1, 2, 3)))

    def panels(self, system, names, count):
        batch = next(self.data.batches(self.split, self.device, count, names))
        return {"dim": batch.dim, "brightened": system(batch.dim)}


class Brightener:
    def __init__(self, parts, size, device):
        self.gain, self.device = parts["gain"], device

    def __call__(self, photo):
        lit = self.gain(to_float(torch.from_numpy(read_rgb(photo)[None]).to(self.device)))
        return Image.fromarray(to_uint8(lit)[0].permute(1, 2, 0).cpu().numpy())
