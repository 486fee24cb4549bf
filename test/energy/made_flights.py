"""Flights of a known aircraft, with their exact motion and power, and writers for each kind of log."""

import struct

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from airforesight.energy.logs.csv_log import parse_csv
from airforesight.energy.logs.flight import Conditions, flight_from
from airforesight.energy.model import Motion, PowerModel

AIRCRAFT = PowerModel(hover_w=300, mass_kg=2.5, downwash_m_s=5, drag_per_m=0.025, induced_share=0.65, descent_share=0.3)
VOLTS = 16.0


def made(speed_m_s=8.0, payload_kg=0.0, rate_hz=5.0, seconds=60.0, power_scale=1.0, wind_m_s=(0, 0)):
    """Columns of a flight from rest to rest: out to the north-east and back, rising to 30 m on the way."""
    time_s = np.linspace(0, seconds, round(seconds * rate_hz) + 1)
    turn = 2 * np.pi / seconds
    reach_m = np.array([0.8 * speed_m_s / turn, 0.6 * speed_m_s / turn, 15.0])
    position_m = np.outer(1 - np.cos(turn * time_s), reach_m)
    velocity_m_s = np.outer(turn * np.sin(turn * time_s), reach_m)
    acceleration_m_s2 = np.outer(turn**2 * np.cos(turn * time_s), reach_m)
    payload = np.full(len(time_s), payload_kg)
    motion = Motion(np.gradient(time_s), velocity_m_s - [*wind_m_s, 0], acceleration_m_s2, payload)
    columns = dict(zip(("time_s", "x_m", "y_m", "z_m"), (time_s, *position_m.T), strict=True))
    return columns | {"payload_kg": payload, "power_w": power_scale * AIRCRAFT.power_w(motion)}


def energy_wh(columns):
    power_w = columns["power_w"]
    return float((power_w[1:] + power_w[:-1]) @ np.diff(columns["time_s"])) / 7200


def after_a_wait(columns, seconds=40):
    """The same flight after a wait on the ground, with the column `landed`."""
    wait_s = np.arange(-seconds, 0, 0.2)
    ground = {name: np.full(len(wait_s), values[0]) for name, values in columns.items()}
    ground |= {"time_s": wait_s, "power_w": np.full(len(wait_s), 15.0), "landed": np.ones(len(wait_s))}
    columns = columns | {"landed": np.zeros(len(columns["time_s"]))}
    return {name: np.concatenate([ground[name], columns[name]]) for name in columns}


def without(columns, *names):
    return {name: values for name, values in columns.items() if name not in names}


def rows_of(columns):
    return [list(columns), *([f"{value:.3f}" for value in row] for row in zip(*columns.values(), strict=True))]


def csv_of(columns):
    return "".join(",".join(row) + "\n" for row in rows_of(columns))


def flight_of(columns_or_text, *, with_power=True, **given):
    text = columns_or_text if isinstance(columns_or_text, str) else csv_of(columns_or_text)
    return flight_from("made", parse_csv(text.encode(), with_power=with_power), Conditions(**given))


def px4_topics(columns, current_a=None):
    """PX4's topics for columns that have `landed`. The battery comes once a second, as over DDS."""
    time_s = columns["time_s"]
    stamps, yes = np.round((time_s + 100) * 1e6).astype(np.uint64), np.ones(len(time_s), bool)
    east, north, up = (np.gradient(columns[name], time_s).astype(np.float32) for name in ("x_m", "y_m", "z_m"))
    battery = {
        "timestamp": stamps,
        "voltage_v": np.full(len(time_s), VOLTS, np.float32),
        "current_a": np.broadcast_to(current_a or columns["power_w"] / VOLTS, len(time_s)).astype(np.float32),
        "connected": yes,
    }
    motion = {"timestamp": stamps, "vx": north, "vy": east, "vz": -up, "v_xy_valid": yes, "v_z_valid": yes}
    return [
        ("vehicle_local_position", motion),
        ("vehicle_land_detected", {"timestamp": stamps, "landed": columns["landed"] > 0}),
        ("battery_status", {name: values[::5] for name, values in battery.items()}),
    ]


def write_ulog(path, topics):
    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    types = {"uint64": "uint64_t", "float32": "float", "bool": "bool"}
    parts = [b"ULog\x01\x12\x35\x01" + bytes(8)]
    for name, fields in dict(topics).items():
        layout = "".join(f"{types[values.dtype.name]} {field};" for field, values in fields.items())
        parts.append(message(b"F", f"{name}:{layout}".encode()))
    for number, (name, fields) in enumerate(topics):
        instance = [each for each, _ in topics[:number]].count(name)
        parts.append(message(b"A", struct.pack("<BH", instance, number) + name.encode()))
        rows = np.rec.fromarrays(list(fields.values()))
        parts += [message(b"D", struct.pack("<H", number) + row.tobytes()) for row in rows]
    path.write_bytes(b"".join(parts))
    return path


def write_bag(path, topics, odometry=None, storage=StoragePlugin.MCAP):
    """The recorder's clock is 1,000 s ahead of PX4's."""
    store = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=9, storage_plugin=storage) as writer:
        for name, fields in topics:
            kind = "px4_msgs/msg/" + name.split("/")[-1].title().replace("_", "")
            store.register(get_types_from_msg("\n".join(f"{v.dtype.name} {k}" for k, v in fields.items()), kind))
            connection = writer.add_connection(f"/uav/fmu/out/{name}_v1", kind, typestore=store)
            for row in zip(*(values.tolist() for values in fields.values()), strict=True):
                writer.write(connection, row[0] * 1000 + 10**12, store.serialize_cdr(store.types[kind](*row), kind))
        if odometry:
            kind = "nav_msgs/msg/Odometry"
            connection = writer.add_connection("/uav/offboard/odometry", kind, typestore=store)
            # A header and two empty names, then the doubles of the pose and the twist.
            message = store.deserialize_cdr(b"\0\1\0\0" + bytes(8) + b"\1\0\0\0\0\0\0\0" * 2 + bytes(8 * 85), kind)
            place = message.pose.pose.position
            for row in zip(*(odometry[name] for name in ("time_s", "x_m", "y_m", "z_m")), strict=True):
                time_s, place.x, place.y, place.z = row
                writer.write(connection, round((time_s + 1100) * 1e9), store.serialize_cdr(message, kind))
    return path
