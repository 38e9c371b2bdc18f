"""A whole multirun: train, rank, and write the table."""

import os
from collections.abc import Sequence
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.files import locked
from wearlab.suite.job import rank
from wearlab.suite.sweeps.ranking import Ranking, check_objective
from wearlab.suite.sweeps.report import write_report
from wearlab.suite.sweeps.space import Space
from wearlab.suite.sweeps.training import train_settings


def sweep(overrides: Sequence[str], objective: str | None = None) -> tuple[Ranking, list[Path]] | None:
    """The ranking and the files written. Of the processes that torchrun started, only the first gets them."""
    check_objective(objective)
    space = Space(overrides)
    if space.n_trials:
        from wearlab.suite.sweeps.search import search

        if "RANK" in os.environ:
            raise WearlabError("A search cannot run under torchrun. Use trainer.devices=N, or launcher=slurm.")
        if space.corner[0].config["run_dir"]:
            raise WearlabError("A search's runs cannot share a folder. Leave run_dir out; set runs=DIR.")
        with locked(space.folder / ".lock"):
            settings, objective = search(space, objective)
    else:
        train_settings(settings := space.grid())
    if rank():
        return None
    ranking = Ranking(settings, objective)
    with locked(space.folder / ".lock"):
        return ranking, write_report(ranking, space.folder)
