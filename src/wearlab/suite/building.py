"""`wearlab.build`: an experiment as a module and a DataModule, after training what it needs."""

from collections.abc import Sequence
from typing import Any

from wearlab.io.errors import WearlabError
from wearlab.suite.assembly import data_of, module_of
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.suite.preflight import check


def build(experiment: str, overrides: Sequence[str]) -> tuple[Any, Any]:
    run = Planner().command([f"experiment={experiment}", *overrides])
    if "networks" not in run.config["model"]:
        raise WearlabError(f"{experiment} trains no network, so it has no module. Run it with `wearlab train`.")
    check([run])
    finish([*run.needs.values(), *run.judges.values()])
    return module_of(run), data_of(run)
