"""What the annotator learns from: a try-on data set, and whatever everyday photos lie beside it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearlab.io.files import digest
from wearlab.tryon.data.dresscode import EitherFolder
from wearlab.tryon.data.home import HomeFolder
from wearlab.tryon.data.street import StreetFolder

if TYPE_CHECKING:
    from wearlab.io.runs import Run

EVERYDAY = (StreetFolder, HomeFolder)


class WithEveryday(EitherFolder):
    @classmethod
    def describe(cls, root: str | None) -> dict[str, Any]:
        """`further` holds the licence of each everyday data set, by its origin."""
        own = EitherFolder.describe(root)
        if not (further := [layout.describe(root) for layout in EVERYDAY if layout.if_present(root)]):
            return own
        fingerprint = digest([one["fingerprint"] for one in (own, *further)])[:16]
        return own | {"fingerprint": fingerprint, "further": {one["origin"]: one["licence"] for one in further}}


def check_teacher(run: Run) -> None:
    from wearlab.tryon.annotator import teacher

    data = run.config["data"]
    if data["teacher"] and data["root"] and HomeFolder.search(Path(data["root"])):
        teacher.require(data["teacher"])
