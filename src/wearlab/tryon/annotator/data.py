"""The annotator's data: a try-on data set's photos, with street photos and garments at home where there are any."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from wearlab.io.images import read_thumbnail, resize
from wearlab.io.lists import read_rows
from wearlab.nn.pixels import to_float
from wearlab.training.augment import relight, swap_channels
from wearlab.training.batch import Batch
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import DataSettings, Folder, Raw
from wearlab.training.randomness import generator
from wearlab.tryon.annotator import scenes
from wearlab.tryon.annotator.teacher import taught_mask
from wearlab.tryon.data.home import HomeFolder
from wearlab.tryon.data.module import TryOnData, mirrored
from wearlab.tryon.data.street import Seen, StreetFolder
from wearlab.tryon.data.viton import NEAREST

# Shares of the training pictures. Where street or home photos are absent, others stand in.
MIX = {"studio": 0.33, "street": 0.33, "shop": 0.11, "home": 0.21, "nobody": 0.02}
STAND_INS = {"street": "studio", "home": "shop"}


@dataclass
class LabelBatch(Batch):
    photo: Tensor  # B3HW
    parse: Tensor  # BHW indices
    parts: Tensor
    seen: Tensor  # BHW: a street map's groups, or `scenes.EXACT` where the two above hold.
    garment_mask: Tensor  # B1HW
    pose: Tensor
    kind: Tensor  # B each, as in a `Scene`.
    turn: Tensor
    masked: Tensor
    posed: Tensor
    garment: Tensor | None  # Outside training: the flat garments, which `garment_mask` then describes.


class AnnotationData(TryOnData):
    default_layout = "tryon.with_everyday"

    def __init__(
        self, held_out: Folder | None = None, teacher: str | None = None, **data: Unpack[DataSettings]
    ) -> None:
        """`held_out` lists training photos to leave out and score apart, such as those with official labels.

        `teacher` names the pretrained file that masks garments at home. Without one they teach only their classes.
        """
        super().__init__(**data)
        self.listed, self.teacher = held_out, teacher

    def held_out(self) -> list[str]:
        stems = {Path(cell).stem for _, cells in read_rows(Path(self.listed)) for cell in cells} if self.listed else ()
        names = (*self.source.names("train"), *self.source.names("val"))
        return [name for name in names if Path(name).name in stems]

    def test_key(self) -> list[object]:
        return [self.size, self.held_out()]

    def read(self, split: str) -> Samples:
        held_out = self.held_out()
        names = held_out if split == "held_out" else [name for name in self.source.names(split) if name not in held_out]
        return self.cached(split, names, self.decode, self.size)

    def decode(self, name: str) -> Arrays:
        return self.source.read(name, tuple(self.size))

    @cached_property
    def street(self) -> StreetFolder | None:
        return StreetFolder.if_present(self.root)

    @cached_property
    def home(self) -> HomeFolder | None:
        return HomeFolder.if_present(self.root)

    @cached_property
    def everyday(self) -> dict[str, Samples]:
        """Their training splits."""
        sources = {"street": (self.street, self.decode_street), "home": (self.home, self.decode_home)}
        return {
            place: self.cached("train", names, decode, self.size, self.teacher)
            for place, (folder, decode) in sources.items()
            if folder and (names := folder.names("train"))
        }

    def decode_street(self, name: str) -> Arrays:
        assert self.street
        photo, seen = self.street.read(name)
        size = (self.size[0] * 9 // 4, self.size[0] * 3 // 2)  # At which a figure's upper half fills a frame.
        return {"photo": resize(photo, size), "seen": resize(seen, size, NEAREST)}

    def decode_home(self, name: str) -> Arrays:
        assert self.home
        garment, size = self.home.garments[name], (self.size[0], self.size[1])
        mask = taught_mask(garment.path, self.teacher) if self.teacher else np.zeros(size, np.uint8)
        photo = read_thumbnail(garment.path, size)
        return {"photo": photo, "mask": resize(mask, size, NEAREST), "kind": np.array([garment.kind])}

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            len(self.everyday)  # Decoded now, so that a bad photo is named before the first step.

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        samples = [
            self.scene({field: array[i] for field, array in raw.items()}, generator(self.seed, at, "scene")).arrays()
            for i, at in enumerate(positions)
        ]
        return {field: np.stack([sample[field] for sample in samples]) for field in samples[0]}

    def scene(self, sample: Arrays, rng: np.random.Generator) -> scenes.Scene:
        size = (self.size[0], self.size[1])

        def one(place: str) -> Arrays:
            samples = self.everyday[place]
            return {field: array[0] for field, array in samples.take([int(rng.integers(len(samples)))]).items()}

        def behind(place: str) -> np.ndarray:
            if place in self.everyday and rng.random() < 0.8:
                other = one(place)
                if (subject := other["seen"] != Seen.BACKGROUND if place == "street" else other["mask"] > 0).any():
                    rows = np.s_[: round(subject.shape[1] / 0.75)]
                    return resize(scenes.emptied(other["photo"][rows], subject[rows]), size)
            return scenes.drawn_backdrop(size, sample["garment"], rng)

        form = str(rng.choice(list(MIX), p=np.divide(list(MIX.values()), sum(MIX.values()))))
        white = np.full_like(sample["garment"], 255)
        match form if form in self.everyday else STAND_INS.get(form, form):
            case "studio":
                return scenes.studio_person(sample, behind("street"), rng)
            case "street":
                return scenes.street_person(**one("street"), size=size, rng=rng)
            case "shop":
                floor = None if (draw := rng.random()) < 0.35 else white if draw < 0.42 else behind("home")
                return scenes.flat_garment(sample["garment"], sample["garment_mask"], 0, floor, rng)
            case "home":  # On white too, or only tops would ever be seen there.
                garment = one("home")
                floor = None if (draw := rng.random()) < 0.65 else white if draw < 0.85 else behind("home")
                return scenes.flat_garment(garment["photo"], garment["mask"], int(garment["kind"][0]), floor, rng)
        return scenes.Scene(behind(str(rng.choice(["street", "home"]))), pose=scenes.NOBODY)

    def batch(self, raw: Raw) -> LabelBatch:  # type: ignore[override]
        draws, count = raw.get("draws"), len(raw["person"])
        facts = raw.get("facts", raw["person"].new_ones((count, 4), dtype=torch.long))
        kind, turn, masked, posed = facts.unbind(1)
        if "facts" not in raw:
            kind = turn = torch.full_like(kind, scenes.UNKNOWN)
        raw = raw if draws is None else mirrored(raw, draws[:, 0] < 0.5)
        photo = to_float(raw["person"])
        if draws is not None:
            turn = torch.where((draws[:, 0] < 0.5) & (turn > 0), 4 - turn, turn)
            # So few garments would be told apart by their colours.
            recoloured = (kind != scenes.UNKNOWN)[:, None, None, None] * 1.0
            photo = relight(torch.lerp(photo, swap_channels(photo, draws[:, 5]), recoloured), draws[:, 1:5])
        seen = raw.get("seen", torch.full_like(raw["parse"], scenes.EXACT))
        maps = (raw["parse"].to(torch.long), raw["parts"].to(torch.long), seen.to(torch.long))
        mask, garment = raw["garment_mask"][:, None] / 255, to_float(raw["garment"]) if "garment" in raw else None
        return LabelBatch(photo, maps[0], maps[1], maps[2], mask, raw["pose"], kind, turn, masked, posed, garment)
