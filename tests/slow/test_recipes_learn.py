import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("experiment", "overrides", "leads"),
    [
        ("tryon/best", ["budget.images=1600"], {"mask_iou": 0.08, "ssim": 0.1}),
        ("glasses/best", ["budget.images=800"], {"psnr_glasses": 2}),
    ],
)
def test_a_recipe_beats_its_trivial_baseline(trained, experiment, overrides, leads):
    metrics = trained(experiment, *overrides).metrics()
    for name, lead in leads.items():
        assert metrics["scores"][name] > metrics["baseline"][name] + lead, metrics
