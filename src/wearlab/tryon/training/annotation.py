"""Training the annotator."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.method import Method, Terms
from wearlab.tryon import labels
from wearlab.tryon.annotator import Annotations, read_out
from wearlab.tryon.inputs import heatmaps, upper_joints
from wearlab.tryon.training.annotation_data import LabelBatch


def label_loss(logits: Tensor, indices: Tensor) -> Tensor:
    """Cross-entropy of half-size logits against all four labels under each, which keeps edges finer than a pixel."""
    under = F.pixel_unshuffle(indices[:, None], 2).permute(0, 2, 3, 1)
    return -logits.permute(0, 2, 3, 1).log_softmax(3).gather(3, under).mean()


def joint_loss(logits: Tensor, joints: Tensor) -> Tensor:
    target = heatmaps(joints, logits.shape[-2:], sigma=0.012).flatten(2)
    return -(target / target.sum(2, keepdim=True).clamp(min=1e-3) * logits.flatten(2).log_softmax(2)).sum(2).mean()


class Annotation(Method):
    def forward(self, batch: LabelBatch) -> Annotations:
        return self.nets.annotator(batch.photo)

    def terms(self, batch: LabelBatch, output: Annotations) -> Terms:
        joints = upper_joints(batch.pose)
        flat = batch.garment_mask * (batch.garment is None)  # Validation shows persons.
        return {
            "parse": lambda: label_loss(output.parse, batch.parse),
            "parts": lambda: label_loss(output.parts, batch.parts),
            "garment_mask": lambda: F.binary_cross_entropy_with_logits(
                output.garment_mask, rescale(flat, output.parse.shape[-2:])
            ),
            "joints": lambda: joint_loss(output.joints, joints),
            "found": lambda: F.binary_cross_entropy_with_logits(output.found, joints[..., 2]),
        }

    def pictures(self, batch: LabelBatch, output: Annotations) -> list[Tensor]:
        size = batch.photo.shape[-2:]
        read = read_out(output, size)
        rows = [
            (torch.tensor(palette, device=self.device)[read[field].long()] / 127.5 - 1).permute(0, 3, 1, 2)
            for field, palette in (("parse", labels.LIP_PALETTE), ("parts", labels.PART_COLOURS))
        ]
        return [
            batch.photo,
            *rows,
            torch.maximum(batch.photo, show_mask(heatmaps(read["pose"], size, 0.01).amax(1, keepdim=True))),
        ]
