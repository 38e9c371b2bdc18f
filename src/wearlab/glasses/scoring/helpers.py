"""Scoring the remover's helpers: the editors, the judge and the condition classifier."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from wearlab.glasses.data.labelled import ATTRIBUTES
from wearlab.glasses.geometry import resample
from wearlab.glasses.pairs.editors import put_glasses_on
from wearlab.glasses.scoring import damage
from wearlab.glasses.scoring.judge import BARE, DAMAGED, GLASSES
from wearlab.metrics.base import Mean
from wearlab.metrics.scorer import Scorer
from wearlab.nn.pixels import to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.evaluation import Evaluation
from wearlab.training.randomness import generator

System = Callable[[Tensor], Tensor]


class EditorEvaluation(Evaluation):
    """What share of bare faces the judge sees glasses on, edited as for the pair set."""

    def system(self) -> System:
        editor = trained_network(self.run, "editor", self.device)
        return lambda face: put_glasses_on(editor, self.run.config["data"]["size"], face)

    def baseline(self) -> System:
        return lambda face: face

    def measure(self, system: System, scorer: Scorer) -> None:
        judge = trained_network(self.run.judges["judge"], "classifier", self.device)
        scorer.record |= {"size": self.data.settings["size"], "judge": self.run.judges["judge"].metrics().get("scores")}
        for names, batch in self.data.batches(self.split, self.device, 16, self.data.source.names(self.split, False)):
            with self.autocast():
                edited = system(batch.face)
                verdicts = judge.verdicts(edited)
            scorer.add("glasses_rate", Mean, names, verdicts == GLASSES)
            scorer.add("damaged_rate", Mean, names, verdicts == DAMAGED)
            self.save("outputs", names, to_uint8(edited))


class JudgeEvaluation(Evaluation):
    """The judge's own error rates. Its trivial baseline calls everything bare."""

    def system(self) -> System:
        return trained_network(self.run, "classifier", self.device).verdicts

    def baseline(self) -> System:
        return lambda face: torch.full((len(face),), BARE)

    def measure(self, system: System, scorer: Scorer) -> None:
        scorer.record |= {"size": self.data.settings["size"], "unseen_damage": list(damage.UNSEEN)}

        def share(metric: str, names: list[str], faces: list[np.ndarray], verdict: int) -> None:
            with self.autocast():
                verdicts = system(to_float(torch.from_numpy(np.stack(faces)).to(self.device)))
            scorer.add(metric, Mean, names, verdicts == verdict)

        source, size = self.data.source, self.data.settings["size"]
        for wears in (False, True):
            for names, batch in self.data.batches(self.split, self.device, 32, source.names(self.split, wears)[:2000]):
                faces = list(to_uint8(batch.face).permute(0, 2, 3, 1).contiguous().cpu().numpy())
                share("right_glasses" if wears else "right_bare", names, faces, GLASSES if wears else BARE)
                if not wears:
                    share("right_bare_resized", names, [resample(f, size * 3 // 4) for f in faces], BARE)
                for kind in damage.KINDS:
                    damaged = [
                        damage.damage(face, kind, generator(0, 0, kind + name)) for face, name in zip(faces, names)
                    ]
                    share(f"called_bare_{kind}", names, damaged, BARE)


class DetectorEvaluation(JudgeEvaluation):
    def measure(self, system: System, scorer: Scorer) -> None:
        for names, batch in self.data.batches(self.split, self.device, 32):
            with self.autocast():
                right = (system(batch.face) == batch.labels[:, 0]).float()
            for wears, metric in enumerate(("right_bare", "right_glasses")):
                scorer.add(metric, Mean, names, right.masked_fill(batch.labels[:, 0] != wears, torch.nan))


class ConditionEvaluation(Evaluation):
    """Held-out accuracy. The trivial baseline answers with the training split's most common class."""

    def system(self) -> System:
        classifier = trained_network(self.run, "classifier", self.device)
        return lambda chip: torch.stack([logits.argmax(1) for logits in classifier.logits(chip)], 1)

    def baseline(self) -> System:
        source = self.data.source
        commonest = torch.tensor([source.faces[name].labels for name in source.names("train")]).mode(0).values
        return lambda chip: commonest.to(chip.device).expand(len(chip), -1)

    def measure(self, system: System, scorer: Scorer) -> None:
        scorer.record |= {"size": self.data.settings["size"], "races": list(self.data.source.races)}
        for names, batch in self.data.batches(self.split, self.device, 32):
            with self.autocast():
                right = system(batch.face) == batch.labels
            for attribute, column in zip(ATTRIBUTES, right.T):
                scorer.add(f"{attribute}_accuracy", Mean, names, column)
