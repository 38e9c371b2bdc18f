"""`wearlab data annotate`: from plain photos, or a data set that lacks some labels, to one in VITON-HD's layout."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from wearlab.io.datasets import ORIGIN_FILE, share, subfolders
from wearlab.io.errors import WearlabError, listing, raise_failures
from wearlab.io.files import digest, file_digest, fingerprint, locked, write_json, write_text
from wearlab.io.images import SUFFIXES, list_images, resize
from wearlab.io.outputs import Outputs
from wearlab.io.photos import Photo
from wearlab.io.progress import progress
from wearlab.tryon import labels
from wearlab.tryon.data.viton import FOLDERS, NEAREST, VitonFolder, read_parse
from wearlab.tryon.photos.framing import Frame
from wearlab.tryon.photos.labelling import Labeller
from wearlab.tryon.photos.pipeline import TryOn

PLAIN_FOLDERS = (("persons", "person", "people"), ("garments", "garment", "clothes"))
MODEL_LABELLED = "model-labelled"
MOST_HEIGHT = 1024  # VITON-HD's own.
Sources = dict[str, dict[str, Path]]  # For each sample name, such as "train/red-shirt", the files that it has.


def plain_sources(persons: Path, garments: Path) -> Sources:
    """A person's photo and the flat photo of what they wear share a file name."""
    stems = []
    for folder in (persons, garments):
        photos = list_images(folder)
        stems.append({path.stem: path for path in photos})
        if not photos or len(stems[-1]) < len(photos):
            raise WearlabError(f"{folder} must hold photos, each with a name of its own before the extension.")
    if alone := [str({**stems[0], **stems[1]}[stem]) for stem in sorted(stems[0].keys() ^ stems[1].keys())]:
        raise WearlabError(
            f"Each person needs a garment photo of the same name. These have no partner:{listing(alone)}"
        )
    tested = sorted(stems[0], key=share)[: -(-len(stems[0]) // 10)]
    return {
        f"{'test' if stem in tested else 'train'}/{stem}": {"person": path, "garment": stems[1][stem]}
        for stem, path in stems[0].items()
    }


def data_set_sources(folder: VitonFolder) -> Sources:
    required = {
        name: {field: folder.path(field, name) for field in ("person", "garment")} for name in folder.index["person"]
    }
    return {
        name: {f: folder.index[f][name] for f in FOLDERS if name in folder.index[f]} | files
        for name, files in required.items()
    }


def annotate(sources: Sources, labeller: Labeller, model: Path, out: Path, lists: list[Path]) -> list[str]:
    """Returns the failures. Repeating it goes on where it stopped, and replaces nothing."""
    started = out / ".annotating"  # A line for each sample: its name, and a hash of what it was made from.
    if out.exists() and not started.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WearlabError(f"{out} holds other files. Choose a new folder for --out.")
    if not started.exists():
        write_text(started, "")
    if not (out / ORIGIN_FILE).exists():
        write_json(out / ORIGIN_FILE, {"origin": MODEL_LABELLED})
    made = dict(line.rpartition(" ")[::2] for line in started.read_text("utf-8", "surrogateescape").splitlines())
    present, outputs = VitonFolder(out).index["person"], Outputs(out, "annotate")
    annotator, failures = file_digest(model), []
    for name, files in progress(sources.items(), "labelling"):
        try:
            key = digest([annotator, {field: file_digest(path) for field, path in files.items()}])[:16]
            if name in present and made.get(name, key) != key:
                raise WearlabError(f"{present[name]} was made from other photos or another model. Choose a new --out.")
            # More photos move the line between the splits, and no sample may end up in both.
            sides = (f"{side}/{name.partition('/')[2]}" for side in ("train", "test"))
            if name not in present and not any(other in present and made.get(other) == key for other in sides):
                with started.open("a", encoding="utf-8", errors="surrogateescape") as file:
                    file.write(f"\n{name} {key}")
                _write_sample(name, files, outputs, labeller)
        except (WearlabError, OSError) as error:
            failures.append(str(error))
    for path in [] if failures else lists:
        if not (out / path.name).exists():
            with outputs.write(path.name) as draft:
                draft.write_bytes(path.read_bytes())
    return failures


def _write_sample(name: str, files: dict[str, Path], outputs: Outputs, labeller: Labeller) -> None:
    """No picture is copied as it is, since a data set gets shared, and its metadata may say where someone lives."""
    person, garment = Photo(files["person"]), Photo(files["garment"])
    frame, found = labeller.person(person, files)
    flat_frame, mask = labeller.garment(garment, files, any_kind=True)
    side, stem = name.split("/")

    def write(field: str, ending: str, content: bytes | Image.Image) -> None:
        with outputs.write(f"{side}/{FOLDERS[field][0]}/{stem}{ending}") as draft:
            if isinstance(content, bytes):
                draft.write_bytes(content)
            else:
                content.save(draft, "PNG", compress_level=1)

    def put(field: str, photo: Photo, at: Frame, made: np.ndarray | None = None) -> None:
        framed = (at.left, at.top, at.angle, at.height, at.width) == (0, 0, 0, *photo.seen.shape[:2])
        own = files.get(field) if framed else None  # The user's own, which keeps its size and its pixels.
        height = at.height if framed else min(at.height, MOST_HEIGHT)
        size = (height, round(height * 0.75))
        if field == "pose":
            points = (found["pose"] * (height * 0.75, height, 1)).round(2).ravel().tolist()
            text = json.dumps({"people": [{"pose_keypoints_2d": points}]}).encode()
            write(field, "_keypoints.json", own.read_bytes() if own else text)
        elif field == "parse":
            parse = Image.fromarray(read_parse(own) if own else resize(found["parse"], size, NEAREST))
            parse.putpalette(labels.LIP_PALETTE.tobytes())
            write(field, ".png", parse)
        elif own:
            suffix = own.suffix if SUFFIXES.get(own.suffix.lower()) == "JPEG" else ".png"
            write(field, suffix, Photo(own).encode(SUFFIXES[suffix.lower()]))
        else:
            write(
                field,
                ".png",
                Image.fromarray(at.cut(photo.seen, size) if made is None else resize(made, size, NEAREST)),
            )

    put("garment", garment, flat_frame)
    put("garment_mask", garment, flat_frame, mask)
    put("parse", person, frame)
    put("parts", person, frame, labels.PART_COLOURS[found["parts"]])
    put("pose", person, frame)
    put("person", person, frame)  # Last, as it marks the sample as present.


def labelled(data: Path, home: Path, lender: tuple[Path, TryOn] | None, downloads: bool) -> Path:
    """`persons/` beside `garments/` become a data set in `home`; any other folder is taken for one already."""
    persons, garments = (
        next((f for f in subfolders(data) if f.name.lower() in names), None) for names in PLAIN_FOLDERS
    )
    if not (persons and garments):
        return data
    if lender is None:
        raise WearlabError(f"{data} holds photos without labels. Add ANNOTATOR=FILE, naming any try-on model file.")
    (file, model), sources = lender, plain_sources(persons, garments)
    contents = [fingerprint(files) for files in (list_images(persons), list_images(garments), [file])]
    out = home / f"labelled-{digest(contents)[:10]}"
    with locked(out.with_suffix(".lock")):
        failures = annotate(sources, model.labeller, file, out, [])
    raise_failures(failures, len(sources) - len(failures))
    return out
