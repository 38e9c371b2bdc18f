"""The remover's DataModule: pairs from a built pair set or the user's own folders, with their conditions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from wearlab.glasses.cgan.conditions import one_hot
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.pairs.overlays import changed_mask
from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import fingerprint, remembered
from wearlab.io.images import read_mask, resize
from wearlab.io.kinds import module_digest
from wearlab.io.runs import stored_files
from wearlab.nn.device import autocast
from wearlab.nn.pixels import to_float
from wearlab.training.augment import mirror, relight
from wearlab.training.batch import Batch
from wearlab.training.cache import Arrays, Samples
from wearlab.training.checkpoints import trained_network
from wearlab.training.data import Data, DataSettings, Folder, Raw
from wearlab.training.randomness import generator, shuffled

CONDITION_MODES = ("predicted", "shuffled", "unknown")


@dataclass
class PairBatch(Batch):
    source: Tensor  # x_s, B3HW
    target: Tensor  # x_t
    mask: Tensor  # B1HW: the glasses.
    condition: Tensor  # B×18, one-hot; zeros for "unknown".
    wears: Tensor  # B: 0 where a bare face is mapped to itself.


class PairData(Data):
    default_layout, default_size = "glasses.faces", 256

    def __init__(
        self,
        pairs: Folder | None = None,
        classifier: Folder | None = None,
        conditions: str = "unknown",
        unpaired: bool = False,
        **data: Unpack[DataSettings],
    ) -> None:
        """`pairs` is a pair set; without one, `root` must hold pairs. `unpaired` gives each source another's bare face.

        `conditions` are "unknown", "predicted" by the run or checkpoint `classifier`, or those "shuffled".
        """
        super().__init__(**data)
        if conditions not in CONDITION_MODES:
            raise unknown("data.conditions", str(conditions), CONDITION_MODES)
        if conditions != "unknown" and classifier is None:
            raise WearlabError(
                f"data.conditions={conditions} needs a classifier. Add +needs.classifier=glasses/fairface."
            )
        self.pair_set, self.conditions, self.unpaired = pairs, conditions, unpaired
        self.needs |= {"classifier": os.path.abspath(classifier)} if classifier else {}  # noqa: PTH100
        self._labels: dict[str, np.ndarray] = {}

    @cached_property
    def pairs(self) -> FaceFolder:
        return FaceFolder(Path(self.pair_set)) if self.pair_set else self.source

    @property
    def quick_to_read(self) -> bool:
        return self.pairs.aligned

    @cached_property
    def key(self) -> list[Any]:
        return [self.pair_set and fingerprint(self.pairs.files(), self.pairs.root), self.size]

    def read(self, split: str) -> Samples:
        # Bare faces mapped to themselves stay out of the scores, and mean nothing to an unpaired method.
        with_bare = split == "train" and not self.unpaired
        faces = {name: self.pairs.faces[name] for name in self.pairs.names(split)}
        names = [name for name, face in faces.items() if (face.bare if face.wears else with_bare)]
        return self.cached(split, names, self.decode, *self.key)

    def decode(self, name: str) -> Arrays:
        size, drawn = self.size, self.pairs.root / "mask" / f"{name}.png"
        source, target = self.pairs.crop_pair(name, size)
        mask = resize(read_mask(drawn), (size, size)) if drawn.exists() else changed_mask(source, target)
        return {"source": source, "target": target, "mask": mask, "wears": np.array(self.pairs.faces[name].wears)}

    def test_key(self) -> Any:
        return self.key

    def labels(self, split: str) -> np.ndarray:
        """N×3 class indices of the source images, computed once for each pair set and classifier."""
        if split not in self._labels:
            samples = self.samples(split)
            labels = np.full((len(samples), 3), -1)
            if self.conditions != "unknown":
                classifier = Path(self.needs["classifier"])
                key = [self.description, self.key, samples.names, fingerprint(stored_files(classifier), classifier)]
                labels = np.array(
                    remembered("labels", [*key, module_digest([__name__])], lambda: self._predict(samples))
                )
            shuffle = generator(self.seed, 0, "shuffle").permutation
            self._labels[split] = shuffle(labels) if self.conditions == "shuffled" else labels
        return self._labels[split]

    @torch.no_grad()
    def _predict(self, samples: Samples) -> list[list[int]]:
        device = self.trainer.strategy.root_device if self.trainer else torch.device("cpu")
        classifier, labels = trained_network(self.needs["classifier"], "classifier", device), []
        for start in range(0, len(samples), 32):
            faces = samples.take(range(start, min(start + 32, len(samples))), ["source"])["source"]
            with autocast(device):
                labels += classifier.labels(to_float(torch.from_numpy(faces).to(device))).tolist()
        return labels

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            self.labels("train")  # Before loader workers start, so that none of them runs the classifier.

    def take(self, split: str, indices: Sequence[int]) -> Arrays:
        return {**self.samples(split).take(indices), "labels": self.labels(split)[np.asarray(indices)]}

    def draw(self, positions: range) -> Arrays:
        train, raw = self.samples("train"), super().draw(positions)
        if self.unpaired:
            raw |= train.take(shuffled(self.seed, positions, len(train), "other face"), ["target"])
        return raw

    def batch(self, raw: Raw) -> PairBatch:
        source, target, mask = raw["source"], raw["target"], raw["mask"]
        if (draws := raw.get("draws")) is not None:
            source, target, mask = (mirror(x, draws[:, 0] < 0.5) for x in (source, target, mask))
        images = [to_float(x) if draws is None else relight(to_float(x), draws[:, 1:5], 0.1) for x in (source, target)]
        return PairBatch(images[0], images[1], mask[:, None] / 255, one_hot(raw["labels"]), raw["wears"].float())
