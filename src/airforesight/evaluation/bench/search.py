"""The search's replanning step, and its two image models."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.evaluation.bench.timing import SIZES, Options, Row, Work, side_px, timed
from airforesight.flight.search import STEER_PERIOD_S
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.language.targets import Target
from airforesight.perception import model_store
from airforesight.perception.encoders import OWL_PX, SIGLIP_PX, OwlEncoder, SiglipEncoder
from airforesight.search.area import corners_of
from airforesight.search.atlas import Atlas
from airforesight.search.hunt import Hunt
from airforesight.search.settings import HuntSettings
from airforesight.sim.search_suite import DEMO_SEED, search_episode
from airforesight.sim.town import HALF_WIDTH_M

_M2_A_CLUE = 2000
_MODELS = {"recognise": SIGLIP_PX, "detect": OWL_PX}


def rows(_options: Options) -> Iterator[Row]:
    for suffix, size in SIZES.items():
        ours = timed(partial(_replanning, side_m := side_px(200, size)), 100)
        yield Row(f"search{suffix}", f"{side_m} x {side_m} m", ours, "its period", 1000 * STEER_PERIOD_S)


def reasoner_rows(options: Options) -> Iterator[Row]:
    for job, px in _MODELS.items():
        ours, eager = (timed(partial(each, job, options.threads), 10, options.threads) for each in (_ours, _eager))
        yield Row(f"reasoner {job}", f"1 picture of {px} px", ours, "eager PyTorch, fp32", eager)


def _replanning(side_m: int) -> Work:
    """From a random place, with the whole town mapped and half of it inspected."""
    settings, rng, world = HuntSettings(side_m=side_m), np.random.default_rng(0), search_episode(DEMO_SEED).world
    hunt = Hunt(settings, [Target("bicycle")], atlas := Atlas(corners_of(settings), np.zeros(3), np.zeros(3)))
    atlas.tops_m[:] = world.heights_m[tuple(np.moveaxis(atlas.centres_m + HALF_WIDTH_M, -1, 0).astype(int))]
    atlas.open[: len(atlas.open) // 2] = False

    def anywhere_m(height_m: float) -> Array:
        return np.append(rng.uniform(-side_m / 2, side_m / 2, 2), height_m)

    hunt.tracks.update(
        Track(track_id, "bicycle", TrackStatus.CUE, anywhere_m(0), 1.0, np.nan, 0.5, 0.0, np.zeros(3))
        for track_id in range(side_m**2 // _M2_A_CLUE)
    )
    return lambda: hunt.explorer.steer(anywhere_m(settings.height_m), np.zeros(3), 0.0)


def _picture(job: str) -> Array:
    episode = search_episode(DEMO_SEED)
    pose = Pose(episode.target_m + np.array([-8, 0, 5]), rotation(0, 0.5))
    return episode.world.scene.render(Pinhole.square(_MODELS[job]), pose).rgb


def _ours(job: str, threads: int) -> Work:
    folder = model_store.prepare_models("auto")
    if job == "recognise":
        return partial(SiglipEncoder(folder, "auto", threads).embed_image, _picture(job))
    return partial(OwlEncoder(folder, "auto", threads).score_boxes, _picture(job), ["bicycle"])


def _eager(job: str, _threads: int) -> Work:
    from airforesight.learning.baselines import eager_tower

    return eager_tower(job, _picture(job))
