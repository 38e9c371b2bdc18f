"""Scoring the annotator against the data set's own labels."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from wearlab.metrics.base import Mean, masked_mean
from wearlab.metrics.scorer import Scorer
from wearlab.metrics.warp import MaskIoU
from wearlab.training.data import on_device
from wearlab.training.scoring import Scoring
from wearlab.tryon import labels
from wearlab.tryon.annotator.data import AnnotationData
from wearlab.tryon.annotator.network import read_out
from wearlab.tryon.inputs import upper_joints

Labelling = Callable[[Tensor], dict[str, Tensor]]
NEAR = 0.04  # A joint is right within this share of the photo's height.


class LabelScoring(Scoring):
    """The trivial baseline gives every photo the labels of the first validation sample."""

    data: AnnotationData

    def system(self, networks: Mapping[str, Any]) -> Labelling:
        return lambda photo: read_out(networks["annotator"](photo), photo.shape[-2:])

    def baseline(self) -> Labelling:
        first = on_device(self.data.take("val", [0]), self.device)
        return lambda photo: {field: value.expand(len(photo), *value.shape[1:]) for field, value in first.items()}

    def measure(self, system: Labelling, scorer: Scorer, batch: Any, suffix: str = "") -> None:
        scorer.record["size"] = height, width = list(self.data.size)
        names, person, flat = batch.names, system(batch.photo), system(batch.garment)
        garment = torch.tensor(labels.GARMENT, device=self.device)
        worn = (torch.isin(parse[:, None].long(), garment) for parse in (person["parse"], batch.parse))
        scorer.add(f"worn_iou{suffix}", MaskIoU, names, *worn)
        scorer.add(f"flat_iou{suffix}", MaskIoU, names, flat["garment_mask"][:, None] > 0, batch.garment_mask)
        right = (person["parts"] == batch.parts)[:, None].float()
        scorer.add(f"part_accuracy{suffix}", Mean, names, masked_mean(right, batch.parts[:, None] > 0))
        got, true = upper_joints(person["pose"]), upper_joints(batch.pose)
        distance = ((got - true)[..., :2] * got.new_tensor([width / height, 1])).norm(dim=2)
        near = (distance < NEAR) * got[..., 2] * true[..., 2]
        scorer.add(f"joints_right{suffix}", Mean, names, near.sum(1) / true[..., 2].sum(1))

    def measure_rest(self, system: Labelling, scorer: Scorer, most: int | None) -> None:
        for batch in self.data.batches("held_out", self.device) if self.data.held_out() and not most else ():
            self.measure(system, scorer, batch, "_held_out")
