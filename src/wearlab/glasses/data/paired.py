"""The remover's DataModule: pairs from a built pair set or the user's own folders, with their conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wearlab.glasses.cgan.conditions import condition_network, one_hot
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.pairs.overlays import changed_mask
from wearlab.io.errors import unknown
from wearlab.io.files import cache_dir, digest, locked, read_json, write_json
from wearlab.io.images import read_mask, resize
from wearlab.io.runs import Run
from wearlab.nn.device import autocast, pick_device
from wearlab.nn.pixels import to_float
from wearlab.training.augment import mirror, relight
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import Data, Raw
from wearlab.training.randomness import generator, shuffled

CONDITION_MODES = ("predicted", "shuffled", "unknown")


@dataclass
class PairBatch:
    source: Tensor  # x_s, B3HW
    target: Tensor  # x_t
    mask: Tensor  # B1HW: the glasses.
    condition: Tensor  # B×18, one-hot; zeros for "unknown".
    wears: Tensor  # B: 0 where a bare face is mapped to itself.


class PairData(Data):
    def __init__(self, run: Run, **changes: Any) -> None:
        super().__init__(run, **changes)
        if self.settings["conditions"] not in CONDITION_MODES:
            raise unknown("data.conditions", str(self.settings["conditions"]), CONDITION_MODES)
        built = run.needs.get("pairs")
        self.pairs: FaceFolder = FaceFolder(built.folder) if built else self.source
        self.key = [built and built.id, self.settings["size"]]
        self._labels: dict[str, np.ndarray] = {}

    def read(self, split: str) -> Samples:
        # Bare faces mapped to themselves stay out of the scores, and mean nothing to an unpaired method.
        with_bare = split == "train" and not self.settings["unpaired"]
        faces = {name: self.pairs.faces[name] for name in self.pairs.names(split)}
        names = [name for name, face in faces.items() if (face.bare if face.wears else with_bare)]
        return self.cached(names, self.decode, "pairs", *self.key)

    def decode(self, name: str) -> Arrays:
        size, drawn = self.settings["size"], self.pairs.root / "mask" / f"{name}.png"
        source, target = self.pairs.crop_pair(name, size)
        mask = resize(read_mask(drawn), (size, size)) if drawn.exists() else changed_mask(source, target)
        return {"source": source, "target": target, "mask": mask, "wears": np.array(self.pairs.faces[name].wears)}

    def test_key(self) -> Any:
        return self.key

    def labels(self, split: str) -> np.ndarray:
        """N×3 class indices of the source images, computed once for each pair set and classifier."""
        if split not in self._labels:
            samples, mode = self.samples(split), self.settings["conditions"]
            labels = np.full((len(samples), 3), -1)
            if mode != "unknown":
                key = [self.run.config["source"], self.key, split, len(samples), self.run.needs["classifier"].id]
                path = cache_dir() / "labels" / f"{digest(key)[:24]}.json"
                with locked(path.with_suffix(".lock")):
                    if not path.exists():
                        write_json(path, self._predict(samples))
                labels = np.array(read_json(path))
            self._labels[split] = (
                generator(self.seed, 0, "shuffle").permutation(labels) if mode == "shuffled" else labels
            )
        return self._labels[split]

    @torch.no_grad()
    def _predict(self, samples: Samples) -> list[list[int]]:
        device = pick_device(self.run.config["trainer"]["accelerator"])
        classifier, labels = condition_network(self.run.needs["classifier"], device), []
        for start in range(0, len(samples), 32):
            faces = samples.take(range(start, min(start + 32, len(samples))), ["source"])["source"]
            with autocast(device):
                labels += classifier.labels(to_float(torch.from_numpy(faces).to(device))).tolist()
        return labels

    def setup(self, stage: str) -> None:
        self.labels("train")  # Before loader workers start, so that none of them runs the classifier.

    def take(self, split: str, indices: Sequence[int]) -> Arrays:
        return {**self.samples(split).take(indices), "labels": self.labels(split)[np.asarray(indices)]}

    def draw(self, positions: range) -> Arrays:
        train = self.samples("train")
        raw = self.take("train", shuffled(self.seed, positions, len(train)).tolist())
        if self.settings["unpaired"]:
            raw |= train.take(shuffled(self.seed, positions, len(train), "other face"), ["target"])
        return raw

    def batch(self, raw: Raw) -> PairBatch:
        source, target, mask = raw["source"], raw["target"], raw["mask"]
        if (draws := raw.get("draws")) is not None:
            source, target, mask = (mirror(x, draws[:, 0] < 0.5) for x in (source, target, mask))
        images = [to_float(x) if draws is None else relight(to_float(x), draws[:, 1:5], 0.1) for x in (source, target)]
        return PairBatch(images[0], images[1], mask[:, None] / 255, one_hot(raw["labels"]), raw["wears"].float())
