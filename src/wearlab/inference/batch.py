"""Many photos: which output each gets, and a loop that outlives one bad file."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.images import check_image, search_folder
from wearlab.io.lists import read_pairs
from wearlab.io.outputs import Outputs
from wearlab.io.photos import Photo, output_format, result_name
from wearlab.io.progress import progress

MAX_JOBS = 1_000_000


@dataclass(frozen=True)
class Job:
    inputs: tuple[Path, ...]
    output: Path


class Results:
    """The folder that a photo command writes into. Only its own earlier results are ever replaced there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.outputs = folder, Outputs(folder, "photos")

    def made(self, path: Path) -> bool:
        """Whether this file, by whatever link it was reached, is an unchanged result."""
        folder, path = self.folder.resolve(), path.parent.resolve() / path.name
        return path.is_relative_to(folder) and self.outputs.owns(path.relative_to(folder))

    def replaceable(self, path: Path) -> bool:
        return _is_empty(path) or self.outputs.owns(path.relative_to(self.folder))

    def save(self, photo: Photo, path: Path) -> None:
        encoded, name = photo.encode(output_format(path)), path.relative_to(self.folder)
        if _is_empty(path):
            self.outputs.adopt([name])
        with self.outputs.write(name) as draft:
            draft.write_bytes(encoded)


def _is_empty(path: Path) -> bool:
    """As `mktemp` leaves it."""
    return path.is_file() and not path.is_symlink() and not path.stat().st_size


def photo_jobs(sources: Sequence[Path], results: Results) -> tuple[list[Job], list[Path]]:
    """A file keeps its name, and a folder's photos their places below it. Also returns what was passed over."""
    jobs, passed = [], []
    for source in sources:
        if not source.is_dir():
            jobs.append(Job((source,), result_name(results.folder / source.name)))
            continue
        photos, others = search_folder(source)
        if not source.resolve().is_relative_to(results.folder.resolve()):  # Earlier results are not new inputs.
            photos = [photo for photo in photos if not results.made(photo)]
        if not photos:
            rest = f", only {passed_over(others)}" if others else ""
            raise WearlabError(f"{source} holds no photos{rest}. Check the path.")
        jobs += [Job((photo,), result_name(results.folder / photo.relative_to(source))) for photo in photos]
        passed += others
    return jobs, passed


def passed_over(paths: Sequence[Path]) -> str:
    names = ", ".join([*map(str, paths[:3]), *["..."] * (len(paths) > 3)])
    return f"{len(paths)} other {'file or folder' if len(paths) == 1 else 'files or folders'} ({names})"


def pair_jobs(listed: Path, out: Path) -> list[Job]:
    """Names are relative to the list's folder, or else to the working directory."""

    def located(name: str) -> Path:
        path = Path(os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111  Path's raises on `~old.jpg`.
        return path if path.exists() and not (listed.parent / path).exists() else listed.parent / path

    if not listed.is_file():
        raise WearlabError(f"The list {listed} does not exist. Check the path.")
    pairs = [(located(person), located(garment)) for person, garment in read_pairs(listed)]
    return [Job((p, g), result_name(out / f"{p.stem}_{g.stem}{p.suffix}")) for p, g in pairs]


def _place(path: Path) -> str:
    """As macOS and Windows compare names, so that a folder of results can be copied there."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def screen(
    jobs: Sequence[Job], results: Results, overwrite: bool, protected: Sequence[Path] = ()
) -> tuple[list[Job], list[str]]:
    """The jobs that are safe to run, and why each of the others is not. It needs no model."""
    if len(jobs) > MAX_JOBS:
        raise WearlabError(f"{len(jobs)} photos are past the limit of {MAX_JOBS} for one command. Split them.")
    inputs = {_place(path) for job in jobs for path in job.inputs} | {_place(path) for path in protected}
    owners: dict[str, Job] = {}
    safe, refusals = [], []
    for job in jobs:
        place = _place(job.output)
        owner = owners.setdefault(place, job)
        if owner is not job:
            if [*map(os.path.realpath, owner.inputs)] != [*map(os.path.realpath, job.inputs)]:
                refusals.append(f"{job.inputs[0]} and {owner.inputs[0]} would share {job.output}. Rename one of them.")
        elif place in inputs:
            refusals.append(f"{job.output} is an input, and inputs are never overwritten. Choose another --out.")
        elif os.path.lexists(job.output) and not results.replaceable(job.output):
            refusals.append(
                f"{job.output} already exists, and is not an unchanged result of wearlab's, so not even --overwrite "
                "replaces it. Move or delete it, or choose another --out."
            )
        elif job.output.exists() and not overwrite:
            refusals.append(f"{job.output} already exists. Add --overwrite to replace it, or choose another --out.")
        else:
            try:
                for path in job.inputs:
                    check_image(path)
                safe.append(job)
            except WearlabError as error:
                refusals.append(str(error))
    return safe, refusals


def run_jobs(jobs: Sequence[Job], work: Callable[[Job], None]) -> list[str]:
    """Returns the failures."""
    failures = []
    for job in progress(jobs, "photos", unit="photo"):
        try:
            work(job)
        except Unavailable:  # The rest would fail alike.
            raise
        except (WearlabError, OSError) as error:
            failures.append(str(error))
    return failures
