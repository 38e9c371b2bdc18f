"""Many photos: which output each gets, and a loop that outlives one bad file."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.images import list_images
from wearlab.io.lists import read_pairs
from wearlab.io.progress import progress

MAX_JOBS = 1_000_000


@dataclass(frozen=True)
class Job:
    inputs: tuple[Path, ...]
    output: Path


def photo_jobs(sources: Sequence[Path], out: Path) -> list[Job]:
    """A file keeps its name, and a folder's photos their places below it."""
    jobs, results = [], out.resolve()
    for source in sources:
        if not source.is_dir():
            jobs.append(Job((source,), out / source.name))
            continue
        photos = list_images(source, recursive=True)
        if source.resolve() in results.parents:  # Earlier results are not new inputs.
            photos = [photo for photo in photos if results not in photo.resolve().parents]
        if not photos:
            raise WearlabError(f"{source} holds no JPEG, PNG, WebP, HEIC, TIFF or BMP photos. Check the path.")
        jobs += [Job((photo,), out / photo.relative_to(source)) for photo in photos]
    return jobs


def pair_jobs(listed: Path, out: Path) -> list[Job]:
    """Names are relative to the list's folder, or else to the working directory."""

    def located(name: str) -> Path:
        path = Path(name.replace("\\", "/")).expanduser()
        return path if path.exists() and not (listed.parent / path).exists() else listed.parent / path

    if not listed.is_file():
        raise WearlabError(f"The list {listed} does not exist. Check the path.")
    pairs = [(located(person), located(garment)) for person, garment in read_pairs(listed)]
    return [Job((person, garment), out / f"{person.stem}_{garment.stem}{person.suffix}") for person, garment in pairs]


def _place(path: Path) -> str:
    """As macOS and Windows compare names, so that a folder of results can be copied there."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def screen(jobs: Sequence[Job], overwrite: bool, protected: Sequence[Path] = ()) -> tuple[list[Job], list[str]]:
    """The jobs that are safe to run, and why each of the others is not."""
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
        elif job.output.exists() and not overwrite:
            refusals.append(f"{job.output} already exists. Add --overwrite to replace it, or choose another --out.")
        else:
            safe.append(job)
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
