"""Composing an experiment's settings with Hydra."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from wearlab.io.errors import WearlabError, unknown, unread
from wearlab.io.files import bundled_dir, read_yaml, remembered
from wearlab.io.settings import Config
from wearlab.suite.catalogue import Catalogue

GROUPS = ("scale", "logger", "launcher", "trainer", "data", "model", "scoring", "callbacks")


def _sized(*sizes: Any, _root_: DictConfig) -> Any:
    """`${sized:tiny,small,paper}`: each setting holds its own three sizes."""
    return sizes[_root_.scale.index]


OmegaConf.register_new_resolver("sized", _sized, replace=True)
OmegaConf.register_new_resolver("when", lambda condition, value: value if condition else None, replace=True)
OmegaConf.register_new_resolver("swap", lambda value, old, new: new if value == old else value, replace=True)


@contextmanager
def hydra_session() -> Iterator[None]:
    if GlobalHydra.instance().is_initialized():
        yield
    else:
        with initialize_config_dir(str(bundled_dir() / "conf"), version_base="1.3"):
            yield


class Composer:
    """Composes each experiment once for each list of overrides, and remembers it: Hydra takes 0.4 s a time."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self._stored = catalogue, set[str]()
        self.compose = cache(self._remembered)

    def _store(self, text: str) -> None:
        """Hand Hydra each experiment that `text` names, and those that they name. All of them would take 0.2 s."""
        for name, path in self.catalogue.experiments.items():
            folder, _, file = name.rpartition("/")
            if name not in self._stored and re.search(rf"(?<![\w-]){re.escape(file)}(?![\w-])", text):
                self._stored.add(name)
                content = read_yaml(path)
                ConfigStore.instance().store(file, content, f"experiment/{folder}", package="_global_")
                self._store(str(content.get("defaults", "")))

    @cached_property
    def _sources(self) -> str:
        files = [
            Path(__file__),
            *sorted((bundled_dir() / "conf").rglob("*.yaml")),
            *self.catalogue.experiments.values(),
            *self.catalogue.callbacks.values(),
        ]
        return "".join(f"{path.parent.name}/{path.name}\n{path.read_text(encoding='utf-8')}" for path in files)

    @cached_property
    def _base(self) -> dict[str, Any]:
        return read_yaml(bundled_dir() / "conf" / "config.yaml")

    def _remembered(self, experiment: str, overrides: tuple[str, ...]) -> Config:
        key = "\n".join([self._sources, experiment, *overrides])
        if re.search(r"\$\{(oc\.env|now):", key):  # These change while the files do not.
            return self._compose(experiment, overrides)
        return remembered("settings", key, lambda: self._compose(experiment, overrides))

    def check_groups(self, config: Config) -> None:
        """Refuse an entry of an experiment's file that nothing reads, and that no other setting refers to."""
        base = self._base
        known = {*base, *GROUPS, "name", "budget"}
        for prefix, entries, allowed in (
            ("", config, known),
            ("budget.", config["budget"], {"images", "batch"}),
            ("scoring.", config["scoring"], set(base["scoring"])),
        ):
            for key in sorted(entries.keys() - allowed):
                if f"${{{prefix}{key}" not in self._sources:
                    raise unread(prefix + key, [prefix + name for name in allowed])

    def _compose(self, experiment: str, overrides: tuple[str, ...]) -> Config:
        if experiment not in self.catalogue.experiments:
            raise unknown("experiment", experiment, self.catalogue.experiments)
        self._store(" ".join([experiment, *overrides]))
        for name, path in self.catalogue.callbacks.items():
            ConfigStore.instance().store(name, read_yaml(path), "callbacks")
        for key, _, value in (override.partition("=") for override in overrides):
            choices = [path.stem for path in (bundled_dir() / "conf" / key).glob("*.yaml")] if key in GROUPS else []
            choices += self.catalogue.callbacks if key == "callbacks" else ()
            if choices and (stray := [name for name in re.split(r"[][, ]+", value) if name not in ("", *choices)]):
                raise unknown(key, stray[0], choices)
        try:
            with hydra_session():
                composed = compose("config", [f"experiment={experiment}", *overrides])
            config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        except (HydraException, OmegaConfBaseException) as error:
            raise self._explain(experiment, overrides, error) from error
        return cast(Config, {"name": experiment, **config})

    def _explain(self, experiment: str, overrides: tuple[str, ...], error: Exception) -> WearlabError:
        cause = str(error).strip().splitlines()[0]
        if not overrides:
            return WearlabError(f"{self.catalogue.experiments[experiment]} is wrong: {cause}")
        settings = flatten(self.compose(experiment, ()))
        for override in overrides:
            if "=" not in override and not override.startswith("~"):
                return WearlabError(f"'{override}' is not an override. Write it as key=value.")
            if not override.startswith(("+", "~")) and not has_key(settings, key_of(override)):
                return unread(key_of(override), [*settings, "experiment"])
        return WearlabError(
            f"Cannot apply {' '.join(overrides)}: {cause} Quote a value that holds commas, brackets or spaces "
            "(key='\"a (1)\"'), and add -m to sweep over several."
        )


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {f"{prefix}{key}": value}
    return flat


def has_key(flat: dict[str, Any], key: str) -> bool:
    return key in flat or any(name.startswith(f"{key}.") for name in flat)


def quoted(value: str | Path) -> str:
    """A path or a name as a value in Hydra's grammar, whatever characters it holds."""
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(str(value).replace("${", r"\${"), Quote.single).with_quotes()
