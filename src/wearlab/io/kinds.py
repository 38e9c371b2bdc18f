"""Kinds: the stable names by which configs, runs and model files refer to code.

A stored file names a kind, never an import path, so opening one can only run code that is already installed. Other
packages add kinds through the `wearlab.kinds` entry-point group.
"""

import ast
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearlab.io.errors import unknown
from wearlab.io.files import digest
from wearlab.io.tasks import tasks

SHARED = {"patchgan": "wearlab.nn.discriminators:PatchGAN", "perceptual": "wearlab.nn.perceptual:PerceptualLoss"}
# These move bytes or run the loop. An edit to them that changes results raises `version` in conf/config.yaml instead.
PLUMBING = ("wearlab.io", "wearlab.training", "wearlab.nn.device", "wearlab.nn.build")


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


def code_digest(kinds: Iterable[str]) -> str:
    return module_digest(target(kind).partition(":")[0] for kind in kinds)


def module_digest(modules: Iterable[str]) -> str:
    """A hash of these modules and what they import from their own package. Comments, docs and layout don't count."""
    hashes: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in hashes and not module.startswith(PLUMBING):
            hashes[module], imports = _read_module(module)
            pending += imports
    return digest(sorted(filter(None, hashes.values())))[:16]


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    """The hash of a module's code and the modules that it imports at its top, found without running it."""
    top, *rest = module.split(".")
    spec = find_spec(top)
    if spec is None or spec.origin is None:
        return "", []
    root = Path(spec.origin)
    stem = root.parent.joinpath(*rest)
    candidates = [stem.with_suffix(".py"), stem / "__init__.py"] if rest else [root]
    path = next((path for path in candidates if path.is_file() and path.suffix == ".py"), None)
    if path is None:  # `from module import name` offers each name as a possible module.
        return "", []
    tree = ast.parse(path.read_bytes())
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    imports = []
    for node in tree.body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parents, *filter(None, [node.module])])
            imports += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    scopes = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef))]
    scopes += [node for scope in scopes[1:] for node in scope.body if isinstance(node, ast.FunctionDef)]
    for scope in scopes:
        if ast.get_docstring(scope, clean=False) is not None:
            scope.body = scope.body[1:]
    return digest(ast.unparse(tree)), [name for name in imports if name.partition(".")[0] == top]
