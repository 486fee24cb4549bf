"""Labels the scenery of each district of the map, from which a search infers where its target is likely."""

from collections.abc import Callable, Sequence

import numpy as np

from airforesight.datatypes.tracks import SceneLabel
from airforesight.geometry.frames import Array
from airforesight.perception.encoders import SIGLIP_PX, SiglipEncoder
from airforesight.perception.rgbd_frame import RgbdFrame

SCENERY = ("road", "sidewalk", "parking lot", "lawn", "house and garden", "tower block", "forest", "river", "beach")
"""Types of location. None names an object that may be searched for."""

SceneClassifier = Callable[[Array], str]

_DISTRICT_M, _CROP_M, _MAX_RANGE_M, _SAMPLES_PER_SIDE = 30.0, 16.0, 85.0, 12


def build_scene_classifier(encoder: SiglipEncoder) -> SceneClassifier:
    """Returns a function from a `SIGLIP_PX` square crop to one of `SCENERY`."""
    embeddings = np.array([encoder.embed_phrase(f"{label}, seen from a drone") for label in SCENERY])
    return lambda rgb: SCENERY[int((embeddings @ encoder.embed_image(rgb)).argmax())]


class SceneLabeler:
    def __init__(self, classify: SceneClassifier, is_in_area: Callable[[Array], Array]) -> None:
        self._classify, self._is_in_area = classify, is_in_area
        self._labeled_districts: set[tuple[int, int]] = set()

    def label_next(self, frames: Sequence[RgbdFrame]) -> tuple[SceneLabel, ...]:
        """Labels the nearest visible district that has no label yet, if there is one."""
        candidates = []
        for frame in frames:
            fractions = (np.indices((_SAMPLES_PER_SIDE,) * 2).reshape(2, -1).T + 0.5) / _SAMPLES_PER_SIDE
            points_m = frame.unproject(fractions * frame.rgb.shape[1::-1])
            ranges_m = np.linalg.norm(points_m - frame.viewpoint_m, axis=1)
            usable = (ranges_m < _MAX_RANGE_M) & self._is_in_area(points_m)
            candidates += [
                (range_m, point_m, frame)
                for range_m, point_m in zip(ranges_m[usable], points_m[usable], strict=True)
                if _get_district(point_m) not in self._labeled_districts
            ]
        if not candidates:
            return ()
        _, point_m, frame = min(candidates, key=lambda candidate: candidate[0])
        self._labeled_districts.add(_get_district(point_m))
        return (SceneLabel(point_m, self._classify(frame.crop_around(point_m, _CROP_M, SIGLIP_PX).rgb)),)


def _get_district(point_m: Array) -> tuple[int, int]:
    return int(point_m[0] // _DISTRICT_M), int(point_m[1] // _DISTRICT_M)
