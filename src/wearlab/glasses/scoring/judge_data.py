"""The judge's training data."""

from wearlab.glasses.data.module import FaceData, jitter
from wearlab.glasses.geometry import resample
from wearlab.glasses.scoring import damage
from wearlab.glasses.scoring.judge import DAMAGED
from wearlab.training.cache import Arrays
from wearlab.training.randomness import generator


class JudgeData(FaceData):
    """Real bare faces, real wearers, and a third of either damaged. Any may be resampled, which is no damage."""

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        for i, at in enumerate(positions):
            rng, face = generator(self.seed, at, "damage"), raw["face"][i]
            if rng.random() < 1 / 3:
                face, raw["labels"][i] = damage.damage(face, str(rng.choice(damage.TRAINED)), rng), DAMAGED
            if rng.random() < 0.5:
                face = resample(face, round(len(face) * rng.uniform(0.5, 1)))
            raw["face"][i] = jitter(face, rng) if rng.random() < 0.7 else face
        return raw
