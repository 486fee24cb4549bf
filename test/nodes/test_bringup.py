"""Process lifetime, the DDS environment, and a simulator that fails under a goal."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import rclpy

from airforesight.errors import InputError
from airforesight.flight.goal import Outcome
from airforesight.installation import PROFILE_VARIABLES, get_profile_path, select_profile
from airforesight.nodes import gazebo, processes
from airforesight.nodes.bringup import environment_of
from airforesight.nodes.goal import GoalNode
from airforesight.sim.gazebo.programs import Program

CHILD_SCRIPT = "trap 'echo terminated; exit' TERM; echo started; for i in $(seq 600); do sleep 0.05; done"


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_child_receives_sigterm_when_its_launcher_exits(signal_number):
    child_command = processes.add_parent_death_signal(["sh", "-c", CHILD_SCRIPT])
    launcher_command = [sys.executable, "-IS", "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    with subprocess.Popen([*launcher_command, *child_command], stdout=subprocess.PIPE, text=True) as launcher:
        assert launcher.stdout.readline() == "started\n"
        launcher.send_signal(signal_number)
        assert launcher.stdout.read() == "terminated\n"


def test_process_group_is_killed_after_its_leader_has_exited():
    command = ["sh", "-c", "(sleep 5; echo survived) &"]
    with processes.spawn(command, os.environ, signal.SIGKILL, stdout=subprocess.PIPE) as leader:
        leader.wait()
        processes.kill_group(leader)
        assert leader.stdout.read() == b""


@pytest.mark.parametrize("variable", [None, *PROFILE_VARIABLES])
def test_both_fast_dds_variables_name_the_same_profile(monkeypatch, variable):
    for name in PROFILE_VARIABLES:
        monkeypatch.delenv(name)
    if variable:
        monkeypatch.setenv(variable, "custom.xml")
    expected_names = {"sim": "fastdds-loopback.xml", "px4": "custom.xml" if variable else "fastdds-vehicle.xml"}
    for vehicle, expected_name in expected_names.items():
        (path,) = {environment_of(vehicle, "simulator")[name] for name in PROFILE_VARIABLES}
        assert path.endswith(expected_name)


@pytest.mark.parametrize("vehicle", ["sim", "gazebo", "px4"])
def test_flight_control_nodes_and_clients_use_no_shared_memory(monkeypatch, vehicle):
    def read_transport_types(*node):
        profile = ElementTree.parse(get_profile_path(environment_of(vehicle, *node)))
        return {element.text for element in profile.iterfind(".//{*}transport_descriptor/{*}type")}

    for name in PROFILE_VARIABLES:
        monkeypatch.delenv(name)
    for node in ("offboard", "mission", "fuel_monitor", "goal"):
        assert read_transport_types(node) == read_transport_types() == {"UDPv4"}
    assert read_transport_types("navigator") == {"SHM", "UDPv4"}
    monkeypatch.setenv(PROFILE_VARIABLES[0], select_profile("vehicle")[PROFILE_VARIABLES[0]])
    assert read_transport_types("offboard") == {"UDPv4"}


@pytest.mark.timeout(60)
def test_goal_ends_with_the_cause_when_px4_exits(tmp_path, monkeypatch):
    namespace = f"/px4_exit_{os.getpid()}"
    monkeypatch.setattr(gazebo, "_FAULT_DELIVERY_S", 0)
    rclpy.init(args=["--ros-args", "-r", f"__ns:={namespace}"])
    try:
        simulator = gazebo.GazeboNode()
        simulator._folder = tmp_path
        simulator._run({"PX4": Program(["sh", "-c", "exit 255"], dict(os.environ))})
        simulator._children["PX4"].wait()
        with pytest.raises(InputError, match="PX4 exited with code 255"):
            simulator._supervise()
        goal = GoalNode("the red car")
        goal.spin_until(lambda: goal.result)
    finally:
        rclpy.shutdown()
    assert (goal.outcome, goal.result.message.partition(":")[0]) == (Outcome.FAULT, "PX4 exited with code 255")
