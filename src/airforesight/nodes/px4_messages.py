"""Converts between px4_msgs and the core's types. Nothing else that flies knows NED and FRD.

It uses only fields that PX4 1.16, 1.17 and 1.18 share. Every stamp is left at 0, which PX4 replaces with its own time,
so no clock offset can make a message look old. rclpy does not check field types, so every number passes `float()`.
"""

import math
from typing import Any

from px4_msgs.msg import (
    BatteryStatus,
    OffboardControlMode,
    TrajectorySetpoint,
    VehicleAttitude,
    VehicleCommand,
    VehicleCommandAck,
    VehicleLandDetected,
    VehicleLocalPosition,
    VehicleStatus,
)
from transforms3d.euler import euler2quat, quat2euler

from airforesight.flight.autopilot import (
    Ack,
    Action,
    Answer,
    Attitude,
    Battery,
    BatteryWarning,
    Command,
    Estimate,
    Mode,
    Resets,
    Status,
)
from airforesight.flight.vector import UNCONTROLLED, Vector
from airforesight.geometry.frames import wrap_angle
from airforesight.planning.trajectory import Setpoint

AUTOPILOT_COMPONENT = 1
COMPANION_COMPONENT = 191
_MOST_MAH = 2**16 - 1
DISARMED, ARMED = 1, 2
COMMAND_PARAMETERS = 7
# MAV_TYPE values. `vehicle_type` cannot replace them: a hovering VTOL reports a rotary wing there.
_GENERIC_TYPE, _QUADROTOR_TYPE = 0, 2
_MULTICOPTER_TYPES = (_QUADROTOR_TYPE, 3, 13, 14, 15, 29, 35, 43)
"""Quadrotor, coaxial, hexarotor, octorotor, tricopter, dodecarotor, decarotor and generic multirotor."""

_TOPICS = {
    OffboardControlMode: "fmu/in/offboard_control_mode",
    TrajectorySetpoint: "fmu/in/trajectory_setpoint",
    VehicleCommand: "fmu/in/vehicle_command",
    VehicleCommandAck: "fmu/out/vehicle_command_ack",
    VehicleStatus: "fmu/out/vehicle_status",
    VehicleLocalPosition: "fmu/out/vehicle_local_position",
    VehicleAttitude: "fmu/out/vehicle_attitude",
    VehicleLandDetected: "fmu/out/vehicle_land_detected",
    BatteryStatus: "fmu/out/battery_status",
}
_MODES = {mode.value: mode for mode in Mode}
_ANSWERS = {answer.value: answer for answer in Answer}


def topic(message_type: Any) -> str:
    """The relative topic name. PX4 appends the message's version, once there is one above 0."""
    version = getattr(message_type, "MESSAGE_VERSION", 0)
    return _TOPICS[message_type] + (f"_v{version}" if version else "")


def _from_ned(north: float, east: float, down: float) -> Vector:
    return Vector(float(east), float(north), -float(down))


def _to_ned(vector: Vector) -> list[float]:
    return [float(vector.y), float(vector.x), -float(vector.z)]


def _swap_yaw_and_heading(angle_rad: float) -> float:
    """Yaw runs counter-clockwise from east, and a heading clockwise from north."""
    return wrap_angle(math.pi / 2 - float(angle_rad)) if math.isfinite(angle_rad) else math.nan


def heartbeat_to_px4(alive: bool) -> OffboardControlMode:
    # With this flag PX4 runs the whole cascade, and takes velocity and acceleration as feed-forward.
    return OffboardControlMode(position=alive)


def heartbeat_from_px4(message: OffboardControlMode) -> bool:
    """Whether it keeps the position controller in Offboard. One with no flag set counts as lost."""
    return bool(message.position or message.velocity or message.acceleration)


def setpoint_to_px4(setpoint: Setpoint) -> TrajectorySetpoint:
    return TrajectorySetpoint(
        position=_to_ned(Vector.of(setpoint.position_m)),
        velocity=_to_ned(Vector.of(setpoint.velocity_m_s)),
        acceleration=_to_ned(Vector.of(setpoint.acceleration_m_s2)),
        jerk=_to_ned(UNCONTROLLED),
        yaw=_swap_yaw_and_heading(setpoint.yaw_rad),
        yawspeed=math.nan,
    )


def setpoint_from_px4(message: TrajectorySetpoint) -> Setpoint:
    return Setpoint(
        _from_ned(*message.position).to_array(),
        _from_ned(*message.velocity).to_array(),
        _from_ned(*message.acceleration).to_array(),
        _swap_yaw_and_heading(message.yaw),
    )


def command_to_px4(command: Command) -> VehicleCommand:
    given = [float(value) for value in command.action.parameters]
    # Land and Return read NaN as "here", where 0 would be a latitude. The others cast their parameters to integers.
    values = given + [0.0 if given else math.nan] * (COMMAND_PARAMETERS - len(given))
    return VehicleCommand(
        command=command.action.code,
        target_system=command.system_id,
        target_component=AUTOPILOT_COMPONENT,
        source_system=command.system_id,
        source_component=COMPANION_COMPONENT,
        from_external=True,
        **{f"param{number}": value for number, value in enumerate(values, start=1)},
    )


def command_from_px4(message: VehicleCommand) -> Command | None:
    """None for a command that is not an `Action`."""
    values = (message.param1, message.param2, message.param3)
    for action in Action:
        if action.code == message.command and action.parameters == values[: len(action.parameters)]:
            return Command(action, message.target_system)
    return None


def ack_to_px4(ack: Ack) -> VehicleCommandAck:
    return VehicleCommandAck(
        command=ack.code, result=ack.answer.value, target_system=ack.system_id, target_component=COMPANION_COMPONENT
    )


def ack_from_px4(message: VehicleCommandAck) -> Ack | None:
    """None for the answer to another sender, such as a ground station."""
    if message.target_component != COMPANION_COMPONENT:
        return None
    return Ack(message.command, _ANSWERS.get(message.result, Answer.FAILED), message.target_system)


def status_to_px4(status: Status) -> VehicleStatus:
    return VehicleStatus(
        system_id=status.system_id,
        component_id=AUTOPILOT_COMPONENT,
        arming_state=ARMED if status.armed else DISARMED,
        nav_state=status.mode.value,
        nav_state_user_intention=status.intended_mode.value,
        failsafe=status.failsafe,
        system_type=_QUADROTOR_TYPE if status.is_multicopter else _GENERIC_TYPE,
    )


def status_from_px4(message: VehicleStatus) -> Status:
    return Status(
        system_id=message.system_id,
        armed=message.arming_state == ARMED,
        mode=_MODES.get(message.nav_state, Mode.OTHER),
        intended_mode=_MODES.get(message.nav_state_user_intention, Mode.OTHER),
        failsafe=message.failsafe,
        is_multicopter=message.system_type in _MULTICOPTER_TYPES,
    )


def estimate_to_px4(estimate: Estimate) -> VehicleLocalPosition:
    resets = estimate.resets
    message = VehicleLocalPosition(
        heading=_swap_yaw_and_heading(estimate.yaw_rad),
        xy_reset_counter=resets.horizontal_count,
        z_reset_counter=resets.vertical_count,
        heading_reset_counter=resets.heading_count,
        delta_heading=-float(resets.turn_rad),
    )
    message.x, message.y, message.z = _to_ned(estimate.position_m)
    message.vx, message.vy, message.vz = _to_ned(estimate.velocity_m_s)
    *message.delta_xy, message.delta_z = _to_ned(resets.shift_m)
    message.xy_valid = message.z_valid = message.v_xy_valid = message.v_z_valid = estimate.valid
    if estimate.origin_deg:
        message.xy_global, (message.ref_lat, message.ref_lon) = True, map(float, estimate.origin_deg)
    return message


def estimate_from_px4(message: VehicleLocalPosition) -> Estimate:
    # `heading_good_for_control` is left out: it stays false until after take-off.
    valid = message.xy_valid and message.z_valid and message.v_xy_valid and message.v_z_valid
    located = message.xy_global and math.isfinite(message.ref_lat + message.ref_lon)
    return Estimate(
        position_m=_from_ned(message.x, message.y, message.z),
        velocity_m_s=_from_ned(message.vx, message.vy, message.vz),
        yaw_rad=_swap_yaw_and_heading(message.heading),
        valid=valid and not message.dead_reckoning,
        resets=Resets(
            horizontal_count=message.xy_reset_counter,
            vertical_count=message.z_reset_counter,
            heading_count=message.heading_reset_counter,
            shift_m=_from_ned(message.delta_xy[0], message.delta_xy[1], message.delta_z),
            turn_rad=-float(message.delta_heading),
        ),
        origin_deg=(message.ref_lat, message.ref_lon) if located else None,
    )


def attitude_to_px4(attitude: Attitude) -> VehicleAttitude:
    wxyz = euler2quat(attitude.roll_rad, -attitude.pitch_rad, _swap_yaw_and_heading(attitude.yaw_rad))
    return VehicleAttitude(q=[float(value) for value in wxyz])


def attitude_from_px4(message: VehicleAttitude) -> Attitude:
    roll_rad, nose_up_rad, heading_rad = quat2euler([float(value) for value in message.q])
    return Attitude(_swap_yaw_and_heading(heading_rad), -nose_up_rad, roll_rad)


def landed_to_px4(landed: bool) -> VehicleLandDetected:
    return VehicleLandDetected(ground_contact=landed, maybe_landed=landed, landed=landed)


def landed_from_px4(message: VehicleLandDetected) -> bool:
    return bool(message.landed)


def battery_to_px4(battery: Battery) -> BatteryStatus:
    return BatteryStatus(
        connected=True,
        voltage_v=float(battery.voltage_v),
        current_a=-1.0 if math.isnan(battery.current_a) else float(battery.current_a),
        capacity=0 if math.isnan(battery.capacity_ah) else min(round(1000 * battery.capacity_ah), _MOST_MAH),
        cell_count=battery.cells,
        remaining=float(battery.remaining),
        time_remaining_s=math.nan,
        temperature=math.nan,
        warning=battery.warning.value,
    )


def battery_from_px4(message: BatteryStatus) -> Battery:
    """PX4 marks an unknown voltage or capacity with 0, and an unknown current or charge with -1."""
    return Battery(
        voltage_v=message.voltage_v if message.connected and message.voltage_v > 0 else math.nan,
        current_a=message.current_a if message.connected and message.current_a >= 0 else math.nan,
        remaining=message.remaining if message.connected and 0 <= message.remaining <= 1 else math.nan,
        warning=BatteryWarning(min(message.warning, BatteryWarning.FAILED)),
        capacity_ah=message.capacity / 1000 if 0 < message.capacity < _MOST_MAH else math.nan,
        cells=message.cell_count,
    )
