"""The `photo` suite: flat ground tiled with real drone photographs, in which one labelled object is the target."""

import math
import re
from functools import lru_cache
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from airforesight.common.yolo import YoloSplit, read_yolo_split
from airforesight.errors import InputError
from airforesight.files import typed_path
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.perception.object_sizes import get_expected_size_m
from airforesight.sim import phrases
from airforesight.sim.catalogue import Description
from airforesight.sim.photo_tiles import MIN_TARGET_PX, TileFormat, TileSource, draw_targets
from airforesight.sim.suites import Episode, draw_bearing_deg
from airforesight.sim.terrain.texture import Texture
from airforesight.sim.terrain.world import FlatWorld
from airforesight.sim.town import Thing

WORLD_SIDE_M = 300.0
DISTANCE_M = (30.0, 120.0)
_SOURCE_COUNT = 32
"""A world is cut from the photographs of this many possible targets. The first is the target."""
_TARGET_INSTANCE = 0

_read_split = lru_cache(maxsize=2)(read_yolo_split)


def photo_episode(photos_directory: Path | str, seed: int, absent: bool = False, photo_class: str = "") -> Episode:
    """Builds a world from a YOLO split. `absent` replaces the target's tile, and changes nothing else.

    `photo_class` names the class of a split that has one, and selects the class of a split that has several.

    Raises:
        InputError: If the split cannot be read, its class has no name, or none of its objects can be a target.
    """
    directory, rng = typed_path(str(photos_directory)).absolute(), np.random.default_rng([seed, 3])
    noun, tile_format, candidates = _draw_candidates(_read_split(directory), photo_class, rng)
    sources, (target_source, box_index) = [source for source, _ in candidates], candidates[0]

    distance_m, azimuth_rad = rng.uniform(*DISTANCE_M), rng.uniform(0, math.tau)
    target_m = distance_m * np.array([math.cos(azimuth_rad), math.sin(azimuth_rad), 0.0])
    start = Pose(np.zeros(3), rotation(rng.uniform(-math.pi, math.pi)))
    bearing_deg = draw_bearing_deg(start.to_body(target_m), tile_format.object_size_m, rng)
    description = Description(noun, "")
    instruction = phrases.instruction(description, bearing_deg, rng)

    # The grid of tiles is shifted to put the target where it was drawn, so the grid's phase says nothing about it.
    tile, centre_px = _cut_target_tile(target_source, box_index, rng)
    side_px, texel_m = round(WORLD_SIDE_M / tile_format.texel_m), tile_format.texel_m
    column, row = (side_px / 2 + target_m[:2] * (1, -1) / texel_m - centre_px).round().astype(int).tolist()
    ground_instance = 0 if absent else 1
    background = np.mean([cv2.mean(_cut_empty_tile(source, rng)) for source in sources], axis=0)
    texture = Texture((side_px, side_px), texel_m, np.append(background[:3], ground_instance))
    tile_px = tile_format.side_px
    for top, left in product(*(range(offset % tile_px - tile_px, side_px, tile_px) for offset in (row, column))):
        _paste(texture.texels, _cut_empty_tile(sources[rng.integers(len(sources))], rng, ground_instance), top, left)
    if not absent:
        _paste(texture.texels, tile, row, column)
    texture.update_mip_levels()

    things = [] if absent else [Thing(description, (float(target_m[0]), float(target_m[1]), 0.0), 0.0, 1.0)]
    return Episode(
        suite="photo",
        seed=seed,
        start=start,
        world=FlatWorld(texture, things),
        instruction=instruction,
        description=description,
        bearing_deg=bearing_deg,
        target_m=target_m,
    )


def _select_classes(split: YoloSplit, photo_class: str) -> dict[int, str]:
    """Returns the noun of each class that an instruction can ask for."""
    labeled_ids = np.unique(np.concatenate([image.class_ids for image in split.images])).tolist()
    names = {class_id: _normalize_name(split.class_names[class_id]) for class_id in labeled_ids}
    requested = _normalize_name(photo_class)
    if requested and not _is_noun(requested):
        raise InputError(f"--photo-class {photo_class!r} is not a word: give the objects' name, such as car.")
    if requested and len(names) == 1:
        return dict.fromkeys(names, requested)
    nouns = {class_id: name for class_id, name in names.items() if _is_noun(name) and requested in ("", name)}
    if not nouns and requested:
        raise InputError(
            f"--photo-class {photo_class!r} is not a labelled class of {split.config_path}: "
            f"use one of {', '.join(names.values())}, or name the class there."
        )
    if not nouns:
        raise InputError(
            f"the class name {split.class_names[labeled_ids[0]]!r} in {split.config_path} is not a word: "
            "name the class in data.yaml, or give --photo-class."
        )
    return nouns


def _normalize_name(name: str) -> str:
    return " ".join(re.sub(r"[_-]", " ", name.lower()).split())


def _is_noun(name: str) -> bool:
    return len(name) > 1 and name.replace(" ", "").isalpha()


def _draw_candidates(
    split: YoloSplit, photo_class: str, rng: np.random.Generator
) -> tuple[str, TileFormat, list[tuple[TileSource, int]]]:
    """Draws a class, and up to `_SOURCE_COUNT` of its objects that can be a target."""
    nouns = _select_classes(split, photo_class)
    for class_id in rng.permutation(list(nouns)).tolist():
        tile_format = TileFormat(get_expected_size_m(nouns[class_id]))
        if candidates := list(islice(draw_targets(split.images, class_id, tile_format, rng), _SOURCE_COUNT)):
            return nouns[class_id], tile_format, candidates
    raise InputError(
        f"no labelled object in {split.images[0].path.parent} is whole, at least {MIN_TARGET_PX} px long and apart "
        "from the others, in a photograph that also shows empty ground: give a split with wider views."
    )


def _rotate_randomly(tile: Array, rng: np.random.Generator) -> Array:
    rotation_code = (None, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)[rng.integers(4)]
    return tile if rotation_code is None else cv2.rotate(tile, rotation_code)


def _cut_empty_tile(source: TileSource, rng: np.random.Generator, instance: int = 0) -> Array:
    windows = source.layout.empty_windows
    tile = source.cut_tile(windows[rng.integers(len(windows))])
    tile[..., 3] = instance
    return _rotate_randomly(tile, rng)


def _cut_target_tile(source: TileSource, box_index: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Returns the tile, and the (column, row) of the target's centre, counted from the tile's corner."""
    layout = source.layout
    windows = layout.find_target_windows(box_index)
    window = windows[rng.integers(len(windows))]
    tile = source.cut_tile(window)
    corners_px = (layout.boxes_px[box_index].reshape(2, 2) - window) * len(tile) / layout.side_px
    (left, top), (right, bottom) = np.floor(corners_px[0]).astype(int), np.ceil(corners_px[1]).astype(int)
    tile[..., 3] = _TARGET_INSTANCE + 1
    tile[top : max(bottom, top + 1), left : max(right, left + 1), 3] = _TARGET_INSTANCE
    tile = _rotate_randomly(tile, rng)
    return tile, np.argwhere(tile[..., 3] == _TARGET_INSTANCE).mean(axis=0)[::-1] + 0.5


def _paste(image: Array, tile: Array, top: int, left: int) -> None:
    """Clips the tile to the image."""
    region = image[max(top, 0) : top + len(tile), max(left, 0) : left + len(tile)]
    region[:] = tile[max(-top, 0) :, max(-left, 0) :][: region.shape[0], : region.shape[1]]
