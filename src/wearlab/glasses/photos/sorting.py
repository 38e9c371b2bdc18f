"""Sorting a plain folder into wearers and bare faces, with no labels: glasses move a face's features one way."""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch

from wearlab.glasses.backbone import FrozenResNet
from wearlab.glasses.data.folders import FaceFolder, NoFace
from wearlab.glasses.geometry import eye_box
from wearlab.glasses.pairs.frames import random_frame
from wearlab.glasses.pairs.overlays import rendered
from wearlab.io.datasets import subfolders
from wearlab.io.errors import WearlabError
from wearlab.io.files import fingerprint, locked, writing
from wearlab.io.images import list_images
from wearlab.io.photos import Photo, result_name
from wearlab.io.progress import progress
from wearlab.nn.build import pretrained_state
from wearlab.nn.device import autocast, freeze, pick_device
from wearlab.nn.pixels import to_float

SIZE = 128
LEAST_WEARERS = 30  # Fewer cannot teach the detector, and are as likely to be mistakes.


def find_wearers(plain: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """From N×D features of the photos as they are and with glasses drawn on: which already wear some.

    Fisher's discriminant starts from the drawn glasses, and each round adds the wearers found so far.
    """
    mean, spread = plain.mean(0), plain.std(0) + 1e-3
    plain, drawn, wears = (plain - mean) / spread, (drawn - mean) / spread, np.zeros(len(plain), bool)
    for _ in range(8):
        bare, worn = plain[~wears], np.vstack([drawn[~wears], plain[wears]])
        scatter = np.cov(np.vstack([bare - bare.mean(0), worn - worn.mean(0)]).T) + 3 * np.eye(plain.shape[1])
        direction = np.linalg.solve(scatter, worn.mean(0) - bare.mean(0))
        # Nearer the bare faces than halfway, since real frames are often fainter than drawn ones.
        wears = plain @ direction > 0.6 * np.median(bare @ direction) + 0.4 * np.median(worn @ direction)
    return wears


@torch.no_grad()
def sort_faces(folder: FaceFolder, out: Path) -> None:
    """Copy each photo, without its metadata, to `out`'s glasses/, bare/ or left_out/."""
    device, network, rng = pick_device(), FrozenResNet(64), np.random.default_rng(0)
    network.load_pretrained(pretrained_state("resnet18"))
    freeze(network, device)
    features = {}
    for name in progress(folder.faces, "sorting"):
        try:
            face = folder.crop(name, SIZE)
        except NoFace:
            continue
        both = np.stack([x[eye_box(SIZE)] for x in (face, rendered(face, random_frame("train", rng), rng).image)])
        with autocast(device):
            levels = network.stages(to_float(torch.from_numpy(both).to(device)))[1:]
        features[name] = torch.cat([level.float().mean((2, 3)) for level in levels], 1).cpu().numpy()
    if len(features) < 20:
        raise WearlabError(f"{folder.root} has {len(features)} photos with a face. Give hundreds, or thousands.")
    wears = find_wearers(*np.stack(list(features.values()), 1))
    worn = "glasses" if wears.sum() >= LEAST_WEARERS else "left_out"
    places = {name: worn if found else "bare" for name, found in zip(features, wears)}
    draft = out.with_suffix(".part")
    with writing(out):
        shutil.rmtree(draft, ignore_errors=True)
        for place in ("glasses", "bare", "left_out"):
            (draft / place).mkdir(parents=True)
        for name, photo in folder.faces.items():
            Photo(photo.path).save(result_name(draft / places.get(name, "left_out") / name))
        draft.rename(out)


def sorted_out(data: Path, home: Path, lender: object, downloads: bool) -> Path:
    """Photos that lie directly in the folder are copied to `home`, as wearers and bare faces."""
    folder = FaceFolder.open(data)
    if not downloads or FaceFolder.recognises(folder.root):  # Sorting needs a pretrained network.
        return data
    out = home / f"sorted-{fingerprint(folder.files())[:10]}"
    with locked(out.with_suffix(".lock")):
        if not out.exists():
            sort_faces(folder, out)
    counts = ", ".join(f"{len(list_images(place))} in {place.name}/" for place in subfolders(out))
    print(f"Copied and sorted into {out}: {counts}. Move any that are misplaced, and repeat.", file=sys.stderr)
    return out
