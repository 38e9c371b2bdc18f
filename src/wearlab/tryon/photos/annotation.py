"""`wearlab data annotate`: from plain photos, or a data set that lacks some labels, to one in VITON-HD's layout."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from wearlab.io.datasets import ORIGIN_FILE, share, subfolders
from wearlab.io.errors import WearlabError, listing, raise_failures
from wearlab.io.files import atomic, digest, fingerprint, locked, write_json, write_text
from wearlab.io.images import list_images, write_image
from wearlab.io.photos import Photo
from wearlab.io.progress import progress
from wearlab.tryon import labels
from wearlab.tryon.data.viton import FOLDERS, NEAREST, VitonFolder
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


def annotate(sources: Sources, labeller: Labeller, out: Path, lists: list[Path]) -> list[str]:
    """Returns the failures. Repeating it goes on where it stopped."""
    if out.exists() and any(out.iterdir()) and not (out / ".annotating").exists():
        raise WearlabError(f"{out} holds other files. Choose a new folder for --out.")
    write_text(out / ".annotating", "")
    write_json(out / ORIGIN_FILE, {"origin": MODEL_LABELLED})
    failures = []
    for name, files in progress(sources.items(), "labelling"):
        side, stem = name.split("/")
        places = {field: out / side / spellings[0] / stem for field, spellings in FOLDERS.items()}
        try:
            if not any(Path(f"{places['person']}{suffix}").exists() for suffix in (".png", files["person"].suffix)):
                _write_sample(files, places, labeller)
        except WearlabError as error:
            failures.append(str(error))
    for path in [] if failures else lists:
        shutil.copyfile(path, out / path.name)
    return failures


def _write_sample(files: dict[str, Path], places: dict[str, Path], labeller: Labeller) -> None:
    """The person's photo is written last, as it marks the sample as present."""
    person, garment = Photo(files["person"]), Photo(files["garment"])
    frame, found = labeller.person(person, files)
    flat_frame, mask = labeller.garment(garment, files)

    def put(field: str, photo: Photo, at: Frame, made: np.ndarray | Image.Image | None = None) -> None:
        size = (min(at.height, MOST_HEIGHT), round(min(at.height, MOST_HEIGHT) * 0.75))
        if (
            field in files
            and (at.left, at.top, at.height, at.width) == (0, 0, *photo.seen.shape[:2])
            and _readable(files[field])
        ):
            with atomic(Path(f"{places[field]}{'_keypoints' * (field == 'pose')}{files[field].suffix}")) as draft:
                shutil.copyfile(files[field], draft)  # The user's own file, untouched.
        elif field == "pose":
            height = (
                photo.seen.shape[0]
                if at == Frame(0, 0, photo.seen.shape[0]) and _readable(files["person"])
                else size[0]
            )
            points = (found["pose"] * (height * 0.75, height, 1)).round(2).ravel().tolist()
            write_json(Path(f"{places[field]}_keypoints.json"), {"people": [{"pose_keypoints_2d": points}]})
        else:
            picture = at.cut(photo.seen, size) if made is None else made
            picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
            write_image(Path(f"{places[field]}.png"), picture.resize(size[::-1], NEAREST))

    parse = Image.fromarray(found["parse"])
    parse.putpalette(labels.LIP_PALETTE.tobytes())
    put("garment", garment, flat_frame)
    put("garment_mask", garment, flat_frame, mask)
    put("parse", person, frame, parse)
    put("parts", person, frame, labels.PART_COLOURS[found["parts"]])
    put("pose", person, frame)
    put("person", person, frame)


def _readable(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp", ".json")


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
        failures = annotate(sources, model.labeller, out, [])
    raise_failures(failures, len(sources) - len(failures))
    return out
