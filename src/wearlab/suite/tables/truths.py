"""Folders of outputs against a folder of truths, paired by name. It needs no data set and no run."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

import wearlab.metrics
from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import cache_dir, digest, file_digest
from wearlab.io.images import list_images, read_rgb, resize
from wearlab.io.progress import progress
from wearlab.metrics.protocols import protocol
from wearlab.suite.tables import stored
from wearlab.suite.tables.outside import as_argument, contents, labelled_folder
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.spec import Figure, RowSpec, TableSpec

METRICS = ["ssim", "psnr", "lpips", "fid", "kid"]
SMALLEST = 32  # Pixels a side: LPIPS's networks halve a picture up to five times.
SHAPE_SLACK = 0.05  # Of the ratio of the sides, for systems that round them to multiples of 16 or so.


def _by_name(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise WearlabError(f"The folder {folder} does not exist. Check the path.")
    found: dict[str, Path] = {}
    for path in list_images(folder, recursive=True):
        if (other := found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
            raise WearlabError(f"{other} and {path} have one name, so they cannot be paired. Remove one.")
    if not found:
        raise WearlabError(f"{folder} holds no images. Check the path.")
    return found


class Pairs:
    """Each truth with the output of its name and subfolder, whatever their suffixes."""

    def __init__(self, outputs: Path, truth: Path, protocol_name: str, download: bool) -> None:
        self.folder, self.truth, self.protocol, self.download = outputs, truth, protocol_name, download
        self.filter = Image.Resampling[protocol(protocol_name).resize_filter.upper()]
        self.outputs, self.truths = _by_name(outputs), _by_name(truth)
        faults = [f"missing: {name}" for name in self.truths if name not in self.outputs]
        faults += [f"extra: {path}" for name, path in self.outputs.items() if name not in self.truths]
        if faults:
            raise WearlabError(
                f"{outputs} must hold one image for each in {truth}, under the same name, and no others."
                f"{listing(faults, 50)}"
            )

    def read(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The output at the truth's size, and the truth."""
        output, truth = read_rgb(self.outputs[name]), read_rgb(self.truths[name])
        (height, width), (own_height, own_width) = truth.shape[:2], output.shape[:2]
        if min(height, width) < SMALLEST:
            raise WearlabError(f"{self.truths[name]} is too small to score. Give {SMALLEST} pixels a side or more.")
        if abs(own_width * height / (own_height * width) - 1) > SHAPE_SLACK:
            raise WearlabError(
                f"{self.outputs[name]} is {own_width}×{own_height}, another shape than {self.truths[name]} at "
                f"{width}×{height}. Crop or resize them alike."
            )
        return resize(output, (height, width), self.filter), truth

    def pictures(self, names: tuple[str, ...], count: int) -> dict[str, list[np.ndarray]]:
        outputs, truths = zip(*map(self.read, names or list(self.truths)[:count]))
        return {"output": list(outputs), "truth": list(truths)}

    def score(self) -> stored.Result:
        import torch

        from wearlab.metrics.scorer import Scorer
        from wearlab.nn.device import pick_device

        scorer, sizes = Scorer(self.protocol, pick_device("auto"), self.download), set()
        with torch.no_grad():
            for name in progress(self.truths, "scoring"):  # One at a time, since their sizes may differ.
                output, truth = (torch.from_numpy(p).permute(2, 0, 1)[None].to(scorer.device) for p in self.read(name))
                scorer.paired([name], output, truth)
                scorer.unpaired([name], output, truth)
                sizes.add(truth.shape)
        scorer.record |= {"pairing": "by name"} | ({"size": "each truth's own"} if len(sizes) > 1 else {})
        scores = scorer.scores()
        about = {**scorer.describe(), "split": "test", "data": {"origin": self.truth.resolve().name}}
        return {"scores": scores, "baseline": {}, "protocol": about}, scorer.per_image()


class Truths(Comparison):
    """A table of LABEL=FOLDER entries, in which each is compared with the first."""

    def __init__(self, entries: Sequence[str], truth: Path, protocol_name: str, download: bool) -> None:
        folders = [labelled_folder(entry) for entry in entries]
        labels = [label for label, _ in folders]
        if len(set(labels)) < len(labels):
            raise WearlabError(f"Two systems are labelled '{max(labels, key=labels.count)}'. Give LABEL=FOLDER.")
        self.pairs = [Pairs(folder, truth, protocol_name, download) for _, folder in folders]
        options = ["--truth", as_argument(truth), "--protocol", protocol_name, *["--scale", "tiny"] * (not download)]
        rows = [
            Row(
                RowSpec(label, ablates=None if label == labels[0] else labels[0]),
                outside=folder,
                commands=[shlex.join(["wearlab", "score", as_argument(folder), *options])],
            )
            for label, folder in folders
        ]
        figures = [
            Figure("Outputs beside the truth", context=["truth"], panels=["output"]),
            Figure("Best and worst cases by SSIM", "extremes", ["truth"], ["output"], metric="ssim"),
        ]
        spec = TableSpec("scores", "Scores against the truth", [row.spec for row in rows], METRICS, figures=figures)
        super().__init__(spec, rows, {"origin": truth.resolve().name})

    def complete(self) -> None:
        code = [Path(__file__), *sorted(Path(wearlab.metrics.__file__).parent.rglob("*.py"))]
        shared = [contents(self.pairs[0].truth), self.data, [file_digest(path) for path in code]]
        for row, pairs in zip(self.rows, self.pairs):
            key = [shared, contents(pairs.folder), asdict(protocol(pairs.protocol)), pairs.download]
            row.results = [stored.scored(cache_dir() / "scores" / digest(key)[:24], pairs.score)]
            row.pictures = pairs.pictures
