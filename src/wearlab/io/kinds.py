"""Kinds: the stable names by which configs, runs and model files refer to code.

A stored file names a kind, never an import path, so opening one can only run code that is already installed. Other
packages add kinds through the `wearlab.kinds` entry-point group.
"""

import ast
import inspect
from annotationlib import Format
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearlab.io.errors import unknown, unread
from wearlab.io.files import digest
from wearlab.io.tasks import tasks

SHARED = {"patchgan": "wearlab.nn.discriminators:PatchGAN", "perceptual": "wearlab.nn.perceptual:PerceptualLoss"}
# These cannot change what is learned or scored. An edit to one that does raises `version` in conf/config.yaml instead.
PLUMBING = (
    *(f"wearlab.io.{name}" for name in ("errors", "files", "kinds", "progress", "runs", "signals", "weights")),
    *(f"wearlab.nn.{name}" for name in ("build", "checks", "device", "packing")),
    *(f"wearlab.training.{name}" for name in ("cache", "checkpoints")),
)


@cache
def kinds() -> dict[str, str]:
    added = {entry.name: entry.value for entry in entry_points(group="wearlab.kinds")}
    owned = {kind: f"{task.package}.{code}" for task in tasks().values() for kind, code in task.kinds.items()}
    return added | owned | SHARED


def target(kind: str) -> str:
    if kind not in kinds():
        raise unknown("kind", kind, kinds())
    return kinds()[kind]


def resolve(kind: str) -> Any:
    return resolve_name(target(kind))


def kind_of(made_by: type) -> str | None:
    """Of this class, or of the nearest one that it derives from."""
    named = {code: kind for kind, code in kinds().items()}
    return next(filter(None, (named.get(f"{base.__module__}:{base.__name__}") for base in made_by.__mro__)), None)


def parameters(factory: Any) -> dict[str, inspect.Parameter]:
    """The named arguments that it takes, with those that a class passes on to its bases."""
    found: dict[str, inspect.Parameter] = {}
    for function in [vars(c)["__init__"] for c in getattr(factory, "__mro__", ()) if "__init__" in vars(c)] or [
        factory
    ]:
        own = inspect.signature(function, annotation_format=Format.STRING).parameters
        found = {name: p for name, p in own.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)} | found
        if not any(p.kind == p.VAR_KEYWORD for p in own.values()):
            break
    return {name: parameter for name, parameter in found.items() if name != "self"}


def check_settings(factory: Any, settings: Iterable[str], group: str) -> None:
    """Refuse a setting that `factory` would not read."""
    known = parameters(factory)
    if stray := [name for name in settings if name not in known]:
        raise unread(f"{group}.{stray[0]}", [f"{group}.{name}" for name in known])


def code_digest(kinds: Iterable[str]) -> str:
    return module_digest(target(kind).partition(":")[0] for kind in kinds)


def module_digest(modules: Iterable[str]) -> str:
    """A hash of these modules and what they import from their own package. Comments, docs and layout don't count."""
    hashes: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in hashes and module not in PLUMBING:
            hashes[module], imports = _read_module(module)
            pending += imports
    return digest(sorted(filter(None, hashes.values())))[:16]


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    """The hash of a module's code and the modules that it imports, found without running it."""
    top, *rest = module.split(".")
    spec = None if top == "__main__" else find_spec(top)
    if spec is None or spec.origin is None:
        return "", []
    root = Path(spec.origin)
    stem = root.parent.joinpath(*rest)
    candidates = [stem.with_suffix(".py"), stem / "__init__.py"] if rest else [root]
    path = next((path for path in candidates if path.is_file() and path.suffix == ".py"), None)
    if path is None:  # `from module import name` offers each name as a possible module.
        return "", []
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    tree, imports = ast.parse(path.read_bytes()), []
    for node in _running(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parents, *filter(None, [node.module])])
            imports += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return digest(_meaning(tree)), [name for name in imports if name.partition(".")[0] == top]


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement but those for type checkers."""
    if not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _running(child)


def _meaning(node: Any) -> Any:
    """The tree without docstrings, and without empty fields, which each version of Python adds to."""
    if isinstance(node, list):
        return [_meaning(n) for n in node if not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant))]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        return [type(node).__name__, {name: _meaning(value) for name, value in ast.iter_fields(node) if value}]
    return node
