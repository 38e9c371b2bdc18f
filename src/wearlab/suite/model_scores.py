"""Scoring a model file through `wearlab.load`, on a data set's plain photos."""

from pathlib import Path
from typing import Any

import torch

from wearlab.glasses.cgan.conditions import condition_network
from wearlab.glasses.scoring import photos as glasses
from wearlab.inference.loading import load_model
from wearlab.io.errors import WearlabError
from wearlab.io.files import write_text
from wearlab.io.kinds import resolve
from wearlab.io.spreadsheet import to_csv
from wearlab.metrics.scorer import Scorer
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.suite.scoring import common_overrides
from wearlab.training.checkpoints import trained_network
from wearlab.tryon.photos.pipeline import TryOn
from wearlab.tryon.scoring import photos as tryon


@torch.no_grad()
def evaluate_model(
    path: Path, data: Path | None, split: str, protocol: str | None, save_to: Path | None, overrides: list[str]
) -> dict[str, Any]:
    """A glasses model needs the judge, which is trained first if it is not among the runs."""
    model, root = load_model(path), str(data) if data else None
    scorer = Scorer(protocol or "wearlab", model.device, download=data is not None)
    if isinstance(model, TryOn):
        layout = "tryon.viton"
        tryon.score_photos(model, root, split, scorer, save_to)
    else:
        layout, given = "glasses.faces", [*common_overrides(data, "small" if data else "tiny"), *overrides]
        judges = Planner().plan("glasses/best", given).judges
        if "judge" not in judges:
            raise WearlabError(f"{data} has no wearers to score on. Give CelebA, or glasses/ beside bare/.")
        with torch.enable_grad():
            finish(judges.values())
        judge = trained_network(judges["judge"], "classifier", model.device)
        classifier = condition_network(judges["classifier"], model.device) if "classifier" in judges else None
        glasses.score_photos(model, root, split, scorer, save_to, judge, classifier)
    if save_to:
        write_text(save_to / "per_image.csv", to_csv(scorer.per_image().reset_index()))
    scores, source = scorer.scores(), resolve(layout).describe(root)
    return {"scores": scores, "baseline": {}, "protocol": {**scorer.describe(), "split": split, "data": source}}
