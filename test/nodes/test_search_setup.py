import pytest

from airforesight.errors import InputError
from airforesight.nodes import bringup
from airforesight.nodes.bringup import Stack
from airforesight.sim.search_suite import DEMO_SEED, search_episode
from support.surveys import write_point_cloud

ENDPOINT = "endpoint: 'http://127.0.0.1:1/v1', endpoint_model: m"
"""Planning calls no endpoint, and with one it downloads nothing."""


def plan(folder, search="", rest="", vehicle="sim", **options):
    (file := folder / "search.yaml").write_text(f"search: {{{ENDPOINT}, {search}}}\n{rest}")
    return Stack.plan(vehicle, model="nano", params_file=file, **{"search": "True"} | options)


def test_a_simulated_search_gets_its_towns_area_unless_one_is_given(tmp_path):
    stack = plan(tmp_path)
    assert ("search" in stack.nodes, stack.parameters.simulator.suite) == (True, "search")
    assert stack.parameters.search.area_east_north_m == search_episode(DEMO_SEED).area_m
    assert plan(tmp_path, "side_m: 60").parameters.search.area_east_north_m == ()
    assert plan(tmp_path, vehicle="px4").parameters.search.area_east_north_m == ()
    assert "search" not in Stack.plan("sim").nodes


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"rest": "offboard: {fence_radius_m: 50}"}, "21 m outside the fence"), ({"no_depth": True}, "from depth")],
)
def test_a_search_that_cannot_be_flown_is_refused_before_anything_starts(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        plan(tmp_path, vehicle="px4", **options)


def test_grounded_is_the_default_wherever_the_imagery_is_real_and_brings_perception(tmp_path, monkeypatch):
    prepared = []
    monkeypatch.setattr(bringup, "prepare_perception", lambda settings: prepared.append(settings) or settings.backend)
    on_site = Stack.plan("sim", site=write_point_cloud(tmp_path / "park.las"), instruction="the red car")
    stacks = Stack.plan("sim"), on_site, Stack.plan("px4")
    assert [(stack.model.path.name, "perception" in stack.nodes) for stack in stacks] == [
        ("nano", False),
        ("grounded", True),
        ("grounded", True),
    ]
    assert (len(prepared), on_site.parameters.simulator.detail_px) == (2, 1024)
    assert (
        on_site.parameters.derive_navigator_settings().survey_east_north_m
        == on_site.parameters.search.area_east_north_m
    )
