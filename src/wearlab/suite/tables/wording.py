"""What a table's documents say in words, as plain text."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from wearlab.io.datasets import BUILT_IN
from wearlab.suite.tables import layout
from wearlab.suite.tables.statistics import FAILS, HOLDS, NOT_MEASURED, TIE, UNTOLD

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary

WHERE = "Run them from the folder in which the table's own command ran."


class Lead(NamedTuple):
    """The best row on one score."""

    score: str
    label: str
    value: str
    remark: str
    wins: bool


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _joined(words: Iterable[str]) -> str:
    *first, last = words
    if any("," in word for word in (*first, last)):
        return "; ".join([*first, last])
    return f"{', '.join(first)} and {last}" if first else last


def _grouped[K](pairs: Iterable[tuple[K, str]]) -> dict[K, str]:
    """The words that share each key, joined."""
    groups: dict[K, dict[str, None]] = {}
    for key, word in pairs:
        groups.setdefault(key, {})[word] = None
    return {key: _joined(words) for key, words in groups.items()}


def _title(summary: Summary, metric: str) -> str:
    return summary["metrics"].get(metric, {"title": metric})["title"]


def caption(summary: Summary) -> str:
    origin, seeds = summary["data"]["origin"], summary["seeds"]
    if summary["scale"] is None:
        return f"Outputs against the truths of the same names in {origin}."
    data = "the built-in procedural data, not photos" if origin == BUILT_IN else f"the data set {origin}"
    spread = (
        f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed, so intervals leave out seed noise"
    )
    return f"Scale {summary['scale']} on {data}; {spread}."


def leads(summary: Summary) -> list[Lead]:
    found, rows = [], {row["label"]: row for row in summary["rows"]}
    for metric, leader in summary.get("leaders", {}).items():
        style, values = summary["metrics"][metric], rows[leader["best"]]["seeds"][metric]
        level = _grouped((verdict, label) for label, verdict in leader["beats"].items() if verdict != HOLDS)
        remarks = [f"{'A tie with' if v == TIE else "Can't be told from"} {labels}." for v, labels in level.items()]
        remarks = remarks or [f"Beats {_joined(leader['beats'])}."]
        trivial = summary["baseline"]["scores"].get(metric)
        idle = trivial is not None and (trivial <= fmean(values) if style["lower"] else trivial >= fmean(values))
        if idle:  # Doing nothing damages nothing, so leading on such a score is no win.
            remarks.append(f"The trivial baseline is no worse, at {layout.number([trivial], style['digits'])}.")
        value = layout.number(values, style["digits"])
        found.append(Lead(layout.heading(style), leader["best"], value, " ".join(remarks), not (level or idle)))
    return found


def answer(summary: Summary) -> str:
    """Which row won, in a sentence."""
    if "leaders" not in summary:  # Version 0.2.0 did not compare every row with the best.
        return ""
    found = leads(summary)
    if not found:
        labels = [row["label"] for row in summary["rows"] if row["status"] == "measured"]
        return f"Only {labels[0]} was measured." if len(labels) == 1 else "No two rows could be compared."
    if not (wins := Counter(lead.label for lead in found if lead.wins).most_common()):
        return "No row wins: on no headline score does one beat all others and any trivial baseline."
    (label, count), *others = wins
    rest = "".join(f"; {label} on {count}" for label, count in others)
    return f"{label} wins on {count} of {counted(len(found), 'headline score')}{rest}."


def claims(summary: Summary) -> list[tuple[str, str, str]]:
    """Each claim, its verdict, and the comparisons behind that."""
    absent = {row["label"] for row in summary["rows"] if row["status"] != "measured"}
    said = {FAILS: "Fails", HOLDS: "Holds", TIE: "A tie", UNTOLD: "Can't be told", NOT_MEASURED: "Not measured"}

    def detail(checks: list[dict[str, Any]]) -> str:
        lacking = dict.fromkeys(c[side] for c in checks for side in ("better", "worse") if c[side] in absent)
        made = [c for c in checks if not {c["better"], c["worse"]} & absent]
        made.sort(key=lambda check: list(said).index(check["verdict"]))
        several = len({c["worse"] for c in checks}) > 1
        scores = _grouped(((c["verdict"], c["worse"]), _title(summary, c["metric"])) for c in made)
        rivals = _grouped(((verdict, titles), worse) for (verdict, worse), titles in scores.items())
        parts = [f"{said[v]} on {titles}{f' against {worse}' * several}." for (v, titles), worse in rivals.items()]
        return " ".join(parts + ([f"No scores for {_joined(lacking)}."] if lacking else []))

    return [(claim["text"], claim["verdict"], detail(claim["checks"])) for claim in summary["claims"]]


def caveats(summary: Summary) -> list[str]:
    """How the rows differ in more than their methods."""
    rows, found = summary["rows"], []
    precisions = _grouped((_joined(row["precision"]), row["label"]) for row in rows if row.get("precision"))
    if len(precisions) > 1:
        listed = "; ".join(f"{precision} for {labels}" for precision, labels in precisions.items())
        found.append(f"The rows differ in training precision: {listed}.")
    if kept := [row["label"] for row in rows if row.get("stored_code")]:
        found.append(f"Trained by other code than is installed now, and kept: {_joined(kept)}.")
    return found


def warnings(summary: Summary) -> list[str]:
    failed = [f"{row['label']} failed. {row['reason']}" for row in summary["rows"] if row["status"] == "failed"]
    return failed + caveats(summary)


def _causes(summary: Summary, metric: str) -> dict[str, str]:
    """Why scored rows lack this score, with the rows that each reason is about."""
    empty = [row for row in summary["rows"] if row["status"] == "measured" and not row["seeds"][metric]]
    return _grouped((row["not_measured"].get(metric, "Its scoring gives none."), row["label"]) for row in empty)


def gaps(summary: Summary) -> list[str]:
    """One line for each row, and for the columns, that have no values."""
    rows, shown = summary["rows"], layout.measured(summary)
    found = [f"{row['label']}: not measured. {row['reason']}" for row in rows if row["status"] == NOT_MEASURED]
    columns = _grouped(
        (" ".join(_causes(summary, m)), _title(summary, m)) for m in summary["metrics"] if m not in shown
    )
    found += [f"{titles}: not measured. {why}" for why, titles in columns.items() if why]
    if study := summary["study"]:
        if not study["votes"]:
            none = "no votes on these rows" if study.get("left_out") else "nobody has voted yet"
            found.append(f"Preferred: {none}. The study's command is listed below.")
        found += study.get("left_out", [])
    return found


def notes(summary: Summary) -> list[str]:
    protocol, rows, found = summary["protocol"], summary["rows"], list(summary["notes"])
    cells = _grouped(
        (cause, _title(summary, m)) for m in layout.measured(summary) for cause in _causes(summary, m).items()
    )
    found += [f"{titles}: not measured for {labels}. {why}" for (why, labels), titles in cells.items()]
    if protocol:
        facts = {key: value for key, value in protocol.items() if isinstance(value, str | list) and key != "name"}
        facts |= {f"{file} weights": sha256[:8] for file, sha256 in protocol["weights"].items() if sha256}
        listed = "; ".join(f"{key} {value}".replace("_", " ") for key, value in facts.items())
        found.append(f"Protocol {protocol['name']}: {listed}.")
        samples = protocol["samples"]
        if counts := _grouped((samples[m], _title(summary, m)) for m in summary["metrics"] if m in samples):
            found.append(" ".join(f"{count} test images for {titles}." for count, titles in counts.items()))
        if judge := protocol.get("judge"):
            fooled = max(value for name, value in judge.items() if name.startswith("called_bare"))
            found.append(
                f"The judge is right on {judge['right_bare']:.1%} of real bare faces and {judge['right_glasses']:.1%} "
                f"of real wearers, and calls at most {fooled:.1%} of any kind of damage bare."
            )
    if any(row["published"] for row in rows):
        sources = "; ".join(sorted({row["source"] for row in rows if row["published"] and row["source"]}))
        cited = f" ({sources})" if sources else ""
        found.append(f"Published values{cited} are for the full data, under their authors' protocols.")
    for study in [summary["study"], *summary["study"].get("others", [])] if summary["study"] else []:
        if study["votes"]:
            among = study.get("shares") or [row["label"] for row in rows if row["preference"]]
            found.append(
                f"Preferred: {counted(study['votes'], 'vote')} by {counted(study['raters'], 'rater')} among "
                f"{_joined(among)}, with 95% Wilson intervals."
            )
    return found


def commands(summary: Summary) -> list[tuple[str, str]]:
    found = [(row["label"], command) for row in summary["rows"] for command in row["commands"]]
    study = (summary["study"] or {}).get("command")
    return found + ([("The human study", study)] if study else [])
