import json
import re
import shlex
import signal
import sqlite3
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from wearlab.apps.study import Study
from wearlab.io.errors import WearlabError
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.spec import RowSpec, TableSpec
from wearlab.suite.tables.studies import prepare
from wearlab.suite.votes import Votes

GREYS = {"alpha": 40, "bravo": 120, "charlie": 200}  # Each system paints one grey, so a picture tells its maker.
GREY_OF = """picture => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(picture, 0, 0);
    return pen.getImageData(0, 0, 1, 1).data[0];
}"""

expect.set_options(timeout=30_000)


def painter(label, scores):
    def pictures(names, count):
        return dict.fromkeys(("person", "result"), [np.full((128, 96, 3), GREYS[label], np.uint8)] * len(names))

    return Row(RowSpec(label), results=[scores], system=label, pictures=pictures)


@pytest.fixture
def serve(tmp_path):
    """Start a study of six samples. A second call is a restart, at the same address."""
    (tmp_path / "per_image.csv").write_text("name\n" + "".join(f"sample {number}\n" for number in range(6)))
    servers = []

    def stop():
        for server in servers[-1:]:
            server.shutdown()
            server.server_close()

    def start(labels=("alpha", "bravo"), images=4):
        stop()
        spec = TableSpec("greys", "Greys", [], [], study={"context": ["person"], "panel": "result"})
        folder = prepare(Comparison(spec, [painter(label, tmp_path) for label in labels], {}, home=tmp_path))
        servers.append(server := Study(folder, servers[-1].server_port if servers else 0, images, ["Person"]))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.address = f"http://127.0.0.1:{server.server_port}/"
        return server

    yield start
    stop()


def visit(browser, address, **options):
    page = browser.new_context(**options).new_page()
    page.goto(address)
    return page


def vote(page, then, place=0):
    """Returns the grey that was voted for."""
    picture = page.locator("label img").nth(place)
    grey = picture.evaluate(GREY_OF)
    picture.click()
    page.get_by_role("button", name="Vote", exact=True).click()
    expect(page.get_by_text(then).first).to_be_visible()
    return grey


def votes_in(server):
    tally, raters = Votes.tally(server.folder)
    return sum(tally.values()), raters


def test_the_printed_address_leads_a_rater_back_until_the_next_one_starts(serve, browser):
    server = serve(images=2)
    page = visit(browser, server.address)
    vote(page, "2 of 2")
    again = page.context.new_page()
    page.close()
    again.goto(server.address)
    vote(again, "2 votes stored")
    assert votes_in(server) == (2, 1) and again.context.cookies()[0]["expires"] > 0
    again.get_by_role("button", name="Start for the next person").click()
    expect(again.get_by_text("1 of 2")).to_be_visible()
    again.goto(server.address)
    vote(again, "2 of 2")
    assert votes_in(server) == (3, 2)


def test_a_vote_means_the_picture_that_was_seen_or_is_refused(serve, browser):
    first = serve()
    page = visit(browser, first.address)
    second = serve(("charlie", "alpha", "bravo"))
    vote(page, "restarted with other pictures")
    assert votes_in(first) == votes_in(second) == (0, 0)
    page.get_by_role("link", name="Go on").click()
    seen = [vote(page, f"{place + 2} of 4", place) for place in range(3)]
    assert [GREYS[label] for label in second.votes.answered(page.url.split("/")[3]).values()] == seen


def test_a_smaller_count_keeps_an_open_pages_vote_and_unknown_addresses_say_so(serve, browser):
    page = visit(browser, serve().address)
    vote(page, "2 of 4")
    server = serve(images=1)
    vote(page, "2 votes stored")
    assert page.goto(server.address + "nowhere").status == 404
    page.get_by_role("link", name="Go on").click()
    expect(page.get_by_text("2 votes stored")).to_be_visible()


def test_a_double_click_votes_once_and_a_vote_can_be_taken_back(serve, browser):
    server = serve()
    page = visit(browser, server.address)
    vote(page, "2 of 4")
    page.locator("label img").first.dblclick()
    assert votes_in(server) == (1, 1)
    second = page.locator("[name=ticket]").input_value()
    box = page.get_by_role("button", name="Vote", exact=True).bounding_box()
    for _ in range(2):  # The second click lands on the next page.
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.get_by_text("3 of 4")).to_be_visible()
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_text("was taken back")).to_be_visible()
    assert votes_in(server) == (1, 1) and page.locator("[name=ticket]").input_value() == second
    assert page.get_by_role("button", name="Take back").count() == 0


def test_pictures_are_large_described_and_unnamed_and_they_enlarge(serve, browser):
    server, asked = serve(), []
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.on("request", lambda request: asked.append(request.url))
    page.goto(server.address)
    assert not re.search("alpha|bravo", page.content())
    picture = page.get_by_alt_text("Result 2 of 2: one system's picture, made from the person")
    assert picture.bounding_box()["width"] >= 400
    page.set_viewport_size({"width": 390, "height": 800})
    assert picture.bounding_box()["width"] >= 170 and page.evaluate("document.body.scrollWidth") <= 390
    page.get_by_role("button", name="Enlarge result 2").click()
    large = page.locator("dialog img")
    assert large.bounding_box()["width"] == 390 and large.get_attribute("src") == picture.first.get_attribute("src")
    assert all(address.startswith((server.address, "data:")) for address in asked)


def test_other_sites_neither_see_nor_vote(serve):
    page = serve().address + "0123456789abcdef/"
    for data, headers in ((None, {"Host": "elsewhere.example"}), (b"choice=0", {"Origin": "http://elsewhere.example"})):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(page, data, headers))


def test_lost_and_damaged_pictures_are_drawn_again(serve):
    folder = serve().folder
    whole = {path: path.read_bytes() for path in (folder / "pictures/0-method-1.png", folder / "study.json")}
    for path in whole:
        path.write_bytes(whole[path][:40])
        assert serve().folder == folder and path.read_bytes() == whole[path]


def test_the_reports_command_starts_the_study_and_votes_outlast_a_new_row(cli, spawn, browser, people, tmp_path):
    for name in people.names("test"):
        (tmp_path / "unpaired").mkdir(exist_ok=True)
        Image.new("RGB", (96, 128), "teal").save(tmp_path / "unpaired" / f"{Path(name).name}.png")
    rows = [{"label": "Loc", "experiment": "tryon/loc"}, {"label": "Theirs"}]
    study = {"context": ["person", "other_garment"], "panel": "unpaired"}
    (tmp_path / "poll.yaml").write_text(json.dumps({"like": "tryon", "rows": rows, "study": study, "figures": []}))
    table = ["table", tmp_path / "poll.yaml", "--scale", "tiny", "--out", tmp_path]
    table += ["--external", f"Theirs={tmp_path / 'unpaired'}"]
    assert "nobody has voted" in cli(*table).out
    report = visit(browser, (tmp_path / "report.html").as_uri())
    server = spawn(*shlex.split(report.locator("#commands code").last.text_content())[1:], "--port", 0)
    try:
        address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        page = visit(browser, address)
        assert page.locator("label img").count() == 2
        vote(page, "2 of 20")
    finally:
        server.send_signal(signal.SIGINT)
        said = server.communicate()[0]
    assert "1 rater: " in said
    cli(*table, "--external", f"More={tmp_path / 'unpaired'}", "scoring.protocol=wearlab")
    report.reload()
    expect(report.locator("#headline tr", has_text="More")).to_contain_text("not in the study")
    expect(report.locator("body")).to_contain_text("1 vote by 1 rater among Loc and Theirs")
    shares = pd.read_csv(tmp_path / "table.csv").dropna(subset="preferred")
    assert shares.preferred.sum() == 1 and (shares.preferred_high > shares.preferred_low).all()


def test_concurrent_and_repeated_votes(tmp_path):
    votes = Votes(tmp_path, ["a", "b", "c"])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: votes.cast(f"rater {n % 4}", f"sample {n // 8}", "ab"[n % 2], 0), range(40)))
    assert Votes.tally(tmp_path) == ({"a": 10, "b": 10, "c": 0}, 4)
    sqlite3.connect(votes.path).execute("PRAGMA user_version = 9")
    with pytest.raises(WearlabError, match="votes format 9"):
        Votes.tally(tmp_path)
