"""Starts the page on localhost, and deletes every upload when it ends."""

import signal
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
import uvicorn

from wearlab.apps.photos.room import ROLES, Model, Room
from wearlab.apps.photos.routes import application
from wearlab.inference.loading import load_model
from wearlab.inference.model_file import read_model
from wearlab.io.errors import WearlabError

# A closed terminal sends SIGHUP, or on Windows SIGBREAK.
ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def serve(files: Sequence[Path], port: int, device: str | None) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise WearlabError(f"Cannot listen on port {port}. Choose another with --port.") from error
    models = {}
    for file in files:
        card = read_model(file, torch.device("cpu"))[0]
        if card.task not in ROLES:
            raise WearlabError(f"{file} is a {card.task} model, which the page has no tab for. Name another --model.")
        models[card.task] = Model(load_model(file, device, card.task), card.toy)
    with listener, tempfile.TemporaryDirectory(prefix="wearlab-app-") as folder, Room(models, Path(folder)) as room:
        config = uvicorn.Config(application(room), log_level="warning", ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        for name in ENDINGS:
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        print(f"Open http://127.0.0.1:{port}/ . Ctrl-C ends, and deletes every upload.", flush=True)
        server.run([listener])
