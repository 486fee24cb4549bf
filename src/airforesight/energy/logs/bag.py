"""Reads a ROS 2 bag. It needs no ROS."""

import re
from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from airforesight.bag_files import open_bag
from airforesight.energy.logs.px4_topics import (
    BATTERY,
    LANDED,
    POSITION,
    Columns,
    fields_to_read,
    stream_of,
    streams_from_px4,
)
from airforesight.energy.logs.streams import Streams
from airforesight.errors import InputError

_ODOMETRY, _ODOMETRY_FIELDS = "offboard/odometry", tuple(f"pose.pose.position.{axis}" for axis in "xyz")
_OWN = {LANDED: ("offboard/landed", ("data",)), BATTERY: ("offboard/battery", ("voltage", "current", "present"))}
"""What our recorder keeps in place of PX4's topics."""


def read_bag(path: Path, *, with_power: bool) -> Streams:
    with open_bag(path) as bag:
        streams = _read_streams(bag.reader, fields_to_read(with_power=with_power))
    return replace(streams, warnings=(*bag.warnings, *streams.warnings))


def _read_streams(reader: AnyReader, fields: Mapping[str, tuple[str, ...]]) -> Streams:
    topics = {name: _read(reader, name, field_names) for name, field_names in fields.items()}
    odometry = [] if topics[POSITION] else _read(reader, _ODOMETRY, _ODOMETRY_FIELDS)
    for name in (name for name in topics if odometry and not topics[name] and name in _OWN):
        topics[name] = [_as_px4(columns) for columns in _read(reader, *_OWN[name])]
    if not odometry:
        return streams_from_px4(topics)
    # PX4's stamps may count from its boot, so the recorder's clock is the only one that both kinds of message share.
    topics = {name: [_as_received(each) for each in instances] for name, instances in topics.items()}
    position_m = np.column_stack([odometry[0][name] for name in _ODOMETRY_FIELDS])
    return streams_from_px4(topics, stream_of(_as_received(odometry[0]), position_m))


def _read(reader: AnyReader, name: str, fields: tuple[str, ...]) -> list[Columns]:
    """The topic of this name, in any namespace and any PX4 version, if the bag has it."""
    connections = [
        each for each in reader.connections if each.msgcount and re.search(rf"\b{name}(_v\d+)?$", each.topic)
    ]
    if not connections:
        return []
    if len(topics := sorted({each.topic for each in connections})) > 1:
        raise InputError(f"it has both {topics[0]} and {topics[1]}: keep one vehicle's topics in a bag.")
    if connections[0].msgtype not in reader.typestore.types:
        raise InputError(f"it holds no definition of {connections[0].msgtype}: record with `--storage mcap`.")
    values_of = attrgetter(*fields)
    rows = [
        np.append(received_ns / 1e3, values_of(reader.deserialize(raw, connection.msgtype)))
        for connection, received_ns, raw in reader.messages(connections)
    ]
    return [dict(zip(("received_us", *fields), np.array(rows, float).T, strict=True))]


def _as_px4(own: Columns) -> Columns:
    if "data" in own:
        return {**own, "landed": own["data"]}
    return {**own, "voltage_v": own["voltage"], "current_a": -own["current"], "connected": own["present"]}


def _as_received(columns: Columns) -> Columns:
    return {**columns, "timestamp": columns["received_us"]}
