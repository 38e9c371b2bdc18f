"""Scoring a glasses model file as users run it: whole photos in, with its own detector choosing whom to edit."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wearlab.glasses import faces
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.geometry import align
from wearlab.glasses.lenses import dark_lenses
from wearlab.glasses.scoring.identity import SIZE, Identities
from wearlab.glasses.scoring.judge import BARE, DAMAGED
from wearlab.glasses.scoring.runs import MOST_REAL
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.images import read_rgb
from wearlab.io.outputs import Outputs
from wearlab.io.progress import progress
from wearlab.io.runs import Run
from wearlab.metrics.base import Mean
from wearlab.metrics.scorer import Scorer
from wearlab.nn.device import exact
from wearlab.nn.pixels import to_float
from wearlab.training.checkpoints import trained_network


def score_photos(
    model: Callable[..., Image.Image],
    root: str | None,
    split: str,
    scorer: Scorer,
    save_to: Outputs | None,
    judges: Mapping[str, Run],
) -> None:
    """A photo in which the model finds no face counts as returned unchanged."""
    if "judge" not in judges:
        raise WearlabError(f"{root} has no wearers to score on. Give CelebA, or glasses/ beside bare/.")
    networks = {role: trained_network(run, "classifier", scorer.device) for role, run in judges.items()}
    data, judge, classifier = FaceFolder.open(root), networks["judge"], networks.get("classifier")
    identity = ["identity_distance", "identity_distance_input"]
    recogniser = scorer.learned(identity, "dlib_recognition", lambda: faces.recogniser(scorer.download))
    identities = recogniser and Identities(recogniser, data, split)
    for name in progress([*data.names(split, True)[:MOST_REAL], *data.names(split, False)[:MOST_REAL]], "scoring"):
        face = data.faces[name]
        result = photo = read_rgb(face.path)
        try:
            result = read_rgb(model(face.path))
        except Unavailable:
            raise
        except WearlabError:
            pass
        values: dict[str, float] = {"bare_untouched": np.array_equal(result, photo)}
        if face.wears:
            eyes = data.eyes(face, photo)
            before, after = (align(picture, eyes, SIZE) for picture in (photo, result))
            pair = to_float(torch.from_numpy(np.stack([before, after])).to(scorer.device))
            with exact(scorer.device):
                verdict = int(judge.verdicts(pair[1:]))
                groups = zip(classifier.labels(pair[:1])[0], classifier.vocabulary().items()) if classifier else ()
            for label, (attribute, words) in groups:
                scorer.notes[attribute][name] = words[label]
            scorer.notes["lenses"][name] = lenses = "dark" if dark_lenses(before) else "clear"
            values = dict.fromkeys(("removal_rate", f"removal_rate_{lenses}"), verdict == BARE)
            values["damaged_rate"] = verdict == DAMAGED
            if identities:
                values |= {metric: far for metric, (_, far) in zip(identity, identities.compare(name, after, before))}
            if save_to:
                save_to.write_png(f"{Path(name).stem}.png", result)
        for metric, value in values.items():
            scorer.add(metric, Mean, [name], torch.tensor([value]))
