"""v0.2.0/study is what version 0.2.0 stored for `tryon-comparison` at `tiny`. Never make it again.

It holds that table's result, a study of its two trained rows, and one with an outside row of plain colours as well.
Of the studies' pictures only the outside row's are kept.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from wearlab.suite.catalogue import Catalogue
from wearlab.suite.tables import documents, latex, report, studies
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.spec import RowSpec, load_table

STORED = Path(__file__).parent / "v0.2.0/study"
RESULT = json.loads((STORED / "table.json").read_text())
TWO, THREE = ({"FS-VTON": 3, "GC-VTON": 2}, 2), ({"FS-VTON": 1, "GC-VTON": 1, "HR-VITON": 2}, 1)


def plain(label, system, green=90, outside=None):
    def pictures(names, count):
        drawn = [np.full((128, 96, 3), (int(name[:5]) % 256, green, 160), np.uint8) for name in names]
        return dict.fromkeys(("person", "other_garment", "unpaired"), drawn)

    return Row(RowSpec(label), outside=outside, results=[Path("scores")], system=system, pictures=pictures)


@pytest.fixture
def table(tmp_path):
    """Its rows are the runs that 0.2.0 trained, as `keep_stored=true` finds them."""
    rows = [plain(row["label"], f"tiny-s0-{row['runs'][0]}") for row in RESULT["rows"] if row["runs"]]
    home = shutil.copytree(STORED, tmp_path / "runs")
    return Comparison(load_table("tryon-comparison", Catalogue()), rows, {}, home=home)


def test_votes_count_and_their_study_goes_on(table, tmp_path):
    assert studies.polls(table).counted == [TWO]
    (tmp_path / "per_image.csv").write_text("name\n00216_00\n")
    table.rows[0].results = [tmp_path]
    assert studies.prepare(table).name == "tryon-comparison-4bdf7d13c9"


@pytest.mark.parametrize(("green", "counted"), [(90, [TWO, THREE]), (91, [TWO])])
def test_votes_on_an_outside_row_count_if_its_pictures_are_the_same(table, green, counted):
    table.rows.append(plain("HR-VITON", "named anew", green, Path("theirs")))
    assert studies.polls(table).counted == counted == studies.polls(table).counted


def test_votes_on_a_retrained_row_are_named_and_not_counted(table):
    table.rows[0].system = "tiny-s0-0123456789"
    found = studies.polls(table)
    assert not found.counted and "tryon-comparison-4bdf7d13c9 (5, among FS-VTON, GC-VTON)" in found.left_out[0]


@pytest.mark.parametrize("document", [documents.markdown, latex.document, report.html])
def test_a_table_result_opens(document):
    text = document(RESULT)
    assert f"{RESULT['rows'][3]['seeds']['ssim'][0]:.4f}" in text and "5 votes by 2 raters" in text
    assert "Only" not in text and "No two rows" not in text
    assert "GC-VTON" in documents.csv(RESULT)
