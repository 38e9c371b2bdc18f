"""What a remover attends to in one face, and the conditions that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor

from wearlab.glasses.cgan.conditions import condition_of
from wearlab.glasses.data.labelled import ATTRIBUTES
from wearlab.glasses.geometry import align
from wearlab.glasses.photos.pipeline import GlassesRemover
from wearlab.io.errors import WearlabError, unknown
from wearlab.io.images import Source
from wearlab.io.kinds import resolve
from wearlab.io.photos import Photo
from wearlab.io.runs import Run
from wearlab.nn.pixels import rescale, show_mask, to_float
from wearlab.training.checkpoints import trained_network


@dataclass
class RemovalTensors:
    """A batch of one, with images in [-1, 1]. What a remover does not have is None."""

    face: Tensor  # Aligned as in training.
    output: Tensor
    attention: Tensor | None  # 1×1×h×w: CAM's map, scaled to [0, 1].
    mask: Tensor | None  # 1×1×H×W in [0, 1]: where a blending head replaced the input.
    conditions: Tensor | None  # 1×18: race, gender and age, each one-hot.
    guesses: dict[str, str]  # The conditions in words. They are a classifier's guesses, not facts about the person.

    def panels(self) -> list[dict[str, Tensor]]:
        """Rows of titled pictures."""
        guesses = (f"{attribute}: {word}" for attribute, word in self.guesses.items())
        row = {"\n".join(["input, guessed to be", *guesses]) if self.guesses else "input": self.face}
        if self.attention is not None:
            heat = colormaps["inferno"](rescale(self.attention, self.face.shape[-2:])[:, 0].cpu().numpy(), bytes=True)
            colours = to_float(torch.from_numpy(heat[..., :3]).to(self.face.device))
            row["attention\n(yellow is most)"] = torch.lerp(self.face, colours, 0.65)
        if self.mask is not None:
            row["replaced\n(white)"] = show_mask(self.mask)
        return [row | {"output": self.output}]


def inspect(
    run: Run, device: torch.device, detector: Callable[[], Any], *photos: Source, **labels: Any
) -> RemovalTensors:
    if "generator" not in run.config["exports"]:
        raise WearlabError(f"{run.folder} ({run.name}) is not a remover. Give a run such as glasses/cgan.")
    if stray := sorted(labels.keys() - {"eyes"}):
        raise unknown("label", stray[0], ["eyes"])
    if len(photos) > 1 or (labels and not photos):
        raise WearlabError("Give one photo: inspect(run, photo).")
    data = run.config["data"]
    if photos:
        photo = Photo(photos[0])
        if labels.get("eyes") is None:
            found = GlassesRemover({"detector": detector()}, data["size"], device).find(photo)
            eyes = max(found, key=lambda face: face[1])[0]  # The largest wearer, or else the largest face.
        elif (eyes := np.array(labels["eyes"], float)).shape != (2, 2) or (eyes[0] == eyes[1]).all():
            raise WearlabError("eyes must be two points, [(x, y), (x, y)], in the photo's pixels, from left to right.")
        crop = align(photo.seen, eyes, data["size"])
    else:
        source = resolve(data["layout"]).open(data["root"])
        crop = source.crop((source.names("val", True) or source.names("val"))[0], data["size"])
    face, helper = to_float(torch.tensor(crop[None], device=device)), run.needs.get("classifier")
    classifier = trained_network(helper, "classifier", device) if helper else None
    generator = trained_network(run, run.config["exports"]["generator"], device)
    with torch.no_grad():
        conditions = condition_of(classifier, face)
        result = generator(face, conditions)
    heat, guesses = result.heatmap, {}
    if classifier:
        parts = conditions[0].split([len(words) for words in ATTRIBUTES.values()])
        guesses = {name: words[part.argmax()] for (name, words), part in zip(classifier.vocabulary().items(), parts)}
    return RemovalTensors(
        face=face,
        output=result.image,
        attention=None if heat is None else (heat - heat.min()) / (heat.max() - heat.min() + 1e-6),
        mask=None if result.mask is None else result.mask.sigmoid(),
        conditions=conditions if classifier else None,
        guesses=guesses,
    )
