"""Training the annotator."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.method import Method, Pictures, Terms
from wearlab.tryon import labels
from wearlab.tryon.annotator.data import LabelBatch
from wearlab.tryon.annotator.losses import class_loss, joint_loss, label_loss
from wearlab.tryon.annotator.network import Annotations, read_out
from wearlab.tryon.inputs import heatmaps, upper_joints


class Annotation(Method):
    def forward(self, batch: LabelBatch) -> Annotations:
        return self.nets.annotator(batch.photo)

    def terms(self, batch: LabelBatch, output: Annotations) -> Terms:
        joints = upper_joints(batch.pose)
        flat = batch.garment_mask * (batch.garment is None)  # Validation shows persons.
        return {
            "parse": lambda: label_loss(output.parse, batch.parse, batch.seen, "parse"),
            "parts": lambda: label_loss(output.parts, batch.parts, batch.seen, "parts"),
            "garment_mask": lambda: F.binary_cross_entropy_with_logits(
                output.garment_mask, rescale(flat, output.parse.shape[-2:]), batch.masked.view(-1, 1, 1, 1).float()
            ),
            "joints": lambda: joint_loss(output.joints, joints),
            "found": lambda: F.binary_cross_entropy_with_logits(
                output.found, joints[..., 2], batch.posed[:, None].float()
            ),
            "classes": lambda: class_loss(output.kind, batch.kind),
            "turn": lambda: class_loss(output.turn, batch.turn),
        }

    def predict(self, batch: LabelBatch) -> dict[str, Tensor]:
        return read_out(self(batch), batch.photo.shape[-2:])

    def pictures(self, batch: LabelBatch, output: Annotations) -> Pictures:
        size = batch.photo.shape[-2:]
        read = read_out(output, size)
        maps = {
            field: (torch.tensor(palette, device=self.device)[read[field].long()] / 127.5 - 1).permute(0, 3, 1, 2)
            for field, palette in (("parse", labels.LIP_PALETTE), ("parts", labels.PART_COLOURS))
        }
        joints = show_mask(heatmaps(read["pose"], size, 0.01).amax(1, keepdim=True))
        return {"photo": batch.photo, **maps, "pose": torch.maximum(batch.photo, joints)}
