"""Scores as aligned text."""

from typing import Any

from wearlab.io.datasets import BUILT_IN


def print_scores(metrics: dict[str, Any]) -> None:
    def shown(value: float | None) -> str:
        return "not measured" if value is None else f"{value:.4f}"

    protocol = metrics["protocol"]
    print(f"  {protocol['split'] + ' score':<32}{'this':>14}{'baseline':>14}")
    for name, value in metrics["scores"].items():
        print(f"  {name:<32}{shown(value):>14}{shown(metrics['baseline'].get(name)):>14}")
    for reason in dict.fromkeys(protocol["not_measured"].values()):
        print(f"  not measured: {reason}")
    if protocol["data"]["origin"] == BUILT_IN:
        print("  These scores are on the built-in procedural data, not on photos.")
