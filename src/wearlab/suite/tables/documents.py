"""A table as Markdown, CSV, LaTeX and HTML. Every label passes through the format's own escaping."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from wearlab.io.spreadsheet import to_csv
from wearlab.suite.tables import layout

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary

LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
    **{"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "×": r"$\times$"},
}


def escape_markdown(text: str) -> str:
    """Brackets can only open a link before "(", so intervals stay readable."""
    return re.sub(r"[\\`*_|<>&$~]|\](?=[(\[])", lambda mark: f"\\{mark[0]}", " ".join(text.split()))


def escape_latex(text: str) -> str:
    return text.translate(str.maketrans(LATEX))


def markdown(summary: Summary, level: int = 1) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape_markdown, cells))} |"

    blocks = [f"{'#' * level} {escape_markdown(summary['title'])}", escape_markdown(layout.caption(summary))]
    for index, grid in enumerate(layout.grids(summary)):
        blocks += [f"{escape_markdown(grid.title)}:"] * bool(index)
        blocks.append("\n".join([line(grid.header), "|---" * len(grid.header) + "|", *map(line, grid.rows)]))
    blocks.append("\n".join(f"- {escape_markdown(note)}" for note in layout.notes(summary)))
    listed = (f"    {' '.join(f'{command}  # {label}'.splitlines())}" for label, command in layout.commands(summary))
    return "\n\n".join([*blocks, "The command behind each row:", "\n".join(listed)]) + "\n"


def csv(summary: Summary) -> str:
    import pandas as pd

    baseline = summary["baseline"]
    records: list[dict[str, Any]] = [{"method": baseline["label"], "status": "measured"}]
    records[0] |= {metric: baseline["scores"].get(metric) for metric in summary["metrics"]}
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
        records.append({**record, "note": row["reason"], "command": "; ".join(row["commands"])})
    about = {"scale": summary["scale"], "data": summary["data"]["origin"], "protocol": summary["protocol"].get("name")}
    return to_csv(pd.DataFrame(records).assign(**about))


def latex(summary: Summary) -> str:
    """A document that compiles as it is. Each `table` environment can be lifted into a paper."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape_latex, cells)) + r" \\"

    lines = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\usepackage{booktabs,graphicx}"]
    lines += [r"\newsavebox{\tablebox}", r"\begin{document}"]
    for index, grid in enumerate(layout.grids(summary)):
        caption = f"{grid.title}. {layout.caption(summary)}" if index == 0 else f"{grid.title}."
        lines += [r"\begin{table}[ht]\centering", rf"\caption{{{escape_latex(caption)}}}", r"\sbox{\tablebox}{%"]
        lines += [rf"\begin{{tabular}}{{l{'c' * (len(grid.header) - 1)}}}", r"\toprule", line(grid.header), r"\midrule"]
        lines += [*map(line, grid.rows), r"\bottomrule", r"\end{tabular}}"]
        lines += [
            r"\ifdim\wd\tablebox>\linewidth\resizebox{\linewidth}{!}{\usebox{\tablebox}}\else\usebox{\tablebox}\fi"
        ]
        lines += [r"\end{table}"]
    remarks = [*layout.notes(summary), *(f"{label}: {command}" for label, command in layout.commands(summary))]
    lines += [r"\footnotesize\raggedright", *(escape_latex(remark) + r"\par" for remark in remarks)]
    return "\n".join([*lines, r"\end{document}"]) + "\n"


def html(summary: Summary, figures: Sequence[tuple[str, Path]]) -> str:
    from jinja2 import Environment, PackageLoader

    template = Environment(loader=PackageLoader(__package__), autoescape=True).get_template("report.html")
    return template.render(
        title=summary["title"],
        caption=layout.caption(summary),
        grids=layout.grids(summary),
        notes=layout.notes(summary),
        commands=layout.commands(summary),
        figures=[(title, base64.b64encode(path.read_bytes()).decode()) for title, path in figures],
    )
