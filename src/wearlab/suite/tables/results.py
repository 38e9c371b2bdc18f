"""experiments/results/ keeps the tables behind the docs, which so outlive their run folders.

`python -m wearlab.suite.tables.results [FOLDER…]` records these tables, and these runs' learning curves, then rewrites
docs/results.md and its figures from all.
"""

import sys
from pathlib import Path

from wearlab.io.files import bundled_dir, check_format, read_json, write_json, write_text
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.tables import curves, layout, wording
from wearlab.suite.tables.documents import escape_markdown, markdown_grid
from wearlab.suite.tables.spec import load_table
from wearlab.suite.tables.summary import Summary, portable

MARK = "<!-- `make results` writes everything below from experiments/results/. -->\n"


def record(table_folder: Path, results: Path) -> None:
    summary = read_json(table_folder / "table.json")
    for row in summary["rows"]:
        row["commands"] = [portable(command) for command in row["commands"]]
    if command := (summary["study"] or {}).get("command"):
        summary["study"]["command"] = portable(command)
    write_json(results / f"{summary['name']}.json", summary)


def _section(summary: Summary, catalogue: Catalogue) -> str:
    name = summary["name"]
    if name in catalogue.tables:  # Today's choice of columns, also for a table that was recorded before it.
        chosen = [metric for metric in load_table(name, catalogue).headline if metric in layout.measured(summary)]
        summary = {**summary, "headline": chosen}
    seeds = f"Mean ± standard deviation over {summary['seeds']} seeds." if summary["seeds"] > 1 else ""
    source = f"[`{name}`](../experiments/results/{name}.json)."
    about = " ".join(filter(None, [source, seeds, *map(escape_markdown, wording.caveats(summary))]))
    return f"### {escape_markdown(summary['title'])}\n\n{about}\n\n{markdown_grid(layout.main_grid(summary))}\n"


def assemble(page: str, results: Path) -> str:
    sections, catalogue = [], Catalogue()
    for path in sorted(results.glob("*.json"), key=lambda path: (not path.name.startswith("tryon"), path.name)):
        summary = read_json(path)
        check_format("result", summary.get("format"), path)
        sections.append(_section(summary, catalogue))
    return "\n".join([page.partition(MARK)[0] + MARK, *sections])


if __name__ == "__main__":
    store, manual = bundled_dir() / "experiments" / "results", bundled_dir() / "docs" / "results.md"
    for folder in map(Path, sys.argv[1:]):
        record(folder, store) if (folder / "table.json").exists() else curves.record(folder, store / "curves")
    for task in {path.name.partition("-")[0] for path in store.glob("curves/*.json")}:
        curves.draw(store / "curves", task).savefig(manual.with_name(f"curves-{task}.png"), dpi=90)
    write_text(manual, assemble(manual.read_text(encoding="utf-8"), store))
