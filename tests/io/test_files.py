import errno
import functools
import http.server
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearlab.io import kinds, weights
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.files import atomic, file_digest, fingerprint
from wearlab.io.lists import read_pairs

PAIRS = [("a.jpg", "b.PNG"), ("c.jpg", "d.jpg"), ("e.jpg", "f.jpg")]


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(WearlabError, match="No space"), atomic(tmp_path / "file") as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_fingerprint_follows_contents_not_places(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x").write_text("same")
    assert fingerprint([tmp_path / "a/x"]) == fingerprint([tmp_path / "b/x"])
    (tmp_path / "b/x").write_text("sane")
    assert fingerprint([tmp_path / "a/x"]) != fingerprint([tmp_path / "b/x"])


@given(
    separator=st.sampled_from([" ", "\t", ",", ";", ", ", "   "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    start=st.sampled_from(["", "\ufeff", "My list, January\n\n", "person{0}garment\n"]),
    quote=st.sampled_from(["", '"']),
)
def test_pair_lists_as_people_save_them(tmp_path_factory, separator, newline, start, quote):
    path = tmp_path_factory.mktemp("list") / "pairs.txt"
    rows = (separator.join(quote + name + quote for name in pair) for pair in PAIRS)
    path.write_bytes((start.format(separator) + newline.join(rows)).encode())
    assert read_pairs(path) == PAIRS


def test_pair_lists_with_spaces_swapped_columns_and_faults(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("garment,person\nshirt (1).jpg,me at home.jpg\n")
    assert read_pairs(path) == [("me at home.jpg", "shirt (1).jpg")]
    path.write_text("a.jpg b.jpg\nc.jpg\n")
    with pytest.raises(WearlabError, match="line 2"):
        read_pairs(path)


def test_weights_are_downloaded_once_and_checked(tmp_path, monkeypatch):
    (tmp_path / "net.bin").write_bytes(b"weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path / "store"))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, right = f"http://127.0.0.1:{server.server_port}", file_digest(tmp_path / "net.bin")
        for name, file, sha256 in (
            ("good", "net.bin", right),
            ("forged", "net.bin", "0" * 64),
            ("gone", "no.bin", right),
        ):
            monkeypatch.setitem(weights.REGISTRY, name, weights.Pretrained(name, f"{url}/{file}", sha256, "", ""))
        with pytest.raises(Unavailable, match="WEARLAB_WEIGHTS"):
            weights.fetch("good", download=False)
        weights.fetch("good")
        with pytest.raises(WearlabError, match="SHA-256"):
            weights.fetch("forged")
        with pytest.raises(Unavailable, match=r"no\.bin"):
            weights.fetch("gone")
        server.shutdown()
    assert weights.fetch("good").read_bytes() == b"weights" and weights.find("forged") is None


def test_every_kind_resolves():
    assert all(callable(kinds.resolve(kind)) for kind in kinds.kinds())


def test_the_code_digest_follows_imports_and_ignores_comments(tmp_path, monkeypatch):
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/__init__.py").touch()
    (tmp_path / "pack/net.py").write_text("from .parts import width\n")
    monkeypatch.syspath_prepend(tmp_path)

    def digest(source):
        (tmp_path / "pack/parts.py").write_text(source)
        kinds._read_module.cache_clear()
        return kinds.module_digest(["pack.net"])

    assert digest("width = 1") == digest('"""Docs."""\nwidth = (1)  # Why.') != digest("width = 2")


def test_the_code_digest_is_the_same_under_every_python(tmp_path, monkeypatch):
    (tmp_path / "golden.py").write_text(
        "def f[T](x, *, y=1.0):\n    return [f'{x!r:>{y}}' for _ in 'é' if not x]\n", "utf-8"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert kinds.module_digest(["golden"]) == "390387e2f826ff2f"
