"""`wearlab runs`: listing, comparing and pruning."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wearlab.cli.printing import print_columns
from wearlab.io.errors import WearlabError

if TYPE_CHECKING:
    from wearlab.suite.tracking.inventory import Entry

app = typer.Typer()

Homes = Annotated[
    list[Path] | None, typer.Option("--runs", metavar="DIR", help="The runs folder, by default runs. May be repeated.")
]


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context,
    homes: Homes = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every score, as JSON.")] = False,
) -> None:
    """List the runs with their overrides, state, scores and size; compare two; or prune."""
    from wearlab.suite.tracking.inventory import inventory

    context.obj = homes or []
    if context.invoked_subcommand:
        return
    entries = inventory(folders := _homes(context, None))
    if as_json:
        fields = ("id", "state", "progress", "damaged", "missing", "overrides", "scores", "size")
        records = [
            {"folder": str(e.folder), "experiment": e.config.get("name"), **{f: getattr(e, f) for f in fields}}
            for e in entries
        ]
        print(json.dumps(records, indent=1))
    elif entries:
        sizes = [entry.size for entry in entries]
        rows = [
            [str(entry.folder), _state(entry), *_scores(entry), _bytes(size), " ".join(entry.overrides)]
            for entry, size in zip(entries, sizes)
        ]
        print_columns([["run", "state", "score", "val", "test", "size", "overrides"], *rows])
        print(f"{len(entries)} run{'s' * (len(entries) > 1)}, {_bytes(sum(sizes))}.")
    else:
        print(f"No runs in {', '.join(map(str, folders))}. --runs DIR names another folder.")


@app.command()
def diff(
    context: typer.Context,
    first: Annotated[str, typer.Argument(help="A run's folder, or the start of its id.")],
    second: str,
    homes: Homes = None,
) -> None:
    """Show the settings, prerequisites, provenance and scores in which two runs differ."""
    from wearlab.suite.tracking.difference import differences
    from wearlab.suite.tracking.inventory import find, inventory

    entries = inventory(_homes(context, homes))
    a, b = find(first, entries), find(second, entries)
    sections, rows = differences(a, b), [["", a.id, b.id]]
    for section, found in sections.items():
        rows += [[f"{section}:", "", ""]] * bool(found)
        rows += [[f"  {key}", *map(_value, pair)] for key, pair in found.items()]
    print_columns(rows)
    if not (sections["settings"] or sections["prerequisites"]):
        cause = "" if a.id == b.id else " Their ids differ through the code, or the contents of a file that they read."
        print(f"Their settings are the same.{cause}")


@app.command()
def prune(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Runs' folders, or their ids.")] = None,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Every run that stopped part-way.")] = False,
    caches: Annotated[bool, typer.Option("--caches", help="The caches, which are rebuilt when needed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Delete. Without it, only say what would go.")] = False,
    homes: Homes = None,
) -> None:
    """Remove runs and caches, but for what is running and what a remaining run depends on."""
    from wearlab.suite.tracking.inventory import find, inventory
    from wearlab.suite.tracking.pruning import Pruning, reclaimable, remove

    if not (names or unfinished or caches):
        raise WearlabError("Say what to prune: runs' folders or ids, --unfinished, or --caches.")
    entries = inventory(folders := _homes(context, homes))
    wanted = [find(name, entries) for name in names or []]
    pruning = Pruning([*wanted, *(e for e in entries if unfinished and e.state == "unfinished")], entries, folders)
    freed = 0
    for entry in pruning.going:
        size, others = reclaimable(entry)
        if yes:
            remove(entry)
        freed += size
        left = f", leaving {len(others)} of your own files, such as {others[0]!r}" if others else ""
        print(f"{'Removed' if yes else 'Would remove'} {entry.folder} ({_bytes(size)}){left}")
    for entry, reason in pruning.kept.items():
        print(f"Kept {entry.folder}: {reason}.")
    if caches:
        freed += _prune_caches(pruning.staying, yes)
    print(f"Freed {_bytes(freed)}." if yes else f"Nothing was deleted. Add --yes to free {_bytes(freed)}.")


def _prune_caches(staying: list[Entry], yes: bool) -> int:
    from wearlab.suite.tracking.caches import cache_entries, cache_size, remove_cached, using_caches

    freed = 0
    with using_caches(alone=True) as alone:
        if not alone or any(entry.state == "running" for entry in staying):
            print("Kept the caches: another command is using them.")
            return 0
        for paths in cache_entries([path for entry in staying for path in entry.inputs]).values():
            freed += (size := cache_size(paths))
            if yes:
                remove_cached(paths)
            print(f"{'Emptied' if yes else 'Would empty'} {paths[0].parent} ({_bytes(size)})")
    return freed


def _homes(context: typer.Context, homes: list[Path] | None) -> list[Path]:
    """--runs may come before or after the subcommand."""
    given = [*context.obj, *(homes or [])]
    if absent := [home for home in given if not home.expanduser().is_dir()]:
        raise WearlabError(f"The runs folder {absent[0]} does not exist. Check the path.")
    return given or [Path("runs")]


def _state(entry: Entry) -> str:
    if entry.state == "damaged":
        return f"damaged: {', '.join(entry.damaged)}"
    progress = entry.progress if entry.state in ("running", "unfinished") else None
    gone = f", {' and '.join(entry.missing)} gone" if entry.missing else ""
    return entry.state + ("" if progress is None else f" {min(progress, 1):.0%}") + gone


def _scores(entry: Entry) -> list[str]:
    name = entry.headline or ""
    return [name, *(f"{scores[name]:.4f}" if name in scores else "" for scores in entry.scores.values())]


def _value(value: Any) -> str:
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _bytes(count: int) -> str:
    unit, size = next(pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= pair[1] or pair[0] == "kB")
    return f"{count / size:.1f} {unit}"
