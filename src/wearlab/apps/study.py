"""The paper's preference test, on localhost: blind, shuffled for each rater, and resumable."""

import random
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from jinja2 import ChoiceLoader, Environment, PackageLoader

from wearlab.io.errors import WearlabError
from wearlab.io.files import digest, file_digest, read_json
from wearlab.suite.tables.report import png_address
from wearlab.suite.tables.studies import picture_path
from wearlab.suite.tables.wording import counted
from wearlab.suite.votes import Votes

RATER = "([0-9a-f]{16})"
COOKIE, YEAR = "wearlab-rater", 365 * 24 * 3600
LONGEST_FORM = 200  # Bytes.
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
)
OTHER_STUDY = "The study was restarted with other pictures since that page was shown, so nothing was changed."
VOTED = "You had already voted on that sample, and your first vote stands."


class Refused(Exception):
    """Why a form changed nothing, in words for the rater."""


class Study(ThreadingHTTPServer):
    """Everything follows from a rater's token and their stored votes, so a restart changes nothing."""

    def __init__(self, folder: Path, port: int, images: int, captions: Sequence[str]) -> None:
        record = read_json(folder / "study.json")
        self.folder, self.captions = folder, captions
        self.samples: list[str] = record["samples"]
        self.methods: list[str] = record["methods"]
        self.images, self.votes = images, Votes(folder, self.methods)
        loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("wearlab.suite.tables")])
        self.page = Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("study.html")
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise WearlabError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error

    def order(self, rater: str, sample: int) -> list[int]:
        return random.Random(f"{rater} {sample}").sample(range(len(self.methods)), len(self.methods))

    def choices(self, rater: str, sample: int) -> list[Path]:
        return [picture_path(self.folder, sample, "method", index) for index in self.order(rater, sample)]

    def ticket(self, rater: str, sample: int) -> str:
        """Stands for what a page shows: this study, this sample, and these very pictures in this order."""
        shown = [file_digest(path) for path in self.choices(rater, sample)]
        return f"{sample}-{digest([self.folder.name, rater, self.samples[sample], shown])[:16]}"

    def view(self, rater: str) -> dict[str, Any]:
        """What the rater's page shows now."""
        answered, count = self.votes.answered(rater), len(self.samples)
        left = [n for n in random.Random(rater).sample(range(count), count) if self.samples[n] not in answered]
        view: dict[str, Any] = {"rater": rater, "done": len(answered), "stored": counted(len(answered), "vote")}
        if answered and (last := list(answered)[-1]) in self.samples:
            view["last"] = self.ticket(rater, self.samples.index(last))
        if left and len(answered) < self.images:
            context = [picture_path(self.folder, left[0], "context", index) for index in range(len(self.captions))]
            view |= {"total": min(self.images, count), "ticket": self.ticket(rater, left[0])}
            view["context"] = list(zip(self.captions, map(png_address, context)))
            view["choices"] = [png_address(path) for path in self.choices(rater, left[0])]
        return view

    def shown(self, rater: str, ticket: str) -> int:
        """The sample of a page that this study showed to this rater."""
        found = re.match("[0-9]{1,6}(?=-)", ticket)
        if not found or int(found[0]) >= len(self.samples) or ticket != self.ticket(rater, int(found[0])):
            raise Refused(OTHER_STUDY)
        return int(found[0])

    def vote(self, rater: str, ticket: str, choice: str) -> None:
        sample = self.shown(rater, ticket)
        if choice not in map(str, range(len(self.methods))):
            raise Refused("No result was chosen, so no vote was stored.")
        name, chosen = self.samples[sample], self.methods[self.order(rater, sample)[int(choice)]]
        self.votes.cast(rater, name, chosen, int(choice))
        if self.votes.answered(rater).get(name) != chosen:
            raise Refused(VOTED)

    def take_back(self, rater: str, ticket: str) -> None:
        self.votes.take_back(rater, self.samples[self.shown(rater, ticket)])


class Handler(BaseHTTPRequestHandler):
    """A rater is the random token in the address. A cookie leads their browser back to it; no name is asked."""

    server: Study

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if not self.is_local():
            self.reply(HTTPStatus.FORBIDDEN)
        elif address.path == "/":
            known = re.search(rf"(?:^|; ){COOKIE}={RATER}(?:;|$)", self.headers.get("Cookie", ""))
            self.lead(known[1] if known else secrets.token_hex(8))
        elif found := re.fullmatch(f"/{RATER}/", address.path):
            try:
                view = self.server.view(found[1])
            except (WearlabError, OSError) as error:
                return self.fail(error)
            self.show(HTTPStatus.OK, **view, taken_back=address.query == "taken-back")
        else:
            self.show(HTTPStatus.NOT_FOUND, heading="No such page", notice="This address is not part of the study.")

    def do_POST(self) -> None:
        found, length = re.fullmatch(f"/{RATER}/", urlsplit(self.path).path), self.headers.get("Content-Length", "")
        if not self.is_local():
            return self.reply(HTTPStatus.FORBIDDEN)
        if not (found and length.isdecimal() and int(length) <= LONGEST_FORM):
            return self.show(HTTPStatus.BAD_REQUEST, heading="Not stored", notice="That was no form of this study.")
        rater, form = found[1], dict(parse_qsl(self.rfile.read(int(length)).decode("ascii", "replace")))
        try:
            if "next-rater" in form:
                self.lead(secrets.token_hex(8))
            elif "take-back" in form:
                self.server.take_back(rater, form["take-back"])
                self.lead(rater, "?taken-back")
            else:
                self.server.vote(rater, form.get("ticket", ""), form.get("choice", ""))
                self.lead(rater)
        except Refused as why:
            self.show(HTTPStatus.CONFLICT, heading="Not stored", notice=str(why), rater=rater)
        except (WearlabError, OSError) as error:
            self.fail(error)

    def is_local(self) -> bool:
        """Another site open in the rater's browser must neither see these photos nor vote."""
        host = f"http://{self.headers.get('Host', '')}"
        return urlsplit(host).hostname in ("127.0.0.1", "localhost") and self.headers.get("Origin", host) == host

    def lead(self, rater: str, query: str = "") -> None:
        cookie = f"{COOKIE}={rater}; Path=/; Max-Age={YEAR}; HttpOnly; SameSite=Lax"
        self.reply(HTTPStatus.SEE_OTHER, headers={"Location": f"/{rater}/{query}", "Set-Cookie": cookie})

    def fail(self, error: Exception) -> None:
        notice = f"{error} Tell whoever runs the study; restarting it redraws lost pictures."
        self.show(HTTPStatus.INTERNAL_SERVER_ERROR, heading="Something went wrong", notice=notice)

    def show(self, status: HTTPStatus, **view: Any) -> None:
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": POLICY}
        self.reply(status, self.server.page.render(view).encode(), headers)

    def reply(self, status: HTTPStatus, body: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), "Cache-Control": "no-store", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # A browser drops a page that it no longer waits for.
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Quiet: the terminal is for the address and the tally."""
