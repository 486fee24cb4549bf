"""The parameters of the camera rig: each view's pose and topics. All nodes share one set of values."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, create_model

from airforesight.geometry.cameras import MOUNTS, VIEWS
from airforesight.geometry.frames import Pose, rotation
from airforesight.settings import Settings

Stream = Literal["image", "depth"]

MAX_OFFSET_M = 2.0
_TOPIC_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_RECTIFIED_TOKEN = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])", re.IGNORECASE)
_DEFAULT_TOPIC_SUFFIXES = {"image": "image_raw", "depth": "depth"}


def _validate_topic(name: str) -> str:
    if name and not (len(name) <= 200 and _TOPIC_NAME.fullmatch(name)):
        raise ValueError("it should be a ROS topic name, such as /camera/color/image_raw")
    return name


def _validate_position(position_m: tuple[float, ...]) -> tuple[float, ...]:
    if len(position_m) not in (0, 3) or math.hypot(*position_m) > MAX_OFFSET_M:
        raise ValueError(f"it should be forward, left and up in meters, within {MAX_OFFSET_M:g} m of the body's origin")
    return position_m


def _validate_angles(rpy_deg: tuple[float, ...]) -> tuple[float, ...]:
    if len(rpy_deg) not in (0, 3) or any(abs(angle_deg) > 360 for angle_deg in rpy_deg):
        raise ValueError("it should be roll, pitch and yaw in degrees, each from -360 to 360")
    return rpy_deg


def _define_view_fields(name: str, **fields: tuple[Any, Any, str]) -> type[Settings]:
    """Returns a model with the field `VIEW_suffix` for each view and each `suffix=(type, default, description)`."""
    definitions: dict[str, Any] = {
        f"{view}_{suffix}": (annotation, Field(default=default, description=description))
        for view in VIEWS
        for suffix, (annotation, default, description) in fields.items()
    }
    return create_model(name, __base__=Settings, **definitions)


if TYPE_CHECKING:

    class _MountFields(Settings): ...

    class _TopicFields(Settings): ...

else:
    _Topic = Annotated[str, AfterValidator(_validate_topic)]
    _MountFields = _define_view_fields(
        "_MountFields",
        position_m=(
            Annotated[tuple[float, ...], AfterValidator(_validate_position)],
            (),
            "The camera's position on the body: forward, left, up.",
        ),
        rpy_deg=(
            Annotated[tuple[float, ...], AfterValidator(_validate_angles)],
            (),
            "Its roll, pitch and yaw on the body. Positive pitch is down, and positive yaw is left.",
        ),
    )
    _TopicFields = _define_view_fields(
        "_TopicFields",
        image_topic=(_Topic, "", "Color. If empty, `camera/VIEW/image_raw`."),
        image_info_topic=(_Topic, "", "Its calibration. If empty, `camera_info` in the image topic's namespace."),
        depth_topic=(_Topic, "", "Depth. If empty, `camera/VIEW/depth`."),
        depth_info_topic=(_Topic, "", "Its calibration. If empty, `camera_info` in the depth topic's namespace."),
        rectified=(
            Literal["auto", "image", "depth", "both", "neither"],
            "auto",
            "The rectified topics: `image`, `depth`, `both`, `neither`, or `auto` for those with `rect` in the name.",
        ),
    )


@dataclass(frozen=True)
class StreamSource:
    """The topics of one view's color or depth."""

    topic: str
    info_topic: str
    is_rectified: bool


class MountSettings(_MountFields):
    def has_mount(self, view: str) -> bool:
        return bool(getattr(self, f"{view}_position_m") or getattr(self, f"{view}_rpy_deg"))

    def get_mount(self, view: str) -> Pose:
        """Returns the camera's pose on the body. The position and the orientation each default to the nominal one."""
        if not self.has_mount(view):
            return MOUNTS[view]
        position_m, rpy_deg = getattr(self, f"{view}_position_m"), getattr(self, f"{view}_rpy_deg")
        orientation = rotation(*np.radians(rpy_deg[::-1])) if rpy_deg else MOUNTS[view].rotation
        return Pose(np.array(position_m) if position_m else MOUNTS[view].position_m, orientation)


class RigSettings(_TopicFields, MountSettings):
    base_frame: str = Field(default="base_link", description="The body's frame in the TF tree of the camera drivers.")

    def get_source(self, view: str, stream: Stream) -> StreamSource:
        topic = getattr(self, f"{view}_{stream}_topic") or f"camera/{view}/{_DEFAULT_TOPIC_SUFFIXES[stream]}"
        namespace, separator, _ = topic.rpartition("/")
        info_topic = getattr(self, f"{view}_{stream}_info_topic") or f"{namespace}{separator}camera_info"
        rectified = getattr(self, f"{view}_rectified")
        is_rectified = bool(_RECTIFIED_TOKEN.search(topic)) if rectified == "auto" else rectified in (stream, "both")
        return StreamSource(topic, info_topic, is_rectified)
