"""A toy third task, which brightens dim pictures. It edits none of wearlab's files."""

from pathlib import Path

from wearlab.io.tasks import Score, Task

TASK = Task(
    name="dimmer",
    package="dimmer",
    kinds={
        "dimmer.pictures": "pictures:Pictures",
        "dimmer.data": "method:DimData",
        "dimmer.gain": "method:Gain",
        "dimmer.brightening": "method:Brightening",
        "dimmer.scores": "method:DimScoring",
    },
    data_sets={"pictures": "dimmer.pictures"},
    experiments=Path(__file__).parent / "experiments",
    scores={"error": Score("Brightness error", lower=True)},
    scored_like="dimmer/gain",
    pipeline="method:Brightener",
    parts=("gain",),
)
