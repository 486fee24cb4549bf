"""An exported model at work: words once, then frames to a waypoint."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from airforesight.engine.backend import Backend, OnnxRuntime
from airforesight.engine.choice import PolicyBackendChoice, PrecisionChoice, open_engine
from airforesight.engine.design import Design
from airforesight.engine.hints import Hint, one_hot
from airforesight.engine.images import resized
from airforesight.engine.manifest import TRIALS, ModelFolder
from airforesight.engine.precision import Graph, Inputs
from airforesight.engine.trials import Trials
from airforesight.engine.words import Words
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose
from airforesight.language.instruction import Bearing, read_bearing


@dataclass(frozen=True, eq=False)
class Brief:
    """All that depends on the instruction alone."""

    bearing: Bearing
    tensors: dict[str, Array]
    understood: bool
    """False if the model has a fixed list of things, and the instruction asks for none of them."""


@dataclass(frozen=True, eq=False)
class Decision:
    waypoint_m: Array
    """In the frame that the pose was given in."""
    stop_probability: float
    front_features: Array
    map_tokens: Array | None = None


@dataclass(frozen=True, eq=False)
class Forecast:
    """What the design does not imagine is empty."""

    current_map: Array
    """Indices into the design's `map_classes`."""
    future_map: Array
    trajectory: Array
    """Probabilities."""


def observe(
    design: Design, course: Course, frames: Iterable[Array], pose: Pose, hint: Hint | None, fuel: float = 1.0
) -> dict[str, Array]:
    """One decision's inputs besides the instruction, the same in training and in flight."""
    design.require_pixel_input()
    progress, tilt = course.observe(pose)
    stacked = np.stack([resized(frame, design.image_px) for frame in frames])
    situation = {"frames": stacked, "progress": progress, "tilt": tilt, "hint": one_hot(hint)}
    return situation if design.fuel == "off" else situation | {"fuel": np.array([fuel], np.float32)}


class Reader:
    """The part of the network that runs once for each instruction."""

    def __init__(self, model: ModelFolder, graph: Graph | None, threads: int = 1) -> None:
        """`graph` is None for a design that reads no words."""
        self.words, self._network = Words(model), OnnxRuntime(graph, threads) if graph else None

    @classmethod
    def from_model(cls, model: ModelFolder, threads: int = 1) -> "Reader":
        return cls(model, model.graph("instruction") if "instruction" in model.design.graphs else None, threads)

    def read(self, word_ids: Array) -> dict[str, Array]:
        return self._network.run({"word_ids": word_ids}) if self._network else {}

    def completed(self, sample: Inputs) -> Inputs:
        """The policy's inputs, from a sample that has the words themselves."""
        if self._network is None:
            return sample
        return self.read(sample["word_ids"]) | {name: each for name, each in sample.items() if name != "word_ids"}


def trials_of(model: ModelFolder, reader: Reader) -> Trials:
    """A model that was exported without any is tried on a pattern."""
    if model.holds(TRIALS):
        stored = Trials.from_bytes(model.read(TRIALS))
        return Trials([reader.completed(each) for each in stored.inputs], stored.expected)
    origin = Pose(np.zeros(3), np.eye(3))
    blocks = np.random.default_rng(0).integers(256, size=(len(model.design.views), 12, 12, 3), dtype=np.uint8)
    sample = observe(model.design, Course(origin), blocks, origin, None) | {
        "word_ids": reader.words.encode("a red car")
    }
    inputs = reader.completed({name: each[None] for name, each in sample.items()})
    return Trials.answered_by(OnnxRuntime(model.graph("policy")), [inputs])


class Policy:
    def __init__(
        self,
        model: ModelFolder,
        backend: PolicyBackendChoice = "auto",
        threads: int = 1,
        precision: PrecisionChoice = "auto",
    ) -> None:
        self.design, self._model = model.design, model
        self._reader = Reader.from_model(model, threads)
        self.backend = open_engine(model, backend, precision, threads, cache(partial(trials_of, model, self._reader)))

    def brief(self, instruction: str, *, with_bearing: bool = True) -> Brief:
        """Turn-by-turn words hold no one bearing: without it, the course is straight ahead."""
        bearing = read_bearing(instruction) if with_bearing else Bearing(0.0)
        tensors = self._reader.read(self._reader.words.encode(instruction)[None])
        if not self.design.kinds:
            return Brief(bearing, tensors, understood=True)
        kinds, colours = np.split(tensors["wanted"][0], [len(self.design.kinds)])
        return Brief(bearing, tensors, understood=bool(min(kinds.max(), colours.max()) > 0.5))

    def decide(
        self,
        brief: Brief,
        course: Course,
        frames: Iterable[Array],
        pose: Pose,
        hint: Hint | None = None,
        fuel: float = 1.0,
    ) -> Decision:
        """`frames` are RGB, in the order of the design's `views`, and `pose` is the vehicle's at capture."""
        return self.infer(brief, observe(self.design, course, frames, pose, hint, fuel), pose)

    def infer(self, brief: Brief, situation: Inputs, pose: Pose) -> Decision:
        """Runs the network on the inputs of one decision, which have no batch axis."""
        outputs = self.backend.run(brief.tensors | {name: each[None] for name, each in situation.items()})
        return Decision(
            pose.levelled().to_parent(outputs["waypoint_m"][0]),
            float(outputs["stop_probability"][0]),
            outputs["front_features"][0],
            outputs.get("map_tokens"),
        )

    def imagine(self, decision: Decision) -> Forecast:
        """Decodes the maps. Flight does not need them."""
        outputs = {} if decision.map_tokens is None else self._map_decoder.run({"map_tokens": decision.map_tokens})
        maps = {name: each[0] if name == "trajectory" else each[0].argmax(0) for name, each in outputs.items()}
        return Forecast(*(maps.get(name, np.empty((0, 0))) for name in ("current_map", "future_map", "trajectory")))

    @cached_property
    def _map_decoder(self) -> Backend:
        return OnnxRuntime(self._model.graph("maps"))
