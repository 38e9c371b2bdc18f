"""experiments/results/ keeps the tables behind the docs, which so outlive their run folders.

`python -m wearlab.suite.tables.results [TABLE_FOLDER…]` records these tables, then rewrites docs/results.md from all.
"""

import sys
from pathlib import Path

from wearlab.io.files import bundled_dir, check_format, read_json, write_json, write_text
from wearlab.suite.tables.documents import markdown
from wearlab.suite.tables.summary import portable

MARK = "<!-- `make results` writes everything below from experiments/results/. -->\n"


def record(table_folder: Path, results: Path) -> None:
    summary = read_json(table_folder / "table.json")
    for row in summary["rows"]:
        row["commands"] = [portable(command) for command in row["commands"]]
    write_json(results / f"{summary['name']}.json", summary)


def assemble(page: str, results: Path) -> str:
    sections = []
    for path in sorted(results.glob("*.json"), reverse=True):
        summary = read_json(path)
        check_format("result", summary.get("format"), path)
        sections.append(markdown(summary, level=2))
    return "\n".join([page.partition(MARK)[0] + MARK, *sections])


if __name__ == "__main__":
    store, manual = bundled_dir() / "experiments" / "results", bundled_dir() / "docs" / "results.md"
    for argument in sys.argv[1:]:
        record(Path(argument), store)
    write_text(manual, assemble(manual.read_text(encoding="utf-8"), store))
