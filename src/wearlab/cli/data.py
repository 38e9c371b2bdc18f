"""Commands about data sets."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Check, generate and label data sets.", no_args_is_help=True)


def _layouts() -> dict[str, str]:
    from wearlab.io.tasks import tasks

    return {name: kind for task in tasks().values() for name, kind in task.data_sets.items()}


@app.command()
def check(
    folder: Annotated[Path | None, typer.Argument(help="One data set, or a parent of several.")] = None,
    data: Annotated[Path | None, typer.Option(help="The same, as an option.")] = None,
    kind: Annotated[str | None, typer.Option("--layout", help="A reader's kind, such as one of your own.")] = None,
) -> None:
    """Read every file of each data set in a folder, and list all faults."""
    from wearlab.io.errors import WearlabError, listing
    from wearlab.io.kinds import resolve

    folder = folder or data
    if folder is None:
        raise WearlabError("Name the folder to check: wearlab data check DIR")
    layouts = [resolve(name) for name in ([kind] if kind else _layouts().values())]
    found = [(layout, path) for layout in layouts for path in layout.usable(folder)]
    if not found:
        expected = [f"{layout.title}: {layout.expected}" for layout in layouts]
        raise WearlabError(f"{folder} holds no data set that wearlab knows. Expected one of:{listing(expected)}")
    count = 0
    for layout, path in found:
        data_set = layout(path)
        faults = data_set.faults()
        count += len(faults)
        print(f"{path} ({layout.title}): {listing(faults, len(faults)) if faults else data_set.summary()}")
    for layout in layouts:
        for path in sorted(set(layout.search(folder)) - {path for _, path in found}):
            print(f"{path} ({layout.title}): passed over for the one above. Name it to check or use it.")
    if count:
        raise WearlabError(f"{count} faults, listed above. Mend them and check again.")


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(help="A new or empty folder.")] = None,
    out: Annotated[Path, typer.Option(help="The same, as an option.")] = Path("demo/data"),
    count: Annotated[int | None, typer.Option(min=20, help="Samples in each data set.")] = None,
) -> None:
    """Write the built-in procedural people and faces, in the layouts of VITON-HD, DressCode, CelebA and FairFace."""
    from wearlab.io.kinds import resolve

    for name, kind in _layouts().items():
        if (layout := resolve(kind)).demo_module:
            layout.write_demo((folder or out) / name, count)
            print((folder or out) / name)


@app.command()
def pairs(
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Such as model.mix.rendered=50 or budget.images=N.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="CelebA, CelebA-HQ, or any folder of bare faces.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="By default a folder under runs/, where the remover finds it.")
    ] = None,
    scale: Annotated[str, typer.Option(help="tiny, small or paper.")] = "small",
    frames: Annotated[Path | None, typer.Option(help="A folder of your own transparent PNG frames.")] = None,
    editor_data: Annotated[Path | None, typer.Option(help="Train the editors on this data instead.")] = None,
) -> None:
    """Build the eyeglass paper's synthetic pairs, after training the editors. Repeat the command to resume."""
    from wearlab.io.files import read_json
    from wearlab.suite.datasets import plan_pairs
    from wearlab.suite.launch import finish

    run = plan_pairs(data, out, scale, frames, editor_data, overrides or [])
    finish([run])
    summary = read_json(run.folder / "pair-set.json")
    for part in ("made", "splits", "dropped"):
        print(f"{part}: {', '.join(f'{count} {name}' for name, count in summary[part].items()) or 'none'}")
    print(f"Pairs: {run.folder}\nContact sheet: {run.folder / 'contact-sheet.png'}")


@app.command()
def annotate(
    folder: Annotated[Path, typer.Argument(help="Photos of persons; or a VITON-HD-style folder that lacks labels.")],
    model: Annotated[Path, typer.Option(help="A try-on model file, whose annotator does the work.")],
    out: Annotated[Path, typer.Option(help="A new folder for the data set.")],
    garments: Annotated[
        Path | None, typer.Argument(help="Flat photos of what they wear, named like the persons.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cuda, mps or cpu.")] = None,
) -> None:
    """Make a trainable try-on data set, marked as model-labelled. Labels that are already there are kept."""
    from wearlab.inference.loading import load_model
    from wearlab.io.errors import raise_failures
    from wearlab.tryon.data.viton import VitonFolder
    from wearlab.tryon.photos import annotation

    if garments:
        sources, lists = annotation.plain_sources(folder, garments), []
    else:
        data_set = VitonFolder.open(folder)
        sources, lists = annotation.data_set_sources(data_set), list(data_set.root.glob("*_pairs.txt"))
    failures = annotation.annotate(sources, load_model(model, device, "tryon").labeller, model, out, lists)
    print(f"{len(sources) - len(failures)} model-labelled pairs are in {out}")
    raise_failures(failures, len(sources) - len(failures))
