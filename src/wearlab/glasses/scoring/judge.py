"""The judge of results. It is never a loss, never filters data, never picks among outputs, and is in no model file."""

from collections.abc import Sequence

from torch import Tensor

from wearlab.glasses.backbone import ResNetClassifier

VERDICTS = ("bare", "glasses", "damaged")
BARE, GLASSES, DAMAGED = range(3)


class Judge(ResNetClassifier):
    """Sees the eyes with the forehead and nose, so that it can tell smeared eyes from a photo that is soft all over."""

    def __init__(self, size: Sequence[int], layers: Sequence[int] = (2, 2, 2, 2), width: int = 64) -> None:
        super().__init__(len(VERDICTS), size, layers, width)

    def logits(self, face: Tensor) -> list[Tensor]:
        side = face.shape[-1]
        return [self(face[..., side // 8 : side * 3 // 4, :])]

    def verdicts(self, face: Tensor) -> Tensor:
        return self.logits(face)[0].argmax(1)
