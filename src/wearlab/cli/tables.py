"""Commands about tables: making them, their human study and their dashboards."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wearlab.cli.options import Data, Scale

if TYPE_CHECKING:
    from wearlab.suite.tables.rows import Table
    from wearlab.suite.tables.truths import Truths

app = typer.Typer()

Overrides = Annotated[list[str] | None, typer.Argument(help="Hydra overrides, for every row that has the setting.")]
External = Annotated[list[str] | None, typer.Option(metavar="LABEL=FOLDER", help="Another system's outputs, as a row.")]
Samples = Annotated[str, typer.Option(help="Test images for the figures: names from per_image.csv, with commas.")]


@app.command()
def score(
    folders: Annotated[
        list[str],
        typer.Argument(
            metavar="FOLDER",
            help="Or several LABEL=FOLDER, with --out. Then any overrides, such as scoring.data.size=[1024,768].",
        ),
    ],
    truth: Annotated[Path | None, typer.Option(help="The true pictures, under the outputs' names.")] = None,
    data: Annotated[Path | None, typer.Option(help="Or the data set whose test split they were made from.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a table of the systems here.")] = None,
    task: Annotated[str, typer.Option(help="Without --truth: tryon or glasses.")] = "tryon",
    protocol: Annotated[str, typer.Option(help="wearlab, hr-viton or catvton.")] = "wearlab",
    scale: Annotated[
        str, typer.Option(help="Sets the picture size, unless --truth does. tiny downloads no weights.")
    ] = "small",
    samples: Samples = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores and their protocol as JSON.")] = False,
) -> None:
    """Score other systems' outputs, against a folder of truths or on a data set's test split."""
    from wearlab.cli.printing import print_scores
    from wearlab.io.errors import WearlabError
    from wearlab.suite.scoring import common_overrides, score_folder
    from wearlab.suite.tables import scores

    if truth and data:
        raise WearlabError("--truth and --data each say what to score against. Leave one out.")
    if samples and not out:
        raise WearlabError("--samples picks the pictures of a table's figures. Add --out DIR, or leave it out.")
    systems, overrides = (folders, []) if truth else scores.split_arguments(folders, task)
    if len(systems) > 1 and not out:
        raise WearlabError(f"Several systems make a table: {', '.join(systems)}. Add --out DIR for it.")
    given = [*common_overrides(data, scale), f"scoring.protocol={protocol}", *overrides]
    if out:
        planned = (
            scores.against_truth(systems, truth, protocol, scale) if truth else scores.on_data(systems, task, given)
        )
        _make(planned, out, samples, as_json)
        return
    if truth:
        metrics = scores.against_truth(systems, truth, protocol, scale).pairs[0].score()[0]
    else:
        metrics = score_folder(scores.folder_of(systems[0]), task, given)[0]
    print(json.dumps(metrics, indent=1)) if as_json else print_scores(metrics)


def _make(planned: Table | Truths, out: Path | None, samples: str, as_json: bool = False) -> None:
    from wearlab.io.errors import WearlabError, listing
    from wearlab.suite.tables.write import reserve, write_table

    reserve(planned, out)
    planned.complete()
    folder = write_table(planned, out, [sample.strip() for sample in samples.split(",") if sample.strip()])
    print((folder / ("table.json" if as_json else "table.md")).read_text(encoding="utf-8"))
    if not as_json:
        print(f"Report: {folder / 'report.html'}")
    if failed := [f"{row.spec.label}: {row.reason}" for row in planned.rows if row.status == "failed"]:
        raise WearlabError(f"The table was written, but these rows failed:{listing(failed)}")


@app.command()
def table(
    name: str,
    overrides: Overrides = None,
    data: Data = None,
    scale: Scale = "small",
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Train each row with seeds 0 to N-1.")] = 1,
    out: Annotated[Path | None, typer.Option(help="By default runs/tables/NAME-SCALE.")] = None,
    external: External = None,
    samples: Samples = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs with a time estimate.")] = False,
) -> None:
    """Train and score whatever a table lacks, then write it as Markdown, CSV, LaTeX and an HTML report."""
    from wearlab.cli.printing import print_schedule
    from wearlab.suite.scoring import common_overrides
    from wearlab.suite.tables.rows import Table

    planned = Table(name, [*common_overrides(data, scale), *(overrides or [])], seeds, external or [])
    print_schedule(planned) if dry_run else _make(planned, out, samples)


@app.command()
def study(
    name: Annotated[str, typer.Argument(help="The table whose rows are compared.")] = "tryon-comparison",
    overrides: Overrides = None,
    data: Data = None,
    scale: Scale = "small",
    external: External = None,
    images: Annotated[int, typer.Option(min=1, help="Samples for each rater.")] = 20,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8765,
) -> None:
    """Serve the blind preference test on localhost. Repeat `wearlab table` afterwards to fill its column."""
    from contextlib import suppress

    from wearlab.apps.study import Study
    from wearlab.suite.scoring import common_overrides
    from wearlab.suite.tables.rows import Table
    from wearlab.suite.tables.studies import prepare
    from wearlab.suite.tables.wording import counted
    from wearlab.suite.votes import Votes

    planned = Table(name, [*common_overrides(data, scale), *(overrides or [])], 1, external or [])
    planned.complete(train=False)
    folder = prepare(planned)
    captions = [planned.spec.caption(panel) for panel in (planned.spec.study or {})["context"]]
    for row in planned.rows:
        print(f"{row.spec.label}: {'in the study' if row.results else f'left out. {row.reason}'}")
    with Study(folder, port, images, captions) as server, suppress(KeyboardInterrupt):
        print(
            f"Each rater opens http://127.0.0.1:{server.server_port}/ . Votes go to {folder}. Ctrl-C ends.", flush=True
        )
        server.serve_forever()
    tally, raters = Votes.tally(folder)
    print(f"{counted(raters, 'rater')}: {', '.join(f'{label} {count}' for label, count in tally.items())}")


@app.command()
def dashboard(
    paper: Annotated[str, typer.Argument(help="tryon or glasses.")],
    entity: Annotated[str, typer.Option(help="Your wandb user or team.")],
    project: str = "wearlab",
) -> None:
    """Publish a paper's dashboard to your wandb project."""
    from wearlab.suite.dashboards import publish

    print(publish(paper, entity, project))
