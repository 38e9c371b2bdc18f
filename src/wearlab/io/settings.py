"""The types of a run's settings. conf/config.yaml says what each means.

`model` and `data` are their classes' arguments, and so are typed by those classes' constructors.
"""

from typing import Any, Literal, NotRequired, TypedDict


class Scale(TypedDict):
    name: str
    index: int
    downloads: bool


class Budget(TypedDict):
    images: int
    batch: int


class TrainerSettings(TypedDict):
    """Any further entries are arguments of Lightning's Trainer."""

    accelerator: str
    devices: int
    num_nodes: int
    precision: str
    compile: bool | Literal["auto"]
    workers: int | Literal["auto"]
    checkpoint_seconds: float
    validations: int
    validation_images: int


class ScoringSettings(TypedDict):
    kind: str  # Or null, for a run that is not scored.
    protocol: str
    needs: dict[str, str | None]
    optional: list[str]
    files: dict[str, str | None]
    data: dict[str, Any]


class Launcher(TypedDict):
    name: str
    plugin: str
    options: dict[str, Any]


class Config(TypedDict):
    version: int
    seed: int
    runs: str
    run_dir: str | None
    keep_stored: bool
    init_from: str | None
    validate: bool
    scale: Scale
    budget: Budget
    model: dict[str, Any]
    data: dict[str, Any]
    trainer: TrainerSettings
    callbacks: dict[str, dict[str, Any] | None]
    logger: dict[str, Any]
    launcher: Launcher
    scoring: ScoringSettings
    needs: dict[str, str | None]
    passes: dict[str, list[str]]
    checked_by: str | None
    for_scoring: list[str]
    requires: list[str]
    one_seed: bool
    stand_ins: dict[str, str]
    exports: dict[str, str]
    files: dict[str, Any]
    place: dict[str, str]
    tables: dict[str, dict[str, Any]]
    # What the planner adds.
    name: str
    command: str
    source: dict[str, Any]  # What the data's reader says of it: its fingerprint, origin and licence.
    contents: dict[str, str]  # The hashes of `files` and `init_from`.
    scoring_id: str
    stored_code: NotRequired[bool]  # It was kept from other code.
    given: NotRequired[bool]  # A prerequisite that was named by its folder.
