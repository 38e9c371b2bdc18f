"""Scoring a system, and the trivial baseline, on held-out data: in a Trainer's steps or without one, and in float32."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import torch
from torch import Tensor

from wearlab.io import weights
from wearlab.io.files import fingerprint, remembered
from wearlab.io.kinds import code_digest, module_digest
from wearlab.io.outputs import Outputs
from wearlab.io.progress import progress
from wearlab.io.runs import stored_files
from wearlab.metrics.scorer import Scorer
from wearlab.nn.device import exact
from wearlab.training.data import Data


def spread[T](items: Sequence[T], count: int) -> list[T]:
    """`count` different items, evenly apart, or none if there are too few."""
    return [items[i * len(items) // count] for i in range(count)] if len(items) >= count else []


class Scoring:
    """A task says how to run its networks (`system`), what the trivial baseline is, and how to measure either."""

    pretrained: ClassVar[tuple[str, ...]] = ()  # Its metrics that load weights.

    def __init__(
        self,
        data: Data,
        device: torch.device,
        split: str = "test",
        quick: bool = False,
        protocol: str = "wearlab",
        downloads: bool = True,
        judges: Mapping[str, str] | None = None,
        files: Mapping[str, str | None] | None = None,
    ) -> None:
        """`judges` are the folders of the runs that it needs, and `files` further folders to read, both by role."""
        self.trained_on, self.data = data, data if quick else data.at_test
        self.device, self.split, self.quick, self.protocol, self.downloads = device, split, quick, protocol, downloads
        self.judges, self.files = dict(judges or {}), {role: path for role, path in (files or {}).items() if path}
        self.save_to: Outputs | None = None

    # What a task supplies.

    def system(self, networks: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def baseline(self) -> Any:
        raise NotImplementedError

    def outside(self, folder: Path) -> Any:
        """Another system, known only by a folder of its outputs."""
        raise NotImplementedError

    def measure(self, system: Any, scorer: Scorer, batch: Any) -> None:
        raise NotImplementedError

    def measure_rest(self, system: Any, scorer: Scorer, most: int | None) -> None:
        """After the batches: the protocol's record, and further sets of pictures, each cut to `most`."""

    def panels(self, system: Any, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        """Pictures (B3HW in [-1, 1]) for the reports' figures, of the named samples or else the first `count`."""
        return {}

    # One pass.

    def begin(self, system: Any) -> None:
        self.scored, self.seen = system, 0
        self.scorer = Scorer(self.protocol, self.device, self.downloads)
        self.scorer.pretrained_metrics = not self.quick

    def step(self, batch: Any) -> None:
        self.seen += len(batch.names)
        with torch.no_grad(), exact(self.device):
            self.measure(self.scored, self.scorer, batch)

    def end(self) -> Scorer:
        whole = self.seen == len(self.data.samples(self.split)) and not self.quick
        with torch.no_grad(), exact(self.device):
            self.measure_rest(self.scored, self.scorer, None if whole else self.seen)
        return self.scorer

    def score(self, system: Any) -> Scorer:
        self.begin(system)
        count = -(-len(self.data.samples(self.split)) // self.data.held_out_batch)
        for batch in progress(self.data.batches(self.split, self.device), "scoring", total=count):
            self.step(batch)
        return self.end()

    def save(self, folder: str, names: Sequence[str], images: Tensor) -> None:
        if self.save_to:
            for name, image in zip(names, images.permute(0, 2, 3, 1).cpu().numpy()):
                self.save_to.write_png(f"{folder}/{name}.png", image)

    def result(self, system: Any) -> tuple[dict[str, Any], pd.DataFrame]:
        """The contents of metrics.json and per_image.csv."""
        scorer = self.score(system)
        scores, baseline = scorer.scores(), self._baseline_scores()
        protocol = {**scorer.describe(), "split": self.split, "data": self.data.description}
        metrics = {"scores": scores, "baseline": {name: baseline.get(name) for name in scores}, "protocol": protocol}
        return metrics, scorer.per_image()

    def _baseline_scores(self) -> dict[str, float | None]:
        """They depend on no weights of the run, so all rows and seeds of a table share them."""
        data, self.save_to = self.data, None
        code = [type(self).__name__, module_digest([type(self).__module__, type(data).__module__])]
        read = {
            role: fingerprint(stored_files(Path(path)), Path(path)) for role, path in (self.judges | self.files).items()
        }
        here = [name for name in weights.REGISTRY if weights.find(name)]
        key = [code, code_digest([data.layout]), data.description, data.test_key(), read, here]
        key += [self.split, self.protocol, self.downloads]
        return remembered("baselines", key, lambda: self.score(self.baseline()).scores())
