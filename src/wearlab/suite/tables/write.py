"""Writing a table's folder, unless it is already current."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from wearlab.io.files import digest, file_digest, locked, write_json, write_text
from wearlab.suite.tables.rows import Table
from wearlab.suite.votes import Votes, study_folder

OUTPUTS = ("table.json", "table.md", "table.csv", "table.tex", "report.html")


def write_table(table: Table, out: Path | None, samples: Sequence[str] = ()) -> Path:
    out = out or table.home / "tables" / f"{table.spec.name}-{table.config['scale']['name']}"
    tally, raters = Votes.tally(study_folder(table))
    rows = [
        [
            row.status,
            row.reason,
            [run.config["command"] for run in row.runs],
            [file_digest(f / "metrics.json") for f in row.results],
        ]
        for row in table.rows
    ]
    code = [file_digest(path) for path in sorted(Path(__file__).parent.rglob("*.*")) if path.suffix in (".py", ".html")]
    stamp = digest([asdict(table.spec), rows, tally, samples, code])
    with locked(out / ".lock"):
        mark = out / ".stamp"
        if not (mark.exists() and mark.read_text() == stamp and all((out / name).exists() for name in OUTPUTS)):
            from wearlab.suite.tables import documents
            from wearlab.suite.tables.figures import draw_figures
            from wearlab.suite.tables.summary import summarise

            mark.unlink(missing_ok=True)
            summary = summarise(table, tally, raters)
            write_json(out / "table.json", summary)
            write_text(out / "table.md", documents.markdown(summary))
            write_text(out / "table.csv", documents.csv(summary))
            write_text(out / "table.tex", documents.latex(summary))
            write_text(out / "report.html", documents.html(summary, draw_figures(table, samples, out / "figures")))
            write_text(mark, stamp)
    return out
