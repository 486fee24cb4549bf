"""A depth set and a waypoint to a checked, timed trajectory."""

from collections.abc import Iterator
from functools import partial
from itertools import count, cycle

from airforesight.engine.images import RawImage
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Policy
from airforesight.evaluation.bench import scenes
from airforesight.evaluation.bench.timing import SIZES, Options, Row, Work, side_px, timed
from airforesight.flight.path_decoder import PathDecoder, PathDecoderNodeSettings
from airforesight.flight.signals import Order, Phase, Waypoint
from airforesight.geometry.cameras import VIEWS, Lens, Pinhole
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Odometry

_PERIOD_S = 1 / 30


def rows(options: Options) -> Iterator[Row]:
    for suffix, size in SIZES.items():
        ours = timed(partial(_planning, ModelFolder.open(options.model), px := side_px(192, size)), 300)
        yield Row(f"path{suffix}", f"5 depth images of {px} px", ours, "a frame at 30 Hz", 1000 * _PERIOD_S)


def _planning(model: ModelFolder, px: int) -> Work:
    episode, views = scenes.views(camera := Pinhole.square(px))
    policy, decoder = Policy(model, "onnxruntime"), PathDecoder(model, PathDecoderNodeSettings())
    brief, times_s = policy.brief(episode.instruction), count(step=_PERIOD_S)
    left = cycle([(pose, view, policy.decide(brief, Course(episode.start), view.rgb, pose)) for pose, view in views])
    decoder.on_order(Order(1, Phase.NAVIGATE, episode.instruction, episode.start))

    def work() -> None:
        (pose, views, decision), now_s = next(left), next(times_s)
        decoder.on_odometry(Odometry(now_s, pose, 5 * pose.rotation[:, 0]))
        for view, depth_m in zip(VIEWS, views.depth_m, strict=True):
            decoder.captures.on_camera_info(view, Lens(camera))
            decoder.captures.on_image(view, RawImage.of(depth_m), now_s, now_s)
        decoder.step(now_s)
        waypoint = Waypoint(1, now_s, pose, decision.waypoint_m, 0.0, decision.front_features)
        if decoder.on_waypoint(waypoint, now_s) is None:
            raise RuntimeError(decoder.report(now_s).detail)

    return work
