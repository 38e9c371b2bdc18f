"""What a multirun sweeps over, read with Hydra's grammar, and the runs of each setting in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override
from hydra.errors import HydraException

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import digest
from wearlab.io.runs import Run
from wearlab.suite.plan import Planner

N_TRIALS, N_JOBS, SWEEPER = "hydra.sweeper.n_trials", "hydra.sweeper.n_jobs", "hydra/sweeper"


@dataclass
class Setting:
    """One combination of the swept values, with a run for each seed."""

    values: dict[str, str]
    runs: list[Run]
    failure: str = ""

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.values.items()) or self.runs[0].name


class Space:
    def __init__(self, overrides: Sequence[str]) -> None:
        self.planner = Planner()
        # As in Hydra, the last word on a key wins.
        self.given = {override.partition("=")[0]: override for override in overrides}
        self.n_trials, self.n_jobs = self._count(N_TRIALS), self._count(N_JOBS) or 1
        sweeper = self.given.pop(SWEEPER, "").partition("=")[2]
        if sweeper not in ("", "basic", "optuna"):
            raise unknown(SWEEPER, sweeper, ("basic", "optuna"))
        if stray := [key for key in self.given if key.lstrip("+~").startswith(("hydra.", "hydra/"))]:
            raise WearlabError(
                f"{stray[0]} is not used here. A search takes {N_TRIALS}, {N_JOBS} and --objective; "
                "launcher=NAME and runs=DIR say where jobs run and write."
            )
        self.given["validate"] = "validate=true"
        self.axes = {key: parsed for key, text in self.given.items() if (parsed := _as_sweep(text))}
        self.seeds = self.axes.pop("seed", None)
        if self.seeds and not self.seeds.is_discrete_sweep():
            raise WearlabError("Seeds are pooled, not searched. List them, as in seed=0,1,2.")
        if not self.n_trials and (sweeper == "optuna" or any(a.is_interval_sweep() for a in self.axes.values())):
            raise WearlabError(f"A search needs a number of trials. Add {N_TRIALS}=20, or list the values.")
        if self.n_trials and not self.axes:
            raise WearlabError("A search needs a range, as in 'model.optimizer.lr=tag(log,interval(1e-4,1e-2))'.")

    def _count(self, key: str) -> int:
        if key not in self.given:
            return 0
        value = self.given.pop(key).partition("=")[2]
        if not value.isdecimal() or not int(value):
            raise WearlabError(f"{key} must be a whole number from 1 up, not '{value}'.")
        return int(value)

    def _plan(self, values: Mapping[str, str]) -> list[Run]:
        seeds = [{"seed": seed} for seed in self.seeds.sweep_string_iterator()] if self.seeds else [{}]
        jobs = (self.given | {key: f"{key}={value}" for key, value in {**values, **seed}.items()} for seed in seeds)
        return [self.planner.command(list(job.values())) for job in jobs]

    def setting(self, values: Mapping[str, str]) -> Setting:
        setting = Setting(dict(values), self._plan(values))
        for run in setting.runs:
            name = f"{setting.label} seed={run.config['seed']}"
            run.config["place"] = {"table": self.folder.name, "row": setting.label, "name": name}
        return setting

    def grid(self) -> list[Setting]:
        choices = (dict.fromkeys(axis.sweep_string_iterator()) for axis in self.axes.values())
        return [self.setting(dict(zip(self.axes, values))) for values in product(*choices)]

    @cached_property
    def corner(self) -> list[Run]:
        """The runs at the first value of each axis."""
        return self._plan({key: _first(axis) for key, axis in self.axes.items()})

    @cached_property
    def folder(self) -> Path:
        """Named by its runs' ids: other data or code make another sweep, while another logger or launcher does not."""
        swept, first = [self.given[key] for key in self.axes], self.corner[0]
        mark = digest([swept, [[run.id, run.config["scoring_id"]] for run in self.corner], bool(self.n_trials)])
        words = [first.name] * ("experiment" not in self.axes) + [key.rpartition(".")[2] for key in self.axes]
        return Path(first.config["runs"], "sweeps", f"{re.sub(r'\W+', '-', '-'.join(words))[:80]}-{mark[:10]}")


def without_scope(override: str) -> tuple[str, str]:
    """`tryon/full:budget.images=16` as the experiment that it reaches, and an override that Hydra can read."""
    scope, colon, _ = override.partition("=")[0].partition(":")
    return (scope, override[len(scope) + 1 :]) if colon else ("", override)


def _as_sweep(override: str) -> Override | None:
    if "=" not in override:
        return None
    text = without_scope(override)[1]
    try:
        parsed = OverridesParser.create().parse_overrides([text])[0]
    except HydraException as error:
        cause = " ".join(str(error).partition("See https")[0].split()).removeprefix(f"Error parsing override '{text}' ")
        raise WearlabError(
            f"Cannot read {override}: {cause}. Quote a value that holds brackets or spaces: key='\"a (1)\"'."
        ) from error
    if parsed.value_type and "GLOB" in parsed.value_type.name:  # Over nested groups it would launch nothing.
        raise WearlabError("glob() is not supported. List the values, as in experiment=tryon/loc,tryon/full.")
    if parsed.is_discrete_sweep() and not any(True for _ in parsed.sweep_iterator()):
        raise WearlabError(f"{override} holds no values. Check its bounds.")
    span: Any = parsed.value()
    if parsed.is_interval_sweep() and (
        span.start >= span.end or ("log" in span.tags and span.start <= 0) or span.tags - {"log"}
    ):
        raise WearlabError(f"{override} must run from low to high. Its only tag is log, for bounds above 0.")
    return parsed if parsed.is_sweep_override() else None


def _first(axis: Override) -> str:
    span = axis.value()
    return str(span.start) if isinstance(span, IntervalSweep) else next(axis.sweep_string_iterator())
