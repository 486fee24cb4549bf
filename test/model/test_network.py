import pytest
import torch

from airforesight.learning.presets import configure
from airforesight.model.network import AirForesight, structured_causal_mask

NANO = configure("nano", {}, recorded=False)[0]
INPUTS = 1 + 5 * 17
CURRENT, FUTURE, WAYPOINT = range(INPUTS, INPUTS + 9), range(INPUTS + 9, INPUTS + 18), INPUTS + 18


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return AirForesight(NANO).eval()


@pytest.fixture(scope="module")
def sight(network):
    with torch.no_grad():
        return network.trunk.see(torch.randint(256, (1, 5, 192, 192, 3)))


def inputs_with(sight):
    return sight | {
        "wanted": torch.rand(1, 20),
        "progress": torch.ones(1, 5),
        "tilt": torch.eye(3)[None],
        "hint": torch.zeros(1, 5),
    }


def test_the_mask_for_two_inputs_and_two_tokens_a_map():
    assert structured_causal_mask(2, 2, 2).int().tolist() == [
        [1, 0, 0, 0, 0, 0, 0],
        [1, 1, 0, 0, 0, 0, 0],
        [1, 1, 1, 0, 0, 0, 0],
        [1, 1, 0, 1, 0, 0, 0],
        [1, 1, 1, 1, 1, 0, 0],
        [1, 1, 1, 1, 0, 1, 0],
        [1, 1, 1, 1, 1, 1, 1],
    ]


@pytest.mark.parametrize(
    ("token", "sees"),
    [
        (0, {0}),
        (INPUTS - 1, set(range(INPUTS))),
        (CURRENT[4], {*range(INPUTS), CURRENT[4]}),
        (FUTURE[4], {*range(INPUTS), *CURRENT, FUTURE[4]}),
        (WAYPOINT, set(range(WAYPOINT + 1))),
    ],
    ids=["progress", "last input", "current map", "future map", "waypoint"],
)
def test_information_flows_through_the_backbone_only_as_the_mask_allows(network, token, sees):
    tokens = torch.randn(1, WAYPOINT + 1, 64, requires_grad=True)
    wanted = torch.rand(1, 20, requires_grad=True)
    network.trunk.think({"wanted": wanted}, tokens, network.visible)[0, token, 0].backward()
    assert wanted.grad.any()
    assert set(tokens.grad[0].abs().sum(1).nonzero().flatten().tolist()) == sees


def test_a_view_is_17_tokens_of_which_only_the_first_depends_on_the_instruction(network, sight):
    first, second = (network.trunk.view_tokens(inputs_with(sight))[0] for _ in "ab")
    assert first.shape == (1, 85, 64)
    assert (first != second).any(-1)[0].nonzero().flatten().tolist() == [0, 17, 34, 51, 68]


def test_the_outputs_are_a_unit_direction_a_distance_and_two_maps(network, sight):
    prediction = network(inputs_with(sight))
    maps = network.map_decoder(prediction.map_tokens)
    assert prediction.direction.norm().item() == pytest.approx(1)
    assert prediction.distance_m > 0
    assert prediction.map_tokens.shape == (1, 2, 9, 64)
    assert (maps["current_map"].shape, maps["future_map"].shape, maps["trajectory"].shape) == (
        (1, 8, 64, 64),
        (1, 8, 64, 64),
        (1, 64, 64),
    )


def test_both_maps_share_a_decoder_and_the_trajectory_comes_from_the_current_one(network):
    tokens = torch.randn(1, 2, 9, 64)
    maps, swapped = network.map_decoder(tokens), network.map_decoder(tokens.flip(1))
    torch.testing.assert_close(maps["future_map"], swapped["current_map"])
    torch.testing.assert_close(maps["trajectory"], network.map_decoder(tokens[:, [0, 0]])["trajectory"])


def test_padding_does_not_change_what_an_instruction_means(network):
    words = torch.tensor([[5, 9, 2, 30]])
    torch.testing.assert_close(
        network.trunk.text_encoder(words), network.trunk.text_encoder(torch.nn.functional.pad(words, (0, 60)))
    )
