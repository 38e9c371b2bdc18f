from dataclasses import replace

import numpy as np
import pytest
import torch

from wearlab.suite.assembly import data_of
from wearlab.training.checkpoints import trained_network
from wearlab.tryon import labels
from wearlab.tryon.best.losses import unfold
from wearlab.tryon.best.module import larger_garment
from wearlab.tryon.best.painter import stack
from wearlab.tryon.flow import identity_grid
from wearlab.tryon.layers import old_garment
from wearlab.tryon.photos.remnants import claim_remnants
from wearlab.tryon.regularisers import preserve
from wearlab.tryon.scoring.photos import fine_detail, recoloured
from wearlab.tryon.warper import run_warper

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def parts(trained):
    run = trained("tryon/best")
    batch = next(data_of(run).batches("test", CPU, 2))
    return batch, trained_network(run, "warper", CPU), trained_network(run, "generator", CPU)


def test_nothing_of_the_old_garments_colour_reaches_the_result(parts):
    batch, warper, painter = parts
    other = replace(batch, person=torch.lerp(batch.person, -batch.person, batch.worn_mask))
    first, second = (stack(b, w := run_warper(warper, b), painter.layers(b, w)) for b in (batch, other))
    assert not torch.equal(batch.person, other.person)
    torch.testing.assert_close(first, second)


def test_the_old_outline_shapes_the_body_alone(parts):
    batch, warper, painter = parts
    warped = run_warper(warper, batch)
    tight, wide = (painter.paint(batch, warped, hole)[0] for hole in (old_garment(batch), batch.hole))
    assert torch.equal(tight.cover, wide.cover)
    assert not torch.equal(tight.body, wide.body)


def test_training_holes_hide_known_skin_and_never_the_face(parts):
    batch = parts[0]
    torch.manual_seed(0)
    old = old_garment(batch)
    holes = torch.stack([larger_garment(batch, old) for _ in range(8)])
    assert (holes >= old).all() and not (holes * batch.preserve).any()
    assert (holes * batch.skin).sum() > 2 * 8 * (old * batch.skin).sum()


def test_a_mirrored_warp_is_free_under_nipr_and_dear_under_unfold():
    region = torch.ones(1, 1, 8, 8)
    mirrored = identity_grid(region) * torch.tensor([0.0, -2]).view(1, 2, 1, 1)
    assert preserve(mirrored, torch.ones(1, 2), region) == pytest.approx(0, abs=1e-5)
    assert unfold(mirrored, region) == pytest.approx(1.35 * 7 / 8) and unfold(0 * mirrored, region) == 0


def test_a_hem_labelled_as_trousers_goes_to_the_garment_and_a_like_colour_further_off_does_not():
    photo, parse = np.full((256, 192, 3), 230, np.uint8), np.zeros((256, 192), np.uint8)
    photo[60:156, 50:140], photo[156:, 50:140], photo[220:230, 80:100] = (200, 20, 20), (20, 20, 90), (200, 20, 20)
    parse[60:154, 50:140], parse[154:, 50:140] = labels.TOP, labels.TROUSERS
    mended = claim_remnants(photo, parse)
    assert (mended[154:156, 52:138] == labels.TOP).all()
    assert np.array_equal(mended[158:], parse[158:]) and not mended[:, :49].any()


def test_the_scores_of_detail_and_leaks_respond():
    stripes = np.tile(np.array([60, 60, 200, 200], np.uint8)[:, None, None], (16, 64, 3))
    region = np.ones((64, 64), np.uint8)
    assert fine_detail(stripes // 2, region) == pytest.approx(fine_detail(stripes, region) / 2, rel=0.01)
    for level in (10, 128, 250):
        plain = np.full((4, 4, 3), level, np.uint8)
        assert np.abs(recoloured(plain, np.ones((4, 4), bool)).astype(int) - plain).min() > 30
