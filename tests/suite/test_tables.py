import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import yaml

from wearlab.io.files import bundled_dir
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.tables import statistics
from wearlab.suite.tables.results import assemble
from wearlab.suite.tables.rows import Table

ODD = "=<b>a_b</b> & 5% | $x$"


@pytest.fixture(scope="module")
def written(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    rows = [
        {"label": "Base", "experiment": "tryon/loc", "published": {"ssim": 0.123}, "source": "a paper"},
        {"label": ODD, "experiment": "tryon/full", "ablates": "Base"},
        {"label": "Broken", "experiment": "tryon/loc", "overrides": ["model.weights.consistency=1"]},
        {"label": "Theirs"},
    ]
    claims = [{"text": "Ours wins", "order": ["Base", ODD], "metrics": ["mask_iou"]}]
    (folder / "odd.yaml").write_text(yaml.safe_dump({"like": "tryon", "rows": rows, "claims": claims}))
    command = [
        "table",
        folder / "odd.yaml",
        "--scale",
        "tiny",
        "--out",
        folder / "out",
        "--samples",
        "00217_00,00220_00",
    ]
    return folder / "out", command, cli(*command, ok=False)


def test_a_failed_row_shows_as_failed_and_loses_no_other(written, plan):
    out, _, outcome = written
    rows = {row["method"]: row for row in csv.DictReader((out / "table.csv").read_text().splitlines())}
    assert "Broken: This setting needs GlobalNet" in outcome.err
    assert [row["status"] for row in rows.values()] == ["measured"] * 3 + ["failed", "not measured"]
    metrics = plan("tryon/generator", "needs.warper=tryon/loc").metrics()
    assert float(rows["Base"]["ssim"]) == pytest.approx(metrics["scores"]["ssim"], abs=1e-6)
    assert float(rows["Box on the torso"]["ssim"]) == pytest.approx(metrics["baseline"]["ssim"], abs=1e-6)
    assert rows["Base"]["published_ssim"] == "0.123" and rows["Base"]["fid"] == "" and rows["Base"]["flow_error_tucked"]
    assert "--external 'Theirs=FOLDER'" in rows["Theirs"]["note"]


def test_odd_names_stay_text_and_the_report_stands_alone(written):
    out, texts, tags = written[0], [], []
    parser = HTMLParser()
    parser.handle_data, parser.handle_starttag = (
        texts.append,
        lambda tag, attributes: tags.append((tag, dict(attributes))),
    )
    parser.feed((out / "report.html").read_text())
    assert ODD in texts and not {"b", "script", "link"} & {tag for tag, _ in tags}
    assert [attributes["src"][:10] for tag, attributes in tags if tag == "img"] == ["data:image"] * 6
    assert len(list(out.glob("figures/figure-*.pdf"))) == 6
    assert f"\n'{ODD}," in (out / "table.csv").read_text()
    assert r"| =\<b\>a\_b\</b\> \& 5% \| \$x\$ |" in (out / "table.md").read_text()
    assert all("built-in" in (out / name).read_text() for name in ("table.md", "table.csv", "table.tex", "report.html"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(written, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", written[0] / "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_repeat_rewrites_nothing_and_each_rows_command_is_its_run(written, cli, plan):
    out, command, _ = written
    before = (out / "report.html").stat().st_mtime_ns
    cli(*command, ok=False)
    assert (out / "report.html").stat().st_mtime_ns == before
    row = json.loads((out / "table.json").read_text())["rows"][1]
    assert row["runs"][0] in cli(*row["commands"][0].split()[1:]).out


def test_an_outside_folder_fills_its_row(cli, people, tmp_path):
    for name in people.names("test"):
        stem = name.partition("/")[2]
        (tmp_path / "a=b").mkdir(exist_ok=True)
        shutil.copy(people.path("person", name), tmp_path / "a=b" / f"{stem}_{stem}.jpg")
    cli(
        "table",
        "tryon-comparison",
        "--scale",
        "tiny",
        "--out",
        tmp_path / "out",
        "--external",
        f"hr-viton={tmp_path}/a=b",
    )
    rows = pd.read_csv(tmp_path / "out/table.csv", index_col="method")
    assert rows.ssim["HR-VITON"] == pytest.approx(1) and rows.status["VITON-HD"] == "not measured"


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


def test_the_docs_tables_are_the_recorded_results():
    page = (bundled_dir() / "docs/results.md").read_text()
    assert assemble(page, bundled_dir() / "experiments/results") == page
