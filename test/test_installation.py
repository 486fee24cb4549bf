"""Each way of installing finds its data, and a missing or mixed ROS is refused in one sentence."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from airforesight.errors import InputError
from airforesight.installation import require_ros, share_directory

CHECKOUT = Path(__file__).resolve().parents[1]
SITE_PACKAGES = "lib/python3.12/site-packages"

needs_wheels = pytest.mark.skipif(find_spec("ros_wheels_bootstrapper") is None, reason="the ROS wheels are absent")


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def install(folder):
    package = folder / "airforesight"
    package.mkdir(parents=True)
    for name in ("__init__.py", "errors.py", "installation.py"):
        shutil.copy(CHECKOUT / "src" / "airforesight" / name, package)
    return folder


def call_with_only(folder, function):
    """What the function returns or raises in a Python that sees the standard library and this folder."""
    code = f"from airforesight.installation import *; print({function}())"
    result = subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=folder, capture_output=True, check=False)
    return (result.stdout + result.stderr).decode().splitlines()[-1]


def test_a_checkout_is_its_own_share_directory(tmp_path):
    touch(tmp_path / "package.xml")
    assert call_with_only(install(tmp_path / "src"), "share_directory") == str(tmp_path)


@pytest.mark.parametrize("python_folder", [SITE_PACKAGES, "local/lib/python3.10/dist-packages"])
def test_an_installed_package_finds_the_share_directory_of_its_prefix(tmp_path, python_folder):
    share = tmp_path / "share" / "airforesight"
    touch(share / "package.xml")
    assert call_with_only(install(tmp_path / python_folder), "share_directory") == str(share)


def test_a_package_without_its_data_says_so(tmp_path):
    assert call_with_only(install(tmp_path / SITE_PACKAGES), "share_directory").endswith("install the package again.")


def test_missing_rclpy_is_refused(tmp_path):
    assert "InputError: ROS 2 is missing" in call_with_only(install(tmp_path), "require_ros")


def test_missing_interfaces_are_refused(tmp_path):
    touch(tmp_path / "rclpy" / "__init__.py")
    assert "interfaces airforesight.msg are missing" in call_with_only(install(tmp_path), "require_ros")


def test_a_system_ros_takes_a_colcon_build_but_not_a_pip_build(tmp_path):
    install(tmp_path)
    for package in ("rclpy", "px4_msgs", "airforesight/msg", "airforesight/action"):
        touch(tmp_path / package / "__init__.py")
    assert call_with_only(tmp_path, "require_ros") == "None"

    (tmp_path / "airforesight-0.1.0.dist-info").mkdir()
    assert "InputError: pip built airforesight for the ROS wheels" in call_with_only(tmp_path, "require_ros")


@needs_wheels
@pytest.mark.parametrize(("variable", "entry"), [("AMENT_PREFIX_PATH", "."), ("LD_LIBRARY_PATH", "lib")])
def test_the_wheels_refuse_a_sourced_ros(tmp_path, monkeypatch, variable, entry):
    touch(tmp_path / "lib" / "librcl.so")
    monkeypatch.setenv(variable, f"{tmp_path / entry}{os.pathsep}{os.environ.get(variable, '')}")
    with pytest.raises(InputError, match=f"the ROS in {tmp_path} is sourced"):
        require_ros()


@needs_wheels
def test_the_wheels_accept_their_own_prefix_and_a_workspace_on_top(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}{os.pathsep}{sys.prefix}")
    require_ros()


@needs_wheels
def test_wheels_that_were_kept_from_setting_their_library_path_are_refused(monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")
    with pytest.raises(InputError, match="unset _ROS_WHEELS_BOOTSTRAP_COMPLETE"):
        require_ros()


@needs_wheels
def test_the_check_imports_nothing_heavy():
    code = "import sys; from airforesight.installation import require_ros; require_ros(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "px4_msgs", "rclpy"} & set(modules)


def test_pip_and_colcon_install_the_same_version():
    version = ET.parse(CHECKOUT / "package.xml").findtext("version")
    assert f'\nversion = "{version}"\n' in (CHECKOUT / "pyproject.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["fastdds-loopback.xml", "fastdds-loopback-light.xml", "fastdds-loopback-udp.xml"])
def test_a_loopback_profile_names_no_other_address_and_no_builtin_transport(name):
    profile = ET.parse(share_directory() / "config" / name)
    assert {address.text for address in profile.iterfind(".//{*}address")} == {"127.0.0.1"}
    assert profile.findtext(".//{*}useBuiltinTransports") == "false"
    assert profile.find(".//{*}interfaceWhiteList/{*}address") is not None
