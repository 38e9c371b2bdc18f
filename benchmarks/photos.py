"""Users' photos, through Python, the shell and the page."""

import socket
import subprocess
import sys
from functools import partial

import wearlab
from benchmarks.setting import Setting
from benchmarks.timing import Result, command, in_units, peak_megabytes, timed

TASKS = ("glasses", "tryon")


def python(setting: Setting, task: str) -> list[Result]:
    model, results = wearlab.load(setting.model(task)), []
    for megapixels, target in ((1, 4), (12, 10), (48, None)):
        seconds = timed(partial(model, *setting.photos(task, megapixels)), 5 if target else 2, 1)
        results.append(
            Result(f"load(…): {task}, {megapixels} MP", in_units(seconds), "VGG", target, [], peak_megabytes())
        )
    return results


def shell(setting: Setting) -> list[Result]:
    """From the start of Python to the last file."""
    home, people = setting.home, setting.people(120) / "train"
    looks = zip(sorted((people / "image").iterdir())[:30], sorted((people / "cloth").iterdir()))
    (home / "looks.csv").write_text("".join(f"{person},{garment}\n" for person, garment in looks))
    glasses, tryon = (["--model", setting.model(task), "--overwrite", "--out"] for task in TASKS)
    commands = {
        "remove-glasses, 1 MP": ["remove-glasses", *setting.photos("glasses", 1), *glasses, "bare"],
        "remove-glasses, 300 crops": ["remove-glasses", setting.faces(300) / "img_align_celeba", *glasses, "bare"],
        "try-on, 1 MP": ["try-on", *setting.photos("tryon", 1), *tryon, "dressed.jpg"],
        "try-on, 30 pairs": ["try-on", "--pairs", "looks.csv", *tryon, "dressed"],
    }
    results = []
    for work, words in commands.items():
        seconds, megabytes = zip(*(command(*words, cwd=home) for _ in range(2)))
        results.append(Result(work, list(seconds), "s", megabytes=max(megabytes)))
    return results


def page(setting: Setting) -> list[Result]:
    """From the upload to the downloaded result."""
    import os

    import psutil

    os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1", no_proxy="*")
    from gradio_client import Client, handle_file

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    models = [word for task in TASKS for word in ("--model", str(setting.model(task)))]
    words, results = [sys.executable, "-m", "wearlab", "app", *models, "--port", str(port)], []
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout and any("Open http" in line for line in server.stdout)
            client = Client(f"http://127.0.0.1:{port}/", verbose=False, download_files=setting.home / "downloads")
            for task in TASKS:
                for megapixels in (1, 12):
                    uploads = [handle_file(path) for path in setting.photos(task, megapixels)]
                    seconds = timed(partial(client.predict, *uploads, api_name=f"/{task}"), 3, 1)
                    megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
                    results.append(Result(f"the page: {task}, {megapixels} MP", seconds, "s", megabytes=megabytes))
        finally:
            server.terminate()
    return results
