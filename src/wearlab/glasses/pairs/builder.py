"""Building the pair set (the paper's Section 3): editors' glasses, overlays, and bare faces mapped to themselves."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from wearlab.glasses.data.folders import PAIR_LIST, PAIR_SET, FaceFolder, NoFace
from wearlab.glasses.geometry import eye_box
from wearlab.glasses.pairs import overlays
from wearlab.glasses.pairs.editors import put_glasses_on
from wearlab.glasses.pairs.frames import random_frame
from wearlab.io.datasets import SPLITS
from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import FORMATS, read_json, write_json, write_text
from wearlab.io.images import list_images, read_rgb, write_image
from wearlab.io.progress import progress
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import to_csv
from wearlab.nn.device import autocast, pick_device
from wearlab.nn.pixels import rescale, to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.randomness import generator, shuffled

EDITORS = ("attgan", "stargan")
SOURCES = (*EDITORS, "flat", "rendered", "bold", "own_frames", "bare")
CHUNK = 128  # Pairs between two saves of progress.
LEAST_CHANGE = 0.03  # The share of the eye box that an editor must change for glasses to have appeared.


@dataclass
class Pair:
    name: str
    split: str
    source: str
    photo: str
    identity: str
    frame: str = ""
    dropped: str = ""


def apportion(mix: dict[str, float], count: int) -> list[str]:
    """`count` sources in these proportions, interleaved so that any stretch of them holds the mix too."""
    total, made, sources = sum(mix.values()), Counter[str](), []
    if not total:
        raise WearlabError("Every share in model.mix is 0. Raise at least one.")
    for index in range(1, count + 1):
        sources.append(max(mix, key=lambda source: mix[source] / total * index - made[source] if mix[source] else -1))
        made[sources[-1]] += 1
    return sources


class PairBuilder:
    def __init__(self, run: Run) -> None:
        self.run, self.settings, self.size = run, run.config["model"], run.config["data"]["size"]
        if stray := sorted(self.settings["mix"].keys() - set(SOURCES)):
            raise unknown("source in model.mix", stray[0], SOURCES)
        self.faces = FaceFolder.open(run.config["data"]["root"])
        self.device = pick_device(run.config["trainer"]["accelerator"])
        self.editors = {
            name: [
                trained_network(need, "editor", self.device),
                trained_network(need, "critic", self.device, "critics"),
            ]
            for name, need in run.needs.items()
        }
        folder = run.config["files"]["frames"]
        self.own_frames = (
            {path.name: overlays.read_frame_picture(path) for path in list_images(Path(folder))} if folder else {}
        )
        if self.settings["mix"]["own_frames"] and not self.own_frames:
            raise WearlabError("model.mix.own_frames needs files.frames to name a folder of transparent PNG frames.")

    def plan(self) -> list[Pair]:
        """Faces are split before synthesis. Held-out pairs are overlays whatever the mix, so all rows share them."""
        pairs = []
        for split in SPLITS:
            names = self.faces.names(split, wears=False)
            if split == "train":
                names = self.like_wearers(names) if self.settings["like_wearers"] else names
                sources = apportion(self.settings["mix"], self.run.config["budget"]["images"]) if names else []
            else:
                sources = apportion({"flat": 1, "rendered": 1}, min(len(names), self.settings["held_out"]))
            order = shuffled(0, range(len(sources)), len(names), split)
            for index, (source, at) in enumerate(zip(sources, order)):
                pairs.append(
                    Pair(f"{split}-{index:06d}", split, source, names[at], self.faces.faces[names[at]].identity)
                )
        if not pairs:
            raise WearlabError(f"{self.faces.root} holds no bare faces to put glasses on. Give a folder that does.")
        return pairs

    def like_wearers(self, bare: list[str]) -> list[str]:
        """Repeat the bare faces that look like the wearers: CelebA's are mostly older men, its others young women."""
        faces = self.faces.faces
        wearers = Counter(faces[name].looks for name in self.faces.names("train", wears=True))
        others = Counter(faces[name].looks for name in bare)
        ratios = {looks: wearers[looks] / max(wearers.total(), 1) / (n / len(bare)) for looks, n in others.items()}
        return [name for name in bare for _ in range(1 + min(round(4 * ratios[faces[name].looks]), 15))]

    def make(self, pairs: list[Pair]) -> None:
        bare = {}
        for pair in pairs:
            try:
                bare[pair.name] = self.faces.crop(pair.photo, self.size)
            except NoFace:
                pair.dropped = "no face found"
        for source in {pair.source for pair in pairs}:
            chosen = [pair for pair in pairs if pair.source == source and not pair.dropped]
            for start in range(0, len(chosen), 16):
                group = chosen[start : start + 16]
                faces = [bare[pair.name] for pair in group]
                made = (
                    self.edit(group, faces) if source in EDITORS else [*map(self.overlay, group, faces, strict=False)]
                )
                for pair, face, result in zip(group, faces, made):
                    for folder, picture in (("glasses", result.image), ("bare", face), ("mask", result.mask)):
                        if not pair.dropped:
                            write_image(self.run.folder / folder / f"{pair.name}.png", picture)

    def overlay(self, pair: Pair, face: np.ndarray) -> overlays.Overlay:
        rng = generator(self.run.config["seed"] if pair.split == "train" else 0, 0, pair.name)
        if pair.source == "bare":
            return overlays.Overlay(face, np.zeros(face.shape[:2], np.uint8))
        if pair.source == "own_frames":
            pair.frame = str(rng.choice(list(self.own_frames)))
            return overlays.pasted(face, self.own_frames[pair.frame], rng)
        frame = random_frame(pair.split, rng)
        pair.frame = str(frame)
        if pair.source == "flat":
            return overlays.flat(face, frame, rng)
        return overlays.rendered(face, frame, rng, bold=pair.source == "bold")

    @torch.no_grad()
    def edit(self, pairs: list[Pair], faces: list[np.ndarray]) -> list[overlays.Overlay]:
        """The editor's own critic says whether glasses appeared: the judge never filters data."""
        editor, critic = self.editors[pairs[0].source]
        size = self.run.needs[pairs[0].source].config["data"]["size"]
        with autocast(self.device, self.run.config["trainer"]["precision"]):
            images = to_float(torch.from_numpy(np.stack(faces)).to(self.device))
            edited = put_glasses_on(editor, size, images, self.settings["eyes_only"])
            wears = (critic(rescale(edited, (size, size)), edited.new_ones(len(edited), 1))[1] > 0).tolist()
        made = []
        for pair, face, image, seen in zip(pairs, faces, to_uint8(edited).permute(0, 2, 3, 1).cpu().numpy(), wears):
            made.append(overlays.Overlay(image, overlays.changed_mask(image, face)))
            if not seen or (made[-1].mask[eye_box(self.size)] > 0).mean() < LEAST_CHANGE:
                pair.dropped = "no glasses appeared"
        return made

    def contact_sheet(self, kept: list[Pair], columns: int = 12) -> np.ndarray:
        """Two rows for each source, in the order of `made` in pair-set.json: with glasses, then without."""
        rows = []
        for source in sorted({pair.source for pair in kept}):
            names = [pair.name for pair in kept if pair.source == source][:columns]
            for folder in ("glasses", "bare"):
                row = np.hstack([read_rgb(self.run.folder / folder / f"{name}.png") for name in names])
                rows.append(np.pad(row, ((0, 0), (0, columns * self.size - row.shape[1]), (0, 0)), constant_values=255))
        return np.vstack(rows)


def build_pairs(run: Run) -> dict[str, Any]:
    builder = PairBuilder(run)
    planned, pairs = builder.plan(), []
    for start in progress(range(0, len(planned), CHUNK), "pairs", unit_scale=CHUNK):
        record = run.folder / "progress" / f"{start}.json"
        if not record.exists():
            builder.make(planned[start : start + CHUNK])
            write_json(record, [asdict(pair) for pair in planned[start : start + CHUNK]])
        pairs += [Pair(**row) for row in read_json(record)]
    kept = [pair for pair in pairs if not pair.dropped]
    if not kept:
        raise WearlabError(f"Every pair was dropped ({pairs[0].dropped}). Check the photos in {builder.faces.root}.")
    table = pd.DataFrame(map(asdict, pairs))
    write_text(run.folder / PAIR_LIST, to_csv(table[table["dropped"] == ""].drop(columns="dropped")))
    write_text(run.folder / "dropped.csv", to_csv(table[table["dropped"] != ""]))
    write_image(run.folder / "contact-sheet.png", builder.contact_sheet(kept))
    summary = {
        "made": dict(sorted(Counter(pair.source for pair in kept).items())),
        "splits": dict(Counter(pair.split for pair in kept)),
        "dropped": dict(Counter(f"{pair.source}: {pair.dropped}" for pair in pairs if pair.dropped)),
    }
    write_json(run.folder / PAIR_SET, {"format": FORMATS["pair set"], **summary})
    return summary
