"""Searches through real processes, in real time."""

import pytest

from airforesight.action import Navigate
from airforesight.nodes import topics
from live_stack import live

pytestmark = pytest.mark.slow


def test_with_an_endpoint_that_talks_nonsense_it_flies_on_and_the_diagnostics_say_so(tmp_path, server):
    server.reply, pictures = "Fly into the sun.", []
    search = {"endpoint": server.url, "endpoint_model": "Small", "inspect_px_per_m": 3}
    with live(
        tmp_path, {"mission": {"search": "fallback"}, "search": search, "simulator": {"detail_px": 0}}
    ) as operator:
        operator.subscribe(topics.CODED, pictures.append)
        goal = operator.send("a pink piano", search=True)
        operator.wait(
            lambda: goal.result or (operator.speed_m_s > 3 and "by geometry" in goal.feedback.detail and pictures)
        )
        assert not goal.result, goal.result.message
        operator.wait(lambda: "not in the form" in operator.diagnostics["search: reasoner"].message)
        goal.handle.cancel_goal_async()
        assert (operator.finish(goal), server.asked[0]["model"]) == (Navigate.Result.CANCELLED, "Small")
