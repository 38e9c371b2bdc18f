"""Scoring a finished run, and its trivial baseline, on held-out data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from wearlab.io import weights
from wearlab.io.files import cache_dir, digest, read_json, write_json
from wearlab.io.images import write_image
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.metrics.scorer import Scorer
from wearlab.nn.device import autocast, pick_device


class Evaluation:
    """A task says how to run its networks (`system`), what the trivial baseline is, and how to score either."""

    def __init__(self, run: Run, split: str = "test", save_to: Path | None = None) -> None:
        self.run, self.split, self.save_to = run, split, save_to
        self.settings = run.config["scoring"]
        self.device = pick_device(run.config["trainer"]["accelerator"])
        self.data = resolve(run.config["data"]["kind"])(run, **self.settings["data"])

    def system(self) -> Any:
        raise NotImplementedError

    def baseline(self) -> Any:
        raise NotImplementedError

    def outside(self, folder: Path) -> Any:
        """Another system, known only by a folder of its outputs."""
        raise NotImplementedError

    def measure(self, system: Any, scorer: Scorer) -> None:
        raise NotImplementedError

    def panels(self, system: Any, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        """Pictures (B3HW in [-1, 1]) for the reports' figures, of the named samples or else the first `count`."""
        return {}

    def autocast(self) -> torch.autocast:
        return autocast(self.device, self.run.config["trainer"]["precision"])

    def save(self, folder: str, names: Sequence[str], images: Tensor) -> None:
        if self.save_to:
            for name, image in zip(names, images.permute(0, 2, 3, 1).cpu().numpy()):
                write_image(self.save_to / folder / f"{name}.png", image)

    def score(self, system: Any) -> Scorer:
        scorer = Scorer(self.settings["protocol"], self.device, self.run.config["scale"]["downloads"])
        with torch.no_grad():
            self.measure(system, scorer)
        return scorer

    def result(self, system: Any = None) -> tuple[dict[str, Any], pd.DataFrame]:
        """The contents of metrics.json and per_image.csv."""
        scorer = self.score(system or self.system())
        scores = scorer.scores()
        baseline = self._baseline_scores()
        protocol = {**scorer.describe(), "split": self.split, "data": self.run.config["source"]}
        metrics = {"scores": scores, "baseline": {name: baseline.get(name) for name in scores}, "protocol": protocol}
        return metrics, scorer.per_image()

    def _baseline_scores(self) -> dict[str, float | None]:
        """They depend on no weights of the run, so all rows and seeds of a table share them."""
        config = self.run.config
        here = [name for name in weights.REGISTRY if weights.find(name)]
        key = [config["scoring_id"], config["source"], self.data.test_key(), self.split, here]
        path = cache_dir() / "baselines" / f"{digest(key)[:24]}.json"
        if not path.exists():
            save_to, self.save_to = self.save_to, None
            write_json(path, self.score(self.baseline()).scores())
            self.save_to = save_to
        return read_json(path)
