"""Five frames in host memory to a waypoint in host memory, beside the same network in other runtimes."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Policy
from airforesight.evaluation.bench import scenes
from airforesight.evaluation.bench.timing import SIZES, Options, Row, Work, apart, side_px, timed
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.course import Course

_RUNS = {"nano": 300, "onboard": 20, "paper": 20}


def rows(options: Options) -> Iterator[Row]:
    model = ModelFolder.open(options.model)
    engine, on_gpu = apart(partial(_engine_of, model))
    baseline = "eager PyTorch, " + ("bf16, nothing cached" if on_gpu else "fp32, instruction cached")
    for suffix, size in SIZES.items():
        px = side_px(model.design.image_px, size)
        ours, eager, *others = (
            timed(partial(deciding, model, px, options.threads, runtime), _RUNS[model.design.preset], options.threads)
            for runtime in ("ours", "eager", *(("compiled", "onnxruntime") if size == 1 else ()))
        )
        also: dict[str, float | str] = {"engine": " ".join(engine)}
        if others:
            also |= {"torch_compile_ms": others[0].ms, "plain_onnxruntime_ms": others[1].ms}
            also |= apart(partial(_floor, model, engine[1]), options.threads)
        yield Row(f"decision{suffix}", f"5 views of {px} px", ours, baseline, eager, also)


def deciding(model: ModelFolder, px: int, threads: int = 1, runtime: str = "ours") -> Work:
    policy = Policy(model, threads=threads) if runtime == "ours" else Policy(model, "onnxruntime", threads, "fp32")
    episode, views = scenes.views(Pinhole.square(px))
    brief, course, left = policy.brief(episode.instruction), Course(episode.start), cycle(views)
    if runtime in ("eager", "compiled"):
        from airforesight.learning.baselines import Eager

        policy.backend = Eager.of(model, episode.instruction, compiled=runtime == "compiled")

    def work() -> object:
        pose, view = next(left)
        return policy.decide(brief, course, view.rgb, pose)

    work()
    return work


def _engine_of(model: ModelFolder) -> tuple[tuple[str, str], bool]:
    from airforesight.learning.torch_backend import DEVICE

    engine = Policy(model).backend
    return (engine.name, engine.precision), DEVICE == "cuda"


def _floor(model: ModelFolder, precision: str) -> dict[str, float]:
    from airforesight.learning.baselines import floor_of

    return floor_of(model, precision)
