"""glasses/best's data: rendered pairs, each with a real wearer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from wearlab.glasses.data.paired import PairBatch, PairData
from wearlab.nn.pixels import to_float
from wearlab.training.augment import mirror, relight
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import Raw
from wearlab.training.randomness import shuffled


@dataclass
class WearerBatch(PairBatch):
    wearer: Tensor  # Real wearers, who have no target. There are none outside training, or if the data has none.


class WearerData(PairData):
    def __init__(self, wearers: bool = True, **pairs: Any) -> None:
        """With `wearers`, each pair comes with a real one from `root`. The rest is `PairData`'s."""
        super().__init__(**pairs)
        self.with_wearers = wearers

    @cached_property
    def wearers(self) -> Samples:
        names = self.source.names("train", wears=True) if self.with_wearers else []
        return self.cached("train", names, self.decode_wearer, self.size)

    def decode_wearer(self, name: str) -> Arrays:
        return {"face": self.source.crop(name, self.size)}

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            len(self.wearers)  # Decoded now, so that a bad photo is named before the first step.

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        if len(self.wearers):
            raw["wearer"] = self.wearers.take(shuffled(self.seed, positions, len(self.wearers), "wearers"))["face"]
        return raw

    def batch(self, raw: Raw) -> WearerBatch:
        pairs = super().batch(raw)
        wearer = pairs.source[:0]
        if "wearer" in raw and "draws" not in raw:
            wearer = to_float(raw["wearer"])
        elif "wearer" in raw:
            draws = raw["draws"][:, 8:]  # The pairs took the first ones.
            wearer = relight(to_float(mirror(raw["wearer"], draws[:, 0] < 0.5)), draws[:, 1:5], 0.1)
        return WearerBatch(**vars(pairs), wearer=wearer)
