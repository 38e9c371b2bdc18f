"""A model file's card: the README.md that goes beside it on the Hugging Face Hub."""

import math
from collections.abc import Iterable, Sequence

import yaml

from wearlab.inference.model_file import Card
from wearlab.io import tasks

TOY = "This is a toy model: it saw only wearlab's built-in drawings, and will not work on photos."


def model_card(card: Card, file_name: str) -> str:
    front: dict[str, object] = {"library_name": "wearlab", "pipeline_tag": "image-to-image", "tags": [card.task]}
    if card.licences:
        front["license"] = "other"  # The Hub's word for terms that the card itself gives.
    size = "×".join(map(str, card.size if isinstance(card.size, list | tuple) else [card.size] * 2))
    result = "the network itself" if card.missing() else "call it with paths or PIL images"
    blocks = [
        f"---\n{yaml.safe_dump(front, sort_keys=False)}---",
        f"# {file_name}",
        f"A wearlab model for the `{card.task}` task, trained at {size} pixels." + f" {TOY}" * card.toy,
        f"```python\nimport wearlab\n\nmodel = wearlab.load({file_name!r})  # {result}\n```",
        f"From the Hub, name it as `hf://OWNER/REPO/{file_name}`.",
        "## Parts",
        _table(
            ["Part", "Kind", "Experiment", "Run", "Data"],
            (
                [name, spec["kind"], *(card.runs.get(name, {}).get(key, "") for key in ("experiment", "id", "data"))]
                for name, spec in card.parts.items()
            ),
        ),
    ]
    scores = [
        [part, *_score(card.task, name, value)] for part, own in card.scores.items() for name, value in own.items()
    ]
    if scores:
        blocks += ["## Scores", "Of each part, on its own test split.", _table(["Part", "Score", "Value"], scores)]
    if card.licences:
        terms = "The terms of the training data may limit how these weights can be used."
        blocks += ["## Licences", terms, _table(["Data", "Licence"], card.licences.items())]
    if card.commands:
        blocks += ["## How it was made", "\n".join(["```sh", *card.commands, "```"])]
    return "\n\n".join(blocks) + "\n"


def _score(task: str, name: str, value: float | None) -> tuple[str, str]:
    score = tasks.task(task).scores.get(name, tasks.Score(name))
    return score.title, "not measured" if value is None or not math.isfinite(value) else f"{value:.{score.digits}f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = ([" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))
