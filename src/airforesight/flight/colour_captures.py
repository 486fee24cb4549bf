"""Sets of colour frames, free of distortion, and for a model as its own cameras would have seen them."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from airforesight.engine.images import CompressedImage, RawImage, decode_colour
from airforesight.engine.rectify import UNSEEN, Rotation, rectify_colour
from airforesight.flight.captures import Capture, Captures, CaptureSettings, Frame
from airforesight.flight.frame_checks import check_exposure, check_for_noise
from airforesight.geometry.cameras import Lens, Pinhole
from airforesight.geometry.frames import Array


class ColourSettings(CaptureSettings):
    compressed: bool = Field(default=False, description="Read each color topic's `compressed` subtopic instead.")


class ColourCaptures(Captures):
    kind = "image_raw"
    stream = "image"

    def images_of(self, capture: Capture, views: Sequence[str]) -> list[Array]:
        """A view that the rig lacks is grey."""
        frames = capture.frames
        return [
            frames[view].pixels if view in frames else np.full_like(frames["front"].pixels, UNSEEN) for view in views
        ]

    def _decode(self, image: RawImage | CompressedImage) -> Array:
        return decode_colour(image)

    def _check(self, view: str, sample: Array, frame: Frame, *, may_be_empty: bool) -> None:
        check_for_noise(sample)
        if not may_be_empty:
            check_exposure(sample)

    def _rectify(self, pixels: Array, lens: Lens, camera: Pinhole, rotation: Rotation) -> Array:
        return rectify_colour(pixels, lens, camera, rotation)
