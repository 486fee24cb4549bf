"""Finds the package's data and checks its ROS, however it was installed. It imports no ROS itself."""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from airforesight.errors import InputError

_PACKAGE_FOLDER = Path(__file__).resolve().parent
_INTERFACES = ("airforesight.msg", "airforesight.action", "px4_msgs")

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
"""Fast DDS 3 reads only the first, and Fast DDS 2 (Humble, Jazzy) only the second."""

# The wheels' .pth file restarts Python with their LD_LIBRARY_PATH, unless this variable says that it is done.
_WHEELS_MODULE = "ros_wheels_bootstrapper"
_WHEELS_GUARD = "_ROS_WHEELS_BOOTSTRAP_COMPLETE"


def share_directory() -> Path:
    """The folder that holds launch/, config/ and models/."""
    checkout = _PACKAGE_FOLDER.parent.parent
    if _PACKAGE_FOLDER.parent.name == "src" and (checkout / "package.xml").is_file():
        return checkout
    # The depth varies: Humble installs Python under local/lib, the others under lib.
    for prefix in _PACKAGE_FOLDER.parents:
        share = prefix / "share" / "airforesight"
        if (share / "package.xml").is_file():
            return share
    raise InputError(f"no folder above {_PACKAGE_FOLDER} holds share/airforesight: install the package again.")


def select_profile(name: str) -> dict[str, str]:
    """Returns the environment variables that make any Fast DDS release load config/fastdds-`name`.xml."""
    return dict.fromkeys(PROFILE_VARIABLES, str(share_directory() / f"config/fastdds-{name}.xml"))


def get_profile_path(environment: Mapping[str, str]) -> str:
    """Returns the Fast DDS profile that `environment` names, or an empty string."""
    return next(filter(None, map(environment.get, PROFILE_VARIABLES)), "")


def require_ros() -> None:
    """Raises InputError unless this process has one ROS and the generated interfaces. Call it before importing them."""
    has_wheels = find_spec(_WHEELS_MODULE) is not None
    if has_wheels:
        _require_wheels_alone()
    if find_spec("rclpy") is None:
        raise InputError(
            'ROS 2 is missing (no rclpy): source its setup.bash, or run `pip install ".[ros]"` in the checkout.'
        )
    for name in _INTERFACES:
        if find_spec(name) is None:
            raise InputError(
                f"the generated interfaces {name} are missing: run `colcon build` and source install/setup.bash, "
                'or run `pip install ".[ros]"` in the checkout.'
            )
    if not has_wheels and _interfaces_come_from_pip():
        raise InputError(
            "pip built airforesight for the ROS wheels, but rclpy comes from another ROS: "
            "run `pip uninstall airforesight` and build it with colcon."
        )


def outside_the_wheels(environment: Mapping[str, str]) -> dict[str, str]:
    """For a program that has libraries of its own, and would crash on those of the ROS wheels."""
    own = Path(sys.prefix).resolve() / "lib" if _WHEELS_GUARD in environment else None
    folders = [each for each in environment.get("LD_LIBRARY_PATH", "").split(os.pathsep) if each]
    kept = os.pathsep.join(each for each in folders if Path(each).resolve() != own)
    return {name: value for name, value in environment.items() if name != _WHEELS_GUARD} | {"LD_LIBRARY_PATH": kept}


def _require_wheels_alone() -> None:
    own = Path(sys.prefix).resolve()
    libraries = _paths("LD_LIBRARY_PATH")
    if own / "lib" not in libraries:
        raise InputError(
            f"the ROS wheels' libraries in {own / 'lib'} are not on LD_LIBRARY_PATH: "
            f"unset {_WHEELS_GUARD} and LD_LIBRARY_PATH, and use the Python of the environment that holds the wheels."
        )
    # Only a prefix with its own rcl is another ROS. A workspace built on top of the wheels is fine.
    for folder in [*(prefix / "lib" for prefix in _paths("AMENT_PREFIX_PATH")), *libraries]:
        if folder != own / "lib" and (folder / "librcl.so").exists():
            raise InputError(
                f"the ROS in {folder.parent} is sourced, and mixing it with the ROS wheels in {own} crashes: "
                "use a shell that has not sourced it, or build with colcon outside this environment."
            )


def _interfaces_come_from_pip() -> bool:
    spec = find_spec(_INTERFACES[0])
    if spec is None or spec.origin is None:
        return False
    site_packages = Path(spec.origin).parents[2]
    return any(site_packages.glob("airforesight-*.dist-info"))


def _paths(variable: str) -> list[Path]:
    return [Path(entry).resolve() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
