"""Kinds: the stable names by which configs, runs and model files refer to code.

A stored file names a kind, never an import path, so opening one can only run code that is already installed. Other
packages add kinds through the `wearlab.kinds` entry-point group.
"""

import ast
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearlab.io.errors import unknown
from wearlab.io.files import digest

KINDS = {
    "patchgan": "nn.discriminators:PatchGAN",
    "perceptual": "nn.perceptual:PerceptualLoss",
    "tryon.gc_vton": "tryon.warper:GCWarper",
    "tryon.global_net": "tryon.warper:GlobalNet",
    "tryon.fs_vton": "tryon.fs_vton:StyleWarper",
    "tryon.generator": "tryon.generator:Generator",
    "tryon.painter": "tryon.painter:Painter",
    "tryon.painting": "tryon.training.painting:Painting",
    "tryon.layer_scores": "tryon.training.scoring:LayerEvaluation",
    "tryon.annotator": "tryon.annotator:Annotator",
    "tryon.warping": "tryon.training.warping:Warping",
    "tryon.generation": "tryon.training.generation:Generation",
    "tryon.annotation": "tryon.training.annotation:Annotation",
    "tryon.viton": "tryon.viton:VitonFolder",
    "tryon.data": "tryon.training.data:TryOnData",
    "tryon.annotation_data": "tryon.training.annotation_data:AnnotationData",
    "tryon.warp_scores": "tryon.training.scoring:WarpEvaluation",
    "tryon.image_scores": "tryon.training.scoring:TryOnEvaluation",
    "tryon.label_scores": "tryon.training.label_scoring:LabelEvaluation",
    "glasses.ugatit": "glasses.ugatit:Generator",
    "glasses.ugatit_critic": "glasses.ugatit:Discriminator",
    "glasses.resnet": "glasses.translators:ResNetGenerator",
    "glasses.unet": "glasses.translators:UNetGenerator",
    "glasses.ergan": "glasses.translators:EyeSwapper",
    "glasses.attgan": "glasses.editors:AttGAN",
    "glasses.stargan": "glasses.editors:StarGAN",
    "glasses.label_critic": "glasses.editors:LabelCritic",
    "glasses.feature_critic": "glasses.feature_critic:FeatureCritic",
    "glasses.bare_critic": "glasses.bare_critic:BareCritic",
    "glasses.fairface": "glasses.conditions:FairFace",
    "glasses.judge": "glasses.judge:Judge",
    "glasses.detector": "glasses.detector:Detector",
    "glasses.inpainter": "glasses.inpainter:Inpainter",
    "glasses.removal": "glasses.training.removal:Removal",
    "glasses.inpainting": "glasses.training.inpainting:Inpainting",
    "glasses.wearer_data": "glasses.training.inpainting:WearerData",
    "glasses.cycle": "glasses.training.baselines:CycleRemoval",
    "glasses.eye_swap": "glasses.training.baselines:EyeSwapRemoval",
    "glasses.editing": "glasses.training.editing:Editing",
    "glasses.classification": "glasses.training.classification:Classification",
    "glasses.published_fairface": "glasses.training.classification:check_published",
    "glasses.faces": "glasses.folders:FaceFolder",
    "glasses.labelled_faces": "glasses.labelled:LabelledFolder",
    "glasses.pair_builder": "glasses.training.pairs:build_pairs",
    "glasses.pair_data": "glasses.training.data:PairData",
    "glasses.face_data": "glasses.training.face_data:FaceData",
    "glasses.detector_data": "glasses.training.detection:DetectorData",
    "glasses.detector_scores": "glasses.training.helper_scoring:DetectorEvaluation",
    "glasses.judge_data": "glasses.training.classification:JudgeData",
    "glasses.condition_data": "glasses.training.classification:ConditionData",
    "glasses.removal_scores": "glasses.training.scoring:RemovalEvaluation",
    "glasses.editor_scores": "glasses.training.helper_scoring:EditorEvaluation",
    "glasses.judge_scores": "glasses.training.helper_scoring:JudgeEvaluation",
    "glasses.condition_scores": "glasses.training.helper_scoring:ConditionEvaluation",
}
# These move bytes or run the loop. An edit to them that changes results raises `version` in conf/config.yaml instead.
PLUMBING = ("wearlab.io", "wearlab.training", "wearlab.nn.device", "wearlab.nn.build")


def target(kind: str) -> str:
    if kind in KINDS:
        return f"wearlab.{KINDS[kind]}"
    from importlib.metadata import entry_points

    added = {entry.name: entry.value for entry in entry_points(group="wearlab.kinds")}
    if kind not in added:
        raise unknown("kind", kind, [*KINDS, *added])
    return added[kind]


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
