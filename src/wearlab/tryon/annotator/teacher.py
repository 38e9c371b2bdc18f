"""Masks for garments photographed at home, model-labelled once by SAM 2.1 (Ravi et al. 2024)."""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from wearlab.io import weights
from wearlab.io.errors import Unavailable
from wearlab.io.files import file_digest, remembered
from wearlab.io.images import read_thumbnail
from wearlab.io.kinds import module_digest
from wearlab.nn.build import pretrained_state
from wearlab.nn.device import freeze, pick_device
from wearlab.nn.pixels import imagenet, rescale, to_float

SIDE = 512  # Half of its own, at a fifth of the work. A garment fills the photo.
# It is asked with each of these rows of points on the garment, alone and inside a box.
POINTS = (
    ((0.5, 0.35), (0.5, 0.5), (0.5, 0.65)),
    ((0.33, 0.5), (0.5, 0.5), (0.67, 0.5)),
    ((0.5, 0.3), (0.38, 0.6), (0.62, 0.6)),
    ((0.5, 0.45),) * 3,
)
BOX = (0.04, 0.08, 0.96, 0.92)
TRUSTED = 0.7
_lock = threading.Lock()


def require(name: str) -> None:
    if find_spec("transformers") is None:
        raise Unavailable(
            "Garments at home are masked through transformers. Run `make tryon-model`, or `pip install '.[teacher]'`."
        )
    weights.fetch(name)


@cache
def _network(name: str) -> Any:
    require(name)
    from transformers import Sam2Config, Sam2Model

    config: Any = Sam2Config(prompt_encoder_config={"image_size": SIDE})
    config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
    network = Sam2Model(config)
    state = pretrained_state(name)  # It holds a video model's memory too.
    network.load_state_dict({key: state[key] for key in network.state_dict()})
    return freeze(network, pick_device())


@torch.no_grad()
def _best_mask(photo: np.ndarray, network: Any) -> np.ndarray | None:
    """Of its answers, one that it is sure of, that leaves the border free, and that is a whole rather than a print."""
    points = SIDE * torch.tensor([POINTS], device=network.device)
    boxes = SIDE * torch.tensor([[BOX] * len(POINTS)], device=network.device)
    features = network.get_image_embeddings(imagenet(to_float(torch.from_numpy(photo[None]).to(network.device))))
    answers = [network(image_embeddings=features, input_points=points, input_boxes=box) for box in (None, boxes)]
    logits = torch.cat([answer.pred_masks.flatten(0, 2) for answer in answers])
    masks = (logits > 0).float()
    area, border = masks.mean((1, 2)), torch.cat([masks[:, [1, -2]], masks[:, :, [1, -2]].mT], 1).mean((1, 2))
    steady = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    trust = torch.cat([answer.iou_scores.flatten() for answer in answers]) * steady
    trust *= (1 - 2 * (border - 0.1).relu()) * (area > 0.12)
    best = int((trust + 0.4 * area * (trust > TRUSTED)).argmax())
    if trust[best] < TRUSTED:
        return None
    return (rescale(logits[best][None, None], (SIDE, SIDE))[0, 0] > 0).to(torch.uint8).cpu().numpy()


def taught_mask(path: Path, name: str) -> np.ndarray:
    """uint8 SIDE×SIDE, stretched like the photo: 255 on the garment, or empty where the teacher is unsure."""

    def outlines() -> list[Any]:
        with _lock:
            network = _network(name)
        if (mask := _best_mask(read_thumbnail(path, (SIDE, SIDE)), network)) is None:
            return []
        found = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [outline[:, 0].tolist() for outline in found if cv2.contourArea(outline) > 0.004 * SIDE**2]

    stored = remembered("labels", [file_digest(path), name, module_digest([__name__])], outlines)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    return cv2.fillPoly(mask, [np.array(outline, np.int32) for outline in stored], 255) if stored else mask
