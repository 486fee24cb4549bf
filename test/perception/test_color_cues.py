import math

import numpy as np
import pytest

from airforesight.perception.color_cues import ColorBlobFinder
from airforesight.perception.scenery import SCENERY
from airforesight.sim.catalogue import KINDS, UNTRAINED_KINDS
from airforesight.sim.search_suite import search_episode
from support.rgbd_frames import render_frames

SEEDS_BY_COLOR = (1_000_000, 1_000_001, 1_000_002, 1_000_005, 1_000_015, 1_000_018, 1_000_024)


@pytest.mark.parametrize("seed", SEEDS_BY_COLOR)
def test_target_is_among_a_few_blobs_of_its_color(seed):
    episode = search_episode(seed)
    frames = render_frames(episode.world, episode.target_m + np.array([-5, 0, 14]), 1024)
    finders = [ColorBlobFinder(frame, 40) for frame in frames]
    blobs = [blob for finder in finders for blob in finder.find_blobs(episode.description.colour)]
    assert min(math.dist(blob.position_m, episode.target_m) for blob in blobs) < 3
    assert len(blobs) < 30
    assert not [blob for finder in finders for blob in finder.find_blobs("pink")]


def test_scenery_labels_name_no_target_class():
    assert not {*KINDS, *UNTRAINED_KINDS} & {word for label in SCENERY for word in (label, *label.split())}
