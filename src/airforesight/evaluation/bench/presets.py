"""The large presets' decision on PyTorch's CUDA graphs, with random weights, which need no download."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

import numpy as np

from airforesight.engine.policy import observe
from airforesight.engine.trials import Trials
from airforesight.evaluation.bench import scenes
from airforesight.evaluation.bench.timing import Options, Row, Work, timed
from airforesight.geometry.course import Course

_RUNS, _WORDS = 30, 128


def _rows(options: Options, preset: str) -> Iterator[Row]:
    ours, eager = (timed(partial(_deciding, preset, is_ours=each), _RUNS, options.threads) for each in (True, False))
    yield Row(preset, f"5 views, {_WORDS} tokens, random weights", ours, "eager PyTorch", eager)


def _deciding(preset: str, *, is_ours: bool) -> Work:
    from airforesight.learning.baselines import Eager, untrained

    network = untrained(preset)
    eager = Eager(network, np.random.default_rng(0).integers(5, 20, (1, len(network.design.tokenizers), _WORDS)))
    brief = eager.brief() if is_ours else {}
    episode, views = scenes.views(network.design.camera)
    left = cycle(views)

    def inputs() -> dict[str, np.ndarray]:
        pose, view = next(left)
        situation = observe(network.design, Course(episode.start), view.rgb, pose, None)
        return brief | {name: each[None] for name, each in situation.items()}

    engine = Trials.answered_by(eager, [inputs(), inputs()]).passed_by(eager.graphed()) if is_ours else eager
    return lambda: engine.run(inputs())


onboard_rows, paper_rows = (partial(_rows, preset=each) for each in ("onboard", "paper"))
