"""Commands about model files and users' own photos."""

from pathlib import Path
from typing import Annotated

import typer

from wearlab.io.errors import WearlabError

app = typer.Typer()

Model = Annotated[Path, typer.Option(help="A model file.")]
Device = Annotated[str | None, typer.Option(help="cuda, mps or cpu. By default, the first that is here.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that already exist.")]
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
    from wearlab.inference.batch import Job, pair_jobs, raise_failures, run_jobs, screen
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

    from wearlab.inference.batch import Job, photo_jobs, raise_failures, run_jobs, screen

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


@app.command("app")
def photo_app(
    model: Annotated[
        list[Path] | None, typer.Option(help="A model file; repeat it for both tasks. By default, those here.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    device: Device = None,
) -> None:
    """Serve both tasks as a page on localhost."""
    from wearlab.apps.photos import serve

    files = model or sorted(Path().glob("*.safetensors")) or sorted(Path("demo").glob("*.safetensors"))
    if not files:
        raise WearlabError(
            "No model file is here. Give --model FILE; `make tryon-model` and `make glasses-model` make them."
        )
    serve(files, port, device)


@app.command()
def export(
    run_dirs: list[Path],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    onnx: Annotated[
        bool, typer.Option("--onnx", help="Also write each network as ONNX, checked against torch.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Pack finished runs, and the prerequisites that inference needs, into one model file."""
    from wearlab.io.runs import Run
    from wearlab.suite import export as exporting

    exporting.check_destination(out, overwrite)
    exporting.export([Run.open(folder) for folder in run_dirs], out)
    print(f"Wrote {out}")
    if onnx:
        from wearlab.inference.onnx_export import export_onnx

        for path, difference in export_onnx(out).items():
            print(f"Wrote {path}, within {difference:.0e} of torch")


@app.command()
def recipe(
    name: Annotated[str, typer.Argument(help="tryon or glasses.")],
    data: Annotated[Path, typer.Option(help="One data set, or a parent of several.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Hydra overrides, for each of the recipe's runs.")
    ] = None,
    scale: Annotated[str, typer.Option(help="tiny, small or paper.")] = "small",
    annotator: Annotated[
        Path | None, typer.Option(help="A try-on model file, whose annotator labels persons/ and garments/ in --data.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a recipe's parts and export them: what `make tryon-model` and `make glasses-model` run."""
    from wearlab.cli.printing import print_run
    from wearlab.suite.export import check_destination
    from wearlab.suite.recipes import follow_recipe

    check_destination(out, overwrite)
    for run in follow_recipe(name, [f"scale={scale}", *(overrides or [])], out, data, annotator):
        print_run(run)
    print(f"Wrote {out}")


@app.command()
def demo(out: Annotated[Path, typer.Option(help="Where the picture and the toy models go.")] = Path("demo")) -> None:
    """Train both papers on the built-in data, in a few minutes and without downloads."""
    from wearlab.cli.printing import print_run
    from wearlab.suite.demo import run_demo

    runs, picture = run_demo(out)
    for run in runs:
        print_run(run)
    print(
        f"Try the toy models:\n  wearlab try-on {out}/person.png {out}/garment.png "
        f"--model {out}/tryon.safetensors --out dressed.png"
    )
    print(f"  wearlab remove-glasses {out}/face.png --model {out}/glasses.safetensors --out bare")
    print(f"Before and after: {picture.absolute()}")
