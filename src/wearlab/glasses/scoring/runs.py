"""Scoring a remover: on synthetic pairs, on real wearers, and on real faces that had no glasses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from matplotlib import colormaps
from torch import Tensor

from wearlab.glasses import faces
from wearlab.glasses.blocks import Translation
from wearlab.glasses.cgan.conditions import FairFace, condition_network, condition_of
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.geometry import eye_region
from wearlab.glasses.scoring.judge import BARE, DAMAGED, Judge
from wearlab.io.errors import WearlabError, listing
from wearlab.io.images import list_images, read_rgb, resize
from wearlab.metrics import pixel_classes
from wearlab.metrics.base import Mean, masked_mean
from wearlab.metrics.image import PSNR
from wearlab.metrics.scorer import Scorer
from wearlab.nn.pixels import dilate, rescale, show_mask, to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.evaluation import Evaluation

System = Callable[[list[str], Tensor], Translation]  # From names and faces.
IDENTITY = ("identity_similarity", "identity_distance")
MOST_REAL = 2000  # Of each kind: the full CelebA has 19,000 bare test faces.


def change(output: Tensor, source: Tensor, where: Tensor | None = None) -> Tensor:
    """The mean absolute change, in levels of 255."""
    return masked_mean((to_uint8(output).float() - to_uint8(source)).abs(), where)


class RemovalEvaluation(Evaluation):
    """Pictures are named `synthetic/NAME`, `real/NAME`, `bare/NAME` and `elsewhere/NAME`."""

    @cached_property
    def judge(self) -> Judge | None:
        run = self.run.judges.get("judge")
        return trained_network(run, "classifier", self.device) if run else None

    def classifier(self, runs: dict[str, Any]) -> FairFace | None:
        return condition_network(runs["classifier"], self.device) if "classifier" in runs else None

    def system(self) -> System:
        generator, classifier = trained_network(self.run, "generator", self.device), self.classifier(self.run.needs)

        def remove(names: list[str], face: Tensor) -> Translation:
            condition = condition_of(classifier, face)
            # The control's labels belong to other faces at test, as they did in training.
            return generator(
                face, condition.roll(1, 0) if self.data.settings["conditions"] == "shuffled" else condition
            )

        return remove

    def baseline(self) -> System:
        return lambda _, face: Translation(face)

    def outside(self, folder: Path) -> System:
        """It holds the outputs for the `inputs/` that `wearlab evaluate --save-images` writes, under the same names."""
        paths = list_images(folder, recursive=True)
        files = {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}
        wanted = {f"synthetic/{Path(name).stem}" for name in self.data.samples(self.split).names}
        wanted |= {name for group in self.groups.values() for name in group}
        faults = [f"missing: {name}" for name in sorted(wanted - files.keys())]
        faults += [f"extra: {path}" for name, path in files.items() if name not in wanted]
        if faults:
            raise WearlabError(
                f"{folder} must hold one output for each picture in the inputs/ that `wearlab evaluate RUN "
                f"--save-images DIR` writes, under the same name.{listing(faults, 50)}"
            )

        def read(names: list[str], face: Tensor) -> Translation:
            return Translation(
                self.tensor([resize(read_rgb(files[name]), (face.shape[2], face.shape[3])) for name in names])
            )

        return read

    def tensor(self, pictures: list[np.ndarray]) -> Tensor:
        return to_float(torch.from_numpy(np.stack(pictures)).to(self.device))

    @cached_property
    def groups(self) -> dict[str, dict[str, tuple[FaceFolder, str]]]:
        """The real test photos. A paired folder's glasses may be synthetic, so they never count as real."""
        source, elsewhere = self.data.source, self.settings["files"]["wearers"]
        chosen = {"real": (source, [] if source.paired else source.names(self.split, True))}
        chosen["bare"] = (source, source.names(self.split, False))
        if elsewhere:
            folder = FaceFolder.open(elsewhere)
            labelled = [name for name, face in folder.faces.items() if face.wears]
            chosen["elsewhere"] = (folder, labelled or list(folder.faces))
        return {
            group: {f"{group}/{Path(name).stem}": (folder, name) for name in names[:MOST_REAL]}
            for group, (folder, names) in chosen.items()
        }

    def real(self, group: str, names: Sequence[str] | None = None) -> Iterator[tuple[list[str], Tensor]]:
        names = list(self.groups[group]) if names is None else names
        for start in range(0, len(names), 16):
            chunk = list(names[start : start + 16])
            located = [self.groups[group][name] for name in chunk]
            yield chunk, self.tensor([folder.crop(name, self.data.settings["size"]) for folder, name in located])

    def measure(self, system: System, scorer: Scorer) -> None:
        size, classifier = self.data.settings["size"], self.classifier(self.run.judges)
        scorer.record |= {"size": [size, size], "pairing": "synthetic pairs wear frame types kept for testing"}
        if self.judge:
            scorer.record["judge"] = self.run.judges["judge"].metrics().get("scores")
        else:
            scorer.not_measured["removal_rate_synthetic"] = "The judge needs wearers to learn from."
        outside_eyes = torch.from_numpy(eye_region(size) == 0).to(self.device).expand(1, 1, -1, -1)

        def removed(names: list[str], face: Tensor, suffix: str | None) -> Tensor:
            with self.autocast():
                output = to_uint8(system(names, face).image) / 127.5 - 1
                if suffix is not None and self.judge:
                    verdicts = self.judge.verdicts(output)
                    scorer.add(f"removal_rate{suffix}", Mean, names, verdicts == BARE)
                    scorer.add(f"damaged_rate{suffix}", Mean, names, verdicts == DAMAGED)
                if classifier:
                    for labels, (attribute, words) in zip(classifier.labels(face).T, classifier.vocabulary().items()):
                        scorer.notes[attribute] |= {name: words[label] for name, label in zip(names, labels)}
            self.save("inputs", names, to_uint8(face))
            self.save("outputs", names, to_uint8(output))
            return output

        for names, batch in self.data.batches(self.split, self.device, 16):
            names = [f"synthetic/{Path(name).stem}" for name in names]
            output = removed(names, batch.source, "_synthetic")
            for suffix, mask in (("", None), ("_glasses", batch.mask > 0.5)):
                pair = to_uint8(output), to_uint8(batch.target), mask
                for name in pixel_classes.NAMES:
                    scorer.add(name + suffix, partial(pixel_classes.PixelClassScore, name), names, *pair)
                scorer.add(f"psnr{suffix}", PSNR, names, *pair)
            outside = 1 - dilate(batch.mask, size // 16)  # Beyond the shadow too.
            scorer.add("change_outside_synthetic", Mean, names, change(output, batch.source, outside))
        for names, face in self.real("real"):
            output = removed(names, face, "")
            scorer.add("change_outside", Mean, names, change(output, face, outside_eyes))
            self.measure_identity(scorer, names, output)
        for names, face in self.real("bare"):
            scorer.add("change_bare", Mean, names, change(removed(names, face, None), face))
        for names, face in self.real("elsewhere") if "elsewhere" in self.groups else ():
            removed(names, face, "_elsewhere")
        if not self.groups["real"]:
            reason = "The test split has no real wearers. Add some with files.wearers=DIR."
            scorer.not_measured |= dict.fromkeys(("removal_rate", "damaged_rate", "change_outside", *IDENTITY), reason)

    @cached_property
    def bare_photos(self) -> dict[str, list[str]]:
        by_identity = defaultdict(list)
        for name in self.data.source.names(self.split, False):
            by_identity[self.data.source.faces[name].identity].append(name)
        return by_identity

    def measure_identity(self, scorer: Scorer, names: list[str], output: Tensor) -> None:
        """Against the mean of the same person's bare photos; wearers who have none are left out."""
        if not self.run.config["scale"]["downloads"]:
            scorer.not_measured |= dict.fromkeys(IDENTITY, "scale=tiny uses no pretrained networks.")
            return
        model = scorer.learned(IDENTITY, "dlib_recognition", faces.recogniser)
        if model is None:
            return
        values = torch.full((2, len(names)), torch.nan)
        for i, picture in enumerate(to_uint8(output).permute(0, 2, 3, 1).contiguous().cpu().numpy()):
            folder, name = self.groups["real"][names[i]]
            if others := self.bare_photos.get(folder.faces[name].identity, [])[:5]:
                code = torch.from_numpy(faces.identity_code(model, picture))
                bare = torch.from_numpy(np.mean([faces.identity_code(model, folder.crop(n, 128)) for n in others], 0))
                values[:, i] = torch.stack([F.cosine_similarity(code, bare, 0), (code - bare).norm()])
        for metric, row in zip(IDENTITY, values):
            scorer.add(metric, Mean, names, row)

    def panels(self, system: System, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        known = {f"synthetic/{Path(name).stem}": name for name in self.data.samples(self.split).names}
        real = {**self.groups["real"], **self.groups.get("elsewhere", {})}
        if stray := [name for name in names or () if name not in known and name not in real]:
            raise WearlabError(f"No test picture is named {', '.join(stray)}. Take names from a run's per_image.csv.")
        paired = [name for name in names or () if name in known] or list(known)[:count]
        _, batch = next(self.data.batches(self.split, self.device, len(paired), [known[name] for name in paired]))
        with self.autocast():
            result = system(paired, batch.source)
        wrong = (to_uint8(result.image).int() - to_uint8(batch.target)).abs().amax(
            1, keepdim=True
        ) > pixel_classes.TOLERANCE
        panels = {
            "source": batch.source,
            "target": batch.target,
            "output": result.image,
            "difference": show_mask(wrong),
        }
        if result.heatmap is not None:
            heat = rescale(result.heatmap.float(), batch.source.shape[-2:])[:, 0]
            low, high = heat.amin((1, 2), keepdim=True), heat.amax((1, 2), keepdim=True)
            colours = colormaps["inferno"](((heat - low) / (high - low + 1e-6)).cpu().numpy(), bytes=True)[..., :3]
            panels["cam"] = torch.lerp(batch.source, self.tensor(list(colours)), 0.65)
        if wearers := [name for name in names or () if name in real] or list(real)[:count]:
            face = self.tensor([real[name][0].crop(real[name][1], batch.source.shape[-1]) for name in wearers])
            with self.autocast():
                panels |= {"real": face, "real_output": system(wearers, face).image}
        return panels
