"""RgbdFrames and looks of the simulator's towns."""

from functools import cache

import numpy as np

from airforesight.language.targets import read_targets
from airforesight.search.atlas import Atlas
from airforesight.search.hunt import Hunt
from airforesight.search.settings import HuntSettings
from airforesight.sim.search_suite import search_episode
from support.rgbd_frames import render_frames

episode_of = cache(search_episode)


def shots_from(episode, position_m, px=512):
    return render_frames(episode.world, position_m, px)


def hunt_in(episode, instruction=None, **settings):
    start_m = episode.start.position_m
    atlas = Atlas(start_m[:2] + np.reshape(episode.area_m, (-1, 2)), start_m, start_m)
    return Hunt(HuntSettings(**settings), read_targets(instruction or episode.instruction), atlas)


def look_from(episode, hunt, position_m, px=512):
    shots = shots_from(episode, position_m, px)
    hunt.atlas.add_depth(each.depth for each in shots)
    return hunt.look(shots, np.asarray(position_m, float), 0.0)
