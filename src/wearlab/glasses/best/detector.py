"""Decides which faces in a user's photo are edited. It is trained apart from the judge, which is in no model file."""

from collections.abc import Sequence

from torch import Tensor

from wearlab.glasses.backbone import ResNetClassifier

BARE, WEARER, NO_FACE = range(3)


class Detector(ResNetClassifier):
    def __init__(self, size: int = 160, layers: Sequence[int] = (2, 2, 2, 2), width: int = 64) -> None:
        super().__init__(3, (size, size), layers, width)

    def logits(self, face: Tensor) -> list[Tensor]:
        return [self(face)]

    def verdicts(self, face: Tensor) -> Tensor:
        return self(face).argmax(1)
