"""The detector's tile pyramid."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from airforesight.perception.encoders import OWL_PX
from airforesight.perception.tiling import MAX_TILES_PER_LEVEL, Tile, extract_tile, plan_levels


@given(st.integers(1, 12_000), st.integers(1, 12_000))
def test_every_level_covers_the_image_with_a_bounded_tile_count(width, height):
    levels = plan_levels(width, height)
    assert levels[0] == [Tile(0, 0, max(width, height))]
    assert sum(map(len, levels)) <= 2 * MAX_TILES_PER_LEVEL
    for tiles in levels:
        assert len(tiles) <= MAX_TILES_PER_LEVEL
        side_px = tiles[0].side_px
        for offsets, length in (({tile.left for tile in tiles}, width), ({tile.top for tile in tiles}, height)):
            assert min(offsets) == 0
            assert max(offsets) + side_px >= length
            assert (np.diff(sorted(offsets)) < 0.9 * side_px).all()


def test_smaller_objects_get_smaller_tiles():
    sides_px = [plan_levels(4000, 2250, [size_px])[-1][0].side_px for size_px in (600, 200, 100, 30)]
    assert sides_px[0] == 4000
    assert (np.diff(sides_px) < 0).all()


def test_whole_frame_tile_keeps_the_aspect_ratio():
    image = extract_tile(np.full((50, 100, 3), 255, np.uint8), Tile(0, 0, 100))
    assert image.shape == (OWL_PX, OWL_PX, 3)
    assert (image[: OWL_PX // 2] == 255).all()
    assert (image[OWL_PX // 2 :] < 255).all()
