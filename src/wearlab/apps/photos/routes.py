"""The page's addresses, and who may use them."""

import secrets
import shutil
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wearlab.apps.photos.records import PREVIEWS, Look, Record, Upload
from wearlab.apps.photos.room import MAX_UPLOAD, ROLES, Room
from wearlab.io.errors import WearlabError

STATIC = Path(__file__).with_name("static")
# Named here, since Windows' registry may call a script plain text, which browsers refuse to run.
ASSETS = {"page.js": "text/javascript", "page.css": "text/css", **{f"{task}.svg": "image/svg+xml" for task in ROLES}}
COOKIE = "wearlab-page"
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",  # Or the browser's cache would keep photos after the app ends.
}


def application(room: Room) -> Starlette:
    template = Environment(loader=FileSystemLoader(STATIC), autoescape=True).get_template("page.html")

    async def page(request: Request) -> Response:
        owner = request.cookies.get(COOKIE) or secrets.token_hex(16)
        state = {
            "photos": [upload.describe() for upload in room.owned(Upload, owner)],
            "looks": [look.describe() for look in room.owned(Look, owner)],
            "limit": MAX_UPLOAD,
        }
        response = HTMLResponse(template.render(models=room.models, state=state))
        response.set_cookie(COOKIE, owner, httponly=True)
        return response

    async def asset(request: Request) -> Response:
        name = _one_of(request, "name", [*ASSETS])
        return FileResponse(STATIC / name, media_type=ASSETS[name])

    async def add(request: Request) -> Response:
        role = _one_of(request, "role", [role for roles in ROLES.values() for role in roles])
        name = request.query_params.get("name", "")[:255] or role
        return JSONResponse((await room.add(_owner(request), role, name, request.stream())).describe())

    async def examples(request: Request) -> Response:
        added = await room.add_examples(_owner(request), _one_of(request, "task", [*room.models]))
        return JSONResponse([upload.describe() for upload in added])

    async def make(request: Request) -> Response:
        look = await room.make(_owner(request), request.path_params["task"], request.query_params.getlist("photo"))
        return JSONResponse(look.describe())

    async def keep(request: Request) -> Response:
        find(Look, request).kept = request.method == "PUT"
        return Response(status_code=204)

    async def remove(request: Request) -> Response:
        room.remove(find(Record, request))
        return Response(status_code=204)

    async def preview(request: Request) -> Response:
        path = find(Record, request).folder / _one_of(request, "size", [*PREVIEWS])
        return FileResponse(path, media_type="image/jpeg")

    async def download(request: Request) -> Response:
        look, suffix = find(Look, request), request.path_params["suffix"]
        return FileResponse(await room.download(look, suffix), filename=f"{look.name}.{suffix}")

    async def archive(request: Request) -> Response:
        keys = dict.fromkeys(request.query_params.getlist("look"))
        path = await room.archive([room.find(Look, _owner(request), key) for key in keys])
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent, True))

    def find[R: Record](kind: type[R], request: Request) -> R:
        return room.find(kind, _owner(request), request.path_params["id"])

    return Starlette(
        routes=[
            Route("/", page),
            Route("/static/{name}", asset),
            Route("/photos/{role}", add, methods=["POST"]),
            Route("/examples/{task}", examples, methods=["POST"]),
            Route("/looks/{task}", make, methods=["POST"]),
            Route("/kept/{id}", keep, methods=["PUT", "DELETE"]),
            Route("/pictures/{id}", remove, methods=["DELETE"]),
            Route("/pictures/{id}/{size}", preview),
            Route("/downloads/{id}.{suffix}", download),
            Route("/archive", archive, methods=["POST"]),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]), Middleware(_OwnOnly)],
        exception_handlers={WearlabError: _refusal, ClientDisconnect: _refusal, OSError: _disk_fault},
    )


class _OwnOnly:
    """Other sites can neither send nor see anything, and the page can load nothing of theirs."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self.app
        if scope["type"] == "http":
            headers = Request(scope).headers
            own = f"http://{headers['host']}"
            if headers.get("origin", own) != own:
                answer = PlainTextResponse("Only the page itself may ask for this.", 403)
        await answer(scope, receive, with_policy)


def _owner(request: Request) -> str:
    if not (owner := request.cookies.get(COOKIE)):
        raise WearlabError("The page knows your photos by a cookie. Allow cookies for this address, and reload.")
    return owner


def _one_of(request: Request, parameter: str, choices: list[str]) -> str:
    if request.path_params[parameter] not in choices:
        raise HTTPException(404)
    return request.path_params[parameter]


async def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)


async def _disk_fault(request: Request, error: Exception) -> Response:
    cause = getattr(error, "strerror", None) or error
    return PlainTextResponse(f"The app cannot store this ({cause}). Check the temporary folder's free space.", 400)
