"""One wandb dashboard for each paper, as code."""

from typing import Any

from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.tasks import task


def dashboard(paper: str, entity: str, project: str) -> Any:
    sections = task(paper).dashboard
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as workspaces
    except ImportError as error:
        raise Unavailable(
            "Dashboards need wandb-workspaces. Run `make install`, or pip install '.[dashboards]'."
        ) from error

    def panel(key: str) -> Any:
        if key.startswith("test/"):
            return panels.BarPlot(title=key, metrics=[key])
        return panels.LinePlot(title=key, x="images", y=[key])

    groups = {title: [panel(key) for key in keys] for title, keys in sections.items()}
    groups["Samples"] = [panels.MediaBrowser(media_keys=["samples"])]
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name=f"wearlab {paper}",
        sections=[workspaces.Section(name=title, panels=group, is_open=True) for title, group in groups.items()],
        runset_settings=workspaces.RunsetSettings(
            filters=f"Metric('JobType') = '{paper}'", groupby=[workspaces.Metric("Group")]
        ),
    )


def publish(paper: str, entity: str, project: str) -> str:
    import wandb

    workspace = dashboard(paper, entity, project)
    try:
        return workspace.save().url
    except wandb.Error as error:
        raise WearlabError(
            f"wandb did not save the dashboard: {error} Run `wandb login`, and check --entity."
        ) from error
