"""Scoring the remover's helpers: the editors, the judge and the condition classifier."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wearlab.glasses.data.labelled import ATTRIBUTES
from wearlab.glasses.data.module import FaceBatch
from wearlab.glasses.geometry import resample
from wearlab.glasses.pairs.editors import put_glasses_on
from wearlab.glasses.scoring import damage
from wearlab.glasses.scoring.judge import BARE, DAMAGED, GLASSES, Judge
from wearlab.io.runs import Run
from wearlab.metrics.base import Mean
from wearlab.metrics.scorer import Scorer
from wearlab.nn.pixels import to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.randomness import generator
from wearlab.training.scoring import Scoring

type OnFaces = Callable[[Tensor], Tensor]
MOST_DAMAGED = 4000  # Faces that the judge is tested on under every kind of damage: the full CelebA has 20,000.


class EditorScoring(Scoring):
    """What share of bare faces the judge sees glasses on, edited as for the pair set."""

    @cached_property
    def judge(self) -> Judge:
        return trained_network(self.judges["judge"], "classifier", self.device)

    def system(self, networks: Mapping[str, Any]) -> OnFaces:
        return partial(put_glasses_on, networks["editor"], self.trained_on.size)

    def baseline(self) -> OnFaces:
        return lambda face: face

    def measure(self, system: OnFaces, scorer: Scorer, batch: FaceBatch) -> None:
        if bare := [i for i, name in enumerate(batch.names) if not self.data.source.faces[name].wears]:
            names, edited = [batch.names[i] for i in bare], system(torch.stack([batch.face[i] for i in bare]))
            verdicts = self.judge.verdicts(edited)
            scorer.add("glasses_rate", Mean, names, verdicts == GLASSES)
            scorer.add("damaged_rate", Mean, names, verdicts == DAMAGED)
            self.save("outputs", names, to_uint8(edited))

    def measure_rest(self, system: OnFaces, scorer: Scorer, most: int | None) -> None:
        scorer.record |= {"size": self.data.size, "judge": Run.open(Path(self.judges["judge"])).metrics().get("scores")}


class DetectorScoring(Scoring):
    """How often a classifier is right about bare faces, and about wearers. The trivial baseline calls all bare."""

    def system(self, networks: Mapping[str, Any]) -> OnFaces:
        return networks["classifier"].verdicts

    def baseline(self) -> OnFaces:
        return lambda face: face.new_full((len(face),), BARE, dtype=torch.long)

    def measure(self, system: OnFaces, scorer: Scorer, batch: FaceBatch) -> None:
        scorer.record["size"] = self.data.size
        (wears,) = batch.labels.T
        right = (system(batch.face) == wears).float()
        for label, metric in enumerate(("right_bare", "right_glasses")):
            scorer.add(metric, Mean, batch.names, right.masked_fill(wears != label, torch.nan))


class JudgeScoring(DetectorScoring):
    """Also how often it calls a damaged face bare."""

    def measure(self, system: OnFaces, scorer: Scorer, batch: FaceBatch) -> None:
        super().measure(system, scorer, batch)
        if self.quick or self.seen > MOST_DAMAGED:
            return
        scorer.record["unseen_damage"] = list(damage.UNSEEN)
        faces = {name: self.data.source.crop(name, self.data.size) for name in batch.names}

        def called_bare(pictures: list[np.ndarray]) -> Tensor:
            return (system(to_float(torch.from_numpy(np.stack(pictures)).to(self.device))) == BARE).float()

        resized = called_bare([resample(face, self.data.size * 3 // 4) for face in faces.values()])
        scorer.add("right_bare_resized", Mean, batch.names, resized.masked_fill(batch.labels[:, 0] > 0, torch.nan))
        for kind in damage.KINDS:
            damaged = [damage.damage(face, kind, generator(0, 0, kind + name)) for name, face in faces.items()]
            scorer.add(f"called_bare_{kind}", Mean, batch.names, called_bare(damaged))


class ConditionScoring(Scoring):
    """Held-out accuracy. The trivial baseline answers with the training split's most common class."""

    def system(self, networks: Mapping[str, Any]) -> OnFaces:
        return lambda chip: torch.stack([logits.argmax(1) for logits in networks["classifier"].logits(chip)], 1)

    def baseline(self) -> OnFaces:
        labels = [self.data.source.faces[name].labels for name in self.data.source.names("train")]
        commonest = torch.tensor([mode(column) for column in zip(*labels)], device=self.device)
        return lambda chip: commonest.expand(len(chip), -1)

    def measure(self, system: OnFaces, scorer: Scorer, batch: FaceBatch) -> None:
        scorer.record |= {"size": self.data.size, "races": list(self.data.source.races)}
        for attribute, column in zip(ATTRIBUTES, (system(batch.face) == batch.labels).T):
            scorer.add(f"{attribute}_accuracy", Mean, batch.names, column)
