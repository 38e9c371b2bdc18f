"""A table's folder, which may hold the user's own files too."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from json import dumps
from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.files import digest, file_digest, locked, read_json
from wearlab.io.outputs import Outputs
from wearlab.suite.plan import graph
from wearlab.suite.tables.rows import Comparison
from wearlab.suite.tables.studies import Polls, polls

DOCUMENTS = ("table.json", "table.md", "table.csv", "table.tex", "report.html")
STANDALONE, STAMP = "table-standalone.tex", ".wearlab-table.stamp"
SOURCES = ("metrics.json", "per_image.csv", "provenance.json", "log.csv")
COPYING = 2  # Seconds by which copying a folder may make one of its files newer than another.


def _figure_names(number: int, title: str) -> list[str]:
    stem = f"figures/figure-{number}-{'-'.join(re.findall('[a-z0-9]+', title.lower())[:4])}"
    return [f"{stem}.pdf", f"{stem}.png"]


def reserve(table: Comparison, out: Path | None) -> Outputs:
    """The table's folder, or a refusal if a file of the user's has a name that the table may need."""
    out = out or table.home / "tables" / f"{table.spec.name}-{table.scale}"
    figures = enumerate(table.spec.figures, 1)  # One with nothing to show passes its number on.
    names = [name for last, f in figures for number in range(1, last + 1) for name in _figure_names(number, f.title)]
    outputs, names = Outputs(out, "table"), [*DOCUMENTS, *names]
    if not outputs.manifest.exists():
        outputs.adopt(_left_by_version_0_2(out, names))
    outputs.check([*names, STANDALONE, STAMP], "Move them, or choose another folder with --out.")
    return outputs


def _left_by_version_0_2(out: Path, names: list[str]) -> list[str]:
    """It kept no manifest, but wrote a `.stamp` last. A file that is newer has been edited since."""
    stamp = out / ".stamp"
    if not (stamp.is_file() and re.fullmatch(b"[0-9a-f]{64}", stamp.read_bytes())):
        return []
    written = stamp.stat().st_mtime + COPYING
    return [name for name in (*names, ".stamp") if (out / name).is_file() and (out / name).stat().st_mtime <= written]


def _key(table: Comparison, votes: Polls, samples: Sequence[str]) -> str:
    """A hash of all that the documents follow from."""
    runs = [run for wave in graph(table.runs()) for run in wave]
    folders = [*(folder for row in table.rows for folder in row.results), *(run.folder for run in runs)]
    files = [folder / name for folder in folders for name in SOURCES]
    files += sorted(path for path in Path(__file__).parent.rglob("*.*") if path.suffix in (".py", ".html"))
    rows = [[row.status, row.reason, row.commands, row.system, row.results] for row in table.rows]
    facts = [asdict(table.spec), rows, asdict(votes), samples, table.study_command]
    kept = [run.config.get("stored_code") for run in runs]
    return digest([facts, kept, [file_digest(path) for path in files if path.exists()]])


def _is_current(outputs: Outputs, key: str) -> bool:
    stamp = read_json(outputs.folder / STAMP) if outputs.owns(STAMP) else {}
    return stamp.get("key") == key and all(map(outputs.owns, stamp["files"]))


def write_table(table: Comparison, out: Path | None, samples: Sequence[str] = ()) -> Path:
    """Write the documents and figures, unless they are already current."""
    out, votes = reserve(table, out).folder, polls(table)
    key = _key(table, votes, samples)
    with locked(out / ".wearlab-table.lock"):
        outputs = reserve(table, out)  # Again: another command may have written while this one waited.
        if not _is_current(outputs, key):
            if outputs.owns(STAMP):
                (out / STAMP).unlink()
            _write(table, votes, samples, outputs)
            outputs.write_text(STAMP, dumps({"key": key, "files": sorted(outputs.written)}))
            outputs.remove_stale()
    return out


def _write(table: Comparison, votes: Polls, samples: Sequence[str], outputs: Outputs) -> None:
    from wearlab.suite.tables import documents, figures, latex, report
    from wearlab.suite.tables.stored import per_image
    from wearlab.suite.tables.summary import summarise

    known = {name for row in table.rows for folder in row.results[:1] for name in per_image(folder).index}
    if known and (stray := [name for name in samples if name not in known]):
        raise WearlabError(f"No test image is named {', '.join(stray)}. --samples takes names such as {min(known)}.")
    summary, drawn = summarise(table, votes), []
    outputs.write_text("table.json", dumps(summary, indent=1, allow_nan=False) + "\n")
    outputs.write_text("table.md", documents.markdown(summary))
    outputs.write_text("table.csv", documents.csv(summary))
    outputs.write_text("table.tex", latex.table(summary))
    outputs.write_text(STANDALONE, latex.document(summary))
    for number, drawing in enumerate(figures.draw(table, samples), 1):
        for name in _figure_names(number, drawing.title):
            with outputs.write(name) as draft:
                drawing.canvas.savefig(draft, format=name[-3:], dpi=130)
        drawn.append((drawing, outputs.folder / name))
    outputs.write_text("report.html", report.html(summary, drawn))
