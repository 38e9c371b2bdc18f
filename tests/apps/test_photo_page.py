"""The fitting room in Chromium, with the toy models. Each test is a new visitor to one server."""

import io
import shutil
import socket
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest
import requests
import uvicorn
from PIL import Image
from playwright.sync_api import expect

import wearlab
from wearlab.apps.photos import room as rooms
from wearlab.apps.photos.room import Model, Room
from wearlab.apps.photos.routes import application
from wearlab.io.images import open_image, read_rgb

expect.set_options(timeout=30_000)
COLOURS = {"red": (210, 30, 30), "green": (20, 200, 40), "blue": (30, 40, 210)}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def room(toys, tmp_path_factory):
    models = {task: Model(wearlab.load(toys / f"{task}.safetensors", "cpu"), True) for task in ("tryon", "glasses")}
    with Room(models, tmp_path_factory.mktemp("room")) as room:
        yield room


@pytest.fixture(scope="module")
def address(room):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(application(room), log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def desk(toys, people, faces, tmp_path_factory):
    """A visitor's files."""
    desk = tmp_path_factory.mktemp("desk")
    shutil.copy(toys / "person.png", desk / "me.png")
    shutil.copy(toys / "face.png", desk / "face.png")
    shutil.copy(faces.faces[faces.names("test", wears=False)[0]].path, desk / "bare.jpg")
    mask = people.read_field("garment_mask", people.names("test")[0], (256, 192)) > 127
    for name, colour in COLOURS.items():
        Image.fromarray((mask[..., None] * (*colour, 255)).astype(np.uint8)).save(desk / f"{name}.png")
    Image.new("RGB", (400, 300), (200, 200, 200)).save(desk / "wall.png")
    (desk / "notes.jpg").write_text("not a picture")
    return desk


class Visitor:
    def __init__(self, page, address, desk):
        self.page, self.address, self.desk, self.held = page, address, desk, []
        self.stage = page.locator(".view:visible")
        self.cards = page.locator(".card:visible")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def add(self, role, *names):
        self.page.locator(f"[data-role={role}] input").set_input_files([self.desk / name for name in names])

    def dress(self, *garments):
        self.add("person", "me.png")
        expect(self.page.locator(".next:visible")).to_have_text("Add a garment.")
        self.add("garment", *garments)

    def sees(self, title):
        expect(picture := self.stage.get_by_alt_text(f"After: {title}", exact=True)).to_be_visible()
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)")
        return Image.open(io.BytesIO(self.page.request.get(self.address + picture.get_attribute("src")).body()))

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return download.value.suggested_filename, io.BytesIO(download.value.path().read_bytes())

    def hold_runs(self):
        self.page.route("**/looks/*", lambda route: self.held.append(route))

    def finish_run(self):
        while not self.held:
            self.page.wait_for_timeout(10)
        self.held.pop().continue_()


@pytest.fixture
def visit(browser, address, desk):
    pages, faults = [], []

    def visit(task="tryon", **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((address, "blob:")) or faults.append(request.url))
        page.goto(f"{address}?{task}")
        return Visitor(page, address, desk)

    yield visit
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def client(address):
    with requests.Session() as session:
        session.trust_env = False
        session.get(address)
        yield session


def worn(picture):
    """The name of the colour on the chest."""
    pixels = read_rgb(picture if isinstance(picture, Image.Image) else Image.open(picture))
    chest = pixels[len(pixels) // 2, pixels.shape[1] // 2].astype(int)
    return next((name for name, colour in COLOURS.items() if np.abs(chest - colour).max() < 50), None)


def test_a_garment_changed_during_a_run_never_gets_another_garments_result(visit):
    me = visit()
    me.dress("red.png")
    assert worn(me.sees("me.png in red.png")) == "red"

    me.hold_runs()
    for name in ("green.png", "blue.png"):
        me.add("garment", name)
        expect(me.stage.locator("figcaption")).to_contain_text(name)
    me.finish_run()  # Green arrives while blue is chosen.
    expect(me.page.locator(".card.done")).to_have_count(2)
    expect(me.stage).to_contain_text("Trying it on")
    expect(me.stage.locator(".after img")).to_be_hidden()
    expect(me.button("Download PNG")).to_have_count(0)

    me.finish_run()
    assert worn(me.sees("me.png in blue.png")) == "blue"
    name, file = me.download("Download PNG")
    assert (name, worn(file)) == ("me_blue.png", "blue")
    me.button("Show me.png in green.png").click()
    assert worn(me.sees("me.png in green.png")) == "green"
    expect(me.button("green.png")).to_have_attribute("aria-pressed", "true")


def test_faces_come_in_batches_and_each_result_is_its_own_photos(visit):
    me = visit("glasses")
    me.hold_runs()
    me.add("face", "face.png", "bare.jpg")
    expect(me.cards).to_have_count(2)
    me.button("bare.jpg").click()
    me.finish_run()
    expect(me.page.locator(".card.done")).to_have_count(1)
    expect(me.stage.locator(".after img")).to_be_hidden()
    me.finish_run()
    expect(me.stage.locator(".note")).to_contain_text("Found 1 face but saw no glasses")
    me.button("face.png").click()
    expect(me.stage).to_contain_text("Took the glasses off 1 face.")

    with zipfile.ZipFile(me.download("Download all")[1]) as archive:
        results = {name: read_rgb(Image.open(archive.open(name))) for name in archive.namelist()}
    assert (results["face_no-glasses.png"] != read_rgb(me.desk / "face.png")).any()
    assert (results["bare_no-glasses.jpg"] == read_rgb(me.desk / "bare.jpg")).all()


def test_looks_are_compared_kept_distinctly_named_and_survive_a_reload(visit):
    me = visit()
    me.dress("red.png", "green.png", "red.png")
    expect(me.page.locator(".card.done")).to_have_count(3)
    me.button("Side by side").click()
    columns = me.page.get_by_role("dialog").locator("figure")
    expect(columns).to_have_text(["The original", "red.png", "green.png", "red.png"])
    assert len({column.bounding_box()["y"] for column in columns.all()}) == 1
    for index in (1, 3):
        with me.page.expect_response("**/kept/*"):
            columns.nth(index).get_by_role("button").click()
    me.page.get_by_label("Only those I kept").first.check()
    expect(columns).to_have_count(3)

    me.page.reload()
    expect(me.cards).to_have_count(3)
    with zipfile.ZipFile(me.download("Download 2 kept")[1]) as archive:
        assert {name: worn(archive.open(name)) for name in archive.namelist()} == {
            "me_red.png": "red",
            "me_red-2.png": "red",
        }
    me.button("Remove green.png").click()
    expect(me.cards).to_have_count(2)


@pytest.mark.parametrize(("kind", "own", "suffix"), [("HEIF", "HEIC", "heic"), ("TIFF", "TIFF", "tif")])
def test_formats_that_browsers_cannot_show_are_previewed_and_offered_three_ways(visit, desk, kind, own, suffix):
    (person := Image.open(desk / "me.png")).save(desk / f"me.{suffix}", kind)
    me = visit()
    me.add("person", f"me.{suffix}")
    me.add("garment", "red.png")
    assert worn(me.sees(f"me.{suffix} in red.png")) == "red"
    for button, ending, expected in (("JPEG", "jpg", "JPEG"), ("PNG", "png", "PNG"), (own, suffix, kind)):
        name, file = me.download(f"Download {button}")
        result = Image.open(file)
        assert (name, result.format, result.size, worn(result)) == (f"me_red.{ending}", expected, person.size, "red")


def test_a_large_jpeg_with_no_suffix_comes_back_whole_as_the_commands_write_it(visit, desk, room):
    Image.open(desk / "me.png").resize((1350, 1800)).save(desk / "IMG", "JPEG")
    me = visit()
    me.add("person", "IMG")
    me.add("garment", "blue.png")
    assert me.sees("IMG in blue.png").height < 1800
    name, file = me.download("Download JPEG")
    assert name == "IMG_blue.jpg" and open_image(Image.open(file)).size == (1350, 1800)
    assert file.getvalue() == room.models["tryon"].pipeline.dress(desk / "IMG", desk / "blue.png").encode("JPEG")


def test_errors_stand_out_name_the_file_as_text_and_leave_no_result(visit, room):
    me = visit()
    expect(me.page.locator(".next:visible")).to_have_text("Add a photo of yourself and a garment.")
    me.add("garment", "notes.jpg", "red.png")
    expect(me.page.get_by_role("alert")).to_contain_text("notes.jpg is not a JPEG")
    expect(me.page.locator(".next:visible")).to_have_text("Add a photo of yourself.")
    me.button("Dismiss").click()
    me.add("person", "me.png")
    me.sees("me.png in red.png")

    name = "<b>wall & <i>co.png"
    wall = {"name": name, "mimeType": "image/png", "buffer": (me.desk / "wall.png").read_bytes()}
    me.page.locator("[data-role=person] input").set_input_files(wall)
    expect(alert := me.page.get_by_role("alert")).to_contain_text(name)
    assert room.folder.name not in alert.inner_text() and "flat garment" not in alert.inner_text()
    expect(me.button("Download PNG")).to_have_count(0)
    expect(me.cards.last).to_contain_text("Failed")
    me.page.reload()
    expect(me.button(name)).to_be_visible()
    expect(me.page.locator("b, i")).to_have_count(0)


def test_a_run_that_got_no_answer_can_be_tried_again(visit):
    me = visit()
    me.page.route("**/looks/*", lambda route: route.abort(), times=1)
    me.dress("red.png")
    expect(me.page.get_by_role("alert")).to_contain_text("The app does not answer")
    me.button("Try again").click()
    me.sees("me.png in red.png")


def test_examples_fill_the_room_and_a_file_dropped_on_a_full_shelf_is_used(visit):
    me = visit()
    me.button("Try the examples").click()
    expect(me.page.locator(".card.done")).to_have_count(4)
    dropped = me.page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "green.png"));
            return transfer;
        }""",
        list((me.desk / "green.png").read_bytes()),
    )
    me.button("top-1").dispatch_event("drop", {"dataTransfer": dropped})
    assert worn(me.sees("example in green.png")) == "green"

    me.page.get_by_role("tab", name="Try on").press("ArrowRight")
    me.button("Try the examples").click()
    me.sees("example")


def test_a_model_of_photos_is_offered_no_drawn_person(visit, room, monkeypatch):
    monkeypatch.setattr(room.models["tryon"], "toy", False)
    me = visit()
    me.button("Borrow example garments").click()
    expect(me.page.locator(".next:visible")).to_have_text("Add a photo of yourself.")
    with me.page.expect_file_chooser() as chooser:
        me.button("Choose your photo").click()
    chooser.value.set_files(me.desk / "me.png")
    me.sees("me.png in top-1")
    me.button("Try the other garments too").click()
    expect(me.page.locator(".card.done")).to_have_count(4)


def test_the_slider_takes_keys_and_never_hides_a_new_result(visit):
    def on_screen():
        return worn(io.BytesIO(me.stage.locator(".frame").screenshot()))

    me = visit()
    me.dress("blue.png")
    me.sees("me.png in blue.png")
    assert on_screen() == "blue"
    me.page.get_by_role("slider", name="Show the original").press("End")
    assert on_screen() != "blue"
    me.add("garment", "green.png")
    me.sees("me.png in green.png")
    assert on_screen() == "green"


def test_buttons_have_their_own_names_and_enough_contrast(visit):
    def luminance(colour):
        channels = np.array(colour.removeprefix("rgb(").removesuffix(")").split(","), float) / 255
        linear = np.where(channels < 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722)

    me = visit()
    for name in ("Add photos of yourself", "Add garments"):
        expect(me.button(name)).to_have_count(1)
    for scheme in ("light", "dark"):
        me.page.emulate_media(color_scheme=scheme)
        colours = me.button("Choose your photo").evaluate(
            "button => ['color', 'backgroundColor'].map(key => getComputedStyle(button)[key])"
        )
        dark, light = sorted(map(luminance, colours))
        assert (light + 0.05) / (dark + 0.05) > 7


def test_on_a_phone_the_result_is_in_view_and_a_swipe_on_it_scrolls(visit):
    me = visit(**PHONE)
    me.page.locator("footer").scroll_into_view_if_needed()
    me.dress("red.png")
    me.sees("me.png in red.png")
    for part in (me.stage.locator(".frame"), me.button("Download PNG")):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert me.page.evaluate("document.documentElement.scrollWidth") == 390

    before, touches = me.page.evaluate("scrollY"), me.page.context.new_cdp_session(me.page)
    for kind, y in (("touchStart", 350), ("touchMove", 300), ("touchMove", 200), ("touchMove", 150)):
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 195, "y": y}]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    me.page.wait_for_function("before => scrollY > before + 50", arg=before)


def test_other_hosts_sites_and_visitors_are_refused(client, address, desk):
    content = (desk / "me.png").read_bytes()
    assert client.get(address, headers={"Host": "other.test"}).status_code == 400
    for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
        assert client.post(f"{address}photos/person", content, headers={"Origin": origin}).status_code == 403
    preview = f"{address}pictures/{client.post(f'{address}photos/person', content).json()['id']}/small"
    assert client.get(preview).headers["cache-control"] == "no-store"
    client.cookies.clear()
    assert '"photos": []' in client.get(address).text and not client.get(preview).ok


@pytest.mark.parametrize(("kind", "offered"), [("AVIF", ["jpg", "png", "avif"]), ("GIF", ["png", "jpg"])])
def test_the_format_is_read_from_the_content(client, address, desk, kind, offered):
    Image.open(desk / "face.png").save(content := io.BytesIO(), kind)
    face = client.post(f"{address}photos/face?name=face.jpg", content.getvalue()).json()
    look = client.post(f"{address}looks/glasses", params={"photo": face["id"]}).json()
    assert [suffix for suffix, _ in look["formats"]] == offered
    assert all(client.get(f"{address}downloads/{look['id']}.{suffix}").ok for suffix in offered)


@pytest.mark.parametrize(("limit", "cause"), [("MAX_UPLOAD", "past the limit"), ("MAX_STORED", "no room")])
def test_uploads_are_bounded_and_a_refused_one_leaves_nothing(client, address, room, monkeypatch, limit, cause):
    monkeypatch.setattr(rooms, limit, 1000)
    before = set(room.folder.iterdir())
    said = client.post(f"{address}photos/person?name=big.png", bytes(2000)).text
    assert cause in said and "big.png" in said and set(room.folder.iterdir()) == before


def test_a_downloads_name_holds_no_folder_and_a_removed_photo_leaves_no_file(client, address, desk, room):
    before = set(room.folder.iterdir())
    face = client.post(f"{address}photos/face", (desk / "face.png").read_bytes(), params={"name": "../a/b?.png"}).json()
    assert client.post(f"{address}looks/glasses", params={"photo": face["id"]}).json()["name"] == "b-_no-glasses"
    assert client.delete(f"{address}pictures/{face['id']}").ok and set(room.folder.iterdir()) == before


def test_the_command_serves_one_model_without_sighup_and_keeps_no_upload(toys, browser, desk, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    like_windows = "import signal; del signal.SIGHUP; from wearlab.cli.main import main; main()"
    command = [sys.executable, "-c", like_windows, "app", "--model", toys / "glasses.safetensors", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser.new_page() as page:
        try:
            assert any("Open http://127.0.0.1" in line for line in server.stdout)
            page.goto(address := f"http://127.0.0.1:{port}/")
            me = Visitor(page, address, desk)
            me.add("face", "face.png")
            me.sees("face.png")
            expect(page.get_by_role("tabpanel")).to_contain_text("This is a toy model")
            page.get_by_role("tab", name="Try on").click()
            expect(page.get_by_role("tabpanel")).to_contain_text("make tryon-model")
            assert list(tmp_path.glob("wearlab-app-*/*"))
        finally:
            server.terminate()
    assert server.returncode == 0 and not list(tmp_path.glob("wearlab-app-*"))


def test_a_port_in_use_is_named(cli, toys, address):
    port = address.rstrip("/").rpartition(":")[2]
    assert (
        "Choose another with --port" in cli("app", "--model", toys / "tryon.safetensors", "--port", port, ok=False).err
    )
