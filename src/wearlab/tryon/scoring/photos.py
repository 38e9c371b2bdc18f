"""Scoring a try-on model file as users run it: plain photos in, no labels given. The data's labels only measure."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wearlab.io.images import read_rgb, resize
from wearlab.io.outputs import Outputs
from wearlab.io.progress import progress
from wearlab.metrics.base import Mean
from wearlab.metrics.image import SSIM
from wearlab.metrics.scorer import Scorer
from wearlab.nn.build import build, pretrained_state
from wearlab.nn.device import exact, freeze
from wearlab.nn.pixels import imagenet, rescale, to_float
from wearlab.tryon import labels
from wearlab.tryon.data.dresscode import EitherFolder
from wearlab.tryon.photos.coverage import Uncovered
from wearlab.tryon.photos.garments import NoTop
from wearlab.tryon.scoring.everyday import Trials

SIZE = (512, 384)
PRINTED = 4  # The fine detail, in levels of 255, from which a flat garment counts as printed.
RELU3_3 = 16


def core(mask: np.ndarray) -> np.ndarray:
    """Without the edge, whose contrast with its neighbour is not the garment's."""
    return cv2.erode((mask > 0).astype(np.uint8), np.ones((13, 13), np.uint8))


def fine_detail(picture: np.ndarray, region: np.ndarray) -> float:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.mean(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5)), region)[0]


def colour(picture: np.ndarray, region: np.ndarray) -> np.ndarray:
    return np.array(cv2.mean(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), region))


def recoloured(photo: np.ndarray, worn: np.ndarray) -> np.ndarray:
    """The worn garment with its channels turned and its lightness moved halfway to the opposite."""
    turned = np.roll(photo, 1, 2).astype(np.float32)
    level = float(turned[worn].mean()) if worn.any() else 0
    changed = 0.7 * turned + (70 if level < 110 else 0)
    return np.where(worn[..., None], changed, photo).astype(np.uint8)


def score_photos(
    model: Callable[..., Image.Image],
    root: str | None,
    split: str,
    scorer: Scorer,
    save_to: Outputs | None,
    judges: object = None,
) -> None:
    data, device = EitherFolder.open(root), scorer.device

    def dressed(person: np.ndarray, garment: str) -> np.ndarray:
        return np.array(model(Image.fromarray(person), data.path("garment", garment)))

    def tensor(picture: np.ndarray) -> Tensor:
        return torch.from_numpy(resize(picture, SIZE)).permute(2, 0, 1)[None].to(device)

    def flat(name: str) -> tuple[np.ndarray, np.ndarray]:
        return data.read_field("garment", name, SIZE), core(data.read_field("garment_mask", name, SIZE))

    def trunk() -> torch.nn.Module:
        network = build({"kind": "perceptual"})
        network.load_pretrained(pretrained_state("vgg16", scorer.download))
        return freeze(network.features[:RELU3_3], device)

    vgg = scorer.learned(["nearer_new_features"], "vgg16", trunk)

    def features(picture: np.ndarray, region: np.ndarray) -> np.ndarray:
        assert vgg is not None
        with exact(device):
            maps = vgg(imagenet(to_float(torch.from_numpy(resize(picture, (256, 192))[None]).to(device)))).float()
        weights = rescale(torch.from_numpy(region)[None, None].to(maps), maps.shape[-2:])
        return torch.nn.functional.normalize((maps * weights).sum((2, 3)))[0].cpu().numpy()

    for name, partner in progress(data.partners(split).items(), "scoring"):
        stem, photo = Path(name).name, read_rgb(data.path("person", name))
        worn = np.isin(data.read_field("parse", name, photo.shape[:2]), labels.GARMENT)
        try:
            paired, unpaired = dressed(photo, name), dressed(photo, partner)
            others = {"recoloured": dressed(recoloured(photo, worn), name), "round_trip": dressed(unpaired, name)}
        except Uncovered, NoTop:
            scorer.add("refused", Mean, [stem], torch.ones(1))
            continue
        scorer.add("refused", Mean, [stem], torch.zeros(1))
        if save_to:
            for folder, picture in {"paired": paired, "unpaired": unpaired, **others}.items():
                save_to.write_png(f"{folder}/{stem}.png", picture)
        scorer.paired([stem], tensor(paired), tensor(photo))
        own, *changed = (SSIM().measure(tensor(x), tensor(photo)).item() for x in (paired, *others.values()))
        values = {f"ssim_loss_{key}": own - value for key, value in zip(others, changed)}

        inside = core(resize(worn.astype(np.uint8), SIZE, Image.Resampling.NEAREST))
        old, new = flat(name), flat(partner)
        printed = fine_detail(*old) > PRINTED and inside.any()
        scorer.notes["garment"][stem] = "printed" if printed else "plain"
        if printed:
            values["detail"] = fine_detail(resize(paired, SIZE), inside) / fine_detail(resize(photo, SIZE), inside)
        torso = inside * np.isin(data.read_field("parts", name, SIZE), (1, 2))
        measures = {"colour": colour, **({"features": features} if vgg else {})}
        for key, describe in measures.items() if partner != name and torso.any() else ():
            shown = describe(resize(unpaired, SIZE), torso)
            gaps = [float(np.linalg.norm(shown - describe(*other))) for other in (new, old)]
            values[f"nearer_new_{key}"] = gaps[0] < gaps[1]
        for metric, value in values.items():
            scorer.add(metric, Mean, [stem], torch.tensor([value]))
    Trials(model, data, split, scorer, save_to).run(root)
