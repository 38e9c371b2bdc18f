"""Scoring the annotator against the data set's own labels."""

from collections.abc import Callable

import torch
from torch import Tensor

from wearlab.metrics.base import Mean, masked_mean
from wearlab.metrics.scorer import Scorer
from wearlab.metrics.warp import MaskIoU
from wearlab.training.checkpoints import trained_network
from wearlab.training.evaluation import Evaluation
from wearlab.tryon import labels
from wearlab.tryon.annotator.network import read_out

System = Callable[[Tensor], dict[str, Tensor]]


class LabelEvaluation(Evaluation):
    """The trivial baseline gives every photo the labels of the first validation sample."""

    def system(self) -> System:
        annotator = trained_network(self.run, "annotator", self.device)
        return lambda photo: read_out(annotator(photo), photo.shape[-2:])

    def baseline(self) -> System:
        first = {field: torch.from_numpy(array).to(self.device) for field, array in self.data.take("val", [0]).items()}
        return lambda photo: {field: value.expand(len(photo), *value.shape[1:]) for field, value in first.items()}

    def measure(self, system: System, scorer: Scorer) -> None:
        scorer.record["size"] = height, width = self.data.settings["size"]
        garment, upper = torch.tensor(labels.GARMENT, device=self.device), list(labels.UPPER_JOINTS)
        for split, suffix in [(self.split, ""), *[("held_out", "_held_out")] * bool(self.data.held_out())]:
            for names, batch in self.data.batches(split, self.device, 4):
                with self.autocast():
                    person, flat = system(batch.photo), system(batch.garment)
                worn = (torch.isin(parse[:, None].long(), garment) for parse in (person["parse"], batch.parse))
                scorer.add(f"worn_iou{suffix}", MaskIoU, names, *worn)
                scorer.add(f"flat_iou{suffix}", MaskIoU, names, flat["garment_mask"][:, None], batch.garment_mask)
                right = (person["parts"] == batch.parts)[:, None].float()
                scorer.add(f"part_accuracy{suffix}", Mean, names, masked_mean(right, batch.parts[:, None] > 0))
                got, true = person["pose"][:, upper], batch.pose[:, upper]
                distance = ((got - true)[..., :2] * got.new_tensor([width / height, 1])).norm(dim=2)
                near = (distance < 0.04) * got[..., 2] * true[..., 2]  # Within 4% of the photo's height.
                scorer.add(f"joints_right{suffix}", Mean, names, near.sum(1) / true[..., 2].sum(1))
