"""Commands about users' own photos."""

from pathlib import Path
from typing import Annotated

import typer

from wearlab.cli.options import Device, Model
from wearlab.io.errors import WearlabError

app = typer.Typer()

Label = Annotated[Path | None, typer.Option(help="Your own label file, as in VITON-HD, instead of the predicted one.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace earlier results. No other file is ever replaced.")
]


@app.command("try-on")
def try_on(
    model: Model,
    out: Annotated[Path, typer.Option(help="The picture to write; with --pairs, a folder.")],
    person: Annotated[Path | None, typer.Argument()] = None,
    garment: Annotated[Path | None, typer.Argument()] = None,
    pairs: Annotated[
        Path | None, typer.Option(help="A text or CSV list with a person and a garment on each line.")
    ] = None,
    parse: Label = None,
    densepose: Label = None,
    pose: Label = None,
    garment_mask: Label = None,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Dress the person in a photo in the garment from another."""
    from wearlab.inference.batch import Job, Results, pair_jobs, run_jobs, screen
    from wearlab.io.errors import raise_failures
    from wearlab.io.photos import output_format

    given = {"parse": parse, "parts": densepose, "pose": pose, "garment_mask": garment_mask}
    if person and garment and not pairs:
        output_format(out)
        jobs = [Job((person, garment), out)]
    elif pairs and not person and not any(given.values()):
        jobs = pair_jobs(pairs, out)
    else:
        raise WearlabError("Give either PERSON and GARMENT, with any label files, or --pairs LIST alone.")
    results = Results(out if pairs else out.parent)
    jobs, failures = screen(jobs, results, overwrite, [path for path in (model, pairs, *given.values()) if path])
    done = len(jobs)
    if jobs:
        from wearlab.inference.loading import load_model

        pipeline = load_model(model, device, "tryon")
        failed = run_jobs(jobs, lambda job: results.save(pipeline.dress(*job.inputs, given), job.output))
        failures, done = failures + failed, done - len(failed)
    if done:
        print(f"Wrote {_count(done, 'picture')} to {out}" if pairs else f"Wrote {out}")
    raise_failures(failures, done)


@app.command("remove-glasses")
def remove_glasses(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    model: Model,
    out: Annotated[Path, typer.Option(help="The folder for the results, which keep their names.")],
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Take the glasses off every face in these photos."""
    from collections import Counter

    from wearlab.inference.batch import Job, Results, passed_over, photo_jobs, run_jobs, screen
    from wearlab.io.errors import raise_failures

    results = Results(out)
    jobs, passed = photo_jobs(photos, results)
    jobs, failures = screen(jobs, results, overwrite, [model])
    counts = Counter[str]()
    if jobs:
        from wearlab.inference.loading import load_model

        remover = load_model(model, device, "glasses")

        def work(job: Job) -> None:
            removal = remover.remove(job.inputs[0])
            results.save(removal.photo, job.output)
            counts.update(photos=1, found=removal.found, edited=removal.edited, invented=removal.invented)

        failures += run_jobs(jobs, work)
    if counts:
        found, edited = counts["found"], counts["edited"]
        faces = f"{_count(found, 'face')} found, {edited} edited, {found - edited} left alone"
        reason = " as no glasses were seen" * (edited < found)
        print(f"Wrote {_count(counts['photos'], 'photo')} to {out}: {faces}{reason}.")
    if counts["invented"]:
        print(f"The eyes of {_count(counts['invented'], 'face')} were invented, as dark lenses hid them.")
    if passed:
        print(f"Passed over {passed_over(passed)}.")
    raise_failures(failures, counts["photos"])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
