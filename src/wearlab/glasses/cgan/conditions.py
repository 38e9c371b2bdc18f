"""F₁: race, gender and age, guessed from a face. They describe appearance to a model; never show them to a user."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.backbone import ResNetClassifier
from wearlab.glasses.data.labelled import ATTRIBUTES, CONDITIONS, RACES, UTKFACE_RACES
from wearlab.glasses.geometry import CHIP_EYES, EYES
from wearlab.io.runs import Run
from wearlab.nn.build import build

UTKFACE_EYES = ((0.295, 0.275), (0.705, 0.275))  # Its crops are tighter than FairFace's.
SIZES = [len(choices) for choices in ATTRIBUTES.values()]


class FairFace(ResNetClassifier):
    """FairFace's 18 outputs. Trained on UTKFace, it has that set's five race labels in the first five of seven."""

    races: Tensor

    def __init__(self, size: int = 224, layers: Sequence[int] = (3, 4, 6, 3), width: int = 64) -> None:
        super().__init__(CONDITIONS, (size, size), layers, width)
        self.register_buffer("races", torch.tensor(float(len(RACES))))

    def vocabulary(self) -> dict[str, tuple[str, ...]]:
        return {**ATTRIBUTES, "race": RACES if int(self.races) == len(RACES) else UTKFACE_RACES}

    def logits(self, chip: Tensor) -> list[Tensor]:
        race, gender, age = self(chip).split(SIZES, 1)
        return [race.masked_fill(torch.arange(len(RACES), device=race.device) >= self.races, -1e4), gender, age]

    def labels(self, face: Tensor) -> Tensor:
        """B3 indices for aligned faces, which are first cropped as the training photos were."""
        (left, y), _ = CHIP_EYES if int(self.races) == len(RACES) else UTKFACE_EYES
        zoom = (0.5 - EYES[0][0]) / (0.5 - left)
        matrix = face.new_tensor([[zoom, 0, 0], [0, zoom, 2 * EYES[0][1] - 1 - zoom * (2 * y - 1)]])
        with torch.autocast(face.device.type, enabled=False):
            grid = F.affine_grid(matrix.expand(len(face), 2, 3), [len(face), 3, *self.size], align_corners=False)
        chip = F.grid_sample(face, grid, padding_mode="border", align_corners=False)
        return torch.stack([logits.argmax(1) for logits in self.logits(chip)], 1)


def one_hot(labels: Tensor) -> Tensor:
    """B×18 from B3 indices. An index of −1 is "unknown", and gives zeros."""
    return torch.cat([F.one_hot(labels[:, i].long() + 1, size + 1)[:, 1:] for i, size in enumerate(SIZES)], 1).float()


def condition_of(classifier: FairFace | None, face: Tensor) -> Tensor:
    return face.new_zeros(len(face), CONDITIONS) if classifier is None else one_hot(classifier.labels(face))


def check_published(run: Run) -> dict[str, Any]:
    """The whole work of glasses/fairface_published: see that the file loads."""
    network = build(run.config["model"]["published"], pretrained=True)
    return {"parameters": {"classifier": sum(parameter.numel() for parameter in network.parameters())}}
