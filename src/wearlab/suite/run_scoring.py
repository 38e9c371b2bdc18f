"""Scoring one run's networks, or other outputs on its test set. Its prerequisites must be done."""

from pathlib import Path
from typing import Any

from wearlab.io.files import write_json, write_text
from wearlab.io.outputs import Outputs
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import to_csv


def open_scoring(run: Run, outside: Path | None = None, split: str = "test") -> tuple[Any, Any]:
    """The run's scoring, and its system or the one whose outputs are in `outside`."""
    from wearlab.nn.device import pick_device
    from wearlab.suite.assembly import data_of, networks_of

    scoring = data_of(run).scoring(device := pick_device(run.config["trainer"]["accelerator"]), split)
    return scoring, scoring.outside(outside) if outside else scoring.system(networks_of(run, device))


def score(run: Run, split: str = "test", save_to: Path | None = None, store: bool = True) -> dict[str, Any]:
    scoring, system = open_scoring(run, split=split)
    scoring.save_to = save_to and Outputs(save_to, "evaluate")
    metrics, per_image = scoring.result(system)
    if store:
        write_text(run.scores_folder(split) / "per_image.csv", to_csv(per_image.reset_index()))
        write_json(run.scores_folder(split) / "metrics.json", {**metrics, "scoring_id": run.config["scoring_id"]})
    return metrics
