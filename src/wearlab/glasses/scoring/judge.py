"""The judge of results. It is never a loss, never filters data, never picks among outputs, and is in no model file."""

from collections.abc import Sequence

from torch import Tensor

from wearlab.glasses.backbone import ResNetClassifier
from wearlab.glasses.geometry import EYE_BAND

VERDICTS = ("bare", "glasses", "damaged")
BARE, GLASSES, DAMAGED = range(3)


class Judge(ResNetClassifier):
    """Sees the eyes with the forehead and nose, so that it can tell smeared eyes from a photo that is soft all over."""

    def __init__(self, size: Sequence[int] = (140, 224), layers: Sequence[int] = (2, 2, 2, 2), width: int = 64) -> None:
        super().__init__(len(VERDICTS), size, layers, width)

    def logits(self, face: Tensor) -> list[Tensor]:
        return [self(face[..., *EYE_BAND.slices(face.shape[-1])])]

    def verdicts(self, face: Tensor) -> Tensor:
        return self.logits(face)[0].argmax(1)
