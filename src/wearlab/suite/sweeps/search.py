"""Search with Optuna's ask and tell. Hydra 1.3's own sweeper plugin needs an Optuna older than 3."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import optuna
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from wearlab.io.errors import WearlabError
from wearlab.suite.sweeps.ranking import Ranking
from wearlab.suite.sweeps.space import Setting, Space
from wearlab.suite.sweeps.training import train_settings
from wearlab.suite.tables.spec import metric_style

STORE = "optuna.db"


def distribution(axis: Override) -> BaseDistribution:
    span = axis.value()
    if isinstance(span, IntervalSweep) and span.start is not None and span.end is not None:
        if isinstance(span.start, int) and isinstance(span.end, int):
            return IntDistribution(span.start, span.end, log="log" in span.tags)
        return FloatDistribution(span.start, span.end, log="log" in span.tags)
    if isinstance(span, RangeSweep) and isinstance(steps := span.range(), range):
        return IntDistribution(min(steps), max(steps), step=abs(steps.step))
    return CategoricalDistribution(list(axis.sweep_string_iterator()))


def search(space: Space, objective: str | None) -> tuple[list[Setting], str | None]:
    """Train until `n_trials` have a score, and give them with those that failed now. The caller holds the lock.

    A repeated command finishes the trials that a kill left running, and draws new ones in place of those that failed.
    """
    distributions = {key: distribution(axis) for key, axis in space.axes.items()}

    def setting(trial: FrozenTrial) -> Setting:
        values = {key: trial.params[key] for key in distributions}
        return space.setting({key: f"{v:.6g}" if isinstance(v, float) else str(v) for key, v in values.items()})

    with _study(space.folder / STORE, objective or "default") as study:
        objective = study.user_attrs.get("objective", objective)
        for trial in study.get_trials(states=[TrialState.RUNNING]):
            if trial.params.keys() != distributions.keys():  # Killed while it was being drawn.
                study.tell(trial.number, state=TrialState.FAIL)
        settings = [setting(trial) for trial in study.get_trials(states=[TrialState.COMPLETE])]
        train_settings(settings)  # Nothing, unless their runs were removed.
        while (left := space.n_trials - len(settings)) > 0:
            while len(trials := study.get_trials(states=[TrialState.RUNNING])) < min(space.n_jobs, left):
                # Seeded by position, so that a resumed search draws what an unbroken one would.
                study.sampler = optuna.samplers.TPESampler(seed=len(study.trials))
                study.ask(distributions)
            batch = {trial.number: setting(trial) for trial in trials[:left]}
            train_settings(list(batch.values()))
            for number, tried in batch.items():
                objective = _tell(study, number, tried, objective)
                settings.append(tried)
                print(f"Trial {len(settings)} of {space.n_trials}: {tried.label}", file=sys.stderr)
    return settings, objective


def _tell(study: optuna.Study, number: int, setting: Setting, objective: str | None) -> str | None:
    """Gives the objective, which the first trial's scores settle unless one was named."""
    if setting.failure:
        study.tell(number, state=TrialState.FAIL)
        return objective
    ranking = Ranking([setting], objective)
    if not (name := ranking.objective):
        raise WearlabError(f"{setting.runs[0].name} has no validation score to search by. Choose another experiment.")
    study.set_user_attr("objective", name)
    # A study's direction is fixed before its objective is known, so each is maximised.
    study.tell(number, ranking.rows[0].means[name] * (-1 if metric_style(name)["lower"] else 1))
    return name


@contextmanager
def _study(path: Path, name: str) -> Iterator[optuna.Study]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with closing(sqlite3.connect(path)) as database:
        try:
            database.execute("PRAGMA quick_check").fetchall()
        except sqlite3.DatabaseError as error:
            raise WearlabError(
                f"{path} is damaged ({error}). Delete it and repeat the command; finished runs are reused."
            ) from error
        # A connection of our own, because a URL cannot hold every path.
        storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs={"creator": lambda: database})
        try:
            yield optuna.create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
        finally:
            storage.remove_session()
            storage.engine.dispose()
