"""A run's id, and the stored runs that only other code sets apart from it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError
from wearlab.io.files import digest, fingerprint
from wearlab.io.kinds import code_digest, module_digest, resolve
from wearlab.io.runs import Run, stored_files
from wearlab.io.settings import Config
from wearlab.suite.config import flatten, key_of

# Settings that cannot change the weights. Any other argument given to the Trainer might, and so counts.
HARMLESS = re.compile(
    r"data\.(root|cache)|trainer\.(accelerator|devices|num_nodes|compile|workers|checkpoint_seconds|validations"
    r"|validation_images|profiler|log_every_n_steps|enable_\w+|benchmark|detect_anomaly)"
)


def decisive(config: Config) -> dict[str, Any]:
    """The settings that decide the weights, by their dotted names. `weight=1` and `weight=1.0` are alike."""
    groups = ("model", "budget", "seed", "data", "trainer", "callbacks", "contents")
    flat = flatten({group: value for group, value in config.items() if group in groups and value not in (None, {})})
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in flat.items()
        # A callback may stop training, or change it, by what validation says.
        if not HARMLESS.fullmatch(key) or (config.get("callbacks") and key.startswith("trainer.validation"))
    }


def run_id(config: Config, needs: dict[str, Run]) -> str:
    settings = decisive(config)
    callbacks = [entry["_target_"].rpartition(".")[0] for entry in config["callbacks"].values() if entry]
    own = [module for module in callbacks if not module.startswith("pytorch_lightning.")]
    code = [config["version"], code_digest(_kinds(settings)), module_digest(own)]
    return digest([settings, config["source"]["fingerprint"], {k: run.id for k, run in needs.items()}, code])[:10]


def scoring_id(config: Config, judges: dict[str, Run]) -> str:
    scoring = config["scoring"]
    code = code_digest([scoring["kind"], config["data"]["kind"]]) if scoring["kind"] else None
    read = {"files": contents(scoring["files"], "scoring.files."), "needs": {k: run.id for k, run in judges.items()}}
    return digest([{**scoring, **read}, code])[:10]


def _kinds(settings: dict[str, Any]) -> Iterator[str]:
    return (value for key, value in settings.items() if key.rpartition(".")[2] in ("kind", "layout"))


def contents(files: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Make these paths absolute, and hash what they hold: their contents count, not their places."""
    hashes = {}
    for key, value in files.items():
        if value is not None:
            path = Path(str(value)).expanduser().absolute()
            if not path.exists():
                raise WearlabError(f"{prefix}{key} names {path}, which does not exist. Check the path.")
            files[key], hashes[key] = str(path), fingerprint(stored_files(path), path)
    return hashes


def same_data(stored: Config, config: Config) -> bool:
    root = config["data"]["root"]
    if root is None:  # The built-in data is code.
        return stored["data"]["root"] is None
    if (then := stored["source"]["fingerprint"]) == config["source"]["fingerprint"]:
        return True
    if stored["version"] > 1:
        return False
    # Version 1 hashed files by their names, without their folders, and left out the masks of faces.
    files = resolve(config["data"]["layout"]).open(root).files()
    return then == fingerprint(path for path in files if path.parent.name not in ("mask", "masks"))


def alike(stored: Run, run: Run) -> bool:
    """Whether they have the same settings, data and prerequisites, whatever their code."""
    if stored.id == run.id:
        return True
    if not stored.config or stored.name != run.name or stored.needs.keys() != run.needs.keys():
        return False
    then, now = decisive(stored.config), decisive(run.config)
    if stored.config["version"] < run.config["version"] and _typed(stored) == _typed(run):
        # An earlier version read this very command otherwise, so its defaults are code too.
        return same_data(stored.config, run.config) and all(need.config for need in stored.needs.values())
    if stored.config["version"] < run.config["version"]:  # A setting added since is code too, unless it was typed.
        typed = re.findall(r"([\w.]+)=", run.config["command"])
        now = {key: value for key, value in now.items() if key in then or key.startswith(tuple(typed))}
        if run.config.get("init_from") or run.config["callbacks"] or stored.config["files"] != run.config["files"]:
            return False
    needs = (alike(stored.needs[role], need) for role, need in run.needs.items())
    return then == now and same_data(stored.config, run.config) and all(needs)


def _typed(run: Run) -> set[str]:
    words = shlex.split(run.config["command"])
    return {word for word in words if not (word.startswith("keep_stored=") or HARMLESS.fullmatch(key_of(word)))}


def kept(stored: Run, run: Run) -> Run:
    """The stored run, to be resumed, scored and launched as `run` would have been."""
    if stored.id == run.id:
        return run
    then, config = stored.config, run.config.copy()
    config["data"] = then["data"] | {key: config["data"][key] for key in ("root", "cache")}
    config |= {"version": then["version"], "model": then["model"], "source": then["source"], "stored_code": True}
    config["budget"] = then["budget"]
    needs = {role: kept(stored.needs[role], need) for role, need in run.needs.items()}
    return replace(run, folder=stored.folder, id=stored.id, config=config, needs=needs)
