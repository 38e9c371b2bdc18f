"""A table as Markdown and CSV. Every label passes through the format's own escaping."""

import re
from collections.abc import Iterable
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from wearlab.io.spreadsheet import to_csv
from wearlab.suite.tables import layout, wording
from wearlab.suite.tables.layout import Cell, Grid

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary


def escape_markdown(text: str) -> str:
    """Brackets can only open a link before "(", so intervals stay readable."""
    return re.sub(r"[\\`*_|<>&$~]|\](?=[(\[])", lambda mark: f"\\{mark[0]}", " ".join(text.split()))


def markdown_grid(grid: Grid) -> str:
    def shown(cell: Cell) -> str:
        return f"**{escape_markdown(cell.text)}**" if cell.mark == "best" else escape_markdown(cell.text)

    lines = [map(escape_markdown, grid.header), ["---"] * len(grid.header), *(map(shown, row) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(item)}" for item in items)


def markdown(summary: Summary) -> str:
    main = layout.main_grid(summary)
    leads = (f"{lead.score}: {lead.label}, {lead.value}. {lead.remark}" for lead in wording.leads(summary))
    claims = (f"{text}: {verdict}. {detail}" for text, verdict, detail in wording.claims(summary))
    blocks = [f"# {escape_markdown(summary['title'])}", escape_markdown(wording.caption(summary))]
    blocks += [escape_markdown(wording.answer(summary)), markdown_list(leads), markdown_grid(main) if main.rows else ""]
    blocks.append(markdown_list([*wording.warnings(summary), *wording.gaps(summary)]))
    blocks += ["## Claims, at this scale", markdown_list(claims)] if summary["claims"] else []
    for grid in layout.further_grids(summary):
        blocks += [f"## {escape_markdown(grid.title)}", markdown_grid(grid)]
    listed = (f"    {' '.join(f'{command}  # {label}'.splitlines())}" for label, command in wording.commands(summary))
    blocks += ["## Notes", markdown_list(wording.notes(summary)), "## Commands", wording.WHERE, "\n".join(listed)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def csv(summary: Summary) -> str:
    import pandas as pd

    baseline = summary["baseline"]
    records: list[dict[str, Any]] = [{"method": baseline["label"], "status": "measured"}]
    records[0] |= {metric: baseline["scores"].get(metric) for metric in summary["metrics"]}
    records = records if baseline["scores"] else []
    for row in summary["rows"]:
        record = {"method": row["label"], "status": row["status"], "seeds": len(row["runs"]), "against": row["ablates"]}
        for metric, values in row["seeds"].items():
            record |= {
                metric: fmean(values) if values else None,
                f"{metric}_std": stdev(values) if values[1:] else None,
            }
            interval = row["against"].get(metric, {}).get("interval") or {}
            record |= {
                f"{metric}_difference{end}": interval.get(key)
                for key, end in (("mean", ""), ("low", "_low"), ("high", "_high"))
            }
        record |= dict(zip(("preferred", "preferred_low", "preferred_high"), row["preference"] or ()))
        record |= {f"published_{metric}": value for metric, value in row["published"].items()}
        record |= {"precision": " and ".join(row.get("precision", ())), "stored_code": row.get("stored_code")}
        records.append({**record, "note": row["reason"], "command": "; ".join(row["commands"])})
    about = {"scale": summary["scale"], "data": summary["data"]["origin"], "protocol": summary["protocol"].get("name")}
    return to_csv(pd.DataFrame(records).assign(**about))
