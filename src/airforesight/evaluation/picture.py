"""Draws a flight: its track over the world, and the five views where it stopped."""

import math
import textwrap
from collections.abc import Sequence

import cv2
import numpy as np

from airforesight.engine.images import png_of
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.scene import Renderer
from airforesight.sim.suites import AnyEpisode, SiteEpisode

_WIDTH_PX, _HEIGHT_PX, _OVERSAMPLING = 1280, 520, 2
_FOCAL_PX, _LOOK_DOWN_RAD = 1500.0, math.radians(33)
_PAPER, _INK, _TRACK, _SHADOW = (24, 27, 33), (240, 240, 240), (255, 190, 30), (40, 40, 40)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_flight(track_m: Array, caption: Sequence[str], episode: AnyEpisode | None, stop: Pose | None) -> bytes:
    """A PNG. Without an episode there is no world to show, and the track is drawn over a 10 m grid."""
    target_m = episode.target_m if episode else None
    camera, pose = _viewpoint(track_m if target_m is None else np.vstack([track_m, target_m]))

    def pixels(points_m: Array) -> Array:
        return np.asarray(camera.project(pose.to_body(points_m)).round(), np.int32)

    depth_m = np.full((camera.height, camera.width), np.inf)
    if episode:
        scene = episode.world.scene
        overview = _render(scene, camera, pose, haze_m=4000.0)
        depth_m = scene.render(camera, pose).depth_m
    else:
        overview = np.full((camera.height, camera.width, 3), (70, 78, 88), np.uint8)
        for column, row in pixels(_ground_grid_m(track_m)).tolist():
            cv2.circle(overview, (column, row), 2, _INK, -1, cv2.LINE_AA)

    def trace(points_m: Array, colour: tuple[int, int, int], width_px: int) -> None:
        """Leaves out what is hidden."""
        line = np.clip(pixels(points_m), 0, (camera.width - 1, camera.height - 1)).astype(np.int32)
        seen = pose.to_body(points_m)[:, 0] < depth_m[line[:, 1], line[:, 0]] + 1.5
        segments = np.stack([line[:-1], line[1:]], axis=1)[seen[:-1] & seen[1:]]
        cv2.polylines(overview, list(segments), False, colour, width_px, cv2.LINE_AA)

    trace(_project_to_ground(track_m, episode), _SHADOW, 2)
    cv2.polylines(overview, [pixels(track_m)], False, _TRACK, 1, cv2.LINE_AA)
    trace(track_m, _SHADOW, 7)
    trace(track_m, _TRACK, 4)
    _mark(overview, pixels(track_m[0]), "start")
    if episode and target_m is not None:
        _mark(overview, pixels(target_m), str(episode.description))

    rows = [_caption(caption), overview]
    if episode and stop:
        views = [
            _render(scene, Pinhole.square(_WIDTH_PX // len(MOUNTS)), stop.levelled() @ mount)
            for mount in MOUNTS.values()
        ]
        for name, view in zip(MOUNTS, views, strict=True):
            _label(view, (8, 22), name)
            view[:2], view[:, -1:] = _PAPER, _PAPER
        rows.append(np.hstack(views))
    return png_of(np.vstack(rows))


def _project_to_ground(track_m: Array, episode: AnyEpisode | None) -> Array:
    """Only a site has relief. Other ground is level with the start."""
    if isinstance(episode, SiteEpisode):
        return np.array([(x_m, y_m, episode.world.height_m(x_m, y_m)) for x_m, y_m, _ in track_m.tolist()])
    return np.asarray(track_m * (1, 1, 0) + (0, 0, track_m[0, 2]))


def _viewpoint(points_m: Array) -> tuple[Pinhole, Pose]:
    """From the side and above, with the flight running left to right, and far enough back to see all of it."""
    east_m, north_m, _ = points_m[-1] - points_m[0]
    axes = rotation(math.atan2(north_m, east_m) + math.pi / 2, _LOOK_DOWN_RAD)
    local_m = points_m @ axes
    middle_m = (local_m.min(axis=0) + local_m.max(axis=0)) / 2
    local_m -= middle_m
    spread_m = (np.abs(local_m[:, 1:]) + 14) * 2.2 * _FOCAL_PX / (_WIDTH_PX, _HEIGHT_PX)
    middle_m[0] -= max((spread_m.max(axis=1) - local_m[:, 0]).max(), 130.0)
    camera = Pinhole(_WIDTH_PX, _HEIGHT_PX, _FOCAL_PX, _FOCAL_PX, (_WIDTH_PX - 1) / 2, (_HEIGHT_PX - 1) / 2)
    return camera, Pose(axes @ middle_m, axes)


def _render(scene: Renderer, camera: Pinhole, pose: Pose, haze_m: float | None = None) -> Array:
    light = scene.light._replace(haze_m=haze_m or scene.light.haze_m)
    rgb = scene.render(camera.binned(1 / _OVERSAMPLING), pose, light).rgb
    return cv2.resize(rgb, (camera.width, camera.height), interpolation=cv2.INTER_AREA)


def _ground_grid_m(track_m: Array) -> Array:
    low_m, high_m = track_m.min(axis=0), track_m.max(axis=0)
    east_m, north_m = np.meshgrid(*(np.arange(low_m[axis] - 30, high_m[axis] + 40, 10) for axis in (0, 1)))
    return np.column_stack([east_m.ravel(), north_m.ravel(), np.full(east_m.size, track_m[0, 2])])


def _caption(paragraphs: Sequence[str]) -> Array:
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 110, max_lines=2)]
    strip = np.full((14 + 28 * len(lines), _WIDTH_PX, 3), _PAPER, np.uint8)
    for index, line in enumerate(lines):
        cv2.putText(strip, line, (14, 28 + 28 * index), _FONT, 0.62, _INK, 1, cv2.LINE_AA)
    return strip


def _mark(image: Array, pixel: Array, text: str) -> None:
    column, row = pixel.tolist()
    cv2.circle(image, (column, row), 17, _INK, 2, cv2.LINE_AA)
    width_px = cv2.getTextSize(text, _FONT, 0.55, 1)[0][0]
    _label(image, (min(max(column - width_px // 2, 6), _WIDTH_PX - width_px - 6), row + 42), text)


def _label(image: Array, corner: tuple[int, int], text: str) -> None:
    width_px = cv2.getTextSize(text, _FONT, 0.55, 1)[0][0]
    cv2.rectangle(image, (corner[0] - 4, corner[1] - 16), (corner[0] + width_px + 4, corner[1] + 6), _PAPER, -1)
    cv2.putText(image, text, corner, _FONT, 0.55, _INK, 1, cv2.LINE_AA)
