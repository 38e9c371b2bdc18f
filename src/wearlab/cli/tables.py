"""Commands about tables: making them, their human study and their dashboards."""

import json
from pathlib import Path
from typing import Annotated

import typer

from wearlab.cli.options import Data, Scale

app = typer.Typer()

Overrides = Annotated[list[str] | None, typer.Argument(help="Hydra overrides, for every row that has the setting.")]
External = Annotated[list[str] | None, typer.Option(metavar="LABEL=FOLDER", help="Another system's outputs, as a row.")]


@app.command()
def score(
    folder: Path,
    data: Annotated[Path | None, typer.Option(help="The data set whose test split the outputs were made from.")] = None,
    task: Annotated[str, typer.Option(help="tryon or glasses.")] = "tryon",
    protocol: Annotated[str, typer.Option(help="wearlab, hr-viton or catvton.")] = "wearlab",
    scale: Annotated[str, typer.Option(help="Score at the picture size of this scale.")] = "small",
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores and their protocol as JSON.")] = False,
    overrides: Annotated[list[str] | None, typer.Argument(help="Such as scoring.data.size=[1024,768].")] = None,
) -> None:
    """Score a folder of another system's outputs."""
    from wearlab.cli.printing import print_scores
    from wearlab.suite.scoring import common_overrides, score_folder

    given = [*common_overrides(data, scale), f"scoring.protocol={protocol}", *(overrides or [])]
    metrics = score_folder(folder, task, given)[0]
    print(json.dumps(metrics, indent=1)) if as_json else print_scores(metrics)


@app.command()
def table(
    name: str,
    overrides: Overrides = None,
    data: Data = None,
    scale: Scale = "small",
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Train each row with seeds 0 to N-1.")] = 1,
    out: Annotated[Path | None, typer.Option(help="By default runs/tables/NAME-SCALE.")] = None,
    external: External = None,
    samples: Annotated[
        str, typer.Option(help="Test images for the figures: names from per_image.csv, with commas.")
    ] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs with a time estimate.")] = False,
) -> None:
    """Train and score whatever a table lacks, then write it as Markdown, CSV, LaTeX and an HTML report."""
    from wearlab.cli.printing import print_schedule
    from wearlab.io.errors import WearlabError, listing
    from wearlab.suite.scoring import common_overrides
    from wearlab.suite.tables.rows import Table
    from wearlab.suite.tables.write import write_table

    planned = Table(name, [*common_overrides(data, scale), *(overrides or [])], seeds, external or [])
    if dry_run:
        print_schedule(planned)
        return
    planned.complete()
    folder = write_table(planned, out, [sample.strip() for sample in samples.split(",") if sample.strip()])
    print((folder / "table.md").read_text(encoding="utf-8"))
    print(f"Report: {folder / 'report.html'}")
    if failed := [f"{row.spec.label}: {row.reason}" for row in planned.rows if row.status == "failed"]:
        raise WearlabError(f"The table was written, but these rows failed:{listing(failed)}")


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

    from wearlab.apps.study import Study, prepare
    from wearlab.io.errors import WearlabError
    from wearlab.suite.scoring import common_overrides
    from wearlab.suite.tables.rows import Table
    from wearlab.suite.votes import Votes

    planned = Table(name, [*common_overrides(data, scale), *(overrides or [])], 1, external or [])
    if not all(run.trained for run in planned.runs()):
        raise WearlabError(f"{name} is not trained yet. Run `wearlab table {name}` first, with the same options.")
    planned.complete()
    folder = prepare(planned)
    with Study(folder, port, images) as server, suppress(KeyboardInterrupt):
        print(
            f"Each rater opens http://127.0.0.1:{server.server_port}/ . Votes go to {folder}. Ctrl-C ends.", flush=True
        )
        server.serve_forever()
    tally, raters = Votes.tally(folder)
    print(f"{raters} raters: {', '.join(f'{label} {count}' for label, count in tally.items())}")


@app.command()
def dashboard(
    paper: Annotated[str, typer.Argument(help="tryon or glasses.")],
    entity: Annotated[str, typer.Option(help="Your wandb user or team.")],
    project: str = "wearlab",
) -> None:
    """Publish a paper's dashboard to your wandb project."""
    from wearlab.suite.dashboards import publish

    print(publish(paper, entity, project))
