"""Training a sweep's settings."""

from collections.abc import Sequence

from wearlab.suite.launch import execute
from wearlab.suite.plan import graph
from wearlab.suite.sweeps.space import Setting


def train_settings(settings: Sequence[Setting]) -> None:
    """A setting that fails gets the first cause, which may lie in a prerequisite."""
    failures = execute([run for setting in settings for run in setting.runs])
    for setting in settings:
        causes = (failures[run.folder] for wave in graph(setting.runs) for run in wave if run.folder in failures)
        setting.failure = next(causes, "")
