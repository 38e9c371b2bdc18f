"""From finished runs to one model file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from wearlab.inference.model_card import model_card
from wearlab.inference.model_file import Card, read_model, write_model
from wearlab.io import tasks
from wearlab.io.datasets import BUILT_IN
from wearlab.io.errors import WearlabError
from wearlab.io.outputs import Outputs
from wearlab.io.runs import Run
from wearlab.suite.config import quoted
from wearlab.suite.launch import finish
from wearlab.suite.parts import CPU, Part, licences_of, parts_of
from wearlab.suite.plan import Planner
from wearlab.suite.scoring import common_overrides


def export(sources: Sequence[Run | Path], out: Path, lender: Path | None = None) -> None:
    """From runs, their folders or checkpoints. The model file `lender` gives a helper that none of them does."""
    parts: dict[str, Part] = {}
    for source in (source.folder if isinstance(source, Run) else source for source in sources):
        if not (own := parts_of(source)):
            raise WearlabError(f"{source} holds nothing that goes in a model file. Leave it out.")
        for name, part in own.items():
            if parts.setdefault(name, part).origin["id"] != part.origin["id"]:
                raise WearlabError(f"{source} and {parts[name].place} bring different {name}s. Name only one.")
    task = tasks.task(next(iter(parts.values())).task)
    main = next((parts[name] for name in reversed(task.parts) if name in parts and name not in task.helpers), None)
    if main is None or any(part.task != task.name for part in parts.values()):
        raise WearlabError("A model file needs a warper, a generator or a remover, and no run of another task.")
    whole = all(name in parts or name in task.helpers for name in task.parts)  # Or it is a warper alone.
    lacking = [name for name in task.helpers if whole and name not in parts]
    for name in () if lender else lacking:
        parts |= parts_of(_helper(task.helpers[name], main).folder)
    networks = {name: part.weights.network(part.network, CPU) for name, part in parts.items()}
    specs = {
        name: {key: value for key, value in part.weights.specs()[part.network].items() if key != "pretrained"}
        for name, part in parts.items()
    }
    origins = {name: part.origin for name, part in parts.items()}
    if lender and lacking:
        card, lent = read_model(lender, CPU, task.name)
        for name in lacking:
            networks[name], specs[name], origins[name] = lent[name], card.parts[name], card.runs[name]
    runs = {name: part.run for name, part in parts.items() if part.run}
    scores = {name: run.metrics()["scores"] for name, run in runs.items() if run.metrics()}
    commands = list(dict.fromkeys(run.config["command"] for run in runs.values()))
    licences = {data: terms for part in parts.values() for data, terms in part.licences.items()}
    licences = (licences_of(lender) if lender and lacking else {}) | licences
    card = Card(
        task.name,
        specs,
        main.trained_on["size"],
        main.licences.keys() == {BUILT_IN},
        origins,
        scores,
        licences,
        commands,
    )
    write_model(out, card, networks)


def _helper(experiment: str, main: Part) -> Run:
    given = common_overrides(main.trained_on["root"], main.trained_on["scale"])
    helper = Planner().plan(experiment, given + ([f"runs={quoted(main.run.config['runs'])}"] if main.run else []))
    if not helper.trained:
        print(
            f"Photos need {experiment} too. It was not named, so it is trained now on the same data.", file=sys.stderr
        )
    finish([helper])
    return helper


def check_destination(out: Path, overwrite: bool) -> None:
    """Of a model file and its card. `overwrite` is for the model file: a card that was edited since is not lost."""
    if out.is_dir() or (out.exists() and not overwrite):
        raise WearlabError(f"{out} already exists. Choose another file name, or add --overwrite to replace a file.")
    Outputs(out.parent, "export").check([_card_name(out)], "Move it, or choose another --out.")


def write_card(out: Path) -> Path:
    Outputs(out.parent, "export").write_text(_card_name(out), model_card(read_model(out, CPU)[0], out.name))
    return out.with_name(_card_name(out))


def _card_name(out: Path) -> str:
    return f"{out.stem}.card.md"
