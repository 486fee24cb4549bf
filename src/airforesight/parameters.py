"""The parameters of every node together, and what follows for one node from another's."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np
from pydantic import Field
from pydantic.fields import FieldInfo

from airforesight.engine.design import Design
from airforesight.errors import InputError
from airforesight.flight.cruise import CruiseSettings
from airforesight.flight.depth_captures import DepthSettings
from airforesight.flight.fence import Fence
from airforesight.flight.fuel_settings import FuelMonitorSettings, FuelSettings
from airforesight.flight.grounded_navigator import NavigatorNodeSettings
from airforesight.flight.mission_settings import MissionNodeSettings, MissionSettings
from airforesight.flight.navigator import NavigatorSettings
from airforesight.flight.offboard_settings import FENCE_MARGIN_M, OffboardSettings
from airforesight.flight.path_decoder import PathDecoderNodeSettings, PathDecoderSettings
from airforesight.flight.perception import PerceptionNodeSettings, PerceptionSettings
from airforesight.flight.search import SearchSettings
from airforesight.flight.vector import Vector
from airforesight.geometry.cameras import VIEWS
from airforesight.geometry.frames import Array
from airforesight.perception.rig_settings import RigSettings
from airforesight.recording.settings import RecorderSettings
from airforesight.search.area import corners_of
from airforesight.settings import Settings
from airforesight.sim.gazebo.settings import GazeboSettings
from airforesight.sim.simulator import SEARCH_PX, SimulatorSettings

Values = Mapping[str, Mapping[str, Any]]
"""By node, then by parameter."""

IN_SIMULATION: Values = {"offboard": {"auto_arm": True}, "mission": {"after_goal": "land"}}
"""The plain defaults are those for a real aircraft."""

IN_LOCKSTEP: Values = {
    "mission": {"after_goal": "hover"},
    "navigator": {"backend": "onnxruntime"},
    "search": {"backend": "onnxruntime"},
}
"""An episode ends where the agent stops. The CPU is named so that scores do not depend on the machine's GPU."""

_PLANNED_SHARE = 0.88
"""Of each of the envelope's limits. The rest is for the timing's overshoot."""
_STOP_SHARE = 0.75


class StackSettings(Settings):
    use_sim_time: bool = Field(default=False, description="Run by the topic `clock`. In Gazebo the stack always does.")
    autostart: bool = Field(default=True, description="When false, the nodes wait for a lifecycle manager.")


@dataclass(frozen=True)
class Parameters:
    stack: StackSettings
    navigator: NavigatorSettings
    perception: PerceptionSettings
    search: SearchSettings
    mission: MissionSettings
    path_decoder: PathDecoderSettings
    offboard: OffboardSettings
    fuel_monitor: FuelSettings
    recorder: RecorderSettings
    simulator: SimulatorSettings
    gazebo: GazeboSettings

    @classmethod
    def of(cls, *layers: Values) -> "Parameters":
        """Later layers win."""
        layers = tuple(map(_share_rig_values, layers))
        merged = {
            node: {key: value for layer in layers for key, value in layer.get(node, {}).items()} for node in GROUPS
        }
        for node, values in merged.items():
            for key in values.keys() - GROUPS[node].model_fields.keys():
                if owners := [name for name, group in GROUPS.items() if key in group.model_fields]:
                    raise InputError(f"{node} has no parameter {key!r}: move it to {' or '.join(owners)}.")
        groups: dict[str, Any] = {node: group.parse(merged[node], node) for node, group in GROUPS.items()}
        groups["path_decoder"] = _within_envelope(groups["path_decoder"], groups["offboard"])
        groups["offboard"] = _behind_planner(groups["offboard"], groups["path_decoder"])
        groups["search"] = _on_the_same_rig(groups["search"], groups["navigator"], groups["path_decoder"])
        groups["perception"] = _inherit_from_search(groups["perception"], groups["search"])
        return cls(**groups)

    def derive_navigator_settings(self) -> NavigatorNodeSettings:
        depth_cameras = self.path_decoder.cameras if self.path_decoder.use_depth else ()
        return NavigatorNodeSettings(
            **self.navigator.model_dump(),
            depth_cameras=depth_cameras,
            survey_east_north_m=tuple(_fit_inside_fence(self.search, self.offboard).ravel().tolist()),
            highest_m=self.path_decoder.highest_m,
        )

    def derive_path_decoder_settings(self) -> PathDecoderNodeSettings:
        return PathDecoderNodeSettings(
            **self.path_decoder.model_dump(), color_cameras=self.navigator.cameras, compressed=self.navigator.compressed
        )

    def derive_mission_settings(self, design: Design) -> MissionNodeSettings:
        return MissionNodeSettings(
            **self.mission.model_dump(),
            checks_landing_site=self.path_decoder.use_depth,
            navigator_reads_tracks=design.reads_tracks,
            search_reads_tracks=self.mission.search != "never" and not self.search.endpoint,
        )

    def derive_perception_settings(self, design: Design) -> PerceptionNodeSettings | None:
        """Returns None if no node reads tracks, in which case the perception node does not run."""
        mission, search = self.derive_mission_settings(design), self.search
        if not (mission.navigator_reads_tracks or mission.search_reads_tracks):
            return None
        # The policy stops above a track, which only `down` can confirm. Without depth, the ground plane locates it.
        adds_down = design.reads_tracks and "down" in set(self.navigator.cameras) - set(self.perception.cameras)
        return PerceptionNodeSettings(
            **self.perception.model_dump(),
            color_only_cameras=("down",) if adds_down else (),
            serves_navigator=mission.navigator_reads_tracks,
            serves_search=mission.search_reads_tracks,
            area_east_north_m=search.area_east_north_m,
            inspect_px_per_m=search.inspect_px_per_m,
            map_scores=search.map_scores and mission.search_reads_tracks,
        )

    @property
    def proximity(self) -> DepthSettings:
        """It reads the same cameras as the path decoder."""
        return DepthSettings(**self.path_decoder.model_dump(include=set(DepthSettings.model_fields)))

    @property
    def of_fuel_monitor(self) -> FuelMonitorSettings:
        cruise = self.path_decoder.model_dump(include=set(CruiseSettings.model_fields))
        height_m = self.offboard.takeoff_height_m
        return FuelMonitorSettings(**self.fuel_monitor.model_dump(), **cruise, takeoff_height_m=height_m)


GROUPS: dict[str, type[Settings]] = get_type_hints(Parameters)


def for_simulated_search(area_m: tuple[float, ...]) -> Values:
    """The cameras that the detector needs, and the episode's area."""
    return {"simulator": {"detail_px": SEARCH_PX}, "search": {"area_east_north_m": area_m}}


def _share_rig_values(layer: Values) -> Values:
    """Returns `layer` with each rig parameter that one node sets copied to every node that has it."""
    shared: dict[str, Any] = {}
    for node, group in GROUPS.items():
        for key, value in layer.get(node, {}).items():
            if key in RigSettings.model_fields and key in group.model_fields and shared.setdefault(key, value) != value:
                raise InputError(f"{key} is both {shared[key]!r} and {value!r}: all nodes share it, so set it once.")
    return {
        node: {key: value for key, value in shared.items() if key in group.model_fields} | dict(layer.get(node, {}))
        for node, group in GROUPS.items()
    }


def _within_envelope(planner: PathDecoderSettings, offboard: OffboardSettings) -> PathDecoderSettings:
    """A vehicle that cannot keep up with its trajectory cuts corners that nothing has checked."""
    lowered = {}
    for name in ("speed_m_s", "climb_m_s", "descent_m_s", "acceleration_m_s2"):
        most = round(_PLANNED_SHARE * getattr(offboard, f"max_{name}"), 2)
        if getattr(planner, name) > most:
            if name in planner.model_fields_set:
                raise InputError(f"path_decoder's {name} is too near offboard's max_{name}: lower it to {most:g}.")
            lowered[name] = most
    room_m = 2 * FENCE_MARGIN_M
    lowered["highest_m"] = min(planner.highest_m, offboard.ceiling_m - room_m)
    lowered["lowest_m"] = max(planner.lowest_m, offboard.floor_m + room_m)
    return planner.model_copy(update=lowered)


def _behind_planner(offboard: OffboardSettings, planner: PathDecoderSettings) -> OffboardSettings:
    """The stop for obstacles is a last resort, and must not act on a path that the planner finds clear."""
    most_m = round(_STOP_SHARE * planner.least_clearance_m, 2) if planner.use_depth else 0.0
    if offboard.stop_distance_m > most_m and "stop_distance_m" in offboard.model_fields_set:
        raise InputError(f"offboard's stop_distance_m needs depth, and room under least_clearance_m: set {most_m:g}.")
    derived = {"stop_distance_m": min(offboard.stop_distance_m, most_m), "obstacle_timeout_s": planner.camera_timeout_s}
    return offboard.model_copy(update={key: derived[key] for key in derived.keys() - offboard.model_fields_set})


def _on_the_same_rig(
    search: SearchSettings, navigator: NavigatorSettings, planner: PathDecoderSettings
) -> SearchSettings:
    """Unless it is told otherwise, it reads the views that have both colour and depth, and keeps under the ceiling."""
    derived = planner.model_dump(include=set(DepthSettings.model_fields)) | {
        "cameras": tuple(view for view in planner.cameras if view in navigator.cameras),
        "compressed": navigator.compressed,
    }
    derived = {key: value for key, value in derived.items() if key not in search.model_fields_set}
    return search.model_copy(update=derived | {"height_m": min(search.height_m, max(planner.highest_m, 6.0))})


def _fit_inside_fence(search: SearchSettings, offboard: OffboardSettings) -> Array:
    """Returns the corners of the search's area. Its square shrinks to fit a fence in meters, and a polygon does not."""
    corners_m, fence = corners_of(search), Fence(offboard)
    for scale in () if search.area_east_north_m else np.arange(1, 0.05, -0.05):
        points = (Vector(east_m, north_m, offboard.takeoff_height_m) for east_m, north_m in scale * corners_m)
        if all(fence.excess_m(point)[0] <= 0 for point in points):
            return np.asarray(scale * corners_m)
    return corners_m


def _inherit_from_search(perception: PerceptionSettings, search: SearchSettings) -> PerceptionSettings:
    """The search has every parameter of perception, and has already taken its rig from the other nodes."""
    inherited = PerceptionSettings.model_fields.keys() - perception.model_fields_set
    return perception.model_copy(update={key: getattr(search, key) for key in inherited})


def reference() -> str:
    """The tables of docs/parameters.md."""
    rig_fields, sections = RigSettings.model_fields, []
    tables = {
        f"`{node}`": {name: field for name, field in group.model_fields.items() if name not in rig_fields}
        for node, group in GROUPS.items()
    }
    view_prefix = re.compile(f"^({'|'.join(VIEWS)})_")
    tables["The camera rig, under `/**`"] = {
        view_prefix.sub("VIEW_", name): field for name, field in rig_fields.items()
    }
    for title, fields in tables.items():
        rows = [
            f"| `{name}` | `{json.dumps(field.default)}` | {_range_of(field)} | {field.description} |"
            for name, field in fields.items()
        ]
        header = ["| Parameter | Default | Range | Meaning |", "|---|---|---|---|"]
        sections.append("\n".join([f"### {title}", "", *header, *rows]))
    return "\n\n".join(sections)


def _range_of(field: FieldInfo) -> str:
    signs = {"gt": "over {}", "ge": "from {}", "lt": "to under {}", "le": "to {}", "max_length": "{} numbers at most"}
    bounds = {name: getattr(each, name) for each in field.metadata for name in signs if hasattr(each, name)}
    return " ".join(words.format(f"{bounds[name]:g}") for name, words in signs.items() if name in bounds)


if __name__ == "__main__":
    print(reference())
