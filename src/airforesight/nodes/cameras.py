"""Feeds a rig's camera topics and static transforms into the core."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from airforesight.flight import sensor_messages
from airforesight.flight.captures import Captures
from airforesight.nodes import topics
from airforesight.nodes.runtime import StackNode

_DISCOVERY_PERIOD_S = 0.25


def subscribe_to_calibrations(node: StackNode, captures: Captures) -> None:
    """Subscribes to each view's `camera_info`, and to its latched message if the driver has one.

    A transient-local reader does not match a volatile writer, and both ends would report incompatible QoS. So one is
    added only after such a writer has been discovered.
    """

    def on_info(view: str, message: CameraInfo) -> None:
        captures.on_camera_info(view, sensor_messages.lens_from_message(message))

    def subscribe_to_latched() -> None:
        for view, topic in list(pending_topics.items()):
            if captures.lens_of(view):
                del pending_topics[view]
            elif qos := _find_latched_qos(node, topic.name):
                node.subscribe(pending_topics.pop(view)._replace(qos=qos), partial(on_info, view))
        if not pending_topics:
            timer.cancel()

    pending_topics = {
        view: topics.camera_info(view)._replace(name=captures.get_source(view).info_topic) for view in captures.views
    }
    for view, topic in pending_topics.items():
        node.subscribe(topic, partial(on_info, view))
    timer = node.every(_DISCOVERY_PERIOD_S, subscribe_to_latched)


def subscribe_to_cameras(
    node: StackNode, captures: Captures, after_frame: Callable[[], None], *, compressed: bool = False
) -> None:
    def on_image(view: str, message: Any) -> None:
        stamp_s = sensor_messages.seconds(message.header.stamp) - node.epoch_s()
        captures.on_image(view, sensor_messages.image_from_message(message), stamp_s, node.now_s())
        after_frame()

    _subscribe_to_static_transforms(node, captures)
    subscribe_to_calibrations(node, captures)
    for view in captures.views:
        default_topic = topics.compressed_image(view) if compressed else topics.image(view, captures.kind)
        name = captures.get_source(view).topic + ("/compressed" if compressed else "")
        node.subscribe(default_topic._replace(name=name), partial(on_image, view))


def _find_latched_qos(node: StackNode, topic_name: str) -> QoSProfile | None:
    """Returns the QoS that receives the topic's latched message, or None if no publisher has one."""
    for publisher in node.get_publishers_info_by_topic(node.resolve_topic_name(topic_name)):
        qos = publisher.qos_profile
        if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            return QoSProfile(depth=1, durability=qos.durability, reliability=qos.reliability)
    return None


def _subscribe_to_static_transforms(node: StackNode, captures: Captures) -> None:
    def on_transforms(message: TFMessage) -> None:
        for stamped in message.transforms:
            pose = sensor_messages.pose_from_transform(stamped.transform)
            captures.mounts.set_transform(stamped.header.frame_id, stamped.child_frame_id, pose)

    names = (topics.TF_STATIC.name, topics.DRIVER_TF_STATIC.name)
    for name in {node.resolve_topic_name(name): name for name in names}.values():
        node.subscribe(topics.DRIVER_TF_STATIC._replace(name=name), on_transforms)
