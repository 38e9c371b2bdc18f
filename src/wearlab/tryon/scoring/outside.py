"""Another try-on system's output folder, matched to the test pairs by file name."""

from pathlib import Path

from wearlab.io.errors import WearlabError, listing
from wearlab.io.images import list_images


def _spellings(person: str, garment: str) -> list[str]:
    """HR-VITON writes 00006_00_00008_00.png, and VITON-HD 00006_00008_00.jpg."""
    return [f"{person}_{garment}", f"{person.partition('_')[0]}_{garment}"]


def match_outputs(folder: Path, partners: dict[str, str]) -> dict[str, dict[str, Path]]:
    """For each setting that the folder holds ("paired", "unpaired"), the file of every test person.

    A file named after the person alone counts as paired, unless it lies in a folder called `unpaired`.
    """
    if not folder.is_dir():
        raise WearlabError(f"The folder {folder} does not exist. Give the folder that holds the system's outputs.")
    meanings: dict[str, list[tuple[str, str]]] = {}
    for name, partner in partners.items():
        person, garment = Path(name).name, Path(partner).name
        meanings.setdefault(person, []).append(("alone", name))
        for setting, worn in (("paired", person), ("unpaired", garment)):
            for spelling in dict.fromkeys(_spellings(person, worn)):
                meanings.setdefault(spelling, []).append((setting, name))
    found: dict[str, dict[str, Path]] = {"paired": {}, "unpaired": {}}
    faults = []
    for path in list_images(folder, recursive=True):
        inside = {part.lower() for part in (folder.name, *path.relative_to(folder).parts)}
        options = [
            (s, name)
            for s, name in meanings.get(path.stem, [])
            if s == "alone" or not inside & found.keys() or s in inside
        ]
        if not options:
            faults.append(f"extra: {path}")
        for setting, name in options:
            setting = setting if setting != "alone" else "unpaired" if "unpaired" in inside else "paired"
            if name in found[setting]:
                faults.append(f"twice: {found[setting][name]} and {path}")
            found[setting][name] = path
    # A pair list may give a person their own garment; that file alone does not make the other setting present.
    own = {name for name, partner in partners.items() if name == partner}
    found = {
        setting: files for setting, files in found.items() if files.keys() - own or (files and own == set(partners))
    }
    faults += [f"missing ({s}): {Path(n).name}" for s, files in found.items() for n in partners if n not in files]
    if faults or not found:
        raise WearlabError(
            f"{folder} must hold one image for each test pair, named PERSON.png or PERSON_GARMENT.png, and no others."
            f"{listing(faults or ['it holds no images'], 50)}"
        )
    return found
