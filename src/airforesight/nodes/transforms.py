"""The TF tree: map, base_link, and an optical frame at each view's nominal pose."""

from collections.abc import Iterable

from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage

from airforesight.geometry.cameras import MOUNTS, OPTICAL, get_optical_frame
from airforesight.geometry.frames import Odometry, Pose
from airforesight.nodes import messages
from airforesight.nodes.topics import BODY_FRAME, WORLD_FRAME


def of_vehicle(odometry: Odometry, epoch_s: float) -> TFMessage:
    return TFMessage(transforms=[build_transform(odometry.pose, WORLD_FRAME, BODY_FRAME, odometry.time_s + epoch_s)])


def of_rig(views: Iterable[str], stamp_s: float) -> TFMessage:
    return TFMessage(
        transforms=[
            build_transform(MOUNTS[view] @ OPTICAL, BODY_FRAME, get_optical_frame(view), stamp_s) for view in views
        ]
    )


def build_transform(pose: Pose, parent: str, child: str, stamp_s: float) -> TransformStamped:
    message = TransformStamped(header=messages.header(stamp_s, parent), child_frame_id=child)
    messages.fill(message.transform.translation, pose.position_m)
    message.transform.rotation = messages.quaternion(pose)
    return message
