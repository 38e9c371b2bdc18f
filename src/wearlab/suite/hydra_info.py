"""Hydra's own account of a command: `--info`, and `--cfg hydra`."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra

from wearlab.io.files import read_yaml
from wearlab.io.runs import Run
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.config import hydra_session
from wearlab.suite.sweeps.space import without_scope


def print_info(run: Run, topic: str) -> None:
    with _hydra() as hydra:
        hydra.show_info(topic, "config", _overrides(run))


def print_hydra_config(run: Run) -> None:
    with _hydra() as hydra:
        hydra.show_cfg("config", _overrides(run), "hydra", None)


def _overrides(run: Run) -> list[str]:
    """Those that Hydra itself applies to this run."""
    given = map(without_scope, shlex.split(run.config["command"])[2:])
    return [override for scope, override in given if scope in ("", run.name)]


@contextmanager
def _hydra() -> Iterator[Any]:
    for name, path in Catalogue().experiments.items():
        folder, _, file = name.rpartition("/")
        ConfigStore.instance().store(file, read_yaml(path), f"experiment/{folder}", package="_global_")
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        with hydra_session():
            yield GlobalHydra.instance().hydra
    finally:  # Hydra prints through the root logger, and leaves it at DEBUG.
        root.setLevel(level)
        root.handlers = handlers
