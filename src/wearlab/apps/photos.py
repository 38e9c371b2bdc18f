"""The photo page: both tasks on localhost. It loads nothing from other hosts, and keeps no upload once it exits."""

import os
import re
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from wearlab.glasses.photos.pipeline import GlassesRemover
from wearlab.inference.loading import load_model
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.images import on_white, open_image, split_alpha
from wearlab.io.photos import Photo

PREVIEW = (1600, 1600)
# Gradio's own page asks a CDN for a script and Google for fonts; we cut those tags, and forbid any others.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
OUTSIDE_TAG = re.compile(rb"""<link\b[^>]*href="https://[^>]*>|<script\b[^>]*src="https://[^>]*>\s*</script>""")


def serve(files: Sequence[Path], port: int, device: str | None) -> None:
    models = {isinstance(model, GlassesRemover): model for model in (load_model(file, device) for file in files)}
    with tempfile.TemporaryDirectory(prefix="wearlab-app-") as folder:
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False")  # Read when Gradio is imported.
        os.environ.update(no_proxy="*", NO_PROXY="*")  # Gradio calls its own address, and would ask a proxy for it.
        try:
            import gradio as gr
            from starlette.middleware import Middleware
            from starlette.middleware.trustedhost import TrustedHostMiddleware
        except ImportError as error:
            raise Unavailable("The page needs Gradio. Run `make install`, or pip install '.[app]'.") from error
        page = _page(gr, models.get(False), models.get(True), Path(folder))
        middleware = [
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(_OwnContentOnly),
        ]
        try:
            page.launch(
                server_name="127.0.0.1",
                server_port=port,
                share=False,
                ssr_mode=False,
                quiet=True,
                prevent_thread_lock=True,
                max_file_size="500mb",
                run_history=False,
                footer_links=[],
                theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                app_kwargs={"middleware": middleware},
            )
        except OSError as error:
            raise WearlabError(f"Cannot listen on port {port}. Choose another with --port.") from error
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: stop.set())
        print(f"Open http://127.0.0.1:{port}/ . Ctrl-C ends, and deletes every upload.", flush=True)
        stop.wait()
        page.close(verbose=False)


class _OwnContentOnly:
    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def with_policy(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                headers = [(name, value) for name, value in message["headers"] if name != b"content-length" or not page]
                message = {**message, "headers": [*headers, (b"content-security-policy", POLICY.encode())]}
            elif page:  # A preconnect is outside the policy's reach.
                message = {**message, "body": OUTSIDE_TAG.sub(b"", message.get("body", b""))}
            await send(message)

        page = scope.get("path") == "/"
        if page:
            scope = {**scope, "headers": [header for header in scope["headers"] if header[0] != b"accept-encoding"]}
        await self.app(scope, receive, with_policy)


def _page(gr: Any, try_on: Any, remover: Any, folder: Path) -> Any:
    def handler(edit: Callable[..., tuple[Photo, str]]) -> Callable[..., tuple[Any, ...]]:
        def handle(*uploads: str | None) -> tuple[Any, ...]:
            try:
                if not all(uploads):
                    raise WearlabError("Add the photos first.")
                photo, remark = edit(*uploads)
                result = Path(tempfile.mkdtemp(dir=folder), Path(photo.name).name)
                photo.save(result)
            except WearlabError as error:
                remark = str(error)
                for upload in filter(None, uploads):
                    remark = remark.replace(upload, Path(upload).name)
                return None, gr.DownloadButton(visible=False), remark  # A text box, so a file's name stays text.
            return (_preview(photo.name), _preview(result)), gr.DownloadButton(value=str(result), visible=True), remark

        return handle

    def dress(person: str, garment: str) -> tuple[Photo, str]:
        return try_on.dress(person, garment), "Done."

    def remove(photo: str) -> tuple[Photo, str]:
        removal = remover.remove(photo)
        return (
            removal.photo,
            f"{removal.found} faces found, {removal.edited} edited, {removal.found - removal.edited} left alone.",
        )

    tabs: list[tuple[Any, ...]] = [
        ("Try on", try_on, dress, ["Person", "Garment"], "tryon"),
        ("Remove glasses", remover, remove, ["Photo"], "glasses"),
    ]
    with gr.Blocks(title="wearlab", analytics_enabled=False, delete_cache=(600, 3600)) as page:
        gr.Markdown("# wearlab\nYour photos stay on this machine, and are deleted when the app ends.")
        for title, model, edit, labels, task in sorted(tabs, key=lambda tab: tab[1] is None):
            with gr.Tab(title):
                if model is None:
                    gr.Markdown(f"Start the app with `--model FILE` for this task. `make {task}-model` makes the file.")
                    continue
                with gr.Row():
                    with gr.Column():
                        # Files, not images: Gradio would decode and save an image again, without its profile.
                        uploads = [gr.File(label=label, height=150, elem_id=label.lower()) for label in labels]
                        button = gr.Button(title, variant="primary", elem_id=f"run-{task}")
                        remark = gr.Textbox(label="Result", interactive=False, lines=2, elem_id=f"remark-{task}")
                        download = gr.DownloadButton("Download", visible=False, elem_id=f"download-{task}")
                    with gr.Column(scale=2):
                        slider = gr.ImageSlider(
                            label="Before and after", interactive=False, max_height=640, format="jpeg"
                        )
                button.click(handler(edit), uploads, [slider, download, remark], api_name=task)
    return page


def _preview(path: str | Path) -> Image.Image:
    """Browsers show neither HEIC nor TIFF."""
    image = on_white(*split_alpha(open_image(path)))
    image.thumbnail(PREVIEW)
    return image
