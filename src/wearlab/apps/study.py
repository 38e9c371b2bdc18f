"""The paper's preference test, on localhost: blind, shuffled for each rater, and resumable."""

import random
import re
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlsplit

from jinja2 import Environment, PackageLoader

from wearlab.io.errors import WearlabError
from wearlab.io.files import locked, read_json, write_json
from wearlab.io.images import write_image
from wearlab.io.progress import progress
from wearlab.suite.votes import Votes, study_folder

if TYPE_CHECKING:
    from wearlab.suite.tables.rows import Table

POOL = 200  # Test samples from which each rater's are drawn.


def prepare(table: Table) -> Path:
    """Draw every method's result for the pool of samples, once."""
    folder, plan = study_folder(table), table.spec.study
    rows = [row for row in table.rows if row.results]
    if not plan or len(rows) < 2:
        raise WearlabError(
            f"A study needs a table with a `study` entry and two measured rows; {table.spec.name} is not one."
        )
    with locked(folder / ".lock"):
        if not (folder / "study.json").exists():
            from wearlab.suite.tables.figures import Panels
            from wearlab.suite.tables.summary import per_image

            panels, names = Panels(rows), list(per_image(next(r for r in rows if not r.outside).results[0]).index)
            names = random.Random(0).sample(names, min(POOL, len(names)))
            for start in progress(range(0, len(names), 4), "drawing"):
                for index, row in enumerate(rows):
                    made = panels.make(row.spec.label, tuple(names[start : start + 4]))
                    if plan["panel"] not in made:
                        raise WearlabError(
                            f"{row.spec.label} has no {plan['panel']} pictures, which the study shows. Add them."
                        )
                    files = {f"method-{index}": plan["panel"]}
                    files |= {f"context-{i}": panel for i, panel in enumerate(plan["context"]) if index == 0}
                    for file, panel in files.items():
                        for number, picture in enumerate(made[panel], start):
                            write_image(folder / "pictures" / f"{number}-{file}.png", picture)
            record = {"samples": names, "methods": [row.spec.label for row in rows], "context": len(plan["context"])}
            write_json(folder / "study.json", record)
    return folder


class Study(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int, images: int) -> None:
        self.folder, self.images, self.plan = folder, images, read_json(folder / "study.json")
        self.votes = Votes(folder, self.plan["methods"])
        self.page = Environment(loader=PackageLoader(__package__), autoescape=True).get_template("study.html")
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise WearlabError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error

    def trials(self, rater: str) -> list[int]:
        """This rater's samples. Everything follows from the rater's token, so a restart changes nothing."""
        count = len(self.plan["samples"])
        return random.Random(rater).sample(range(count), count)[: self.images]

    def order(self, rater: str, sample: int) -> list[int]:
        count = len(self.plan["methods"])
        return random.Random(f"{rater} {sample}").sample(range(count), count)


class Handler(BaseHTTPRequestHandler):
    """A rater is the random token in the address, so each tab or person has their own, with no cookies or names."""

    server: Study

    def do_GET(self) -> None:
        if self.path == "/":
            return self.reply(HTTPStatus.SEE_OTHER, location=f"/{secrets.token_hex(8)}/")
        if found := re.fullmatch(r"/([0-9a-f]{16})/", self.path):
            return self.show(found[1])
        found = re.fullmatch(r"/([0-9a-f]{16})/(\d{1,6})-(context|choice)-(\d{1,3})\.png", self.path)
        if found and int(found[2]) in self.server.trials(found[1]):
            sample, place, order = int(found[2]), int(found[4]), self.server.order(found[1], int(found[2]))
            name = f"method-{order[place]}" if found[3] == "choice" and place < len(order) else f"{found[3]}-{place}"
            if (path := self.server.folder / "pictures" / f"{sample}-{name}.png").exists():
                return self.reply(HTTPStatus.OK, path.read_bytes(), "image/png")
        return self.reply(HTTPStatus.NOT_FOUND)

    def show(self, rater: str) -> None:
        plan, trials, answered = self.server.plan, self.server.trials(rater), self.server.votes.answered(rater)
        left = [sample for sample in trials if plan["samples"][sample] not in answered]
        page = self.server.page.render(
            left=left, total=len(trials), context=plan["context"], choices=len(plan["methods"])
        )
        self.reply(HTTPStatus.OK, page.encode(), "text/html; charset=utf-8")

    def do_POST(self) -> None:
        plan, length = self.server.plan, self.headers.get("Content-Length", "")
        found = re.fullmatch(r"/([0-9a-f]{16})/", self.path)
        if not (found and length.isdecimal() and int(length) < 100 and self.is_local()):
            return self.reply(HTTPStatus.BAD_REQUEST)
        form = parse_qs(self.rfile.read(int(length)).decode("ascii", "replace"))
        sample, place = (
            int(text) if (text := form.get(key, [""])[0]).isdecimal() else -1 for key in ("sample", "choice")
        )
        if sample not in self.server.trials(found[1]) or not 0 <= place < len(plan["methods"]):
            return self.reply(HTTPStatus.BAD_REQUEST)
        chosen = plan["methods"][self.server.order(found[1], sample)[place]]
        self.server.votes.cast(found[1], plan["samples"][sample], chosen, place)
        return self.reply(HTTPStatus.SEE_OTHER, location=self.path)

    def is_local(self) -> bool:
        """Another site open in the rater's browser must neither see these photos nor vote."""
        host = f"http://{self.headers.get('Host', '')}"
        return urlsplit(host).hostname in ("127.0.0.1", "localhost") and self.headers.get("Origin", host) == host

    def reply(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain", location: str = "") -> None:
        if not self.is_local():
            status, body, location = HTTPStatus.FORBIDDEN, b"", ""
        self.send_response(status)
        headers = {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Location": location,
        }
        for name, value in headers.items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Quiet: the terminal is for the address and the tally."""
