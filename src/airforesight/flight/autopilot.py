"""What crosses the link to PX4, in ENU and FLU, free of ROS and of message versions."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum

from airforesight.flight.vector import Vector
from airforesight.planning.trajectory import Setpoint

HEARTBEAT_TIMEOUT_S = 1.0
"""PX4 leaves Offboard this long after the last heartbeat (COM_OF_LOSS_T)."""


class Mode(Enum):
    """A flight mode, by PX4's `nav_state` number."""

    MANUAL = 0
    ALTITUDE = 1
    POSITION = 2
    MISSION = 3
    HOLD = 4
    RETURN = 5
    DESCEND = 12
    OFFBOARD = 14
    STABILIZED = 15
    LAND = 18
    OTHER = 255

    @property
    def label(self) -> str:
        return "another mode" if self is Mode.OTHER else self.name.title()


class Action(Enum):
    """What PX4 can be asked to do, as a MAVLink command number and its leading parameters."""

    ARM = (400, 1)
    DISARM = (400, 0)
    OFFBOARD = (176, 1, 6)
    HOLD = (176, 1, 4, 3)
    RETURN = (20,)
    LAND = (21,)

    def __init__(self, code: int, *parameters: int) -> None:
        self.code = code
        self.parameters = parameters


class Answer(Enum):
    """MAVLink's MAV_RESULT."""

    ACCEPTED = 0
    TEMPORARILY_REJECTED = 1
    DENIED = 2
    UNSUPPORTED = 3
    FAILED = 4
    IN_PROGRESS = 5


class BatteryWarning(IntEnum):
    NONE = 0
    LOW = 1
    CRITICAL = 2
    EMERGENCY = 3
    FAILED = 4


@dataclass(frozen=True)
class Command:
    action: Action
    system_id: int


@dataclass(frozen=True)
class Ack:
    """PX4 echoes only the command number, so the answers to Offboard and to Hold look alike."""

    code: int
    answer: Answer
    system_id: int


@dataclass(frozen=True)
class Status:
    """`intended_mode` is the last one that anybody chose. A failsafe changes `mode` alone."""

    system_id: int
    armed: bool
    mode: Mode
    intended_mode: Mode
    failsafe: bool
    is_multicopter: bool = True


@dataclass(frozen=True)
class Resets:
    """How often the estimate has jumped, and the last jump of each kind, however long ago that was."""

    horizontal_count: int
    vertical_count: int
    heading_count: int
    shift_m: Vector
    turn_rad: float


@dataclass(frozen=True)
class Estimate:
    """The vehicle in PX4's local frame, whose origin is wherever the estimator started."""

    position_m: Vector
    velocity_m_s: Vector
    yaw_rad: float
    valid: bool
    """False too while PX4 is dead reckoning, when it still calls a drifting position valid."""
    resets: Resets
    origin_deg: tuple[float, float] | None = None
    """The origin's latitude and longitude, once PX4 knows them."""


@dataclass(frozen=True)
class Attitude:
    """Angles as in `geometry.frames.rotation`."""

    yaw_rad: float
    pitch_rad: float
    roll_rad: float


@dataclass(frozen=True)
class Battery:
    """NaN stands for a value that PX4 does not know. `remaining` runs from 0 to 1."""

    voltage_v: float
    current_a: float
    remaining: float
    warning: BatteryWarning
    capacity_ah: float = math.nan
    cells: int = 0


UNKNOWN_BATTERY = Battery(math.nan, math.nan, math.nan, BatteryWarning.NONE)


@dataclass(frozen=True)
class Telemetry:
    """What came from PX4 since the last tick: the newest message of each topic, if any, and every ack."""

    status: Status | None = None
    estimate: Estimate | None = None
    attitude: Attitude | None = None
    landed: bool | None = None
    battery: Battery | None = None
    acks: tuple[Ack, ...] = ()


@dataclass(frozen=True)
class Uplink:
    """What goes to PX4 in one tick. The setpoint is in PX4's local frame."""

    heartbeat: bool = False
    setpoint: Setpoint | None = None
    commands: tuple[Command, ...] = ()


SILENCE = Uplink()
