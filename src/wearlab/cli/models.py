"""Commands that make model files."""

from pathlib import Path
from typing import Annotated

import typer

from wearlab.cli.options import Overwrite

app = typer.Typer()


@app.command()
def export(
    run_dirs: Annotated[list[Path], typer.Argument(help="Runs' folders, or checkpoints from your own Trainer.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    onnx: Annotated[
        bool, typer.Option("--onnx", help="Also write each network as ONNX, checked against torch.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Pack finished runs, and the prerequisites that inference needs, into one model file."""
    from wearlab.suite import export as exporting

    exporting.check_destination(out, overwrite)
    if onnx:
        from wearlab.inference.onnx_export import export_onnx, onnx_runtime

        onnx_runtime()  # If it is absent, that is said before any helper trains.
    exporting.export(run_dirs, out)
    print(f"Wrote {out}, and its card {exporting.write_card(out)}")
    if onnx:
        for path, difference in export_onnx(out, overwrite).items():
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
    from wearlab.suite.export import check_destination, write_card
    from wearlab.suite.recipes import follow_recipe

    check_destination(out, overwrite)
    for run in follow_recipe(name, [f"scale={scale}", *(overrides or [])], out, data, annotator):
        print_run(run)
    print(f"Wrote {out}, and its card {write_card(out)}")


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
