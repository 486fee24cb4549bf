"""Shows what the navigator sees and imagines, as images, to whoever subscribes."""

from typing import Any

from airforesight.engine.images import RawImage
from airforesight.engine.map_pictures import painted
from airforesight.flight.navigator import Navigator
from airforesight.geometry.cameras import get_optical_frame
from airforesight.geometry.frames import Array
from airforesight.nodes import messages, topics
from airforesight.nodes.runtime import StackNode

_PERIOD_S = 0.5


class Insight:
    """Its images have the stamp of the waypoint that came of them."""

    def __init__(self, node: StackNode, core: Navigator) -> None:
        self._node, self._core = node, core
        self._views = {view: tuple(map(node.publisher, topics.seen(view))) for view in core.captures.views}
        self._maps = tuple(map(node.publisher, topics.IMAGINED))
        node.every(_PERIOD_S, self._show)

    def _show(self) -> None:
        if (newest := self._core.take_newest()) is None:
            return
        capture, decision = newest
        stamp_s = capture.time_s + self._node.epoch_s()
        for view, (images, cameras) in self._views.items():
            if images.get_subscription_count():
                frame, header = capture.frames[view], messages.header(stamp_s, get_optical_frame(view))
                cameras.publish(messages.camera_to_message(frame.camera, header))
                _publish(images, frame.pixels, header)
        if decision and any(each.get_subscription_count() for each in self._maps):
            forecast = self._core.policy.imagine(decision)
            route = forecast.trajectory if forecast.trajectory.size else None
            for outlet, classes, drawn in zip(
                self._maps, (forecast.current_map, forecast.future_map), (route, None), strict=True
            ):
                if classes.size:
                    _publish(outlet, painted(classes, drawn), messages.header(stamp_s, topics.BODY_FRAME))


def _publish(outlet: Any, rgb: Array, header: Any) -> None:
    outlet.publish(messages.image_to_message(RawImage.of(rgb.copy()), header))
