import shutil
from types import SimpleNamespace

import pytest

from wearlab.glasses.pairs import builder
from wearlab.io.errors import WearlabError


@pytest.fixture
def build(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "CHUNK", 4)

    def built(name, cores=1):
        monkeypatch.setattr("joblib.cpu_count", lambda: cores)
        run = plan("glasses/rendered_pairs", "budget.images=28", "model.held_out=2", f"run_dir={tmp_path / name}")
        run.folder.mkdir(exist_ok=True)
        needed = builder.bytes_needed(run)
        builder.build_pairs(run)
        return {path.relative_to(run.folder): path.read_bytes() for path in run.folder.rglob("*.*")}, needed

    return built


def test_pairs_are_the_same_on_any_number_of_cores_and_after_damage(build, tmp_path, monkeypatch, capsys):
    alone, needed = build("one")
    assert "32 pairs need about" in capsys.readouterr().err
    assert needed / 4 < sum(len(content) for path, content in alone.items() if path.parent.name) < needed
    (tmp_path / "one/progress/0.json").write_text("")
    (tmp_path / "one/progress/4.json").write_text("[]")
    (tmp_path / "one/bare/train-000009.png").unlink()
    assert build("one")[0] == alone and "12 pairs need about" in capsys.readouterr().err
    monkeypatch.setattr(builder.PairBuilder, "draw", None)  # Only other processes can draw now.
    assert build("two", cores=2)[0] == alone


def test_a_pair_set_that_does_not_fit_is_not_started(build, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(WearlabError, match=r"MB are free.*budget\.images"):
        build("full")
    assert not any((tmp_path / "full").iterdir())
