"""The topics that the embedded simulator and Gazebo both give: the cameras, the truth, and the clock."""

from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool

from airforesight.engine.images import RawImage
from airforesight.geometry.cameras import VIEWS, Pinhole, get_optical_frame
from airforesight.geometry.frames import Odometry
from airforesight.nodes import messages, topics
from airforesight.nodes.runtime import StackNode


class SimulatedTopics:
    def __init__(self, node: StackNode, camera: Pinhole) -> None:
        self._camera = camera
        self._infos = {view: node.publisher(topics.camera_info(view)) for view in VIEWS}
        self._images = {
            (view, kind): node.publisher(topics.image(view, kind)) for view in VIEWS for kind in ("depth", "image_raw")
        }
        self._truth, self._collided = node.publisher(topics.TRUTH), node.publisher(topics.COLLIDED)
        self._clock = node.publisher(topics.CLOCK)

    def publish_image(self, view: str, kind: str, image: RawImage, stamp_s: float) -> None:
        header = messages.header(stamp_s, get_optical_frame(view))
        if kind == "depth":
            self._infos[view].publish(messages.camera_to_message(self._camera, header))
        self._images[view, kind].publish(messages.image_to_message(image, header))

    def publish_truth(self, truth: Odometry, *, collided: bool) -> None:
        """In the town's frame, and stamped with simulated time."""
        message = messages.odometry_to_message(truth, 0.0)
        message.header.frame_id = "town"
        self._truth.publish(message)
        self._collided.publish(Bool(data=collided))

    def publish_clock(self, simulated_s: float) -> None:
        self._clock.publish(Clock(clock=messages.header(simulated_s).stamp))
