from pathlib import Path

import pytest

from wearlab.io.errors import WearlabError
from wearlab.io.outputs import Outputs


def test_only_our_unchanged_files_are_replaced(tmp_path):
    first = Outputs(tmp_path, "table")
    for name in ("ours.tex", "edited.tex"):
        first.write_text(name, "old")
    for name in ("edited.tex", "mine.tex", "figures"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "link.tex").symlink_to("nowhere")
    outputs = Outputs(tmp_path, "table")
    with pytest.raises(WearlabError) as refusal:
        outputs.check(["ours.tex", "new.tex", "edited.tex", "mine.tex", "figures/a.png", "link.tex"])
    named = [Path(line.strip()).name for line in str(refusal.value).splitlines()[1:-1]]
    assert named == ["edited.tex", "figures", "link.tex", "mine.tex"]
    with pytest.raises(WearlabError, match=r"mine\.tex"):
        outputs.write_text("mine.tex", "new")
    outputs.write_text("ours.tex", "new")
    assert [(tmp_path / name).read_text() for name in ("mine.tex", "ours.tex")] == ["mine", "new"]
    Outputs(tmp_path, "table", overwrite=True).write_text("mine.tex", "new")
    assert Outputs(tmp_path, "table").owns("mine.tex")


def test_stale_files_go_but_not_the_users_or_another_commands(tmp_path):
    folder = tmp_path / "out"
    Outputs(folder, "demo").write_text("demo.png", "x")
    for name in ("figures/stale.png", "edited.png", "kept.png", "again.png"):
        Outputs(folder, "table").write_text(name, "x")
    for name in ("edited.png", "mine.png", "adopted.png"):
        (folder / name).write_text("y")
    outputs = Outputs(folder, "table")
    outputs.adopt(["adopted.png", "absent.png"])
    outputs.write_text("again.png", "z")
    outputs.remove_stale(keep=["kept.png"])
    assert {path.stem for path in folder.rglob("*.png")} == {"demo", "edited", "mine", "kept", "again"}
    Outputs(folder, "table").check(["kept.png", "again.png"])


def test_a_kill_at_any_point_leaves_a_file_that_is_known_as_ours(tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    outputs = Outputs(tmp_path, "table")
    outputs.write_text("a", "old")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed)
        outputs.write_text("a", "new")
    outputs.manifest.write_bytes(outputs.manifest.read_bytes()[:-9])
    Outputs(tmp_path, "table").write_text("b", "new")
    assert (tmp_path / "a").read_text() == "old" and all(map(Outputs(tmp_path, "table").owns, "ab"))
