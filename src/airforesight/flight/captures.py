"""Gathers one frame from each camera into a set, with the pose at capture, and says why when it cannot."""

import math
import statistics
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import Field, field_validator
from transforms3d.euler import mat2euler

from airforesight.engine.images import CompressedImage, RawImage
from airforesight.engine.rectify import Rotation
from airforesight.errors import InputError
from airforesight.flight.frame_checks import FreezeWatch, sample_of
from airforesight.flight.pace import Pace
from airforesight.flight.signals import Health
from airforesight.geometry.cameras import MOUNTS, VIEWS, Lens, Pinhole, turn_upright
from airforesight.geometry.frames import Array, Odometry, Pose
from airforesight.perception.camera_mounts import CameraMounts
from airforesight.perception.rig_settings import RigSettings, Stream, StreamSource
from airforesight.settings import suggest

_POSES_KEPT = 100
_FRAMES_KEPT = 8
_FURTHEST_POSE_S = 0.15


class CaptureSettings(RigSettings):
    cameras: tuple[str, ...] = Field(default=VIEWS, description="The views that the rig has. `front` is needed.")
    camera_timeout_s: float = Field(
        default=0.6, gt=0, le=5, description="A camera that sends nothing for this long is silent."
    )
    max_skew_s: float = Field(
        default=0.1, ge=0, le=0.5, description="How far apart the stamps in one set of frames may be."
    )

    @field_validator("cameras")
    @classmethod
    def _check_cameras(cls, views: tuple[str, ...]) -> tuple[str, ...]:
        for view in views:
            if view not in VIEWS:
                raise ValueError(f"there is no view {view!r}, so {suggest(view, VIEWS).rstrip('.?')}")
        if "front" not in views:
            raise ValueError("it should include front, since the vehicle flies nose first")
        return tuple(view for view in VIEWS if view in views)


class Frame(NamedTuple):
    pixels: Array
    camera: Pinhole
    pose: Pose
    """The vehicle's, at this frame's own stamp."""
    mount: Pose
    """The pose of `camera` on the body."""


@dataclass(frozen=True, eq=False)
class Capture:
    time_s: float
    pose: Pose
    frames: dict[str, Frame]


@dataclass
class _Camera:
    source: StreamSource
    mount: Pose
    lens: Lens | None = None
    unused: deque[tuple[float, RawImage | CompressedImage]] = field(default_factory=lambda: deque(maxlen=_FRAMES_KEPT))
    """A few are kept, so that a camera with more delay than the others still finds its partners."""
    pace: Pace = field(default_factory=Pace)
    freeze: FreezeWatch = field(default_factory=FreezeWatch)
    stamp_s: float = -math.inf
    skew_s: float = math.nan
    refusal: str = ""


class Captures(ABC):
    """Decodes only the frames that are used."""

    kind: str
    """The last part of the cameras' default topics, and of their diagnostics' names."""
    stream: Stream

    def __init__(self, settings: CaptureSettings, model_camera: Pinhole | None = None) -> None:
        """With `model_camera`, frames are resampled for it, at each view's nominal orientation.

        Without it, each camera keeps its own size, field of view and optical axis.
        """
        self.views, self._settings, self._model_camera = settings.cameras, settings, model_camera
        self.mounts = CameraMounts(settings)
        self.airborne = False
        """On the ground, `down` is too near it to see anything."""
        self.unusable = 0
        """How many sets were dropped for an image that could not be used."""
        self._poses: deque[Odometry] = deque(maxlen=_POSES_KEPT)
        self._cameras = {
            view: _Camera(settings.get_source(view, self.stream), settings.get_mount(view)) for view in self.views
        }
        self._taken_s = -math.inf
        self._refusal = ""

    def on_odometry(self, odometry: Odometry) -> None:
        self._poses.append(odometry)

    def on_camera_info(self, view: str, lens: Lens) -> None:
        camera = self._cameras[view]
        camera.lens = lens.to_rectified() if camera.source.is_rectified else lens

    def on_image(self, view: str, image: RawImage | CompressedImage, stamp_s: float, now_s: float) -> None:
        camera = self._cameras[view]
        camera.unused.append((stamp_s, image))
        camera.pace.tick(now_s)
        camera.stamp_s = stamp_s

    def get_source(self, view: str) -> StreamSource:
        return self._cameras[view].source

    def lens_of(self, view: str) -> Lens | None:
        return self._cameras[view].lens

    def get_upright_camera(self, view: str) -> Pinhole | None:
        """Returns the view's own intrinsics with its roll undone, or None if it has no calibration."""
        lens, mount = self._cameras[view].lens, self._cameras[view].mount
        return turn_upright(view, lens.pinhole, mount)[0] if lens and lens.is_calibrated else None

    def has_set_by(self, time_s: float) -> bool:
        """Whether the next set is no newer than this, give or take the skew that is allowed."""
        return min(each.stamp_s for each in self._cameras.values()) <= time_s + self._settings.max_skew_s

    def take(self, now_s: float) -> Capture | None:
        """A set of frames that none before it has used, if there is one."""
        if not all(camera.unused for camera in self._cameras.values()):
            return None
        try:
            time_s, images = self._newest_set()
            pose = self._pose_at(time_s, now_s)
            frames = {
                view: self._frame(view, image, pose if stamp_s == time_s else self._pose_at(stamp_s, now_s))
                for view, (stamp_s, image) in images.items()
            }
        except InputError as error:
            self._refusal = str(error)
            return None
        self._taken_s, self._refusal = now_s, ""
        return Capture(time_s, pose, frames)

    def fault(self, now_s: float) -> str:
        """Why no set has come lately, or nothing if one has."""
        timeout_s = self._settings.camera_timeout_s
        if now_s - self._taken_s <= timeout_s:
            return ""
        quietest = max(self.views, key=lambda view: self._cameras[view].pace.age_s(now_s))
        return (
            self._silence(quietest, now_s)
            or self._refusal
            or f"the cameras gave no full set of frames for {timeout_s} s: raise their rate."
        )

    def health(self, now_s: float) -> Iterator[Health]:
        for view, camera in self._cameras.items():
            values = {"rate_hz": camera.pace.rate_hz(now_s), "age_s": now_s - camera.stamp_s, "skew_s": camera.skew_s}
            if camera.mount is not MOUNTS[view]:
                angles_deg = map(math.degrees, mat2euler(camera.mount.rotation))
                values |= zip(("roll_deg", "pitch_deg", "yaw_deg"), angles_deg, strict=True)
            yield Health(f"camera/{view}/{self.kind}", self._silence(view, now_s) or camera.refusal, values)

    @abstractmethod
    def _decode(self, image: RawImage | CompressedImage) -> Array: ...

    @abstractmethod
    def _check(self, view: str, sample: Array, frame: Frame, *, may_be_empty: bool) -> None: ...

    @abstractmethod
    def _rectify(self, pixels: Array, lens: Lens, camera: Pinhole, rotation: Rotation) -> Array: ...

    def _fit_lens(self, view: str, lens: Lens, frame_id: str, width: int, height: int) -> Lens:
        """Returns the calibration for an image with this frame and size, if it can be derived from `lens`."""
        return lens

    def _silence(self, view: str, now_s: float) -> str:
        silent_s = self._cameras[view].pace.age_s(now_s)
        if silent_s <= self._settings.camera_timeout_s:
            return ""
        since = "yet" if math.isinf(silent_s) else f"for {silent_s:.1f} s"
        return (
            f"camera {view!r} is silent, with no image on {self.get_source(view).topic} {since}: "
            f"start its driver, set `{view}_{self.stream}_topic`, or remove it from `cameras`."
        )

    def _newest_set(self) -> tuple[float, dict[str, tuple[float, RawImage | CompressedImage]]]:
        """The frames nearest to the newest one of the camera that is furthest behind."""
        cameras = self._cameras
        behind_s = min(camera.stamp_s for camera in cameras.values())
        images = {view: min(each.unused, key=lambda frame: abs(frame[0] - behind_s)) for view, each in cameras.items()}
        stamps_s = [stamp_s for stamp_s, _ in images.values()]
        usual_s = statistics.median_high(stamps_s)
        for view, camera in cameras.items():
            camera.skew_s = images[view][0] - usual_s
        if (spread_s := max(stamps_s) - min(stamps_s)) > self._settings.max_skew_s:
            view = max(cameras, key=lambda each: abs(cameras[each].skew_s))
            side = "behind" if cameras[view].skew_s < 0 else "ahead of"
            raise self._refuse(view, f"is {spread_s:.2f} s {side} the others: check its rate and its clock.")
        for view, camera in cameras.items():
            while camera.unused.popleft() is not images[view]:
                pass
        return min(stamps_s) + spread_s / 2, images

    def _pose_at(self, time_s: float, now_s: float) -> Pose:
        if abs(now_s - time_s) > self._settings.camera_timeout_s:
            view = max(self.views, key=lambda each: abs(now_s - self._cameras[each].stamp_s))
            raise self._refuse(
                view, f"sends frames stamped {now_s - time_s:.1f} s ago: cut its delay, and stamp by this computer."
            )
        nearest = min(self._poses, key=lambda each: abs(each.time_s - time_s), default=None)
        if nearest is None or abs(nearest.time_s - time_s) > _FURTHEST_POSE_S:
            raise InputError("there is no pose from when the frames were taken: check the link to PX4.")
        return Pose(nearest.pose.position_m + (time_s - nearest.time_s) * nearest.velocity_m_s, nearest.pose.rotation)

    def _frame(self, view: str, image: RawImage | CompressedImage, pose: Pose) -> Frame:
        camera = self._cameras[view]
        try:
            pixels = self._decode(image)
            height, width = pixels.shape[:2]
            lens = camera.lens
            lens = self._fit_lens(view, lens, image.frame_id, width, height) if lens and lens.is_calibrated else None
            if lens is None or (lens.pinhole.width, lens.pinhole.height) != (width, height):
                raise InputError(
                    f"it has no calibration for {width} x {height} pixels: publish one on {camera.source.info_topic}, "
                    f"or set `{view}_{self.stream}_info_topic`."
                )
            mount = self.mounts.get_mount(view, image.frame_id or lens.frame_id)
            frame, sample = self._resample(view, pixels, lens, pose, mount), sample_of(pixels)
            self._check(view, sample, frame, may_be_empty=view == "down" and not self.airborne)
            camera.freeze.check(sample, pose.position_m)
        except InputError as error:
            self.unusable += 1
            raise self._refuse(view, f"cannot be used, as {error}") from None
        camera.refusal, camera.mount = "", mount
        return frame

    def _resample(self, view: str, pixels: Array, lens: Lens, pose: Pose, mount: Pose) -> Frame:
        if self._model_camera:
            camera, output_mount = self._model_camera, Pose(mount.position_m, MOUNTS[view].rotation)
        else:
            camera, output_mount = turn_upright(view, lens.pinhole, mount)
        is_rotated = output_mount.rotation is not mount.rotation
        rotation = tuple((mount.rotation.T @ output_mount.rotation).ravel().tolist()) if is_rotated else None
        return Frame(self._rectify(pixels, lens, camera, rotation), camera, pose, output_mount)

    def _refuse(self, view: str, predicate: str) -> InputError:
        self._cameras[view].refusal = sentence = f"camera {view!r} {predicate}"
        return InputError(sentence)
