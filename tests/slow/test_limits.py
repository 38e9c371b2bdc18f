"""Input past a limit is refused at once, under caps on memory and processor time that reading it would break."""

import resource
import struct
import sys
import zlib

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap"),
]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def test_limits(spawn, toys, tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    for side in (15_000, 60_000):  # Past our limit, and past Pillow's own too.
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
        (tmp_path / f"{side}.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"0")))
    for name in ("huge.safetensors", "huge.csv"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(5 * 10**9)  # Sparse.
    for words, expected in (
        (["remove-glasses", "15000.png", "60000.png", "--model", toys / "glasses.safetensors"], ["210 megapixels"] * 2),
        (["remove-glasses", toys / "face.png", "--model", "huge.safetensors"], ["limit of 4 GB"]),
        (["try-on", "--pairs", "huge.csv", "--model", toys / "tryon.safetensors"], ["limit of 200 MB"]),
    ):
        process = spawn(*words, "--out", "out", cwd=tmp_path, preexec_fn=capped)
        said = process.communicate()[0]
        assert process.returncode == 1 and said.count(expected[0]) == len(expected), said
