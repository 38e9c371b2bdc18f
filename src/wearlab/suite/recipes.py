"""From data, labelled or plain, to one model file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wearlab.io.datasets import subfolders
from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import digest, fingerprint, locked
from wearlab.io.images import list_images
from wearlab.io.runs import Run
from wearlab.suite.catalogue import read_yaml
from wearlab.suite.config import quoted
from wearlab.suite.export import export
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner

ANNOTATOR = "tryon/annotator"
PLAIN_FOLDERS = (("persons", "person", "people"), ("garments", "garment", "clothes"))


def follow_recipe(
    name: str, overrides: Sequence[str], out: Path, data: Path | None = None, annotator: Path | None = None
) -> list[Run]:
    """Train a recipe's runs, and export them. A model file's `annotator` serves instead of training one."""
    planner = Planner()
    recipes = planner.composer.catalogue.recipes
    if name not in recipes:
        raise unknown("recipe", name, recipes)
    steps: dict[str, Any] = read_yaml(recipes[name])["runs"]
    if annotator and ANNOTATOR not in steps:
        raise WearlabError(f"The recipe '{name}' has no annotator. Leave {annotator} out.")
    if data and data.is_dir():
        settings = planner.composer.compose(
            next(iter(steps)), tuple(o for o in overrides if o.startswith(("scale=", "runs=")))
        )
        home = Path(settings["runs"]).expanduser() / "data"
        if ANNOTATOR in steps:
            data = _labelled(data, annotator, home)
        elif settings["scale"]["downloads"] and settings["data"]["layout"] == "glasses.faces":
            data = _sorted(data, home)
    given = [*([f"data.root={quoted(data)}"] if data else []), *overrides]
    wanted = {experiment: own for experiment, own in steps.items() if not (annotator and experiment == ANNOTATOR)}
    runs = [planner.plan(experiment, [*(own or []), *given]) for experiment, own in wanted.items()]
    planner.check_used(overrides)
    if annotator:
        from wearlab.inference.loading import load_model

        load_model(annotator, "cpu", "tryon")  # A wrong file is named now, not after training.
    finish(runs)
    export(runs, out, annotator)
    return runs


def _labelled(data: Path, annotator: Path | None, home: Path) -> Path:
    """`persons/` beside `garments/` become a data set; any other folder is taken for one already."""
    found = [next((f for f in subfolders(data) if f.name.lower() in names), None) for names in PLAIN_FOLDERS]
    if not (found[0] and found[1]):
        return data
    if annotator is None:
        raise WearlabError(f"{data} holds photos without labels. Add ANNOTATOR=FILE, naming any try-on model file.")
    from wearlab.inference import annotation
    from wearlab.inference.batch import raise_failures
    from wearlab.inference.loading import load_model

    labeller, sources = load_model(annotator, task="tryon").labeller, annotation.plain_sources(found[0], found[1])
    contents = [fingerprint(files) for files in (list_images(found[0]), list_images(found[1]), [annotator])]
    out = home / f"labelled-{digest(contents)[:10]}"
    with locked(out.with_suffix(".lock")):
        failures = annotation.annotate(sources, labeller, out, [])
    raise_failures(failures, len(sources) - len(failures))
    return out


def _sorted(data: Path, home: Path) -> Path:
    """Photos that lie directly in the folder are sorted into wearers and bare faces."""
    from wearlab.glasses.folders import FaceFolder

    folder = FaceFolder.open(data)
    if FaceFolder.recognises(folder.root):
        return data
    out = home / f"sorted-{fingerprint(folder.files())[:10]}"
    with locked(out.with_suffix(".lock")):
        if not out.exists():
            from wearlab.glasses.sorting import sort_faces

            sort_faces(folder, out)
    counts = ", ".join(f"{len(list_images(place))} in {place.name}/" for place in subfolders(out))
    print(f"Copied and sorted into {out}: {counts}. Move any that are misplaced, and repeat.", file=sys.stderr)
    return out
