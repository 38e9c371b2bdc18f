"""Commands about users' own photos."""

from pathlib import Path
from typing import Annotated

import typer

from wearlab.cli.options import Device, Model, Overwrite
from wearlab.io.errors import WearlabError

app = typer.Typer()

Label = Annotated[Path | None, typer.Option(help="Your own label file, as in VITON-HD, instead of the predicted one.")]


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
    from wearlab.inference.batch import Job, pair_jobs, run_jobs, screen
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
    jobs, failures = screen(jobs, overwrite, [path for path in (model, pairs, *given.values()) if path])
    done = len(jobs)
    if jobs:
        from wearlab.inference.loading import load_model

        pipeline = load_model(model, device, "tryon")
        failed = run_jobs(jobs, lambda job: pipeline.dress(*job.inputs, given).save(job.output))
        failures, done = failures + failed, done - len(failed)
    if done:
        print(f"Wrote {done} pictures to {out}" if pairs else f"Wrote {out}")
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

    from wearlab.inference.batch import Job, photo_jobs, run_jobs, screen
    from wearlab.io.errors import raise_failures

    jobs, failures = screen(photo_jobs(photos, out), overwrite, [model])
    counts = Counter[str]()
    if jobs:
        from wearlab.inference.loading import load_model

        remover = load_model(model, device, "glasses")

        def work(job: Job) -> None:
            removal = remover.remove(job.inputs[0])
            removal.photo.save(job.output)
            counts.update(photos=1, found=removal.found, edited=removal.edited)

        failures += run_jobs(jobs, work)
    if counts:
        faces = (
            f"{counts['found']} faces found, {counts['edited']} edited, {counts['found'] - counts['edited']} left alone"
        )
        print(f"Wrote {counts['photos']} photos to {out}: {faces}.")
    raise_failures(failures, counts["photos"])
