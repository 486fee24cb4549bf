"""Space-vision inverse mapping: writes places onto a picture as codes, so that a model can name one."""

import string

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.search.atlas import CELL_M

_FONT, _SCALE, _PADDING_PX = cv2.FONT_HERSHEY_SIMPLEX, 0.5, 3
_INK, _PAPER = (255, 255, 255), (20, 20, 20)


def code_of(point_m: Array, origin_m: Array, cell_m: float = CELL_M) -> str:
    """Letters for x, a number for y and letters for z, such as G5A."""
    x, y, z = np.floor((point_m - origin_m) / cell_m).astype(int).clip(0).tolist()
    return f"{_letters(x)}{y + 1}{_letters(z)}"


def _letters(index: int) -> str:
    """As a spreadsheet names its columns: Z is followed by AA."""
    more, last = divmod(index, len(string.ascii_uppercase))
    return (_letters(more - 1) if more else "") + string.ascii_uppercase[last]


def draw_codes(frame: RgbdFrame, places_m: Array, origin_m: Array) -> tuple[Array, dict[str, Array]]:
    """The picture with a code under a dot at each visible place, nearest first, and the place of each code drawn."""
    picture, taken, drawn = frame.rgb.copy(), np.zeros(frame.rgb.shape[:2], bool), {}
    places_m = places_m[frame.is_visible(places_m)]
    places_m = places_m[np.argsort(-frame.compute_px_per_m(places_m))]
    for place_m, (column, row) in zip(places_m, frame.project(places_m).round().astype(int).tolist(), strict=True):
        (width, height), _ = cv2.getTextSize(code := code_of(place_m, origin_m), _FONT, _SCALE, 1)
        left, top = column - width // 2 - _PADDING_PX, row - _PADDING_PX
        right, bottom = left + width + 2 * _PADDING_PX, row + height + 3 * _PADDING_PX
        fits = min(left, top) >= 0 and right < frame.camera.width and bottom < frame.camera.height
        if not fits or taken[top : bottom + 1, left : right + 1].any():
            continue
        taken[top : bottom + 1, left : right + 1], drawn[code] = True, place_m
        cv2.rectangle(picture, (left, row + _PADDING_PX), (right, bottom), _PAPER, -1)
        cv2.circle(picture, (column, row), _PADDING_PX - 1, _INK, -1)
        cv2.putText(picture, code, (left + _PADDING_PX, bottom - _PADDING_PX), _FONT, _SCALE, _INK, 1, cv2.LINE_AA)
    return picture, drawn
