"""The photo page's main path in a stock Firefox. Playwright needs its own build, so Marionette drives this one."""

import json
import shutil
import signal
import socket
import subprocess
import time

import pytest

from wearlab.io.images import read_rgb

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(FIREFOX is None, reason="Firefox is not installed")]
END_KEY = "\ue010"


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


class Marionette:
    """Firefox's own WebDriver: JSON over a socket, each message after its length and a colon."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.ask("NewSession", timeouts={"implicit": 120_000})

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) not in b":":
            length += byte
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result.get("value")

    def on(self, selector, command="ElementClick", **parameters):
        (element,) = self.ask("FindElement", using="css selector", value=selector).values()
        return self.ask(command, id=element, **parameters)


@pytest.fixture
def firefox(tmp_path):
    (profile := tmp_path / "profile").mkdir()
    settings = {
        "marionette.port": 0,
        "network.dns.disabled": True,  # With no proxy either, no request can leave the machine.
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    with subprocess.Popen([FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]) as process:
        try:
            port = until(lambda: (file := profile / "MarionetteActivePort").exists() and file.read_text())
            with socket.create_connection(("127.0.0.1", int(port))) as connection:
                yield Marionette(connection.makefile("rwb"))
        finally:
            process.terminate()


def test_both_tasks_in_firefox_and_a_closed_terminal_leaves_no_upload(toys, spawn, firefox, tmp_path, monkeypatch):
    def use(task, roles, download):
        firefox.on(f"#tab-{task}")
        for role in roles:
            firefox.on(f"[data-role={role}] input", "ElementSendKeys", text=str(toys / f"{role}.png"))
        firefox.on(f"#{task} [aria-label='Download PNG']")
        until(lambda: download.exists() and download.read_bytes().endswith(b"IEND\xaeB`\x82"))
        original, result = read_rgb(toys / f"{roles[0]}.png"), read_rgb(download)
        assert result.shape == original.shape and (result != original).any()
        assert firefox.on(f"#{task} .after img", "GetElementProperty", name="naturalWidth") == original.shape[1]

        firefox.on(f"#{task} .slider input", "ElementSendKeys", text=END_KEY)
        assert firefox.on(f"#{task} .frame", "GetElementCSSValue", propertyName="--split") == "100%"
        firefox.on(f"#{task} .actions .keep")
        assert firefox.on(f"#{task} .archive", "GetElementText") == "Download 1 kept"
        firefox.on(f"#{task} .compare")
        assert "The original" in firefox.on(f"#{task} dialog", "GetElementText")
        firefox.on(f"#{task} .close")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    models = [word for task in ("tryon", "glasses") for word in ("--model", toys / f"{task}.safetensors")]
    with spawn("app", *models, "--port", port) as server:
        try:
            assert any("Open http://127.0.0.1" in line for line in server.stdout)
            firefox.ask("Navigate", url=f"http://127.0.0.1:{port}/")
            use("tryon", ("person", "garment"), tmp_path / "person_garment.png")
            use("glasses", ("face",), tmp_path / "face_no-glasses.png")
        finally:
            server.send_signal(signal.SIGHUP)
    assert server.returncode == 0 and not list(tmp_path.glob("wearlab-app-*"))
