import re
from pkgutil import resolve_name

import pytest

from wearlab.io.files import bundled_dir

ROWS = re.findall(r"^\| `([a-z_.]+)` \| (.*?) \|", (bundled_dir() / "docs/api.md").read_text(), re.MULTILINE)
SHOWN_BY_0_2_0 = {
    "io.errors": "WearlabError",
    "glasses.blocks": "Translation",
    "tryon.warper": "Warper Flows",
    "training.method": "Method",
    "suite.notebook": "train show table",
    "tryon.flow": "identity_grid",
    "tryon.regularisers": "preserve second_order",
}


@pytest.mark.parametrize(("module", "names"), [*ROWS, *SHOWN_BY_0_2_0.items()])
def test_a_documented_name_lives_where_the_manual_says(module, names):
    for name in re.findall(r"\w+", names):
        found = resolve_name(f"wearlab.{module}:{name}")
        assert getattr(found, "func", found).__module__ == f"wearlab.{module}" or name == "inspect"
