"""Degrades rendered depth to what a stereo camera measures."""

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.sim.hazard.episode import HazardEpisode
from airforesight.sim.hazard.hazards import RandomStream
from airforesight.sim.scene import View

NOISE_REFERENCE_M = 10.0
_NOISE_OFFSET_COUNT = 2**17


class DepthSensor:
    def __init__(self, episode: HazardEpisode, pixel_count: int) -> None:
        self._hazards, self._is_tower = episode.hazards, episode.world.is_tower
        self._rng = RandomStream.DEPTH_NOISE.create_generator(episode.seed)
        # Each frame reads this buffer at a random offset, which is much cheaper than drawing new samples.
        self._noise_per_m = self._rng.standard_normal(pixel_count + _NOISE_OFFSET_COUNT, np.float32)
        self._noise_per_m *= self._hazards.depth_noise_fraction / NOISE_REFERENCE_M

    def measure_depth_m(self, view: str, rendered: View) -> Array:
        """Returns the depth image of the camera `view`, with NaN where it has no reading."""
        hazards, true_m = self._hazards, rendered.depth_m
        if hazards.front_depth_only and view != "front":
            return np.full_like(true_m, np.nan)
        offset = self._rng.integers(_NOISE_OFFSET_COUNT)
        noise_per_m = self._noise_per_m[offset : offset + true_m.size].reshape(true_m.shape)
        # The sky's infinite depth stays infinite, and no reading becomes negative.
        measured_m: Array = true_m * np.maximum(1 + noise_per_m * np.minimum(true_m, 1e4), 0.5)
        if hazards.depth_range_m is not None:
            measured_m[np.maximum(true_m, measured_m) > hazards.depth_range_m] = np.nan
        if hazards.glass_towers:
            measured_m[self._is_tower.take(rendered.instances)] = np.nan
        return measured_m
