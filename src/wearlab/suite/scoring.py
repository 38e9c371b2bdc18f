"""Scoring outside of training: a finished run again, or another system's folder."""

import copy
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearlab.io import tasks
from wearlab.io.errors import WearlabError
from wearlab.io.files import locked
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.io.settings import Config
from wearlab.suite.config import quoted
from wearlab.suite.identity import same_data, scoring_id
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.suite.run_scoring import open_scoring, score

if TYPE_CHECKING:
    import pandas as pd


def common_overrides(data: Path | None, scale: str) -> list[str]:
    return [f"scale={scale}", *([f"data.root={quoted(data)}"] if data else [])]


def scored_like(name: str) -> str:
    """The experiment whose test set and scores stand for a task."""
    if not (experiment := tasks.task(name).scored_like):
        raise WearlabError(f"The task '{name}' names no `scored_like` experiment. Add one to its record.")
    return experiment


def needed_to_score(run: Run) -> list[Run]:
    """What must exist before an outside system can be scored on this run's test set: not the run, nor its networks."""
    return [*run.judges.values(), *(need for need in run.needs.values() if not need.config["exports"])]


def evaluate_run(
    folder: Path, data: Path | None, split: str, protocol: str | None, save_to: Path | None
) -> dict[str, Any]:
    run = Run.open(folder)
    run.require_trained()
    if not run.config["scoring"]["kind"]:
        raise WearlabError(f"{folder} holds data, not a trained network, so it has no scores.")
    config = copy.deepcopy(run.config)
    config["data"]["root"] = str(data.absolute()) if data else config["data"]["root"]
    config["source"] = resolve(config["data"]["layout"]).describe(config["data"]["root"])
    config["scoring"]["protocol"] = protocol or config["scoring"]["protocol"]
    config["scoring_id"] = scoring_id(config, run.judges)
    own_data = same_data(run.config, config)
    again = replace(run, config=config, needs=run.needs if own_data else _needs_on(config, run))
    store = own_data and split == "test" and config["scoring"] == run.config["scoring"] and os.access(folder, os.W_OK)
    with locked(folder / ".lock") if store else nullcontext():
        return score(again, split, save_to, store)


def _needs_on(config: Config, run: Run) -> dict[str, Run]:
    """The trained prerequisites stay. Those that are data, such as a pair set, are built from the other data."""
    planner, needs = Planner(), run.needs
    trained = planner.frozen_needs(run)
    given = common_overrides(config["data"]["root"], config["scale"]["name"])
    given += [f"runs={quoted(config['runs'])}", f"data.size={config['data']['size']}"]
    built = {}
    for role, name in config["needs"].items():
        if name and role not in trained and role not in config["source"].get("provides", ()):
            name = needs[role].config.get("name", name) if role in needs else name
            built[role] = planner.plan(name, [*given, *planner.composer.compose(name, ())["for_scoring"]])
    finish(built.values())
    return trained | built


def score_folder(folder: Path, task: str, overrides: Sequence[str]) -> tuple[dict[str, Any], pd.DataFrame]:
    if not folder.is_dir():
        raise WearlabError(f"The folder {folder} does not exist. Give the folder that holds the system's outputs.")
    run = Planner().plan(scored_like(task), overrides)
    finish(needed_to_score(run))
    scoring, system = open_scoring(run, folder)
    return scoring.result(system)
