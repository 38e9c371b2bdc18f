"""A table as LaTeX: one float for a paper to `\\input`, and a whole document."""

import re
from typing import TYPE_CHECKING

from wearlab.suite.tables import layout, wording
from wearlab.suite.tables.layout import Cell, Grid

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary

ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "},
    **{"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "×": r"$\times$"},
}
# So that the float compiles in a paper that loads no package. Inside the float, these reach nothing else.
PLAIN_RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))
FIT = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(ESCAPES)))  # Or --scale would get a dash.


def _float(grid: Grid, caption: str, label: str = "") -> list[str]:
    def line(cells: list[Cell]) -> str:
        shown = (rf"\textbf{{{escape(text)}}}" if mark == "best" else escape(text) for text, mark in cells)
        return " & ".join(shown) + r" \\"

    return [
        r"\begin{table}[htbp]\centering",
        rf"\caption{{{escape(caption)}}}",
        *[rf"\label{{{label}}}"] * bool(label),
        PLAIN_RULES + "%",
        rf"\sbox0{{\begin{{tabular}}{{l{'c' * (len(grid.header) - 1)}}}",
        r"\toprule",
        line([Cell(title) for title in grid.header]),
        r"\midrule",
        *map(line, grid.rows),
        r"\bottomrule",
        r"\end{tabular}}%",
        FIT,
        r"\end{table}",
    ]


def table(summary: Summary) -> str:
    """The headline scores, labelled `tab:NAME`."""
    title = summary["title"] + "." * (not summary["title"].endswith(("?", ".", "!")))
    caption = " ".join([title, wording.caption(summary), *wording.caveats(summary)])
    label = "tab:" + re.sub("[^A-Za-z0-9_.-]+", "-", summary["name"])
    hint = r"% \input this file. It looks best with \usepackage{booktabs,graphicx}."
    return "\n".join([hint, *_float(layout.main_grid(summary), caption, label)]) + "\n"


def document(summary: Summary) -> str:
    """Every grid and note. It compiles as it is."""
    lines = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\usepackage{booktabs,graphicx}"]
    lines += [r"\begin{document}", table(summary)]
    lines += [line for grid in layout.further_grids(summary) for line in _float(grid, f"{grid.title}.")]
    remarks = [wording.answer(summary), *("{}: {}. {}".format(*claim) for claim in wording.claims(summary))]
    remarks += [*wording.warnings(summary), *wording.gaps(summary), *wording.notes(summary)]
    remarks += [f"{label}: {command}" for label, command in wording.commands(summary)]
    lines += [r"\footnotesize\raggedright", *(escape(remark) + r"\par" for remark in remarks)]
    return "\n".join([*lines, r"\end{document}"]) + "\n"
