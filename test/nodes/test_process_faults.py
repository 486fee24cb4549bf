"""Real processes, killed, frozen or given a jumping clock in real flight."""

import signal
from pathlib import Path

import pytest
from px4_msgs.msg import OffboardControlMode, TrajectorySetpoint

from airforesight.action import Navigate
from airforesight.flight.autopilot import Mode
from airforesight.nodes import topics
from live_stack import live

pytestmark = pytest.mark.slow

IMPATIENT = {
    "mission": {"fault_timeout_s": 2, "after_goal": "hover"},
    "offboard": {"takeoff_height_m": 5, "give_up_after_s": 4, "idle_hold_after_s": 1},
}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("node", ["offboard", "mission", "navigator", "path_decoder", "proximity"])
def test_the_vehicle_stops_and_is_left_to_px4_and_a_node_that_thaws_does_not_take_it_back(tmp_path, node, how):
    with live(tmp_path, IMPATIENT) as operator:
        goal = operator.cruise()
        operator.suspend(node)
        operator.processes[node].send_signal(how)
        operator.wait(lambda: operator.status.mode is not Mode.OFFBOARD and operator.speed_m_s < 0.5, 20)
        is_handed_over = operator.status.failsafe if node == "offboard" else operator.status.mode is Mode.HOLD
        assert is_handed_over, (operator.status, goal.result)
        if node != "mission":
            assert (operator.finish(goal), node in goal.result.message) == (Navigate.Result.FAULT, True)
        # A setpoint that crossed the status on the wire may still come.
        operator.watch(0.5)
        operator.processes[node].send_signal(signal.SIGCONT)
        message_counts = operator.watch(2)
        if (node, how) == ("offboard", signal.SIGSTOP):
            # SIGSTOP can interrupt a tick between its checks and its two publish calls, which then complete.
            for message_type in (OffboardControlMode, TrajectorySetpoint):
                assert message_counts.pop(message_type, 0) <= 1
        assert message_counts == {}
        assert operator.status.mode is not Mode.OFFBOARD
        if (node, how) == ("mission", signal.SIGSTOP):
            assert operator.finish(goal) == Navigate.Result.FAULT


def test_ctrl_c_to_every_node_at_once_leaves_px4_in_hold_with_no_failsafe(tmp_path):
    """That is what a terminal does under `ros2 launch`."""
    with live(tmp_path, IMPATIENT) as operator:
        operator.cruise()
        nodes = [process for node, process in operator.processes.items() if node != "simulator"]
        for process in nodes * 2:
            process.send_signal(signal.SIGINT)
        operator.wait(lambda: all(process.poll() == 0 for process in nodes), 10)
        operator.watch(3)
        assert (operator.status.mode, operator.status.failsafe, operator.speed_m_s < 1) == (Mode.HOLD, False, True)


# A faked clock that is behind the kernel's breaks the middleware's timed waits, so the way back starts ahead.
@pytest.mark.parametrize(("before", "after"), [("+0", "+1y"), ("+1h", "+0")], ids=["forward", "back"])
def test_the_computers_clock_jumps_and_the_flight_goes_on(tmp_path, monkeypatch, before, after):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("libfaketime is missing: apt install libfaketime")
    (offset := tmp_path / "offset").write_text(before)
    faked = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": offset, "FAKETIME_CACHE_DURATION": 1}
    for name, value in (faked | {"FAKETIME_DONT_FAKE_MONOTONIC": 1, "NO_FAKE_STAT": 1}).items():
        monkeypatch.setenv(name, str(value))
    with live(tmp_path, {"mission": {"after_goal": "hover"}}) as operator:
        stamps = []
        operator.subscribe(topics.ODOMETRY, lambda message: stamps.append(message.header.stamp.sec))
        goal = operator.cruise()
        offset.write_text(after)
        assert (operator.finish(goal), operator.error_m < 20) == (Navigate.Result.ARRIVED, True)
        assert abs(stamps[-1] - stamps[0]) > 3000
