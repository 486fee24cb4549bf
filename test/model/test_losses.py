import math

import numpy as np
import pytest
import torch

from airforesight.geometry.maps import Grid
from airforesight.model import losses
from airforesight.model.losses import attention_loss

GRID = Grid(64, 1.0)
CENTRES_M = torch.tensor(GRID.centres_m(), dtype=torch.float32)


def line_toward(angle_deg):
    """Logits of a straight trajectory, counter-clockwise from forward."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    x, y = CENTRES_M.unbind(-1)
    return torch.where((x * cos + y * sin > 0) & ((y * cos - x * sin).abs() < 1.2), 8.0, -8.0)[None]


def test_navigation_loss_is_the_distance_error_plus_one_minus_the_cosine():
    # The label is 5 m long at a cosine of 0.6: |7 - 5| + 1 - 0.6.
    arguments = torch.tensor([[1.0, 0, 0]]), torch.tensor([7.0]), torch.tensor([[3.0, 4, 0]])
    assert losses.navigation_loss(*arguments, unit_m=1.0).item() == pytest.approx(2.4)
    assert losses.navigation_loss(*arguments, unit_m=10.0).item() == pytest.approx(0.6)


def test_a_label_of_no_length_costs_only_its_distance():
    assert losses.navigation_loss(torch.eye(3)[:1], torch.tensor([0.5]), torch.zeros(1, 3), 1.0).item() == 0.5


def test_map_loss_divides_by_cells_and_not_by_weights():
    probabilities = torch.tensor([[[[0.5, 0.75]], [[0.5, 0.25]]]])
    loss = losses.map_loss(probabilities.log(), torch.tensor([[[0, 1]]]), torch.tensor([1.0, 3.0]))
    assert loss.item() == pytest.approx((math.log(2) + 3 * math.log(4)) / 2)


def test_trajectory_loss_weighs_only_the_cells_on_the_path():
    loss = losses.trajectory_loss(torch.tensor([[[0.8, 0.4]]]).logit(), torch.tensor([[[True, False]]]), 5.0)
    assert loss.item() == pytest.approx(-(5 * math.log(0.8) + math.log(0.6)) / 2)


@pytest.mark.parametrize(("angle_deg", "expected"), [(0, 0), (60, 0.5), (90, 1), (-120, 1.5), (180, 2)])
def test_cpcl_is_one_minus_the_cosine_between_the_trajectory_and_the_move(angle_deg, expected):
    loss = losses.consistency_loss(line_toward(angle_deg), torch.tensor([[6.0, 0, 3]]), CENTRES_M)
    assert loss.item() == pytest.approx(expected, abs=0.02)


def test_cpcl_skips_vertical_moves():
    logits, moves_m = torch.cat([line_toward(90), line_toward(180)]), torch.tensor([[5.0, 0, 0], [0.2, 0, 5]])
    assert losses.consistency_loss(logits, moves_m, CENTRES_M).item() == pytest.approx(1, abs=0.01)


def test_descending_cpcl_alone_turns_the_trajectory_toward_the_move():
    logits = (line_toward(70) / 4).requires_grad_()
    optimiser = torch.optim.Adam([logits], 0.1)
    for _ in range(80):
        optimiser.zero_grad()
        losses.consistency_loss(logits, torch.tensor([[5.0, 0, 0]]), CENTRES_M).backward()
        optimiser.step()
    np.testing.assert_allclose(losses.trajectory_direction(logits.detach().sigmoid(), CENTRES_M), [[1, 0]], atol=0.1)


@pytest.mark.parametrize("logit", [0.0, -100.0, 100.0])
def test_a_mask_without_an_axis_has_a_bounded_gradient(logit):
    logits = torch.full((1, 64, 64), logit, requires_grad=True)
    losses.consistency_loss(logits, torch.tensor([[5.0, 0, 0]]), CENTRES_M).backward()
    assert logits.grad.abs().max() < 1


def test_attention_loss_wants_the_target_or_else_not_here():
    logits = torch.tensor([[[0.2, 0.3, 0.4, 0.1], [0.2, 0.3, 0.4, 0.1]]]).log()
    targets = torch.tensor([[[True, True, False], [False, False, False]]])
    assert attention_loss(logits, targets).item() == pytest.approx(-math.log(0.5) - math.log(0.1))
