"""Scoring a remover: on synthetic pairs, on real wearers, and on real faces that had no glasses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor

from wearlab.glasses import faces
from wearlab.glasses.blocks import Translation
from wearlab.glasses.cgan.conditions import FairFace, condition_of
from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.data.paired import PairBatch, PairData
from wearlab.glasses.geometry import eye_region
from wearlab.glasses.scoring.identity import Identities
from wearlab.glasses.scoring.judge import BARE, DAMAGED, Judge
from wearlab.io.errors import WearlabError, listing
from wearlab.io.images import list_images, read_rgb, resize
from wearlab.io.runs import Run
from wearlab.metrics import pixel_classes
from wearlab.metrics.base import Mean, masked_mean
from wearlab.metrics.image import PSNR
from wearlab.metrics.scorer import Scorer, realism_scores
from wearlab.nn.pixels import dilate, rescale, show_mask, to_float, to_uint8
from wearlab.training.checkpoints import trained_network
from wearlab.training.scoring import Scoring, spread

Remover = Callable[[Sequence[str], Tensor], Translation]  # From names and faces.
IDENTITY = ("identity_similarity", "identity_distance")
WEARERS = "_wearers"
MOST_REAL = 2000  # Of each kind: the full CelebA has 19,000 bare test faces.


def change(output: Tensor, source: Tensor, where: Tensor | None = None) -> Tensor:
    """The mean absolute change, in levels of 255."""
    return masked_mean((to_uint8(output).float() - to_uint8(source)).abs(), where)


class RemovalScoring(Scoring):
    """Pictures are named `synthetic/NAME`, `real/NAME`, `bare/NAME` and `elsewhere/NAME`."""

    data: PairData
    pretrained = ("dinov2",)

    def _classifier(self, runs: Mapping[str, str], role: str) -> Any:
        return trained_network(runs[role], "classifier", self.device) if role in runs else None

    @cached_property
    def judge(self) -> Judge | None:
        return self._classifier(self.judges, "judge")

    @cached_property
    def grouper(self) -> FairFace | None:
        """It only breaks the scores down by group."""
        return None if self.quick else self._classifier(self.judges, "classifier")

    def system(self, networks: Mapping[str, Any]) -> Remover:
        classifier = None if self.data.conditions == "unknown" else self._classifier(self.data.needs, "classifier")

        def remove(names: Sequence[str], face: Tensor) -> Translation:
            condition = condition_of(classifier, face)
            # The control's labels belong to other faces at test, as they did in training.
            return networks["generator"](
                face, condition.roll(1, 0) if self.data.conditions == "shuffled" else condition
            )

        return remove

    def baseline(self) -> Remover:
        return lambda _, face: Translation(face)

    def outside(self, folder: Path) -> Remover:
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

        def read(names: Sequence[str], face: Tensor) -> Translation:
            return Translation(
                self.tensor([resize(read_rgb(files[name]), (face.shape[2], face.shape[3])) for name in names])
            )

        return read

    def tensor(self, pictures: list[np.ndarray]) -> Tensor:
        return to_float(torch.from_numpy(np.stack(pictures)).to(self.device))

    @cached_property
    def groups(self) -> dict[str, dict[str, tuple[FaceFolder, str]]]:
        """The real test photos. A paired folder's glasses may be synthetic, so they never count as real."""
        source, elsewhere = self.data.source, self.files.get("wearers")
        chosen = {"real": (source, [] if source.paired else source.names(self.split, True))}
        chosen["bare"] = (source, source.names(self.split, False))
        if elsewhere and self.split == "test":
            folder = FaceFolder.open(elsewhere)
            labelled = [name for name, face in folder.faces.items() if face.wears]
            chosen["elsewhere"] = (folder, labelled or list(folder.faces))
        return {
            group: {f"{group}/{Path(name).stem}": (folder, name) for name in names[:MOST_REAL]}
            for group, (folder, names) in chosen.items()
        }

    def real(self, group: str, most: int | None) -> Iterator[tuple[list[str], Tensor]]:
        for chunk in batched(list(self.groups.get(group, {}).items())[:most], self.data.held_out_batch, strict=False):
            crops = [folder.crop(photo, self.data.size) for _, (folder, photo) in chunk]
            yield [name for name, _ in chunk], self.tensor(crops)

    def remove(self, system: Remover, scorer: Scorer, names: list[str], face: Tensor, suffix: str | None) -> Tensor:
        """The results as they would be saved, after the judge has seen them for the scores with this suffix."""
        output = to_uint8(system(names, face).image) / 127.5 - 1
        if suffix is not None and self.judge:
            verdicts = self.judge.verdicts(output)
            scorer.add(f"removal_rate{suffix}", Mean, names, verdicts == BARE)
            scorer.add(f"damaged_rate{suffix}", Mean, names, verdicts == DAMAGED)
        if self.grouper:
            for labels, (attribute, words) in zip(
                self.grouper.labels(face).T.tolist(), self.grouper.vocabulary().items()
            ):
                scorer.notes[attribute] |= {name: words[label] for name, label in zip(names, labels)}
        self.save("inputs", names, to_uint8(face))
        self.save("outputs", names, to_uint8(output))
        return output

    def measure(self, system: Remover, scorer: Scorer, batch: PairBatch) -> None:
        names = [f"synthetic/{Path(name).stem}" for name in batch.names]
        output = self.remove(system, scorer, names, batch.source, "_synthetic")
        for suffix, mask in (("", None), ("_glasses", batch.mask > 0.5)):
            pair = to_uint8(output), to_uint8(batch.target), mask
            for name in pixel_classes.NAMES:
                scorer.add(name + suffix, partial(pixel_classes.PixelClassScore, name), names, *pair)
            scorer.add(f"psnr{suffix}", PSNR, names, *pair)
        outside = 1 - dilate(batch.mask, self.data.size // 16)  # Beyond the shadow too.
        scorer.add("change_outside_synthetic", Mean, names, change(output, batch.source, outside))

    def measure_rest(self, system: Remover, scorer: Scorer, most: int | None) -> None:
        scorer.record |= {"size": [self.data.size] * 2, "pairing": "synthetic pairs wear frame types kept for testing"}
        if self.judge:
            scorer.record["judge"] = Run.open(Path(self.judges["judge"])).metrics().get("scores")
        else:
            scorer.not_measured["removal_rate_synthetic"] = "The judge needs wearers to learn from."
        outside_eyes = torch.from_numpy(eye_region(self.data.size) == 0).to(self.device).expand(1, 1, -1, -1)
        identities = self.identities(scorer) if self.groups["real"] else None
        bare = self.bare_faces(scorer) if self.groups["real"] else {}
        for names, face in self.real("real", most):
            output = self.remove(system, scorer, names, face, "")
            if bare:
                sets = ([self.data.source.crop(bare[name][i], self.data.size) for name in names] for i in (0, 1))
                real, reference = (to_uint8(self.tensor(crops)) for crops in sets)
                scorer.realism(names, to_uint8(output), real, reference, WEARERS)
            scorer.add("change_outside", Mean, names, change(output, face, outside_eyes))
            if identities:
                pictures = to_uint8(output).permute(0, 2, 3, 1).contiguous().cpu().numpy()
                values = [
                    identities.compare(self.groups["real"][n][1], picture)[0] for n, picture in zip(names, pictures)
                ]
                for metric, column in zip(IDENTITY, torch.tensor(values).T):
                    scorer.add(metric, Mean, names, column)
        for names, face in self.real("bare", most):
            scorer.add("change_bare", Mean, names, change(self.remove(system, scorer, names, face, None), face))
        for names, face in self.real("elsewhere", most):
            self.remove(system, scorer, names, face, "_elsewhere")
        if not self.groups["real"]:
            reason = "The test split has no real wearers. Add some with scoring.files.wearers=DIR."
            on_wearers = ("removal_rate", "damaged_rate", "change_outside", *IDENTITY, *realism_scores(WEARERS))
            scorer.not_measured |= dict.fromkeys(on_wearers, reason)

    def bare_faces(self, scorer: Scorer) -> dict[str, tuple[str, str]]:
        """For each real wearer, two bare training faces: one for the floor of realism, and one for its reference."""
        if not scorer.dinov2(WEARERS):
            return {}
        if not (chosen := spread(self.data.source.names("train", False), 2 * len(self.groups["real"]))):
            reason = "They need twice as many bare training faces as test wearers."
            scorer.not_measured |= dict.fromkeys(realism_scores(WEARERS), reason)
        return dict(zip(self.groups["real"], zip(chosen[::2], chosen[1::2])))

    def identities(self, scorer: Scorer) -> Identities | None:
        if not self.downloads:
            scorer.not_measured |= dict.fromkeys(IDENTITY, "scale=tiny uses no pretrained networks.")
            return None
        recogniser = scorer.learned(IDENTITY, "dlib_recognition", faces.recogniser)
        return recogniser and Identities(recogniser, self.data.source, self.split)

    def panels(self, system: Remover, names: Sequence[str] | None, count: int) -> dict[str, Tensor]:
        known = {f"synthetic/{Path(name).stem}": name for name in self.data.samples(self.split).names}
        real = {**self.groups["real"], **self.groups.get("elsewhere", {})}
        if stray := [name for name in names or () if name not in known and name not in real]:
            raise WearlabError(f"No test picture is named {', '.join(stray)}. Take names from a run's per_image.csv.")
        paired = [name for name in names or () if name in known] or list(known)[:count]
        batch = next(self.data.batches(self.split, self.device, len(paired), [known[name] for name in paired]))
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
            panels |= {"real": face, "real_output": system(wearers, face).image}
        return panels
