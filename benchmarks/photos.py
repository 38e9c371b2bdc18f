"""Users' photos, through Python, the shell and the page."""

import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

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
    import psutil
    import requests

    from wearlab.apps.photos.room import ROLES

    def visit(task: str, photos: list[Path]) -> None:
        added = [
            session.post(f"{address}photos/{role}", photo.read_bytes()).json()["id"]
            for role, photo in zip(ROLES[task], photos)
        ]
        look = session.post(f"{address}looks/{task}", params={"photo": added}).json()
        session.get(f"{address}downloads/{look['id']}.jpg").raise_for_status()

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    models = [word for task in TASKS for word in ("--model", str(setting.model(task)))]
    words, results = [sys.executable, "-m", "wearlab", "app", *models, "--port", str(port)], []
    address = f"http://127.0.0.1:{port}/"
    with requests.Session() as session, subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout and any("Open http" in line for line in server.stdout)
            session.trust_env = False  # No proxy.
            session.get(address)
            for task in TASKS:
                for megapixels in (1, 12):
                    seconds = timed(partial(visit, task, setting.photos(task, megapixels)), 3, 1)
                    megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
                    results.append(Result(f"the page: {task}, {megapixels} MP", seconds, "s", megabytes=megabytes))
        finally:
            server.terminate()
    return results
