"""One wandb dashboard for each paper, as code."""

from typing import Any

from wearlab.io.errors import Unavailable, WearlabError, unknown

DASHBOARDS = {
    "tryon": {
        "Warping (Eq. 11)": ["l1", "perceptual", "mask", "global_mask", "visibility", "consistency", "val_mask"],
        "NIPR (Eq. 8)": ["second_order", "preserve"],
        "Generator (Eq. 12)": ["adversarial", "critic_adversarial", "val_l1", "val_perceptual"],
        "Test scores": ["test/ssim", "test/lpips", "test/fid", "test/mask_iou", "test/fold_over", "test/stretch"],
    },
    "glasses": {
        "Remover (Eq. 2)": ["adversarial", "identity", "cam", "pixel", "critic_adversarial", "val_pixel"],
        "Synthetic glasses": ["test/pixel_accuracy", "test/psnr_glasses", "test/removal_rate_synthetic"],
        "Real glasses": ["test/removal_rate", "test/damaged_rate", "test/identity_distance", "test/change_bare"],
    },
}


def dashboard(paper: str, entity: str, project: str) -> Any:
    if paper not in DASHBOARDS:
        raise unknown("dashboard", paper, DASHBOARDS)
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

    groups = {title: [panel(key) for key in keys] for title, keys in DASHBOARDS[paper].items()}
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
