"""The files in docker/, read by the tools that will read them. Nothing is built."""

import shutil
import subprocess

import pytest
import yaml

from airforesight.installation import share_directory

FOLDER = share_directory() / "docker"


def output_of(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    done = subprocess.run([tool, *arguments], cwd=FOLDER, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_scripts_pass_shellcheck():
    assert output_of("shellcheck", "install.sh", "entrypoint.sh", "../.ci/run") == ""


def test_systemd_understands_the_unit():
    assert "airforesight.service:" not in output_of(
        "systemd-analyze", "verify", "--recursive-errors=no", "--man=no", "./airforesight.service"
    )


def load_services():
    profiles = ("--profile", "desktop", "--profile", "jetpack6", "--profile", "jetpack7")
    return yaml.safe_load(output_of("docker-compose", *profiles, "config"))["services"]


def test_vehicle_runs_as_the_drivers_user_and_receives_the_api_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    services = load_services()
    for name in ("jetpack6", "jetpack7"):
        assert (services[name]["user"], services[name]["environment"]["OPENAI_API_KEY"]) == ("1000:1000", "test-key")
    assert "OPENAI_API_KEY" not in services["agent"]["environment"]


@pytest.mark.parametrize(("link", "expected_transport"), [("", "serial"), ("ethernet", "udp4")])
def test_agent_needs_a_device_only_for_a_serial_link(monkeypatch, link, expected_transport):
    monkeypatch.setenv("PX4_LINK", link)
    agent = load_services()["agent"]
    assert (agent["command"][0], "devices" in agent) == (expected_transport, expected_transport == "serial")


def test_a_simulation_has_no_network_and_a_vehicle_flies_nothing_at_boot():
    services = load_services()
    assert {services[name]["network_mode"] for name in ("sitl", "desktop")} == {"none"}
    for name in ("jetpack6", "jetpack7"):
        assert [each for each in services[name]["command"] if each.startswith(("vehicle", "instruction"))] == [
            "vehicle:=px4"
        ]
