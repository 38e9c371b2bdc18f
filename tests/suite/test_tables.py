import csv
import json
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from playwright.sync_api import expect

from wearlab.io.files import bundled_dir
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.tables import curves, documents, latex, statistics, wording
from wearlab.suite.tables.results import assemble
from wearlab.suite.tables.rows import Table
from wearlab.suite.tables.studies import Polls
from wearlab.suite.tables.summary import summarise

ODD = "=<b>a_b</b> & 5% | $x$"


@pytest.fixture(scope="module")
def perfect(people, tmp_path_factory):
    """An outside system whose outputs are the true photos."""
    folder = tmp_path_factory.mktemp("outside") / "a=b c"
    folder.mkdir()
    for name in people.names("test"):
        stem = name.partition("/")[2]
        shutil.copy(people.path("person", name), folder / f"{stem}_{stem}.jpg")
    return folder


@pytest.fixture(scope="module")
def written(cli, perfect, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    rows = [
        {"label": "Base", "experiment": "tryon/loc", "published": {"ssim": 0.123}, "source": "a paper"},
        {"label": ODD, "experiment": "tryon/full", "ablates": "Base"},
        {"label": "Broken", "experiment": "tryon/loc", "overrides": ["model.weights.consistency=1"]},
        {"label": "Theirs"},
        {"label": "Twin", "experiment": "tryon/loc", "ablates": "Base"},
        {"label": "Perfect"},
    ]
    claims = [
        {"text": f"{better} beats {worse}", "order": [worse, better], "metrics": ["ssim"]}
        for worse, better in (("Base", "Perfect"), ("Perfect", "Base"), ("Base", "Twin"), ("Base", "Broken"))
    ]
    (folder / "odd.yaml").write_text(yaml.safe_dump({"like": "tryon", "rows": rows, "claims": claims}))
    command = ["table", folder / "odd.yaml", "--scale", "tiny", "--out", folder / "out", "tryon/full:data.cache=true"]
    command += ["--samples", "00217_00,00220_00", "--external", f"perfect={perfect}"]
    return folder / "out", command, cli(*command, ok=False)


@pytest.fixture
def report(written, browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((written[0] / "report.html").as_uri())
    return page


def test_a_failed_row_shows_as_failed_and_loses_no_other(written, plan):
    out, _, outcome = written
    rows = {row["method"]: row for row in csv.DictReader((out / "table.csv").read_text().splitlines())}
    assert "Broken: This setting needs GlobalNet" in outcome.err
    assert [row["status"] for row in rows.values()] == ["measured"] * 3 + ["failed", "not measured"] + ["measured"] * 2
    metrics = plan("tryon/generator", "needs.warper=tryon/loc").metrics()
    assert float(rows["Base"]["ssim"]) == pytest.approx(metrics["scores"]["ssim"], abs=1e-6)
    assert float(rows["Box on the torso"]["ssim"]) == pytest.approx(metrics["baseline"]["ssim"], abs=1e-6)
    assert rows["Base"]["published_ssim"] == "0.123" and rows["Base"]["fid"] == "" and rows["Base"]["flow_error_tucked"]
    assert "--external 'Theirs=FOLDER'" in rows["Theirs"]["note"] and float(rows["Perfect"]["ssim"]) == pytest.approx(1)


def test_odd_names_stay_text_and_the_report_stands_alone(written):
    out, texts, tags = written[0], [], []
    parser = HTMLParser()
    parser.handle_data, parser.handle_starttag = (
        texts.append,
        lambda tag, attributes: tags.append((tag, dict(attributes))),
    )
    parser.feed((out / "report.html").read_text())
    assert ODD in texts and not {"b", "link"} & {tag for tag, _ in tags}
    assert {given[key][:10] for _, given in tags for key in ("src", "href") if key in given} == {"data:image"}
    assert len(list(out.glob("figures/figure-*.pdf"))) == 6
    assert f"\n'{ODD}," in (out / "table.csv").read_text()
    assert r"| =\<b\>a\_b\</b\> \& 5% \| \$x\$ |" in (out / "table.md").read_text()
    assert all("built-in" in (out / name).read_text() for name in ("table.md", "table.csv", "table.tex", "report.html"))


def test_the_report_opens_with_the_winner_and_tells_four_verdicts_apart(report):
    expect(report.locator("#answer")).to_contain_text("Perfect")
    expect(report.locator("#leads .wins").first).to_contain_text("Perfect 1.0000")
    expect(report.locator("#claims .verdict")).to_have_text(["holds", "fails", "a tie", "not measured"])
    expect(report.locator("#warnings")).to_contain_text("Broken failed. This setting needs GlobalNet")
    for shown in ("#answer", "#warnings", "#claims li:last-child"):
        expect(report.locator(shown)).to_be_in_viewport()
    scores = report.locator("#headline")
    expect(scores.locator("tr", has_text="Broken").locator("td").first).to_have_text("failed")
    expect(scores.locator("tr", has_text="Perfect").locator("strong")).to_have_text(["1.0000"])
    expect(scores.locator("th.baseline")).to_have_text("Box on the torso (trivial baseline)")
    assert "FID" not in scores.inner_text() and "Theirs" not in scores.inner_text()
    expect(report.locator("#gaps li", has_text="FID")).to_have_count(1)
    expect(report.locator("#gaps li", has_text="FID")).to_contain_text("not on this machine")


def test_no_column_is_cut_off_and_on_a_phone_names_stay_in_view(report):
    assert report.locator("table.scores:visible").count() == 1
    report.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    assert report.locator(".scroll").evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")
    report.set_viewport_size({"width": 390, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") == 390
    box = report.get_by_role("region", name="Other scores")
    assert box.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 0
    assert box.locator("tbody th").first.bounding_box()["x"] == box.bounding_box()["x"]


def test_grids_are_labelled_keep_their_headings_and_enlarge(report):
    expect(report.locator("figure").first.locator("thead th")).to_have_text(
        ["Person", "New garment", "Base", ODD, "Twin"]
    )
    cases = report.locator("figure", has_text="Best and worst")
    ranks = [text.rsplit(None, 2) for text in cases.locator("tbody th").all_text_contents()]
    assert (ranks[0][0], ranks[-1][0]) == ("Best", "Worst") and float(ranks[0][1]) > float(ranks[-1][1])
    (worst := cases.locator("img").last).evaluate("picture => picture.scrollIntoView({block: 'center'})")
    expect(cases.locator("thead th").last).to_be_in_viewport()
    worst.click()
    expect(report.get_by_role("dialog")).to_contain_text("Twin: Worst")
    assert report.locator("dialog img").bounding_box()["height"] > 2 * worst.bounding_box()["height"]
    report.keyboard.press("Escape")
    expect(report.locator("dialog")).to_be_hidden()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_in_a_paper_and_alone(written, tmp_path):
    table = shutil.copy(written[0] / "table.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    for file in ("paper.tex", written[0] / "table-standalone.tex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", file]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    assert r"\newlabel{tab:odd}" in (tmp_path / "paper.aux").read_text()
    assert r"Perfect & \textbf{1.0000}" in Path(table).read_text()


def test_a_repeat_rewrites_nothing_and_each_rows_command_gives_that_row(written, cli):
    out, command, _ = written
    before = (out / "report.html").stat().st_mtime_ns
    cli(*command, ok=False)
    assert (out / "report.html").stat().st_mtime_ns == before
    *trained, outside = (row for row in json.loads((out / "table.json").read_text())["rows"] if row["seeds"]["ssim"])
    for row in trained:
        assert row["runs"][0] in cli(*shlex.split(row["commands"][0])[1:]).out
    again = json.loads(cli(*shlex.split(outside["commands"][0])[1:], "--json").out)
    assert [again["scores"]["psnr"], again["scores"]["ssim"]] == [100, *outside["seeds"]["ssim"]]


def test_outside_systems_alone_make_a_table_with_nothing_trained(cli, perfect, tmp_path):
    runs = f"runs={tmp_path}"  # A folder that exists, and yet no system.
    said = cli("score", f"One={perfect}", runs, f"Two={perfect}", "--scale", "tiny", "--out", tmp_path / "out").out
    assert "No row wins" in said and "A tie with Two" in said and not (tmp_path / "tryon").exists()


def test_cut_off_scores_are_made_again_and_unlike_rows_are_named(tmp_path):
    rows = [{"label": "Plain", "experiment": "tryon/loc"}, {"label": "Other", "experiment": "tryon/loc_glob"}]
    (tmp_path / "two.yaml").write_text(yaml.safe_dump({"rows": rows, "metrics": ["mask_iou"]}))
    table = Table(str(tmp_path / "two.yaml"), ["scale=tiny", "budget.images=8", f"runs={tmp_path}"])
    table.complete()
    assert not wording.caveats(summarise(table, Polls()))
    other = table.rows[1].runs[0]
    whole = (scores := other.folder / "per_image.csv").read_text()
    scores.write_text(whole[: len(whole) // 2])
    table.complete()
    assert scores.read_text() == whole
    for row, precision in zip(table.rows, ("float32", "bfloat16")):
        path = row.runs[0].folder / "provenance.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), "precision": precision}))
    other.config["stored_code"] = True
    summary = summarise(table, Polls())
    for text in (documents.markdown(summary), latex.table(summary)):
        assert (
            "float32 for Plain; bfloat16 for Other" in text
            and "other code than is installed now, and kept: Other." in text
        )


def folders(name, *overrides):
    return {run.folder for run, _ in Table(name, ["scale=tiny", *overrides], seeds=2).schedule()}


def test_a_changed_setting_touches_exactly_its_runs_and_tables_share_runs():
    before = folders("tryon-ablation")
    assert len(before) == 16 and len(before & folders("tryon-regularizer")) == 8
    assert len(folders("tryon-ablation", "model.window=[32,32]") - before) == 8  # The generators.
    assert len(folders("tryon-ablation", "tryon/full:model.weights.preserve=1") - before) == 4
    assert folders("tryon-ablation", "logger=wandb", "scoring.protocol=catvton") == before


def test_a_mistyped_table_setting_is_refused(cli):
    assert "model.wieghts.l1" in cli("table", "tryon-ablation", "--dry-run", "model.wieghts.l1=1", ok=False).err


@pytest.mark.parametrize("name", Catalogue().tables)
def test_every_table_plans(cli, name):
    assert "runs to do: about" in cli("table", name, "--scale", "paper", "--dry-run").out


def test_the_interval_is_paired_and_verdicts_need_every_seed():
    rng = np.random.default_rng(0)
    base = pd.Series(rng.normal(0, 10, 400))
    interval = statistics.paired_interval((base + rng.normal(1, 2, 400))[::-1], base)
    assert interval["high"] - interval["low"] == pytest.approx(2 * 1.96 * 2 / 20, rel=0.15)
    assert statistics.verdict(interval, [2, 2], [1, 1], lower_is_better=False) == "holds"
    assert statistics.verdict(interval, [2, 2], [1, 1], lower_is_better=True) == "fails"
    assert statistics.verdict(interval, [4, 0], [1, 1], lower_is_better=False) == "can't be told"
    assert statistics.verdict(None, [2], [1], lower_is_better=False) == "can't be told"
    assert statistics.verdict(None, [4, 5, 6], [1, 2, 3], lower_is_better=False) == "holds"
    assert statistics.verdict({"low": -1, "high": 2}, [2], [1], lower_is_better=False) == "a tie"
    assert statistics.verdict(None, [2], [], lower_is_better=False) == "not measured"


@pytest.mark.parametrize(
    ("verdicts", "overall"),
    [
        (["holds", "not measured"], "holds where measured"),
        (["a tie", "not measured"], "a tie"),
        (["holds", "a tie"], "can't be told"),
        (["holds", "fails", "not measured"], "fails"),
    ],
)
def test_a_claim_over_several_scores(verdicts, overall):
    assert statistics.overall(verdicts) == overall


def test_the_docs_tables_are_the_recorded_results():
    page = (bundled_dir() / "docs/results.md").read_text()
    assert assemble(page, bundled_dir() / "experiments/results") == page


def test_a_learning_curve_shows_the_runs_validations_and_names_no_folder(trained, tmp_path):
    run = trained("tryon/loc", "trainer.validations=3", "budget.images=48")
    curves.record(run.folder, tmp_path)
    logged = pd.read_csv(run.folder / "log.csv")[["images", "val_mask_iou"]].dropna()
    assert curves.draw(tmp_path, "tryon").axes[0].lines[0].get_xydata().tolist() == logged.to_numpy().tolist()
    assert len(logged) == 3 and run.config["runs"] not in (tmp_path / "tryon-loc.json").read_text()
