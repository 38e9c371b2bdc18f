"""Building the pair set (the paper's Section 3): editors' glasses, overlays, and bare faces mapped to themselves.

Only the editors import torch, so that the processes that draw overlays start quickly and stay small.
"""

import os
import shutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np

from wearlab.glasses.data.folders import PAIR_LIST, PAIR_SET, FaceFolder, NoFace
from wearlab.glasses.geometry import eye_box
from wearlab.glasses.pairs import overlays
from wearlab.glasses.pairs.frames import random_frame
from wearlab.io.datasets import SPLITS
from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import FORMATS, read_json, write_json, write_text
from wearlab.io.images import list_images, read_rgb, write_image
from wearlab.io.progress import progress
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import to_csv
from wearlab.training.randomness import generator, shuffled

EDITORS = ("attgan", "stargan")
SOURCES = (*EDITORS, "flat", "rendered", "bold", "own_frames", "bare")
FOLDERS = ("glasses", "bare", "mask")
CHUNK = 128  # Pairs between two saves of progress.
LEAST_CHUNKS = 4  # For each process: fewer would not repay its start.
BYTES_A_PIXEL, BYTES_A_PAIR = 4, 19_000  # CelebA took 29, 84 and 256 kB a pair at 64, 128 and 256 pixels.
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


class Editors:
    def __init__(self, run: Run) -> None:
        from wearlab.nn.device import pick_device
        from wearlab.training.checkpoints import trained_network

        self.run, self.device = run, pick_device(run.config["trainer"]["accelerator"])
        self.networks = {
            name: [
                trained_network(need, "editor", self.device),
                trained_network(need, "critic", self.device, "critics"),
            ]
            for name, need in run.needs.items()
        }

    def edit(self, name: str, faces: np.ndarray) -> tuple[np.ndarray, list[bool]]:
        """uint8 BHWC faces with glasses, and whether the editor's own critic sees them: the judge never filters."""
        import torch

        from wearlab.glasses.pairs.editors import put_glasses_on
        from wearlab.nn.device import autocast
        from wearlab.nn.pixels import rescale, to_float, to_uint8

        (editor, critic), size = self.networks[name], self.run.needs[name].config["data"]["size"]
        with torch.no_grad(), autocast(self.device, self.run.config["trainer"]["precision"]):
            images = to_float(torch.from_numpy(faces).to(self.device))
            edited = put_glasses_on(editor, size, images, self.run.config["model"]["eyes_only"])
            wears = (critic(rescale(edited, (size, size)), edited.new_ones(len(edited), 1))[1] > 0).tolist()
        return to_uint8(edited).permute(0, 2, 3, 1).cpu().numpy(), wears


class PairBuilder:
    def __init__(self, run: Run) -> None:
        self.run, self.settings, self.size = run, run.config["model"], run.config["data"]["size"]
        if stray := sorted(self.settings["mix"].keys() - set(SOURCES)):
            raise unknown("source in model.mix", stray[0], SOURCES)
        self.faces = FaceFolder.open(run.config["data"]["root"])
        folder = run.config["files"]["frames"]
        self.own_frames = (
            {path.name: overlays.read_frame_picture(path) for path in list_images(Path(folder))} if folder else {}
        )
        if self.settings["mix"]["own_frames"] and not self.own_frames:
            raise WearlabError("model.mix.own_frames needs files.frames to name a folder of transparent PNG frames.")

    @cached_property
    def editors(self) -> Editors:
        return Editors(self.run)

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

    def draw(self, pairs: list[Pair]) -> tuple[list[Pair], dict[str, np.ndarray]]:
        """Write the overlays among these pairs. Returns them all, and the faces that are left for the editors."""
        left = {}
        for pair in pairs:
            try:
                face = self.faces.crop(pair.photo, self.size)
            except NoFace:
                pair.dropped = "no face found"
                continue
            if pair.source in EDITORS:
                left[pair.name] = face
            else:
                self.write(pair, face, self.overlay(pair, face))
        return pairs, left

    def edit(self, pairs: list[Pair], faces: dict[str, np.ndarray]) -> None:
        def keep(pair: Pair, image: np.ndarray, seen: bool) -> None:
            mask = overlays.changed_mask(image, faces[pair.name])
            if seen and (mask[eye_box(self.size)] > 0).mean() >= LEAST_CHANGE:
                self.write(pair, faces[pair.name], overlays.Overlay(image, mask))
            else:
                pair.dropped = "no glasses appeared"

        with ThreadPoolExecutor(joblib.cpu_count()) as writers:
            written = []
            for source in EDITORS:
                for group in batched((p for p in pairs if p.source == source and p.name in faces), 16, strict=False):
                    edited = self.editors.edit(source, np.stack([faces[pair.name] for pair in group]))
                    written += [writers.submit(keep, *result) for result in zip(group, *edited)]
            for future in written:
                future.result()

    def write(self, pair: Pair, face: np.ndarray, result: overlays.Overlay) -> None:
        for folder, picture in zip(FOLDERS, (result.image, face, result.mask)):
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

    def contact_sheet(self, kept: list[Pair], columns: int = 12) -> np.ndarray:
        """Two rows for each source, in the order of `made` in pair-set.json: with glasses, then without."""
        rows = []
        for source in sorted({pair.source for pair in kept}):
            names = [pair.name for pair in kept if pair.source == source][:columns]
            for folder in ("glasses", "bare"):
                row = np.hstack([read_rgb(self.run.folder / folder / f"{name}.png") for name in names])
                rows.append(np.pad(row, ((0, 0), (0, columns * self.size - row.shape[1]), (0, 0)), constant_values=255))
        return np.vstack(rows)


def bytes_needed(run: Run) -> int:
    """An estimate, from the settings alone, of the disk space that the rest of this pair set will take."""
    if (run.folder / PAIR_SET).exists():
        return 0
    pairs = run.config["budget"]["images"] + 2 * run.config["model"]["held_out"]
    return _bytes(run, max(pairs - CHUNK * len([*run.folder.glob("progress/*.json")]), 0))


def require_space(run: Run) -> None:
    """Before the editors train."""
    if not all(need.trained for need in run.needs.values()):
        _require_space(run, bytes_needed(run) // _bytes(run, 1))


def _bytes(run: Run, pairs: int) -> int:
    return round(pairs * (BYTES_A_PIXEL * run.config["data"]["size"] ** 2 + BYTES_A_PAIR))


def _require_space(run: Run, pairs: int) -> None:
    nearest = next(folder for folder in (run.folder, *run.folder.parents) if folder.exists())
    needed, free = _bytes(run, pairs), shutil.disk_usage(nearest).free
    said = f"{pairs} pairs need about {needed / 1e6:,.0f} MB in {run.folder}, where {free / 1e6:,.0f} MB are free."
    if needed > free:
        raise WearlabError(f"{said} Free some space, set runs= to another disk, or lower {run.name}:budget.images.")
    print(said, file=sys.stderr)


def _stored(run: Run, start: int, planned: list[Pair]) -> list[Pair] | None:
    """A chunk's pairs, if its record and its pictures are all there."""
    try:
        pairs = [Pair(**row) for row in read_json(run.folder / "progress" / f"{start}.json")]
        pictures = [run.folder / folder / f"{p.name}.png" for p in pairs if not p.dropped for folder in FOLDERS]
        whole = [p.name for p in pairs] == [p.name for p in planned] and all(path.stat().st_size for path in pictures)
    except OSError, TypeError, WearlabError:
        return None
    return pairs if whole else None


_worker: PairBuilder


def _start_worker(run: Run, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    global _worker
    threading.Thread(target=end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    _worker = PairBuilder(run)


def _draw_in_worker(pairs: list[Pair]) -> tuple[list[Pair], dict[str, np.ndarray]]:
    return _worker.draw(pairs)


def _drawn(builder: PairBuilder, chunks: list[list[Pair]]) -> Iterator[tuple[list[Pair], dict[str, np.ndarray]]]:
    """In order. Each pair's random draws follow from its name, so the number of processes changes nothing."""
    count = min(joblib.cpu_count(), len(chunks) // LEAST_CHUNKS)
    if count < 2:
        yield from map(builder.draw, chunks)
        return
    start = {"initializer": _start_worker, "initargs": (builder.run, os.getpid())}
    with joblib.Parallel(count, backend="loky", batch_size=1, **start) as pool:
        # In waves, or faces would pile up in memory while the editors work.
        for wave in batched(chunks, 2 * count, strict=False):
            yield from pool(map(joblib.delayed(_draw_in_worker), wave))


def build_pairs(run: Run) -> dict[str, Any]:
    import pandas as pd

    builder = PairBuilder(run)
    planned = builder.plan()
    chunks = {start: planned[start : start + CHUNK] for start in range(0, len(planned), CHUNK)}
    done = {start: pairs for start, chunk in chunks.items() if (pairs := _stored(run, start, chunk))}
    if left := {start: chunk for start, chunk in chunks.items() if start not in done}:
        _require_space(run, sum(map(len, left.values())))
    drawn = progress(_drawn(builder, [*left.values()]), "pairs", total=len(left), unit_scale=CHUNK)
    for (pairs, faces), start in zip(drawn, left):
        builder.edit(pairs, faces)
        write_json(run.folder / "progress" / f"{start}.json", [*map(asdict, pairs)])
        done[start] = pairs
    pairs = [pair for start in chunks for pair in done[start]]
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
