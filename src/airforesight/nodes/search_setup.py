"""What a stack needs before it starts, if it is to search or to track objects. This module imports no ROS."""

from airforesight.engine.choice import BackendChoice, choose_tensorrt
from airforesight.engine.design import Design
from airforesight.engine.fallback import log_fallback
from airforesight.engine.precision import Graph
from airforesight.errors import InputError
from airforesight.flight.fence import Fence
from airforesight.flight.perception import PerceptionNodeSettings
from airforesight.flight.vector import Vector
from airforesight.parameters import IN_SIMULATION, Parameters, Values, for_simulated_search
from airforesight.perception import model_store
from airforesight.search.area import corners_of
from airforesight.sim.episodes import build_episode
from airforesight.sim.search_suite import DEMO_SEED


def simulated_parameters(design: Design, *given: Values) -> Parameters:
    """The detector gets sharp cameras. Unless told otherwise, a search gets its own suite's town and area."""
    asked = Parameters.of(IN_SIMULATION, *given)
    if asked.mission.search == "never" and not design.reads_tracks:
        return asked
    town: Values = {"simulator": {"suite": "search", "seed": DEMO_SEED}} if asked.mission.search == "always" else {}
    simulator = Parameters.of(town, *given).simulator
    area_m = () if "side_m" in asked.search.model_fields_set else build_episode(simulator).area_m
    return Parameters.of(IN_SIMULATION, town, for_simulated_search(area_m), *given)


def prepare_perception(settings: PerceptionNodeSettings) -> BackendChoice:
    """Downloads the detector's models and builds its TensorRT plans, which can outlast a goal's startup timeout.

    Returns the `backend` for the perception node, which must not repeat a build that has failed.
    """
    directory = model_store.prepare_models(settings.backend)
    if library := choose_tensorrt(settings.backend):
        try:
            for name in ("owl_image", "siglip_image"):
                library.cached_plan(Graph((directory / f"{name}.onnx").read_bytes()))
        except Exception as error:  # The exception types vary with TensorRT's version.
            if settings.backend == "tensorrt":
                raise
            log_fallback("The detector", library.name, "onnxruntime", error)
            return "onnxruntime"
    return settings.backend


def prepare_search(parameters: Parameters) -> None:
    settings, fence = parameters.search, Fence(parameters.offboard)
    if not settings.use_depth:
        raise InputError("a search maps its area from depth: fly with depth, or without search.")
    for east_m, north_m in corners_of(settings).tolist():
        excess_m, parameter = fence.excess_m(Vector(east_m, north_m, parameters.offboard.takeoff_height_m))
        if excess_m > 0:
            raise InputError(
                f"the search's area reaches {excess_m:.0f} m outside the fence: shrink it, or change {parameter}."
            )
