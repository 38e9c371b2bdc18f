"""What a table's documents say, as plain text cells and notes. Each format escapes them in its own way."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from wearlab.io.datasets import BUILT_IN

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary

NOT_MEASURED = "not measured"


@dataclass
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]


def heading(style: dict[str, Any]) -> str:
    return f"{style['title']} {'↓' if style['lower'] else '↑'}"


def _cell(values: list[float], digits: int) -> str:
    if not values:
        return NOT_MEASURED
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")


def main_grid(summary: Summary) -> Grid:
    metrics, rows = summary["metrics"], summary["rows"]
    published = [metric for metric in metrics if any(metric in row["published"] for row in rows)]
    preferred = ["Preferred ↑"] * bool(summary["study"])
    header = ["Method", *map(heading, metrics.values()), *preferred]
    published += ["preference"] * any("preference" in row["published"] for row in rows)
    header += [f"Published {metrics[m]['title'] if m in metrics else m}" for m in published]
    baseline = summary["baseline"]
    values = [[value] if (value := baseline["scores"].get(metric)) is not None else [] for metric in metrics]
    cells = [[baseline["label"], *(_cell(v, style["digits"]) for v, style in zip(values, metrics.values()))]]
    cells[0] += [""] * (len(header) - len(cells[0]))
    for row in rows:
        line = [
            "failed" if row["status"] == "failed" else _cell(row["seeds"][m], s["digits"]) for m, s in metrics.items()
        ]
        share = "{:.1%} [{:.1%}, {:.1%}]".format(*row["preference"]) if row["preference"] else NOT_MEASURED
        cells.append(
            [row["label"], *line, *[share] * len(preferred), *(str(row["published"].get(m, "")) for m in published)]
        )
    return Grid(summary["title"], header, cells)


def difference_grid(summary: Summary) -> Grid:
    rows = [row for row in summary["rows"] if any(entry["interval"] for entry in row["against"].values())]
    metrics = {m: s for m, s in summary["metrics"].items() if any(row["against"][m]["interval"] for row in rows)}

    def cell(interval: dict[str, float] | None, digits: int) -> str:
        return "{mean:+.{0}f} [{low:+.{0}f}, {high:+.{0}f}]".format(digits, **interval) if interval else NOT_MEASURED

    cells = [
        [row["label"], row["ablates"], *(cell(row["against"][m]["interval"], s["digits"]) for m, s in metrics.items())]
        for row in rows
    ]
    title = "Differences, with 95% paired bootstrap intervals over test images"
    return Grid(title, ["Method", "Against", *map(heading, metrics.values())], cells)


def claim_grid(summary: Summary) -> Grid:
    def detail(claim: dict[str, Any]) -> str:
        return "; ".join(
            f"{summary['metrics'].get(m, {'title': m})['title']}: {v}" for m, v in claim["by_metric"].items()
        )

    cells = [[claim["text"], claim["verdict"], detail(claim)] for claim in summary["claims"]]
    return Grid("The paper's claims, at this scale", ["Claim", "Verdict", "By score"], cells)


def group_grids(summary: Summary) -> list[Grid]:
    grids = []
    for metric, style in summary["metrics"].items():
        rows = [row for row in summary["rows"] if metric in row["groups"]]
        counts = {name: entry["count"] for row in rows for name, entry in row["groups"][metric].items()}
        cells = [
            [
                name,
                str(count),
                *(
                    _cell([e["mean"]] if (e := row["groups"][metric].get(name)) else [], style["digits"])
                    for row in rows
                ),
            ]
            for name, count in counts.items()
        ]
        title = f"{style['title']}, by the condition classifier's guess"
        grids.append(Grid(title, ["Group", "Faces", *(row["label"] for row in rows)], cells))
    return grids


def grids(summary: Summary) -> list[Grid]:
    found = [main_grid(summary), difference_grid(summary), claim_grid(summary), *group_grids(summary)]
    return [grid for grid in found if grid.rows]


def caption(summary: Summary) -> str:
    origin, seeds = summary["data"]["origin"], summary["seeds"]
    data = "the built-in procedural data, not photos" if origin == BUILT_IN else f"the data set {origin}"
    spread = (
        f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed, so intervals leave out seed noise"
    )
    return f"Scale {summary['scale']} on {data}; {spread}."


def notes(summary: Summary) -> list[str]:
    protocol, rows, found = summary["protocol"], summary["rows"], list(summary["notes"])
    if protocol:
        facts = {key: value for key, value in protocol.items() if isinstance(value, str | list) and key != "name"}
        facts |= {f"{file} weights": sha256[:8] for file, sha256 in protocol["weights"].items() if sha256}
        found.append(
            f"Protocol {protocol['name']}: {'; '.join(f'{k} {v}'.replace('_', ' ') for k, v in facts.items())}."
        )
        by_count: dict[int, list[str]] = {}
        for metric, style in summary["metrics"].items():
            if metric in protocol["samples"]:
                by_count.setdefault(protocol["samples"][metric], []).append(style["title"])
        counts = (f"{count} for {', '.join(titles)}" for count, titles in by_count.items())
        found.append(f"Test images: {'; '.join(counts)}.")
        if judge := protocol.get("judge"):
            fooled = max(value for name, value in judge.items() if name.startswith("called_bare"))
            found.append(
                f"The judge is right on {judge['right_bare']:.1%} of real bare faces and {judge['right_glasses']:.1%} "
                f"of real wearers, and calls at most {fooled:.1%} of any kind of damage bare."
            )
    if sources := {row["source"] for row in rows if row["published"]}:
        found.append(
            f"Published values ({'; '.join(sorted(filter(None, sources)))}) are for the full data under their authors' "
            "protocols. They cannot be ranked against the measured columns."
        )
    if study := summary["study"]:
        how = f"{study['votes']} votes by {study['raters']} raters, with 95% Wilson intervals"
        none = f"nobody has voted yet; run wearlab study {summary['name']}"
        found.append(f"Preferred: {how if study['votes'] else none}.")
    found += [f"{row['label']}: {row['status']}. {row['reason']}" for row in rows if row["reason"]]
    reasons = (why for row in rows for metric, why in row["not_measured"].items() if metric in summary["metrics"])
    return found + [f"Not measured: {why}" for why in dict.fromkeys(reasons)]


def commands(summary: Summary) -> list[tuple[str, str]]:
    scored = [(row["label"], f"wearlab score {row['outside']}") for row in summary["rows"] if row["outside"]]
    return [(row["label"], command) for row in summary["rows"] for command in row["commands"]] + scored
