"""Finds Gazebo, PX4 SITL and the XRCE-DDS agent on this computer, and says how to start each."""

import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from airforesight.errors import InputError
from airforesight.files import typed_path
from airforesight.installation import outside_the_wheels, select_profile
from airforesight.sim.gazebo import feed, quadrotor

PX4_VARIABLE, PYTHON_VARIABLE = "PX4_SITL", "GAZEBO_PYTHON"
_PX4_PLACES = ("~/PX4-Autopilot", "/opt/px4-gazebo")
_AGENTS = ("MicroXRCEAgent", "micro-xrce-dds-agent")
_HARMONIC = "8"
_PX4_PARAMETERS = {
    "NAV_DLL_ACT": "0",  # Or it arms only with a ground station.
    "COM_OBL_RC_ACT": "5",  # Hold when setpoints stop.
    "UXRCE_DDS_SYNCT": "0",  # Gazebo's clock is not the computer's.
    "UXRCE_DDS_PTCFG": "2",  # Use config/fastdds-agent.xml.
    "SDLOG_MODE": "-1",
    "SIM_BAT_MIN_PCT": "0",  # Or the battery stops at half, a minute after arming.
}
_HOVER_S_PER_AH = 225
# PX4 applies PX4_PARAM_* before the airframe's defaults, which then replace any value that equals the old default.
_STARTUP = """. etc/init.d-posix/rcS
env | sed -n 's/^PX4_PARAM_\\([A-Z0-9_]*\\)=/\\1 /p' | while read -r name value; do
  px4-param --instance "$1" set "$name" "$value"
done
"""


@dataclass(frozen=True)
class Program:
    command: list[str]
    environment: dict[str, str]


def find_gazebo() -> Path:
    if not (gz := shutil.which("gz")):
        raise InputError("Gazebo is missing (no `gz` on PATH): install Harmonic, as docs/gazebo.md describes.")
    environment = outside_the_wheels(os.environ)
    listed = subprocess.run([gz, "sim", "--versions"], capture_output=True, text=True, env=environment, check=False)
    if _HARMONIC not in (line.partition(".")[0] for line in listed.stdout.splitlines()):
        raise InputError(f"{gz} has no Gazebo Harmonic (gz-sim 8): install it, and check GZ_CONFIG_PATH.")
    return Path(gz)


def find_relay() -> list[str]:
    """The command that runs `relay.py` in a Python with Gazebo's bindings."""
    given, environment = os.environ.get(PYTHON_VARIABLE), outside_the_wheels(os.environ)
    for python in filter(None, map(shutil.which, [given] if given else ["/usr/bin/python3", "python3"])):
        command = [python, "-I", str(Path(__file__).with_name("relay.py"))]
        if subprocess.run(command, capture_output=True, env=environment, check=False).returncode == 0:
            return command
    raise InputError(
        "Gazebo's Python bindings are missing: install python3-gz-transport13, "
        f"or set {PYTHON_VARIABLE} to a Python that has them."
    )


def find_px4() -> Path:
    """The folder that holds bin/px4 and etc."""
    given = os.environ.get(PX4_VARIABLE)
    for place in (typed_path(each).resolve() for each in ([given] if given else _PX4_PLACES)):
        for folder in (place, place / "build/px4_sitl_default", place.parent.parent):
            if (folder / "bin/px4").is_file() and (folder / "etc/init.d-posix/rcS").is_file():
                if not (folder / "bin/px4-gz_bridge").exists():
                    raise InputError(
                        f"the PX4 in {folder} was built without Gazebo: install Gazebo, and build it anew."
                    )
                return folder
    where = given or " or ".join(_PX4_PLACES)
    raise InputError(f"there is no PX4 SITL in {where}: set {PX4_VARIABLE} to a checkout built with `make px4_sitl`.")


def find_agent() -> str:
    if agent := next(filter(None, map(shutil.which, _AGENTS)), None):
        return agent
    raise InputError(f"the XRCE-DDS agent is missing (no `{_AGENTS[0]}` on PATH): install Micro XRCE-DDS Agent 2.4.")


def require_all() -> None:
    """Names all that is missing at once."""
    missing = []
    for find in (find_gazebo, find_relay, find_px4, find_agent):
        try:
            find()
        except InputError as error:
            missing.append(str(error))
    if missing:
        raise InputError(" Also, ".join(missing))


def private_network() -> dict[str, str]:
    """Variables that keep Gazebo's traffic on loopback, and apart from any other Gazebo's."""
    return {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"airforesight_{os.getpid()}", "GZ_RELAY": "127.0.0.1"}


def gazebo(world: Path, *, gui: bool) -> dict[str, Program]:
    sim, environment = [str(find_gazebo()), "sim", "--force-version", _HARMONIC], outside_the_wheels(os.environ)
    server = Program([*sim, "-s", "-r", "--headless-rendering", str(world)], environment)
    return {"Gazebo": server} | ({"Gazebo's window": Program([*sim, "-g"], environment)} if gui else {})


def relay() -> Program:
    """Give its standard output to `feed.read`."""
    return Program([*find_relay(), *feed.TOPICS], outside_the_wheels(os.environ))


def autopilot(namespace: str, folder: Path, battery_ah: float, *, ground_station: bool) -> dict[str, Program]:
    """They run in `folder`, where this writes PX4's start-up script."""
    px4, port, environment = find_px4(), _free_port(), outside_the_wheels(os.environ)
    (folder / "startup.sh").write_text(_STARTUP)
    if not ground_station:
        # PX4 looks for this script on PATH before it takes its own.
        (folder / "px4-rc.mavlink").touch()
    # Instance 0 is left to any SITL of the user's own. The system id is the instance plus 1.
    instance = 10 + os.getpid() % 200
    for_px4 = {
        "PATH": f"{folder}{os.pathsep}{environment['PATH']}",
        "PX4_SIM_MODEL": "gz_x500",
        "PX4_GZ_STANDALONE": "1",
        "PX4_GZ_MODEL_NAME": quadrotor.NAME,
        "PX4_UXRCE_DDS_NS": namespace.strip("/"),
        "PX4_UXRCE_DDS_PORT": str(port),
    }
    return {
        "the XRCE-DDS agent": Program([find_agent(), "udp4", "-p", str(port)], environment | select_profile("agent")),
        "PX4": Program(
            [str(px4 / "bin/px4"), "-d", "-i", str(instance), "-s", "startup.sh", str(px4 / "etc")],
            _as_variables(_PX4_PARAMETERS | {"SIM_BAT_DRAIN": f"{_HOVER_S_PER_AH * battery_ah:.0f}"})
            | environment
            | for_px4,
        ),
    }


def _as_variables(parameters: Mapping[str, str]) -> dict[str, str]:
    return {f"PX4_PARAM_{name}": value for name, value in parameters.items()}


def _free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
