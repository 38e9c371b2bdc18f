"""From finished runs to one model file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from wearlab.io.datasets import BUILT_IN
from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.suite.config import quoted
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner

# The part that a task's photo pipeline needs besides the paper's networks, and the experiment that trains it.
HELPERS = {"tryon": ("annotator", "tryon/annotator"), "glasses": ("detector", "glasses/detector")}


def _parts(runs: Sequence[Run]) -> dict[str, tuple[Run, str]]:
    """Each part's run and network. A run brings the prerequisites that it needs at inference too."""
    parts: dict[str, tuple[Run, str]] = {}
    for run in runs:
        run.require_trained()
        if not run.config["exports"]:
            raise WearlabError(f"{run.folder} ({run.name}) holds nothing that goes in a model file. Leave it out.")
        # A pair set is needed only for training, and may be gone.
        needs = [need for role, need in run.needs.items() if role != "pairs"]
        for part, source in {**_parts(needs), **{p: (run, net) for p, net in run.config["exports"].items()}}.items():
            if parts.setdefault(part, source)[0].id != source[0].id:
                raise WearlabError(f"{run.folder} and {parts[part][0].folder} bring different {part}s. Name only one.")
    return parts


def export(runs: Sequence[Run], out: Path, lender: Path | None = None) -> None:
    """The model file `lender` gives its annotator or detector, if no run does."""
    import torch

    from wearlab.glasses.cgan.conditions import condition_network
    from wearlab.inference.model_file import Card, read_model, write_model
    from wearlab.training.checkpoints import trained_network

    parts = _parts(runs)
    tasks = {run.config["model"]["kind"].partition(".")[0] for run, _ in parts.values()}
    if "generator" not in parts or len(tasks) > 1:
        raise WearlabError(
            "A model file needs one run of tryon/best, tryon/generator or of a remover, and no run of the other task."
        )
    main = parts["generator"][0]
    task = "tryon" if "warper" in parts else "glasses"
    part, experiment = HELPERS[task]
    if part not in parts and not lender:
        config = main.config
        given = [f"scale={config['scale']['name']}", f"runs={quoted(config['runs'])}"]
        helper = Planner().plan(
            experiment, given + [f"data.root={quoted(root)}" for root in [config["data"]["root"]] if root]
        )
        if not helper.trained:
            print(
                f"Photos need {experiment} too. It was not named, so it is trained now on the same data.",
                file=sys.stderr,
            )
        finish([helper])
        parts = _parts([*runs, helper])
    cpu = torch.device("cpu")
    networks, specs = {}, {}
    for name, (run, network) in parts.items():
        networks[name] = condition_network(run, cpu) if name == "classifier" else trained_network(run, network, cpu)
        spec = run.config["model"].get("published") or run.config["model"]["networks"][network]
        specs[name] = {key: value for key, value in spec.items() if key != "pretrained"}
    origins = {
        name: {"experiment": run.name, "id": run.id, "data": run.config["source"]["origin"]}
        for name, (run, _) in parts.items()
    }
    if part not in parts and lender:
        card, lent = read_model(lender, cpu, task)
        networks[part], specs[part], origins[part] = lent[part], card.parts[part], card.runs[part]
    toy = main.config["source"]["origin"] == BUILT_IN
    write_model(out, Card(task, specs, main.config["data"]["size"], toy, origins), networks)


def check_destination(out: Path, overwrite: bool) -> None:
    if out.is_dir() or (out.exists() and not overwrite):
        raise WearlabError(f"{out} already exists. Choose another file name, or add --overwrite to replace a file.")
