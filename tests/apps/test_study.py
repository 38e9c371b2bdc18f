import re
import signal
import sqlite3
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from wearlab.io.errors import WearlabError
from wearlab.suite.votes import Votes


def test_raters_vote_blind_in_a_browser_across_a_restart(cli, spawn, browser, tmp_path, home):
    table = ["tryon-comparison", "--scale", "tiny"]
    cli("table", *table, "--out", tmp_path)
    assert "nobody has voted" in (tmp_path / "table.md").read_text()

    def serve(port):
        server = spawn("study", *table, "--port", port, "--images", 3)
        return server, next(found[1] for line in server.stdout if (found := re.search(r"127.0.0.1:(\d+)", line)))

    server, port = serve(0)
    try:
        raters = [browser.new_page() for _ in range(2)]
        for page in raters:
            page.goto(f"http://127.0.0.1:{port}/")
            assert page.locator("button img").count() == 2 and "VTON" not in page.content()
            assert page.evaluate("[...document.images].every(image => image.naturalWidth == 96)")
            page.locator("button").first.click()
            page.get_by_text("2 of 3").wait_for()
        raters[0].screenshot(path=tmp_path / "study.png")
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(raters[0].url, headers={"Host": "elsewhere.example"}))
        server.kill()
        server.wait()
        server, _ = serve(port)
        for expected in ("3 of 3", "Thank you"):
            raters[0].locator("button").last.click()
            raters[0].get_by_text(expected).wait_for()
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()
    cli("table", *table, "--out", tmp_path)
    rows = pd.read_csv(tmp_path / "table.csv").dropna(subset="preferred")
    assert rows.preferred.sum() == 1 and (rows.preferred_high > rows.preferred_low).all()
    assert "4 votes by 2 raters" in (tmp_path / "table.md").read_text()


def test_concurrent_and_repeated_votes(tmp_path):
    votes = Votes(tmp_path, ["a", "b", "c"])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: votes.cast(f"rater {n % 4}", f"sample {n // 8}", "ab"[n % 2], 0), range(40)))
    assert Votes.tally(tmp_path) == ({"a": 10, "b": 10, "c": 0}, 4)
    sqlite3.connect(votes.path).execute("PRAGMA user_version = 9")
    with pytest.raises(WearlabError, match="votes format 9"):
        Votes.tally(tmp_path)
