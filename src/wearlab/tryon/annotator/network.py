"""The annotator: parse map, DensePose parts, pose and flat-garment mask from a plain photo, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from wearlab.nn.blocks import Decoder, Encoder, conv
from wearlab.nn.device import channels_last
from wearlab.nn.dinov2 import PATCH, WIDTH, dinov2_small, load_dinov2
from wearlab.nn.pixels import imagenet, rescale
from wearlab.tryon import labels
from wearlab.tryon.flow import identity_grid

GARMENT_LOGIT = -0.3  # The threshold with the best IoU on validation photos: thin straps fall short of 0.
CLASSES = (len(labels.GARMENT_KINDS), 4)
OUTPUTS = (labels.LABELS, labels.PARTS, 1, len(labels.UPPER_JOINTS))


@dataclass
class Annotations:
    """Logits at half the annotator's size. A person's photo has no flat garment, and a garment's photo no person."""

    parse: Tensor
    parts: Tensor
    garment_mask: Tensor
    joints: Tensor  # One map for each upper-body joint,
    found: Tensor  # and BJ: whether it is in the picture.
    kind: Tensor  # Of a flat garment: one logit for each of `labels.GARMENT_KINDS`,
    turn: Tensor  # and for each quarter turn from upright.


class Annotator(nn.Module):
    """A light U-Net for the edges, over a frozen DINOv2-small for the meaning, which sees `tokens` patches."""

    def __init__(
        self,
        size: Sequence[int] = (512, 384),
        widths: Sequence[int] = (32, 64, 128, 256),
        tokens: Sequence[int] | None = (36, 27),
        classes: bool = False,
    ) -> None:
        """Without `classes`, every flat garment is an upright top."""
        super().__init__()
        self.size, self.tokens = (size[0], size[1]), tokens
        self.encoder = Encoder(3, widths, blocks=0)
        if tokens:
            self.backbone = dinov2_small(tokens).requires_grad_(False)
        self.join = conv(widths[-1] + (2 * WIDTH if tokens else 0) + 2, widths[-1], 1, norm=nn.BatchNorm2d)
        self.context = nn.Sequential(*(conv(widths[-1], widths[-1], norm=nn.BatchNorm2d) for _ in range(2)))
        self.decoder = Decoder(widths, [max(width, widths[1]) for width in widths[:-1]], blocks=0)
        # The coarse features vote directly, so the fine ones need only mend the edges.
        self.coarse, self.fine = nn.Conv2d(widths[-1], sum(OUTPUTS), 1), nn.Conv2d(widths[1], sum(OUTPUTS), 1)
        self.found = nn.Linear(widths[-1], OUTPUTS[-1])
        self.classes = nn.Linear(4 * (WIDTH if tokens else widths[-1]), sum(CLASSES)) if classes else None

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        load_dinov2(self.backbone, state)

    def forward(self, photo: Tensor) -> Annotations:
        levels = self.encoder(channels_last(rescale(photo, self.size)))
        features = [levels[-1], identity_grid(levels[-1]).expand(len(photo), -1, -1, -1)]
        meaning, gist = levels[-1], levels[-1].amax((2, 3))
        if self.tokens:
            with torch.no_grad():
                seen = imagenet(rescale(photo, [count * PATCH for count in self.tokens]))
                taps: Any = self.backbone.forward_intermediates(
                    seen, [7, 11], return_prefix_tokens=True, norm=True, intermediates_only=True
                )
            features += [rescale(channels_last(tap), levels[-1].shape[-2:]) for tap, _ in taps]
            meaning, gist = taps[-1][0], taps[-1][1][:, 0]
        joined = self.join(channels_last(torch.cat([x.to(levels[-1].dtype) for x in features], 1)))
        levels[-1] = joined + self.context(joined)
        fine = self.fine(self.decoder(levels))
        parse, parts, mask, joints = (
            (fine + rescale(self.coarse(levels[-1]), fine.shape[-2:])).float().split(OUTPUTS, 1)
        )
        found = self.found(levels[-1].amax((2, 3))).float()
        return Annotations(parse, parts, mask, joints, found, *self.classify(meaning, gist).split(CLASSES, 1))

    def classify(self, meaning: Tensor, gist: Tensor) -> Tensor:
        """From the whole picture, and from how its features change downwards and across."""
        if self.classes is None:
            certain = torch.cat([torch.arange(count, device=gist.device) == 0 for count in CLASSES])
            return 20.0 * certain.expand(len(gist), -1)
        across, down = identity_grid(meaning).split(1, 1)
        pooled = [(meaning * weight).mean((2, 3)) for weight in (1, 4 * across, 4 * down)]
        # Scaled, since DINOv2's features are large for the learning rate that the convolutions need.
        return self.classes(0.1 * torch.cat([gist, *pooled], 1)).float()


def read_out(out: Annotations, size: Sequence[int]) -> dict[str, Tensor]:
    """The labels in the form that the data readers give them."""
    logits = {"parse": _garment_as_one(out.parse), "parts": out.parts}
    maps = {field: rescale(value, list(size)).argmax(1).to(torch.uint8) for field, value in logits.items()}
    maps["garment_mask"] = (rescale(out.garment_mask, list(size))[:, 0] > GARMENT_LOGIT).to(torch.uint8) * 255
    # Sharpened, so that a faint second peak at the other arm does not pull the mean.
    chances = (3 * out.joints).flatten(2).softmax(2)
    places = (chances[:, :, None] * (identity_grid(out.joints).flatten(2)[:, None] + 1) / 2).sum(3)
    # Street photos have no joints to learn from, so in a coat it doubts an arm's joints that it has placed well.
    on_clothes = chances @ out.parse.softmax(1)[:, labels.TOP : labels.COAT + 1].sum(1).flatten(1)[..., None] > 0.5
    found, arms = (out.found > 0)[..., None], slice(labels.SHOULDERS[0], labels.MID_HIP)
    found[:, arms] |= on_clothes[:, arms] & found[:, : labels.SHOULDERS[0]].any(1, True)
    pose = places.new_zeros(len(places), labels.JOINTS, 3)
    pose[:, list(labels.UPPER_JOINTS)] = torch.cat([places * found, found.float()], 2)
    return {**maps, "pose": pose, "kind": out.kind.softmax(1), "turn": out.turn.softmax(1)}


def _garment_as_one(parse: Tensor) -> Tensor:
    """A pixel that is a top or a coat, though neither for sure, must not go to a third label."""
    before, garment, after = parse.tensor_split([labels.TOP, labels.COAT + 1], 1)
    return torch.cat([before, garment + garment.logsumexp(1, True) - garment.amax(1, True), after], 1)
