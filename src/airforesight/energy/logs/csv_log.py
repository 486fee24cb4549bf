"""Reads a CSV log."""

import numpy as np

from airforesight.energy.logs.streams import Stream, Streams
from airforesight.energy.logs.table import Table
from airforesight.errors import InputError

_POSITION, _WIND = ("x_m", "y_m", "z_m"), ("wind_x_m_s", "wind_y_m_s")
_LIMITS = {
    "time_s": (-1e11, 1e11),
    **dict.fromkeys(_POSITION, (-1e8, 1e8)),
    **dict.fromkeys(_WIND, (-50, 50)),
    "payload_kg": (0, 500),
    "landed": (0, 1),
    "power_w": (-100, 1e6),  # A current sensor at rest reads a little under zero.
}


def parse_csv(content: bytes, *, with_power: bool) -> Streams:
    table = Table(content, _LIMITS)
    required = ("time_s", *_POSITION, *["power_w"] * with_power)
    if missing := [name for name in required if name not in table.names]:
        raise InputError(f"it has no column {', '.join(missing)}: give it a header with {', '.join(required)}.")
    # Ignoring this one would understate the energy.
    for name in table.names:
        if name.startswith("payload") and "payload_kg" not in table.names:
            raise InputError(f"its column {name} is not known: give it in kilograms as payload_kg, or delete it.")

    lines, columns = table.read_columns([name for name in _LIMITS if with_power or name != "power_w"])
    if len(lines) < 2:
        raise InputError("it has fewer than two rows under its header: give a whole flight.")
    for name in (*required, *_WIND * any(name in columns for name in _WIND)):
        if name not in columns:
            raise InputError(f"it has no values of {name}: fill in that column.")
    for name, values in columns.items():
        lowest, highest = _LIMITS[name]
        for row in np.flatnonzero((values < lowest) | (values > highest))[:1]:
            raise InputError(
                f"{name} on line {lines[row]} is {values[row]:g}, outside {lowest:g} to {highest:g}: "
                "check its unit and its sign."
            )
    for row in np.flatnonzero(np.diff(columns["time_s"]) < 0)[:1]:
        raise InputError(f"time_s goes back on line {lines[row + 1]}: sort the rows, with one flight in each file.")

    # Each column is released once it is copied, which halves the peak memory.
    is_new_time = np.diff(columns["time_s"], prepend=-np.inf) > 0
    time_s = columns.pop("time_s")[is_new_time]

    def stream(*names: str) -> Stream:
        values = np.column_stack([columns.pop(name)[is_new_time] for name in names])
        return Stream(time_s, values if len(names) > 1 else values[:, 0])

    return Streams(
        stream(*_POSITION),
        power_w=(stream("power_w"),) if with_power else (),
        landed=stream("landed") if "landed" in columns else None,
        payload_kg=stream("payload_kg") if "payload_kg" in columns else None,
        wind_m_s=stream(*_WIND) if _WIND[0] in columns else None,
    )
