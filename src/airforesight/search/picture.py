"""Draws what a search believes, north up."""

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.search.atlas import CELL_M, REGION_CELLS
from airforesight.search.hunt import Hunt

_SIDE_PX, _LEGEND_PX = 720, 52
_PAPER, _INK, _TRACK, _FOUND, _OPEN_TRACK = (
    (24, 27, 33),
    (240, 240, 240),
    (90, 200, 255),
    (80, 255, 120),
    (255, 255, 255),
)
_TALL_M, _HIGHEST_OVER_PRIOR = 4.0, 100.0
_LEGEND = (
    "Purple to yellow: semantic value, 1 to 100 times the prior. Grey: inspected, and lighter if tall.",
    "Blue: viewpoints. Ring: open track. Cross: closed track. Green: found.",
)


def draw_belief(hunt: Hunt, now_s: float) -> Array:
    atlas = hunt.atlas
    levels = np.log(hunt.explorer.values(now_s) / hunt.semantics.prior) / np.log(_HIGHEST_OVER_PRIOR)
    levels = np.kron(levels.clip(0, 1), np.ones((REGION_CELLS, REGION_CELLS)))
    cells = cv2.applyColorMap((50 + 205 * levels).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1].copy()
    plain = ~atlas.open & (levels < 0.1)
    cells[plain] = np.where(atlas.tops_m[plain] > atlas.ground_m + _TALL_M, 125, 75)[:, None]
    cells[~atlas.inside] = _PAPER
    scale = _SIDE_PX / max(cells.shape[:2])
    drawn = cv2.resize(np.rot90(cells), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    picture = np.full((len(drawn) + _LEGEND_PX, _SIDE_PX, 3), _PAPER, np.uint8)
    picture[: len(drawn), : drawn.shape[1]] = drawn

    def pixel(point_m: Array) -> tuple[int, int]:
        east, north = ((point_m[:2] - atlas.origin_m) * scale / CELL_M).round().astype(int).tolist()
        return east, len(drawn) - north

    cv2.polylines(
        picture, [np.array([pixel(each) for each in hunt.viewpoints_m], np.int32)], False, _TRACK, 2, cv2.LINE_AA
    )
    for track in hunt.tracks.all:
        if not hunt.tracks.is_open(track):
            cv2.drawMarker(picture, pixel(track.position_m), _INK, cv2.MARKER_TILTED_CROSS, 8, 1, cv2.LINE_AA)
        else:
            cv2.circle(picture, pixel(track.position_m), 6, _OPEN_TRACK, 2, cv2.LINE_AA)
    for find in hunt.finds:
        cv2.circle(picture, pixel(find.position_m), 11, _FOUND, 3, cv2.LINE_AA)
    for row, line in enumerate(_LEGEND):
        cv2.putText(
            picture, line, (10, len(drawn) + 18 + 22 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.42, _INK, 1, cv2.LINE_AA
        )
    return picture
