"""The table of PX4 wire layouts, its generator, and the px4_msgs that the build made from them."""

import hashlib
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import pytest

GENERATOR = Path(__file__).parents[1] / "px4" / "generate.py"
TABLE = GENERATOR.with_name("layouts.txt").read_text(encoding="utf-8")
definitions = runpy.run_path(str(GENERATOR))["definitions"]

# Of upstream's fields. A slip in the table raises no error in flight: PX4 just reads other values.
FIELD_DIGESTS = {
    "1.16": "4c0b07dd4016b9c6",
    "1.17": "2e785f92a66a6bbc",
    "1.18": "81654941ac8b1374",
}


def fields(lines):
    return [line for line in lines if "=" not in line]


def generate(*arguments):
    return subprocess.run([sys.executable, GENERATOR, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("release", FIELD_DIGESTS)
def test_the_fields_are_those_of_upstream(release):
    messages = definitions(TABLE, release)
    text = "\n".join(f"{name} {field}" for name in sorted(messages) for field in fields(messages[name]))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == FIELD_DIGESTS[release]


@pytest.mark.parametrize(
    ("name", "versions"),
    [
        ("BatteryStatus", (0, 1, 1)),
        ("TrajectorySetpoint", (0, 0, 0)),
        ("VehicleAttitude", (0, 0, 0)),
        ("VehicleCommand", (0, 0, 0)),
        ("VehicleCommandAck", (0, 0, 1)),
        ("VehicleLandDetected", (0, 0, 0)),
        ("VehicleLocalPosition", (0, 1, 1)),
        ("VehicleStatus", (1, 1, 4)),
    ],
)
def test_the_message_version_follows_the_release(name, versions):
    for release, version in zip(FIELD_DIGESTS, versions, strict=True):
        assert f"uint32 MESSAGE_VERSION = {version}" in definitions(TABLE, release)[name]


def test_a_mistyped_release_in_the_table_does_not_drop_the_field_silently():
    with pytest.raises(ValueError, match="names a release that the table lacks"):
        definitions("releases 1.16\nmessage A\n  bool armed @ 1.61", "1.16")


def test_an_unknown_release_is_refused_with_the_choices():
    result = generate("1.15")
    assert result.returncode == 2
    assert result.stderr == "PX4 release '1.15' is unknown: choose one of 1.16, 1.17, 1.18.\n"


def test_a_new_release_rewrites_only_what_differs(tmp_path):
    assert generate("1.16", tmp_path).returncode == 0
    before = {path.stem: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    (tmp_path / "Retired.msg").touch()

    assert generate("1.17", tmp_path).returncode == 0
    changed = {path.stem for path in tmp_path.iterdir() if path.stat().st_mtime_ns != before.get(path.stem)}
    assert changed == {"BatteryStatus", "VehicleLocalPosition"}


def test_the_installed_messages_match_one_release():
    installed = pytest.importorskip("px4_msgs.msg", reason="the package is not built")
    by_release = [
        {name: [field.split()[1] for field in fields(lines)] for name, lines in definitions(TABLE, release).items()}
        for release in FIELD_DIGESTS
    ]
    assert {name: list(getattr(installed, name).get_fields_and_field_types()) for name in by_release[0]} in by_release


def test_a_setpoint_is_serialised_as_px4_reads_it():
    installed = pytest.importorskip("px4_msgs.msg", reason="the package is not built")
    serialization = pytest.importorskip("rclpy.serialization", reason="ROS 2 is not installed")
    message = installed.TrajectorySetpoint(timestamp=7, position=[1.0, 2.0, -3.0], yaw=0.5)
    # Four bytes of CDR header come first.
    assert struct.unpack_from("<Q14f", serialization.serialize_message(message), 4) == (7, 1, 2, -3, *[0] * 9, 0.5, 0)
