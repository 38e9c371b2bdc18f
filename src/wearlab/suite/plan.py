"""The planner: from commands to a graph of runs without repeats. It never imports torch."""

import copy
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from wearlab.io import weights
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.files import digest
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.io.settings import Config
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.config import GROUPS, Composer, flatten, has_key, key_of, quoted
from wearlab.suite.identity import alike, contents, kept, run_id, scoring_id
from wearlab.suite.validity import PRECISIONS, check_settings

# Overrides of these keys reach prerequisites too. Others reach them only as `EXPERIMENT:key=value` or `all:key=value`.
SHARED = re.compile(r"(scale|runs|keep_stored|data\.root|data\.cache|trainer|logger|launcher)(\..*)?")
SCOPED = re.compile(r"(all|[\w-]+/[\w-]+):(.+)", re.DOTALL)


class Planner:
    def __init__(self, catalogue: Catalogue | None = None) -> None:
        self.composer = Composer(catalogue or Catalogue())
        self.describe = cache(lambda layout, root: resolve(layout).describe(root))
        self.open = cache(Run.open)
        self.used: set[str] = set()  # Scoped overrides that reached a run.
        self.told: set[Path] = set()  # Stored runs that the user has been told of.

    def command(self, overrides: Sequence[str]) -> Run:
        """The run that `wearlab train OVERRIDES` asks for."""
        names = [override.partition("=")[2] for override in overrides if key_of(override) == "experiment"]
        if not names:
            raise WearlabError("Name an experiment, as in experiment=tryon/full. `wearlab list` shows them all.")
        run = self.plan(names[-1], [override for override in overrides if key_of(override) != "experiment"])
        self.check_used(overrides)
        return run

    def check_used(self, overrides: Iterable[str]) -> None:
        if idle := [override for override in overrides if SCOPED.fullmatch(override) and override not in self.used]:
            raise WearlabError(f"'{idle[0]}' reaches no run of this command. Check the experiment and the key.")

    def plan(self, experiment: str, overrides: Sequence[str], parents: tuple[str, ...] = ()) -> Run:
        if experiment in parents:
            raise WearlabError(f"{experiment} needs itself, through {' → '.join(parents)}. Mend its `needs`.")
        config, own = self._settings(experiment, overrides, helper=bool(parents))
        start = {"init_from": config["init_from"]}
        config["contents"] = contents(config["files"], "files.") | contents(start)
        config["init_from"] = start["init_from"]
        shared = [o for o in overrides if SCOPED.fullmatch(o) or SHARED.fullmatch(key_of(o))]

        def prerequisites(needs: dict[str, Any], optional: Sequence[str] = ()) -> dict[str, Run]:
            runs = {}
            for role, name in needs.items():
                if name and role not in config["source"].get("provides", ()):
                    passed = [o for o in own if key_of(o) in config["passes"].get(role, ())]
                    with suppress(*[Unavailable] * (role in optional)):
                        given = [*passed, *shared, f"seed={config['seed']}"]
                        runs[role] = self._need(role, str(name), given, (*parents, experiment))
            return runs

        needs, scoring = prerequisites(config["needs"] | self._inherited(config, own)), config["scoring"]
        if (file := config["init_from"]) and Path(file).is_file():  # Its other networks start their runs too.
            for role, need in needs.items():
                if role in need.config["exports"] and not need.config.get("given"):
                    given = [*shared, f"seed={config['seed']}", f"init_from={quoted(file)}"]
                    needs[role] = self.plan(need.name, given, (*parents, experiment))
        judges = prerequisites(scoring["needs"], scoring["optional"]) if scoring["kind"] else {}
        config["scoring_id"] = scoring_id(config, judges)
        config["command"] = shlex.join(["wearlab", "train", f"experiment={experiment}", *overrides])
        identity = run_id(config, needs)
        default = Path(config["runs"], experiment, f"{config['scale']['name']}-s{config['seed']}-{identity}")
        folder = Path(str(config["run_dir"] or default)).expanduser().absolute()
        return self._or_stored(Run(folder, identity, config, needs, judges))

    def _need(self, role: str, name: str, overrides: list[str], parents: tuple[str, ...]) -> Run:
        folder = Path(name).expanduser().absolute()
        if name in self.composer.catalogue.experiments or not folder.exists():
            if (plain := self.composer.compose(name, ()))[
                "one_seed"
            ]:  # All rows must share one judge and one test set.
                extra = [o for o in overrides if o.lstrip("+").startswith("trainer.")]
                overrides = [o for o in overrides if o not in extra or has_key(flatten(plain), key_of(o))]
            return self.plan(name, overrides, parents)
        run = Run.open(folder)
        run.require_trained()
        if "networks" in run.config["model"] and role not in (*run.config["exports"], Path(run.name).name):
            raise WearlabError(
                f"{folder} is a run of {run.name}, which gives no {role}. Name another for needs.{role}."
            )
        return replace(run, config={**run.config, "given": True}, needs={}, judges={})

    def _inherited(self, config: Config, own: Sequence[str]) -> dict[str, str]:
        """A run that starts from another keeps its frozen networks, and so starts from its score."""
        if not (config["init_from"] and Path(config["init_from"]).is_dir()):
            return {}
        parent = self.open(Path(config["init_from"]))
        parent.require_trained()
        free = {role for role, name in config["needs"].items() if name and f"needs.{role}" not in map(key_of, own)}
        return {role: str(need.folder) for role, need in self.frozen_needs(parent).items() if role in free}

    def frozen_needs(self, run: Run) -> dict[str, Run]:
        """The prerequisites that are part of its result. Unlike a pair set, they cannot be made again."""
        frozen = {}
        for role, need in run.needs.items():
            name = run.config["needs"][role] or ""
            known = need.config or (name in self.composer.catalogue.experiments and self.composer.compose(name, ()))
            if not known or known["exports"]:
                need.require_trained()
                frozen[role] = need
        return frozen

    def _or_stored(self, run: Run) -> Run:
        """Where only the code differs from a stored run's, that run if `keep_stored`, and otherwise a word of it."""
        named = bool(run.config["run_dir"])
        if run.trained and not named:
            return run
        stored = []
        for folder in [run.folder] if named else run.folder.parent.glob(f"{run.folder.name.rpartition('-')[0]}-*"):
            with suppress(WearlabError):
                if alike(candidate := self.open(folder), run):
                    stored.append(candidate)
        furthest = max(stored, key=lambda one: (one.trained, one.images_logged, one.id == run.id), default=run)
        if run.config["keep_stored"]:
            return kept(furthest, run)
        if furthest.id != run.id and furthest.folder not in self.told:
            self.told.add(furthest.folder)
            afresh = "" if named else f", so {run.name} starts afresh"
            print(
                f"{furthest.folder} has these settings and data, but other code trained it{afresh}. "
                f"Add keep_stored=true to {'keep' if furthest.trained else 'resume'} it.",
                file=sys.stderr,
            )
        return run

    def _settings(self, experiment: str, overrides: Sequence[str], helper: bool) -> tuple[Config, list[str]]:
        """With the overrides that are this experiment's own."""
        own, seed = [], None
        for override in overrides:
            if scoped := SCOPED.fullmatch(override):
                if scoped[1] == experiment or (scoped[1] == "all" and self.has(experiment, scoped[2])):
                    own.append(scoped[2])
                    self.used.add(override)
            elif re.fullmatch(r"seed=\d+", override):  # Set afterwards, so that all seeds share one composition.
                seed = int(override[5:])
            else:
                own.append(override)
        # Any of the Trainer's arguments may be given without a "+". They are checked before training.
        own = [f"++{o}" if o.startswith("trainer.") else o for o in own]
        config = copy.deepcopy(self.composer.compose(experiment, tuple(own)))
        for file, stand_in in config["stand_ins"].items():
            if config["scale"]["downloads"] and (path := weights.find(file)):
                shared = [o for o in own if SHARED.fullmatch(key_of(o)) and "data." not in o]
                return {**self._settings(stand_in, shared, helper)[0], "files": {file: str(path)}}, own
        ours = {word: name for name, word in PRECISIONS.items()}
        config["trainer"]["precision"] = ours.get(config["trainer"]["precision"], config["trainer"]["precision"])
        typed = [o for o in own if key_of(o) not in (*GROUPS, "runs", "run_dir", "data.root")]
        chosen = tuple(o for o in own if key_of(o) in GROUPS and key_of(o) != "scale")  # They bring settings along.
        check_settings(config, typed, flatten(self.composer.compose(experiment, chosen)) if typed else {})
        self.composer.check_groups(config)
        if seed is not None and not (helper and config["one_seed"]):
            config["seed"] = seed
        config["runs"], data = str(Path(str(config["runs"])).expanduser().absolute()), config["data"]
        data["root"] = None if data["root"] in (None, "") else str(Path(str(data["root"])).expanduser().absolute())
        try:
            config["source"] = self.describe(data["layout"], data["root"])
            if lacking := set(config["requires"]) & set(config["source"].get("lacks", ())):
                raise Unavailable(f"{data['root']} has no {lacking.pop()} to learn from. See docs/data.md.")
        except Unavailable as error:
            if not helper:
                raise WearlabError(str(error)) from error
            raise Unavailable(f"{experiment} is needed first, but {error}") from error
        return config, own

    def has(self, experiment: str, override: str) -> bool:
        """Whether the experiment has the setting that an override changes, or the group that it adds to."""
        settings, key = flatten(self.composer.compose(experiment, ())), key_of(override)
        key = key.rpartition(".")[0] if override.startswith("+") else key
        return not key or has_key(settings, key)


def graph(runs: Iterable[Run]) -> list[list[Run]]:
    """These runs and all that they need, once each, in waves: each wave needs only earlier ones."""
    depths: dict[Path, tuple[int, Run]] = {}

    def visit(run: Run) -> int:
        if run.folder not in depths:
            depth = 1 + max((visit(need) for need in (*run.needs.values(), *run.judges.values())), default=-1)
            depths[run.folder] = depth, run
        if depths[run.folder][1].id != run.id:
            raise WearlabError(f"Several runs would share {run.folder}. Leave run_dir out of a sweep; set runs=DIR.")
        return depths[run.folder][0]

    count = 1 + max(map(visit, runs), default=-1)
    return [[run for depth, run in depths.values() if depth == wave] for wave in range(count)]


def is_scored(run: Run, split: str = "test") -> bool:
    """Whether metrics.json is current: same scoring, and no weights have arrived that it had to do without."""
    if not run.config["scoring"]["kind"] or not (split == "test" or run.config.get("validate")):
        return True
    metrics = run.metrics(split)
    if metrics.get("scoring_id") != run.config["scoring_id"] or not _holds_text(
        run.scores_folder(split) / "per_image.csv"
    ):
        return False
    return not any(weights.find(name) for name, sha256 in metrics["protocol"]["weights"].items() if sha256 is None)


def _holds_text(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def is_mirrored(run: Run) -> bool:
    logger = run.config["logger"]
    return logger["name"] == "csv" or not run.config["scoring"]["kind"] or mirror_mark(run).exists()


def mirror_mark(run: Run) -> Path:
    return run.folder / f".mirrored-{digest([run.config['logger'], run.config['scoring_id']])[:10]}"


def is_done(run: Run) -> bool:
    if run.config.get("given"):  # By its folder, so it is used as it is.
        return True
    run.claim()
    return run.trained and is_scored(run) and is_scored(run, "val") and is_mirrored(run)
