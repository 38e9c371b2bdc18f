"""The registry of pretrained files: publisher, hash and licence, and where to find each."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from wearlab.io.errors import Unavailable, WearlabError, unknown
from wearlab.io.files import atomic, cache_dir, file_digest, locked


@dataclass(frozen=True)
class Pretrained:
    file: str
    url: str | None
    sha256: str  # In full, or as much of it as the publisher gives.
    licence: str
    use: str


def _timm(model: str, sha256: str, licence: str, use: str) -> Pretrained:
    url = f"https://huggingface.co/timm/{model}/resolve/main/model.safetensors"
    return Pretrained(f"{model}.safetensors", url, sha256, licence, use)


def _named_by_hash(url: str, licence: str, use: str) -> Pretrained:
    file = url.rpartition("/")[2]
    return Pretrained(file, url, file.removesuffix(".pth").rpartition("-")[2], licence, use)


def _dlib(file: str, sha256: str, use: str) -> Pretrained:
    return Pretrained(file, f"https://github.com/davisking/dlib-models/raw/master/{file}.bz2", sha256, "CC0-1.0", use)


REGISTRY = {
    "vgg16": _timm(
        "vgg16.tv_in1k",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        "BSD-3-Clause",
        "perceptual loss, LPIPS",
    ),
    "resnet18": _timm(
        "resnet18.a1_in1k",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        "Apache-2.0",
        "the judge, glasses/best",
    ),
    "resnet34": _timm(
        "resnet34.tv_in1k",
        "0bb82595a564991a9d424708b33f5d843f5aaed7f6c0886ff10849ff97022235",
        "BSD-3-Clause",
        "the condition classifier",
    ),
    "dinov2": _timm(
        "vit_small_patch14_dinov2.lvd142m",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        "Apache-2.0",
        "the annotator, realism",
    ),
    "sam2": Pretrained(
        "sam2.1-hiera-tiny.safetensors",
        "https://huggingface.co/facebook/sam2.1-hiera-tiny/resolve/main/model.safetensors",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        "Apache-2.0",
        "masks of home garments",
    ),
    "inception": _named_by_hash(
        "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth",
        "Apache-2.0",
        "FID, KID",
    ),
    "alexnet": _named_by_hash(
        "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth", "BSD-3-Clause", "HR-VITON's LPIPS"
    ),
    "squeezenet": _named_by_hash(
        "https://download.pytorch.org/models/squeezenet1_1-b8a52dc0.pth", "BSD-3-Clause", "CatVTON's LPIPS"
    ),
    "dlib_landmarks": _dlib(
        "shape_predictor_5_face_landmarks.dat",
        "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
        "aligning faces",
    ),
    "dlib_recognition": _dlib(
        "dlib_face_recognition_resnet_model_v1.dat",
        "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
        "identity distance",
    ),
    # Its authors (github.com/dchen236/FairFace) share it through a drive folder, and publish no hash.
    "fairface": Pretrained("res34_fair_align_multi_7_20190809.pt", None, "", "CC-BY-4.0", "the paper's conditions"),
}


def weights_dir() -> Path:
    return Path(os.environ.get("WEARLAB_WEIGHTS") or cache_dir() / "weights").expanduser()


def find(name: str) -> Path | None:
    """The file, if it is on this machine."""
    if name not in REGISTRY:
        raise unknown("pretrained file", name, REGISTRY)
    folders = [weights_dir(), cache_dir() / "weights"]
    package = find_spec("face_recognition_models")  # Importing it fails: it needs the retired pkg_resources.
    if package and package.origin:
        folders.append(Path(package.origin).parent / "models")
    return next((path for folder in folders if (path := folder / REGISTRY[name].file).is_file()), None)


def fetch(name: str, download: bool = True) -> Path:
    """The file, checked against its hash, and downloaded from its publisher if it is not here yet."""
    path = find(name)
    entry = REGISTRY[name]
    if path is None:
        source = entry.url or "its authors"
        remedy = f"Get it from {source} and put it, as {entry.file}, in the folder that WEARLAB_WEIGHTS names."
        if not (download and entry.url):
            raise Unavailable(f"{entry.file} ({entry.use}) is not on this machine. {remedy}")
        path = weights_dir() / entry.file
        try:
            _download(entry.url, entry.sha256, path)
        except Unavailable as error:
            raise Unavailable(f"{entry.file} ({entry.use}) could not be downloaded. {remedy}") from error
    _verify(path, entry.sha256, str(path))
    return path


@cache
def _verify(path: Path, sha256: str, origin: str) -> None:
    if not file_digest(path).startswith(sha256):
        raise WearlabError(f"{origin} does not match its published SHA-256 ({sha256}). Get a fresh copy.")


def _download(url: str, sha256: str, target: Path) -> None:
    import bz2

    import pooch
    import requests

    with locked(target.with_name(".lock")):
        if target.exists():
            return
        with atomic(target) as draft:
            try:
                pooch.HTTPDownloader(progressbar=True, timeout=(10, 300))(url, str(draft), None)
            except requests.RequestException as error:
                raise Unavailable(url) from error
            if url.endswith(".bz2"):
                draft.write_bytes(bz2.decompress(draft.read_bytes()))
            _verify(draft, sha256, url)
