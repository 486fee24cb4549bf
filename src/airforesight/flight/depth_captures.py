"""Sets of depth frames, free of distortion and placed in the world."""

import math

from pydantic import Field

from airforesight.engine.images import CompressedImage, RawImage, decode_depth
from airforesight.engine.rectify import Rotation, rectify_depth
from airforesight.errors import InputError
from airforesight.flight.captures import Capture, Captures, CaptureSettings, Frame
from airforesight.flight.frame_checks import DropoutWatch, check_constant_depth, check_readings, get_constant_reading_m
from airforesight.geometry.cameras import MOUNTS, Lens, Pinhole
from airforesight.geometry.frames import Array, Odometry
from airforesight.perception.depth import DepthView
from airforesight.planning.sight import compute_field_margins_rad

_LANDED_RADIUS_M = 2.0


class DepthSettings(CaptureSettings):
    use_depth: bool = Field(
        default=True, description="Without depth, nothing checks the path, and no landing site is found."
    )
    least_depth_share: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="On the ground, depth with readings in less of the image than this is a fault.",
    )


class DepthCaptures(Captures):
    kind = "depth"
    stream = "depth"

    def __init__(self, settings: DepthSettings, model_camera: Pinhole | None = None) -> None:
        super().__init__(settings, model_camera)
        self._depth_settings = settings
        self._dropout_watches = {view: DropoutWatch() for view in self.views}
        self._start_position_m: Array | None = None
        """The first position received. The stack is started on the ground."""

    def on_odometry(self, odometry: Odometry) -> None:
        super().on_odometry(odometry)
        if self._start_position_m is None:
            self._start_position_m = odometry.pose.position_m

    def fault(self, now_s: float) -> str:
        return super().fault(now_s) if self._depth_settings.use_depth else ""

    def _decode(self, image: RawImage | CompressedImage) -> Array:
        assert isinstance(image, RawImage)
        return decode_depth(image)

    def _fit_lens(self, view: str, lens: Lens, frame_id: str, width: int, height: int) -> Lens:
        """Depth may be smaller than its calibration. It can share the color camera's only if it is registered to it."""
        if frame_id and lens.frame_id and frame_id.lstrip("/") != lens.frame_id.lstrip("/"):
            info_topic = self.get_source(view).info_topic
            if info_topic == self._settings.get_source(view, "image").info_topic:
                raise InputError(
                    f"its depth is in the frame {frame_id!r}, and {info_topic} is for {lens.frame_id!r}: "
                    f"set `{view}_depth_info_topic` to the depth sensor's own calibration."
                )
        same_shape = abs(lens.pinhole.height * width / lens.pinhole.width - height) < 1
        return lens.resized(width, height) if same_shape else lens

    def _check(self, view: str, sample: Array, frame: Frame, *, may_be_empty: bool) -> None:
        position_m = frame.pose.position_m
        offset_m = position_m - self._start_position_m
        landed = not self.airborne and math.hypot(*offset_m) < _LANDED_RADIUS_M
        if landed and not may_be_empty:
            check_readings(sample, self._depth_settings.least_depth_share)
        if self._depth_settings.least_depth_share and not may_be_empty:
            self._dropout_watches[view].check(sample, position_m)
        # A model's input is not used to avoid obstacles.
        if self._model_camera:
            return
        if frame.mount is not MOUNTS[view]:
            _check_coverage(view, frame)
        if not may_be_empty and (reading_m := get_constant_reading_m(sample)) is not None:
            rotation = frame.pose.rotation @ frame.mount.rotation
            check_constant_depth(reading_m, frame.camera, rotation, offset_m[2], landed=landed)

    def _rectify(self, pixels: Array, lens: Lens, camera: Pinhole, rotation: Rotation) -> Array:
        return rectify_depth(pixels, lens, camera, rotation)


def _check_coverage(view: str, frame: Frame) -> None:
    if (margin_rad := min(compute_field_margins_rad(view, frame.camera, frame.mount))) <= 0:
        raise InputError(
            f"its depth does not cover flight in the view's direction: rotate the camera at least "
            f"{math.floor(math.degrees(-margin_rad)) + 1} degrees toward it, and update `{view}_rpy_deg` or TF."
        )


def depth_views(capture: Capture) -> dict[str, DepthView]:
    return {
        view: DepthView(frame.pixels, frame.camera, frame.pose @ frame.mount, frame.mount)
        for view, frame in capture.frames.items()
    }
