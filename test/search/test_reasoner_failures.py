"""Ground that no valid reply has covered is searched again."""

import numpy as np

from airforesight.search.reasoning import Reading
from scenes import episode_of, hunt_in, look_from

EPISODE = episode_of(1_000_004)
VIEWPOINT_M = EPISODE.start.position_m + np.array([0, 0, 18])
FAILURE = Reading(fault="the endpoint gave no answer.")


def consult_reasoner(hunt, reading, position_m=VIEWPOINT_M):
    look_from(EPISODE, hunt, position_m, px=128)
    hunt.absorb(reading, 0.0)


def test_one_failed_reply_closes_no_cell_and_is_retried():
    hunt = hunt_in(EPISODE, inspect_px_per_m=2)
    consult_reasoner(hunt, FAILURE)
    assert (hunt.atlas.open == hunt.atlas.inside).all()
    assert hunt.wants_look(VIEWPOINT_M, 0.0)


def test_cells_closed_during_an_outage_reopen_when_the_reasoner_recovers():
    hunt = hunt_in(EPISODE, inspect_px_per_m=2)
    atlas = hunt.atlas
    for _ in range(4):
        consult_reasoner(hunt, FAILURE)
    assert (atlas.inside & ~atlas.open).sum() > 100
    consult_reasoner(hunt, Reading(), VIEWPOINT_M + np.array([25, 25, 0]))
    assert (atlas.open == atlas.inside & ~atlas.inspected).all()
