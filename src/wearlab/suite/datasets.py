"""Planning the pair set that `wearlab data pairs` asks for."""

import sys
from collections.abc import Sequence
from pathlib import Path

from wearlab.glasses.data.folders import FaceFolder
from wearlab.io.runs import Run
from wearlab.suite.config import quoted
from wearlab.suite.plan import Planner
from wearlab.suite.scoring import common_overrides


def plan_pairs(
    data: Path | None,
    out: Path | None,
    scale: str,
    frames: Path | None,
    editor_data: Path | None,
    overrides: Sequence[str],
) -> Run:
    given = ["experiment=glasses/pairs", *common_overrides(data, scale), *([f"run_dir={quoted(out)}"] if out else [])]
    if frames:
        given += [f"files.frames={quoted(frames)}", "model.mix.own_frames=20"]
    if editor_data:
        given += [f"glasses/{name}:data.root={quoted(editor_data)}" for name in ("attgan", "stargan", "judge")]
    elif data and not FaceFolder.open(data).names("train", wears=True):
        print(
            f"{data} has no wearers to teach the editors, so all pairs are overlays. See --editor-data.",
            file=sys.stderr,
        )
        given += ["model.mix.attgan=0", "model.mix.stargan=0", "model.mix.rendered=75"]
    return Planner().command([*given, *overrides])
