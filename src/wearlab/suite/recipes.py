"""From data, labelled or plain, to one model file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import read_yaml
from wearlab.io.runs import Run
from wearlab.io.tasks import task_of
from wearlab.suite.config import quoted
from wearlab.suite.export import export
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner

ANNOTATOR = "tryon/annotator"


def follow_recipe(
    name: str, overrides: Sequence[str], out: Path, data: Path | None = None, annotator: Path | None = None
) -> list[Run]:
    """Train a recipe's runs, and export them. A model file's `annotator` serves instead of training one."""
    planner = Planner()
    recipes = planner.composer.catalogue.recipes
    if name not in recipes:
        raise unknown("recipe", name, recipes)
    steps: dict[str, Any] = read_yaml(recipes[name])["runs"]
    if annotator and ANNOTATOR not in steps:
        raise WearlabError(f"The recipe '{name}' has no annotator. Leave {annotator} out.")
    lender = None
    if annotator:  # Loaded now, so that a wrong file is named before training.
        from wearlab.inference.loading import load_model

        lender = annotator, load_model(annotator, task="tryon")
    if data and data.is_dir():
        placing = tuple(override for override in overrides if override.startswith(("scale=", "runs=")))
        settings = planner.composer.compose(next(iter(steps)), placing)
        task = task_of(settings["model"]["kind"], settings["data"]["layout"])
        if task.plain_photos:
            home = Path(settings["runs"]).expanduser() / "data"
            data = task.code("plain_photos")(data, home, lender, settings["scale"]["downloads"])
    given = [*([f"data.root={quoted(data)}"] if data else []), *overrides]
    wanted = {experiment: own for experiment, own in steps.items() if not (annotator and experiment == ANNOTATOR)}
    runs = [planner.plan(experiment, [*(own or []), *given]) for experiment, own in wanted.items()]
    planner.check_used(overrides)
    finish(runs)
    export(runs, out, annotator)
    return runs
