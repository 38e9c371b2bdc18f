"""Scoring a model file through `wearlab.load`, on a data set's plain photos."""

from pathlib import Path
from typing import Any

import torch

from wearlab.inference.loading import load_model
from wearlab.inference.model_file import read_model
from wearlab.io import tasks
from wearlab.io.kinds import resolve
from wearlab.io.outputs import Outputs
from wearlab.io.spreadsheet import to_csv
from wearlab.metrics.scorer import Scorer
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.suite.scoring import common_overrides, scored_like


def evaluate_model(
    path: Path, data: Path | None, split: str, protocol: str | None, save_to: Path | None, overrides: list[str]
) -> dict[str, Any]:
    """The judges that its task's scores need are trained first, if they are not among the runs."""
    model, root = load_model(path, command=True), str(data) if data else None
    task = tasks.task(read_model(path, torch.device("cpu"))[0].task)
    planner, experiment = Planner(), scored_like(task.name)
    settings, judges = planner.composer.compose(experiment, ()), {}
    if settings["scoring"]["needs"] or overrides:
        judges = planner.plan(experiment, [*common_overrides(data, "small" if data else "tiny"), *overrides]).judges
        finish(judges.values())
    scorer = Scorer(protocol or "wearlab", model.device, download=data is not None)
    outputs = Outputs(save_to, "evaluate") if save_to else None
    if outputs:
        outputs.check(["per_image.csv"])
    with torch.no_grad():
        task.code("photo_scoring")(model, root, split, scorer, outputs, judges)
    if outputs:
        outputs.write_text("per_image.csv", to_csv(scorer.per_image().reset_index()))
    scores, source = scorer.scores(), resolve(settings["data"]["layout"]).describe(root)
    return {"scores": scores, "baseline": {}, "protocol": {**scorer.describe(), "split": split, "data": source}}
