"""What the page can do: add photos, make looks of them, and hand the looks over."""

import asyncio
import secrets
import shutil
import zipfile
from collections.abc import AsyncIterable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from wearlab.apps.photos.examples import examples
from wearlab.apps.photos.records import Look, Record, Upload, naming
from wearlab.io.errors import WearlabError

ROLES = {"tryon": ("person", "garment"), "glasses": ("face",)}
MAX_UPLOAD = 500 * 10**6
MAX_STORED = 10 * 10**9  # Of uploads, in all.
GONE = "The app no longer has this photo. Reload the page, and add it again."


@dataclass
class Model:
    pipeline: Any
    toy: bool = False


class Room:
    def __init__(self, models: dict[str, Model], folder: Path) -> None:
        self.models, self.folder = models, folder
        self.records: dict[str, Record] = {}
        # One photo at a time in each, which bounds memory, while a slow download holds up no try-on.
        self.workers = {job: ThreadPoolExecutor(1) for job in ("read", "edit", "save")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # At once, in case the process is killed while it waits.
        for worker in self.workers.values():
            worker.shutdown(cancel_futures=True)

    def owned[R: Record](self, kind: type[R], owner: str) -> list[R]:
        return [record for record in self.records.values() if isinstance(record, kind) and record.owner == owner]

    def find[R: Record](self, kind: type[R], owner: str, key: str) -> R:
        record = self.records.get(key)
        if not isinstance(record, kind) or record.owner != owner:
            raise WearlabError(GONE)
        return record

    async def add(self, owner: str, role: str, name: str, content: AsyncIterable[bytes]) -> Upload:
        free = MAX_STORED - sum(r.path.stat().st_size for r in self.records.values() if isinstance(r, Upload))
        with self._new_folder() as folder:
            upload = Upload(folder, owner, role, name)
            with upload.path.open("wb") as file:
                async for chunk in content:
                    if file.tell() + len(chunk) > MAX_UPLOAD:
                        raise WearlabError(f"{name} is past the limit of {MAX_UPLOAD // 10**6} MB. Scale it down.")
                    if file.tell() + len(chunk) > free:
                        raise WearlabError(f"There is no room for {name}. Remove some photos, or restart the app.")
                    file.write(chunk)
            await self._run("read", upload.read)
        self.records[upload.id] = upload
        return upload

    async def add_examples(self, owner: str, task: str) -> list[Upload]:
        async def content(data: bytes) -> AsyncIterable[bytes]:
            yield data

        present = {(upload.role, upload.name): upload for upload in self.owned(Upload, owner)}
        return [
            present.get((role, name)) or await self.add(owner, role, name, content(data))
            for role, name, data in await self._run("read", lambda: examples(task, self.models[task].toy))
        ]

    async def make(self, owner: str, task: str, keys: list[str]) -> Look:
        photos = [self.find(Upload, owner, key) for key in keys]
        if task not in self.models or tuple(photo.role for photo in photos) != ROLES.get(task):
            raise WearlabError("The app has no model for these photos. Reload the page.")
        with self._new_folder() as folder:
            look = Look(folder, owner, task, photos)
            await self._run("edit", lambda: self._edit(look))
            if any(key not in self.records for key in keys):
                raise WearlabError(GONE)
        stem = f"{photos[0].stem}_{photos[1].stem if photos[1:] else 'no-glasses'}"
        taken = {other.name.casefold() for other in self.owned(Look, owner)}
        look.name = next(n for n in chain([stem], (f"{stem}-{i}" for i in count(2))) if n.casefold() not in taken)
        self.records[look.id] = look
        return look

    async def download(self, look: Look, suffix: str) -> Path:
        if suffix not in look.suffixes:
            raise WearlabError(f"{look.name} is not offered as {suffix}. Choose from: {', '.join(look.suffixes)}.")
        return await self._run("save", lambda: look.file(suffix))

    async def archive(self, looks: list[Look]) -> Path:
        """A zip file, alone in a folder that the caller deletes."""

        def write(path: Path) -> Path:
            with zipfile.ZipFile(path, "w") as archive:
                for look in looks:
                    archive.write(look.file(look.suffixes[0]), f"{look.name}.{look.suffixes[0]}")
            return path

        with self._new_folder() as folder:
            return await self._run("save", lambda: write(folder / "looks.zip"))

    def remove(self, record: Record) -> None:
        """A photo takes its looks along."""
        for gone in [record, *(look for look in self.owned(Look, record.owner) if record in look.photos)]:
            del self.records[gone.id]
            shutil.rmtree(gone.folder, ignore_errors=True)

    def _edit(self, look: Look) -> None:
        pipeline, paths = self.models[look.task].pipeline, [photo.path for photo in look.photos]
        with naming(*look.photos):
            if look.task == "tryon":
                look.store(pipeline.dress(*paths))
            else:
                removal = pipeline.remove(*paths)
                look.remark, look.changed = _remark(removal.found, removal.edited), removal.edited > 0
                if removal.invented:
                    look.remark += f" The eyes of {_faces(removal.invented)} were invented, as dark lenses hid them."
                look.store(removal.photo)

    async def _run[T](self, job: str, work: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self.workers[job].submit(work))
        except asyncio.CancelledError as error:  # By Ctrl-C, which deserves no traceback.
            raise WearlabError("The app has ended. Start it again, and reload this page.") from error

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        (folder := self.folder / secrets.token_hex(16)).mkdir()
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _faces(number: int) -> str:
    return "1 face" if number == 1 else f"{number} faces"


def _remark(found: int, edited: int) -> str:
    faces = _faces(found)
    if not edited:
        return f"Found {faces} but saw no glasses, so the photo is unchanged."
    if edited < found:
        return f"Took the glasses off {edited} of {faces}. None were seen on the rest."
    return f"Took the glasses off {faces}."
