"""The other commands through the shell, and how they grow with the data."""

import os
import shutil
import tempfile
from typing import Any

from benchmarks.setting import Setting
from benchmarks.timing import Result, command


def cold(setting: Setting, work: str, *words: Any, repeats: int = 1, target: float | None = None) -> Result:
    """In a new folder and with an empty cache each time."""
    from wearlab.io.weights import weights_dir

    measured = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=setting.home) as name:
            folder = setting.home / name
            environment = {**os.environ, "WEARLAB_CACHE": str(folder / "cache"), "WEARLAB_WEIGHTS": str(weights_dir())}
            measured.append(command(*words, cwd=folder, env=environment))
    seconds, megabytes = zip(*measured)
    return Result(work, list(seconds), "s", target, megabytes=max(megabytes))


def start_up(setting: Setting) -> list[Result]:
    tables = ("tryon-ablation", "glasses-comparison")
    return [
        cold(setting, "wearlab --help", "--help", repeats=5, target=0.3),
        cold(setting, "wearlab list", "list", repeats=5, target=0.5),
        *(cold(setting, f"table {name} --dry-run", "table", name, "--dry-run", repeats=3, target=2) for name in tables),
    ]


def others(setting: Setting) -> list[Result]:
    home, results = setting.home / "commands", []
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()

    def run(work: str, *words: Any) -> None:
        seconds, megabytes = command(*words, cwd=home)
        results.append(Result(work, [seconds], "s", megabytes=megabytes))

    table = ["table", "tryon-comparison", "--scale", "tiny"]
    run("a table at tiny", *table)
    run("the same table again", *table)
    generator = next(home.glob("runs/tryon/generator/*"))
    run("evaluate, at tiny", "evaluate", generator, "--save-images", "outputs")
    run("score, at tiny", "score", "outputs", "--scale", "tiny")
    run("export, at tiny, training its annotator", "export", generator, "--out", "model.safetensors")
    run("export --onnx, at tiny", "export", generator, "--out", "graphs.safetensors", "--onnx")
    for count in (200, 2000):
        mix = ["model.mix={attgan:0,stargan:0}", "model.held_out=8", f"budget.images={count}"]
        run(f"data pairs, {count} overlays", "data", "pairs", "--data", setting.faces(330), *mix)
    for count in (6, 60):
        folders = [setting.people(count) / "train" / name for name in ("image", "cloth")]
        run(
            f"data annotate, {count} pairs",
            "data",
            "annotate",
            *folders,
            "--model",
            setting.model("tryon"),
            "--out",
            count,
        )
    return results


def growth(setting: Setting) -> list[Result]:
    """From nothing: finding the data, decoding and caching it, one step, and for try-on scoring the test split."""
    results, one_step = [], ["budget.images=8", "trainer.validation_images=8"]
    for count in (1200, 12000):
        data = f"data.root='{setting.people(count)}'"
        words = ["train", "experiment=tryon/loc", "scale=tiny", data, *one_step]
        results.append(cold(setting, f"cache and score {count:,} try-on pairs", *words))
    for count in (5600, 56000):
        words = ["train", "experiment=glasses/detector", "scale=tiny", f"data.root='{setting.faces(count)}'", *one_step]
        results.append(cold(setting, f"cache and score {count:,} faces", *words))
    return results
