"""The planner: from commands to a graph of runs without repeats. It never imports torch."""

import copy
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from wearlab.io import weights
from wearlab.io.errors import Unavailable, WearlabError, unknown
from wearlab.io.files import digest, fingerprint
from wearlab.io.kinds import code_digest, resolve
from wearlab.io.runs import Config, Run
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.config import GROUPS, Composer, expand_sweep, flatten, has_key, key_of

# Overrides of these keys reach prerequisites too. Others reach them only as `EXPERIMENT:key=value` or `all:key=value`.
SHARED = re.compile(r"(scale|runs|data\.root|data\.cache|trainer|logger|launcher)(\..*)?")
SCOPED = re.compile(r"(all|[\w-]+/[\w-]+):(.+)", re.DOTALL)
NOT_IN_ID = ("root", "cache")  # Data settings that cannot change the weights.


class Planner:
    def __init__(self, catalogue: Catalogue | None = None) -> None:
        self.composer = Composer(catalogue or Catalogue())
        self.describe = cache(lambda layout, root: resolve(layout).describe(root))
        self.used: set[str] = set()  # Scoped overrides that reached a run.

    def command(self, overrides: Sequence[str]) -> Run:
        """The run that `wearlab train OVERRIDES` asks for."""
        names = [override.partition("=")[2] for override in overrides if key_of(override) == "experiment"]
        if not names:
            raise WearlabError("Name an experiment, as in experiment=tryon/full. `wearlab list` shows them all.")
        run = self.plan(names[-1], [override for override in overrides if key_of(override) != "experiment"])
        self.check_used(overrides)
        return run

    def sweep(self, overrides: Sequence[str]) -> list[Run]:
        """The runs of `wearlab train -m OVERRIDES`."""
        scoped = [override for override in overrides if SCOPED.fullmatch(override)]
        jobs = expand_sweep([override for override in overrides if override not in scoped])
        return [self.command([*job, *scoped]) for job in jobs]

    def check_used(self, overrides: Iterable[str]) -> None:
        if idle := [override for override in overrides if SCOPED.fullmatch(override) and override not in self.used]:
            raise WearlabError(f"'{idle[0]}' reaches no run of this command. Check the experiment and the key.")

    def plan(self, experiment: str, overrides: Sequence[str], parents: tuple[str, ...] = ()) -> Run:
        if experiment in parents:
            raise WearlabError(f"{experiment} needs itself, through {' → '.join(parents)}. Mend its `needs`.")
        config = self._settings(experiment, overrides, helper=bool(parents))
        passed = [o for o in overrides if SCOPED.fullmatch(o) or SHARED.fullmatch(key_of(o))]

        def prerequisites(needs: dict[str, Any], optional: Sequence[str] = ()) -> dict[str, Run]:
            runs = {}
            for role, name in needs.items():
                if name and role not in config["source"].get("provides", ()):
                    with suppress(*[Unavailable] * (role in optional)):
                        runs[role] = self.plan(name, [*passed, f"seed={config['seed']}"], (*parents, experiment))
            return runs

        needs, scoring = prerequisites(config["needs"]), config["scoring"]
        judges = prerequisites(scoring["needs"], scoring["optional"]) if scoring["kind"] else {}
        data = {key: value for key, value in config["data"].items() if key not in NOT_IN_ID}
        decisive = {key: config[key] for key in ("version", "model", "budget", "seed")}
        decisive |= {
            "data": data,
            "source": config["source"]["fingerprint"],
            "precision": config["trainer"]["precision"],
        }
        decisive |= {"needs": {role: run.id for role, run in needs.items()}}
        decisive |= {
            "inputs": _contents(config["files"]),
            "code": code_digest([*_kinds(config["model"]), *_kinds(data)]),
        }
        run_id = digest(_normalised(decisive))[:10]
        config["scoring_id"] = scoring_id(scoring, judges)
        config["command"] = shlex.join(["wearlab", "train", f"experiment={experiment}", *overrides])
        default = Path(config["runs"], experiment, f"{config['scale']['name']}-s{config['seed']}-{run_id}")
        return Run(Path(str(config["run_dir"] or default)).expanduser().absolute(), run_id, config, needs, judges)

    def _settings(self, experiment: str, overrides: Sequence[str], helper: bool) -> Config:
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
        config = copy.deepcopy(self.composer.compose(experiment, tuple(own)))
        for file, stand_in in config["stand_ins"].items():
            if config["scale"]["downloads"] and (path := weights.find(file)):
                config = self._settings(
                    stand_in, [o for o in own if SHARED.fullmatch(key_of(o)) and "data." not in o], helper
                )
                return {**config, "files": {file: str(path)}}
        typed = [key for key in map(key_of, own) if key not in (*GROUPS, "runs", "run_dir", "data.root")]
        defaults = flatten(self.composer.compose(experiment, ())) if typed else {}
        _check_types({key: defaults.get(key) for key in typed}, flatten(config))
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
        return config

    def has(self, experiment: str, override: str) -> bool:
        """Whether the experiment has the setting that an override changes, or the group that it adds to."""
        settings, key = flatten(self.composer.compose(experiment, ())), key_of(override)
        key = key.rpartition(".")[0] if override.startswith("+") else key
        return not key or has_key(settings, key)


def _contents(files: dict[str, Any]) -> dict[str, str]:
    """Make these paths absolute, and hash what they hold: their contents count, not their places."""
    contents = {}
    for key, value in files.items():
        if value is not None:
            path = Path(str(value)).expanduser().absolute()
            if not path.exists():
                raise WearlabError(f"files.{key} names {path}, which does not exist. Check the path.")
            files[key] = str(path)
            contents[key] = fingerprint(file for file in (path, *path.rglob("[!.]*")) if file.is_file())
    return contents


def scoring_id(scoring: Config, judges: dict[str, Run]) -> str:
    code = code_digest([scoring["kind"]]) if scoring["kind"] else None
    settings = {**scoring, "files": _contents(scoring["files"]), "needs": {k: run.id for k, run in judges.items()}}
    return digest([settings, code])[:10]


def _normalised(value: Any) -> Any:
    """So that `weight=1` and `weight=1.0` are one run."""
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_types(defaults: dict[str, Any], settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        default = defaults.get(key)
        if isinstance(default, bool) and not isinstance(value, bool):
            raise WearlabError(f"{key} must be true or false, not '{value}'.")
        if type(default) in (int, float) and (type(value) not in (int, float) or not value >= 0):
            raise WearlabError(f"{key} must be a number from 0 up, not '{value}'.")
        if isinstance(default, list) and not isinstance(value, list | None):
            raise WearlabError(f"{key} must be a list such as {default}, not '{value}'.")
    for key in ("budget.images", "budget.batch", "trainer.devices", "trainer.num_nodes", "trainer.validations"):
        if not settings[key] >= 1 or settings[key] != int(settings[key]):
            raise WearlabError(f"{key} must be a whole number from 1 up, not {settings[key]}.")
    if settings["trainer.precision"] not in ("auto", "bfloat16", "float32"):
        raise unknown("trainer.precision", str(settings["trainer.precision"]), ("auto", "bfloat16", "float32"))


def _kinds(settings: Config) -> Iterator[str]:
    return (value for key, value in flatten(settings).items() if key.rpartition(".")[2] in ("kind", "layout"))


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
    if metrics.get("scoring_id") != run.config["scoring_id"]:
        return False
    return not any(weights.find(name) for name, sha256 in metrics["protocol"]["weights"].items() if sha256 is None)


def is_mirrored(run: Run) -> bool:
    logger = run.config["logger"]
    return logger["name"] == "csv" or not run.config["scoring"]["kind"] or mirror_mark(run).exists()


def mirror_mark(run: Run) -> Path:
    return run.folder / f".mirrored-{digest([run.config['logger'], run.config['scoring_id']])[:10]}"


def is_done(run: Run) -> bool:
    run.claim()
    return run.trained and is_scored(run) and is_scored(run, "val") and is_mirrored(run)


def pretrained_files(run: Run) -> list[str]:
    """The registry files without which this run cannot train."""
    model = run.config["model"]
    losses = [spec for name, spec in model.get("losses", {}).items() if model["weights"].get(name)]
    specs = [*model.get("networks", {}).values(), *model.get("critics", {}).values(), *losses]
    return [spec["pretrained"] for spec in specs if spec and spec.get("pretrained")]
