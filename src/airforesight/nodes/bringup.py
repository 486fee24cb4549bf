"""The one table of processes, which `fly.launch.py` and `airforesight fly` both start.

All input is checked here, before any process runs. This module imports no ROS.
"""

import json
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from airforesight.engine.design import Design
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.onnxruntime_check import require_onnxruntime
from airforesight.engine.words import Words
from airforesight.errors import InputError
from airforesight.files import IMAGE_LIMIT
from airforesight.installation import PROFILE_VARIABLES, get_profile_path, require_ros, select_profile
from airforesight.language.guard import check_instruction
from airforesight.language.instruction import read_bearing
from airforesight.language.targets import read_single_target, read_targets
from airforesight.nodes.search_setup import prepare_perception, prepare_search, simulated_parameters
from airforesight.parameter_file import read_file
from airforesight.parameters import GROUPS, IN_SIMULATION, Parameters, Values
from airforesight.recording.about import About
from airforesight.settings import suggest
from airforesight.sim.episodes import build_episode
from airforesight.sim.gazebo.programs import require_all

INSTRUCTION_VARIABLE = "AIRFORESIGHT_INSTRUCTION"
SIMULATORS = ("simulator", "gazebo")

_FLYING_NODES = ("offboard", "mission", "navigator", "path_decoder", "proximity", "fuel_monitor")
_SEARCH_WORDS = {"true": "always", "false": "never"}
_NODES = {"sim": ("simulator", *_FLYING_NODES), "gazebo": ("gazebo", *_FLYING_NODES), "px4": _FLYING_NODES}
_READ_THE_MODEL = ("navigator", "path_decoder")
_UDP_NODES = ("offboard", "mission", "fuel_monitor", "goal")
"""They use no shared memory: a process that dies holding a port's lock blocks every publisher to it for 1 to 2 s."""
_ADD_PEERS_OR_TRANSPORTS = (
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_ENVIRONMENT_FILE",
)


@dataclass(frozen=True)
class Stack:
    vehicle: str
    namespace: str
    model: ModelFolder
    parameters: Parameters

    @classmethod
    def plan(
        cls,
        vehicle: str,
        *,
        instruction: str | None = None,
        model: str | None = None,
        params_file: Path | None = None,
        namespace: str = "",
        seed: int | str | None = None,
        site: Path | None = None,
        no_depth: bool = False,
        gui: bool | str = False,
        use_sim_time: str = "",
        search: str = "",
        recordings: Path | None = None,
    ) -> "Stack":
        """`recordings` is the recorder's folder, unless the file names one."""
        namespace = namespace_of(vehicle, namespace)
        options: Values = {
            "simulator": ({} if seed is None else {"seed": seed}) | ({"site": str(site.absolute())} if site else {}),
            "path_decoder": {"use_depth": False} if no_depth else {},
            "gazebo": {"gui": gui} if gui else {},
            "mission": {"search": _SEARCH_WORDS.get(search.lower(), search.lower())} if search else {},
            "stack": {"use_sim_time": use_sim_time} if use_sim_time else {},
        }
        folder, parameters = resolve_configuration(vehicle, model, params_file, namespace, options)
        if recordings and not parameters.recorder.folder:
            recorder = parameters.recorder.model_copy(update={"folder": str(recordings)})
            parameters = replace(parameters, recorder=recorder)
        parameters.fuel_monitor.aircraft()
        if instruction is not None and parameters.mission.search == "always":
            read_targets(instruction)
        elif instruction is not None:
            read_bearing(instruction)
            (read_single_target if folder.design.reads_tracks else Words(folder).encode)(instruction)
        if instruction is not None:
            mission = parameters.mission
            check_instruction(instruction, searches=mission.search == "always", lands=mission.after_goal == "land")
        require_ros()
        require_onnxruntime()
        if vehicle == "gazebo":
            require_all()
        elif parameters.gazebo.gui:
            raise InputError(f"only Gazebo has a window, and the vehicle is {vehicle!r}: choose gazebo, or no gui.")
        if parameters.mission.search != "never":
            prepare_search(parameters)
        if perception := parameters.derive_perception_settings(folder.design):
            resolved = parameters.perception.model_copy(update={"backend": prepare_perception(perception)})
            parameters = replace(parameters, perception=resolved)
        return cls(vehicle, namespace, folder, parameters)

    @property
    def nodes(self) -> tuple[str, ...]:
        return nodes_of(self.vehicle, self.parameters, self.model.design)

    @property
    def about(self) -> About:
        return About(
            vehicle=self.vehicle,
            namespace=self.namespace,
            model=self.model.path.name,
            weights=self.model.manifest.fingerprint,
            design=self.model.design,
            parameters={node: getattr(self.parameters, node).model_dump(mode="json") for node in GROUPS},
        )

    @property
    def is_simulated(self) -> bool:
        return is_simulated(self.vehicle)

    def command(self, node: str) -> list[str]:
        values = self._values_of(node) if node in self.nodes else {}
        # A simulator's clock is its own, so that several can run side by side.
        clock = ["-r", "/clock:=clock"] if self.is_simulated else []
        # JSON is YAML, and its quotes keep text from being read as a number or a list.
        overrides = [
            part for key, value in values.items() for part in ("-p", f"{key}:={json.dumps(value, ensure_ascii=False)}")
        ]
        return [
            sys.executable,
            "-m",
            f"airforesight.nodes.{node}",
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            *clock,
            *overrides,
        ]

    def _values_of(self, node: str) -> dict[str, object]:
        parameters = self.parameters
        derived = {
            "fuel_monitor": parameters.of_fuel_monitor,
            "navigator": parameters.derive_navigator_settings(),
            "path_decoder": parameters.derive_path_decoder_settings(),
            "mission": parameters.derive_mission_settings(self.model.design),
            "perception": parameters.derive_perception_settings(self.model.design),
        }
        settings = derived.get(node) or getattr(parameters, node)
        values: dict[str, object] = settings.model_dump(exclude_defaults=True)
        use_sim_time = parameters.stack.use_sim_time or self.vehicle == "gazebo"
        if node == "gazebo":
            return values | parameters.simulator.model_dump(exclude_defaults=True)
        if node == "simulator":
            return values | {"publish_clock": use_sim_time}
        if node == "recorder":
            return values | {"about": self.about.model_dump_json()}
        if node in _READ_THE_MODEL:
            values["model"] = str(self.model.path)
        return values | {"use_sim_time": use_sim_time, "autostart": parameters.stack.autostart}

    def environment(self, node: str) -> dict[str, str]:
        return environment_of(self.vehicle, node)


def is_simulated(vehicle: str) -> bool:
    return vehicle != "px4"


def nodes_of(vehicle: str, parameters: Parameters, design: Design) -> tuple[str, ...]:
    optional = {
        "perception": parameters.derive_perception_settings(design) is not None,
        "search": parameters.mission.search != "never",
        "recorder": parameters.recorder.record,
    }
    return _NODES[vehicle] + tuple(node for node, runs in optional.items() if runs)


def resolve_configuration(
    vehicle: str, model_name: str | None, file: Path | None, namespace: str, options: Values
) -> tuple[ModelFolder, Parameters]:
    """Returns the verified model and all parameters. The default model is `grounded` wherever the imagery is real."""
    given = read_file(file, namespace) if file else {}, options
    parameters = Parameters.of(IN_SIMULATION if is_simulated(vehicle) else {}, *given)
    simulator = parameters.simulator
    has_real_ground = bool(simulator.site) or simulator.suite == "photo"
    if has_real_ground and vehicle != "sim":
        raise InputError(f"only the embedded simulator flies over a site or photographs, not {vehicle!r}: choose sim.")
    model = ModelFolder.open(model_name or ("grounded" if has_real_ground or not is_simulated(vehicle) else "nano"))
    model.verify()
    if has_real_ground:
        # A site that cannot be used is refused here, and one that can is cached for the nodes.
        build_episode(simulator)
    return model, simulated_parameters(model.design, *given) if is_simulated(vehicle) else parameters


def environment_of(vehicle: str, node: str = "goal") -> dict[str, str]:
    """Returns the environment of a node's process. The default is also that of any client."""
    # One thread each: the processes already fill the cores, and idle pool threads spin.
    environment = (
        dict(os.environ)
        | {
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OPENCV_FOR_THREADS_NUM": "1",
        }
        | IMAGE_LIMIT
    )
    if is_simulated(vehicle):
        profile = "loopback-udp" if node in _UDP_NODES else "loopback" if node in SIMULATORS else "loopback-light"
        return loopback_environment(environment) | select_profile(profile)
    # A shell that also starts camera drivers names our own vehicle profile, which must not reach `_UDP_NODES`.
    custom_path = get_profile_path(environment)
    if custom_path and Path(custom_path).name != "fastdds-vehicle.xml":
        return environment | dict.fromkeys(PROFILE_VARIABLES, custom_path)
    return environment | select_profile("vehicle-udp" if node in _UDP_NODES else "vehicle")


def loopback_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The same, except that DDS cannot reach beyond this computer."""
    return {name: value for name, value in environment.items() if name not in _ADD_PEERS_OR_TRANSPORTS} | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        **select_profile("loopback"),
        # ROS's own LOCALHOST setting adds a transport that listens on every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def namespace_of(vehicle: str, given: str) -> str:
    if vehicle not in _NODES:
        raise InputError(f"there is no vehicle {vehicle!r}: {suggest(vehicle, _NODES)}")
    simulated = is_simulated(vehicle)
    name = (given or ("sim" if simulated else "")).strip("/")
    if not re.fullmatch(r"([A-Za-z]\w*(/[A-Za-z]\w*)*)?", name, re.ASCII) or len(name) > 100:
        raise InputError(f"{given[:100]!r} is not a ROS namespace: use letters, digits and underscores, as in uav_1.")
    # Loopback does not hide an XRCE agent on this computer, and these are the namespaces that PX4 takes by default.
    if simulated and re.fullmatch(r"(px4_\d+)?", name):
        raise InputError(f"a real PX4 may listen in the namespace '/{name}': give the simulation another.")
    return f"/{name}"
