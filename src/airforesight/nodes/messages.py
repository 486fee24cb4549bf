"""The core's types as ROS messages, and back.

rclpy does not check field types, and sends a NumPy scalar as garbage, so every number goes through `float`.
A stamp is a core's time plus `epoch_s`, which the node's timebase gives.
"""

from array import array
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs import msg as geometry_msgs
from nav_msgs import msg as nav_msgs
from sensor_msgs.msg import BatteryState, CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from airforesight import msg
from airforesight.engine.images import RawImage
from airforesight.flight.autopilot import UNKNOWN_BATTERY, Battery, BatteryWarning
from airforesight.flight.sensor_messages import seconds, vector
from airforesight.flight.signals import Order, Report, Waypoint
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Odometry, Pose
from airforesight.nodes.topics import BODY_FRAME, WORLD_FRAME
from airforesight.planning.trajectory import Trajectory
from airforesight.search.find import Find

if TYPE_CHECKING:
    from airforesight.energy.budget import Budget
    from airforesight.engine.design import Design
    from airforesight.engine.policy import Forecast

_XYZ = [PointField(name=name, offset=4 * axis, datatype=PointField.FLOAT32, count=1) for axis, name in enumerate("xyz")]
_POINT_BYTES = 12


def _split(time_s: float) -> dict[str, int]:
    whole, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return {"sec": whole, "nanosec": nanoseconds}


def header(time_s: float, frame: str = WORLD_FRAME) -> Header:
    return Header(stamp=Time(**_split(time_s)), frame_id=frame)


def fill(message: Any, values: Array) -> Any:
    message.x, message.y, message.z = map(float, values)
    return message


def point(position_m: Array) -> geometry_msgs.Point:
    return fill(geometry_msgs.Point(), position_m)


def quaternion(pose: Pose) -> geometry_msgs.Quaternion:
    w, x, y, z = map(float, pose.quaternion_wxyz)
    return geometry_msgs.Quaternion(w=w, x=x, y=y, z=z)


def pose_to_message(pose: Pose) -> geometry_msgs.Pose:
    return geometry_msgs.Pose(position=point(pose.position_m), orientation=quaternion(pose))


def odometry_to_message(odometry: Odometry, epoch_s: float) -> nav_msgs.Odometry:
    message = nav_msgs.Odometry(header=header(odometry.time_s + epoch_s), child_frame_id=BODY_FRAME)
    message.pose.pose = pose_to_message(odometry.pose)
    fill(message.twist.twist.linear, odometry.velocity_m_s @ odometry.pose.rotation)
    return message


def order_to_message(order: Order, stamp_s: float) -> msg.MissionState:
    return msg.MissionState(
        header=header(stamp_s),
        goal_id=order.goal_id,
        phase=order.phase.value,
        instruction=order.instruction,
        method=order.method.value,
        start_pose=pose_to_message(order.start),
    )


def find_to_message(goal_id: int, find: Find) -> msg.Find:
    png = array("B", find.png)
    return msg.Find(
        goal_id=goal_id, description=find.description, position=point(find.position_m), png=png, left=find.left
    )


def find_from_message(message: msg.Find) -> Find:
    return Find(message.description, vector(message.position), bytes(message.png), message.left)


def battery_to_message(battery: Battery, stamp_s: float) -> BatteryState:
    unknown = dict.fromkeys(("temperature", "charge", "capacity"), np.nan)
    return BatteryState(
        header=header(stamp_s, ""),
        voltage=float(battery.voltage_v),
        current=-float(battery.current_a),
        percentage=float(battery.remaining),
        design_capacity=float(battery.capacity_ah),
        cell_voltage=[np.nan] * battery.cells,
        present=battery is not UNKNOWN_BATTERY,
        **unknown,
    )


def battery_from_message(message: BatteryState) -> Battery:
    figures = message.voltage, -message.current, message.percentage
    return Battery(*figures, BatteryWarning.NONE, message.design_capacity, len(message.cell_voltage))


def budget_to_message(budget: "Budget", fuel_fraction: float, wind_m_s: Array, stamp_s: float) -> msg.Budget:
    names = "charge", "remaining_wh", "return_wh", "reserve_wh", "margin_wh", "range_m"
    return msg.Budget(
        header=header(stamp_s),
        fuel_fraction=float(fuel_fraction),
        wind=fill(geometry_msgs.Vector3(), wind_m_s),
        basis=budget.basis,
        **{name: float(getattr(budget, name)) for name in names},
    )


def report_to_message(report: Report[Any], stamp_s: float) -> msg.NodeReport:
    return msg.NodeReport(
        header=header(stamp_s, ""), goal_id=report.goal_id, state=report.state.value, detail=report.detail
    )


def report_from_message(message: msg.NodeReport, states: type[Enum]) -> Report[Any]:
    return Report(message.goal_id, states(message.state), message.detail)


def waypoint_to_message(waypoint: Waypoint, epoch_s: float) -> msg.Waypoint:
    return msg.Waypoint(
        header=header(waypoint.captured_s + epoch_s),
        goal_id=waypoint.goal_id,
        capture_pose=pose_to_message(waypoint.capture_pose),
        position=point(waypoint.position_m),
        stop_probability=float(waypoint.stop_probability),
        front_features=waypoint.front_features.tolist(),
    )


def forecast_to_message(forecast: "Forecast", stamped: Header, capture_pose: Pose, design: "Design") -> msg.Forecast:
    return msg.Forecast(
        header=stamped,
        capture_pose=pose_to_message(capture_pose.levelled()),
        cells=design.map_cells,
        cell_m=float(design.map_cell_m),
        classes=list(design.map_classes),
        current_map=_bytes(forecast.current_map),
        future_map=_bytes(forecast.future_map),
        trajectory=_bytes((255 * forecast.trajectory).round()),
    )


def _bytes(values: Array) -> "array[int]":
    return array("B", values.astype(np.uint8).tobytes())


def trajectory_to_message(trajectory: Trajectory, epoch_s: float) -> MultiDOFJointTrajectory:
    """It is stamped as the frames that it follows from, if that is known, and its points are timed from then."""
    start_s, points = min(float(trajectory.times_s[0]), trajectory.captured_s or np.inf), []
    for row, time_s in enumerate(trajectory.times_s.tolist()):
        transform, velocity, acceleration = geometry_msgs.Transform(), geometry_msgs.Twist(), geometry_msgs.Twist()
        fill(transform.translation, trajectory.positions_m[row])
        fill(velocity.linear, trajectory.velocities_m_s[row])
        fill(acceleration.linear, trajectory.accelerations_m_s2[row])
        half_rad = trajectory.yaws_rad[row] / 2
        transform.rotation.w, transform.rotation.z = float(np.cos(half_rad)), float(np.sin(half_rad))
        points.append(
            MultiDOFJointTrajectoryPoint(
                transforms=[transform],
                velocities=[velocity],
                accelerations=[acceleration],
                time_from_start=Duration(**_split(time_s - start_s)),
            )
        )
    return MultiDOFJointTrajectory(header=header(start_s + epoch_s), joint_names=[BODY_FRAME], points=points)


def trajectory_from_message(message: MultiDOFJointTrajectory, epoch_s: float) -> Trajectory | None:
    """None if a point lacks its pose or its feed-forward."""
    points = message.points
    if not points or not all(each.transforms and each.velocities and each.accelerations for each in points):
        return None
    return Trajectory(
        seconds(message.header.stamp) - epoch_s + np.array([seconds(each.time_from_start) for each in points]),
        np.array([vector(each.transforms[0].translation) for each in points]),
        np.array([vector(each.velocities[0].linear) for each in points]),
        np.array([vector(each.accelerations[0].linear) for each in points]),
        2 * np.array([np.arctan2(each.transforms[0].rotation.z, each.transforms[0].rotation.w) for each in points]),
        seconds(message.header.stamp) - epoch_s,
    )


def path_of(trajectory: MultiDOFJointTrajectory) -> nav_msgs.Path:
    """For display."""
    poses = (
        geometry_msgs.Pose(
            position=point(vector(each.transforms[0].translation)), orientation=each.transforms[0].rotation
        )
        for each in trajectory.points
    )
    stamped = [geometry_msgs.PoseStamped(header=trajectory.header, pose=pose) for pose in poses]
    return nav_msgs.Path(header=trajectory.header, poses=stamped)


def points_to_message(points_m: Array, stamp_s: float) -> PointCloud2:
    data = array("B", points_m.astype("<f4").tobytes())
    return PointCloud2(
        header=header(stamp_s),
        height=1,
        width=len(points_m),
        fields=_XYZ,
        point_step=_POINT_BYTES,
        row_step=len(data),
        data=data,
        is_dense=True,
    )


def points_from_message(message: PointCloud2) -> Array | None:
    """None unless it is laid out as ours are."""
    if message.fields != _XYZ or len(message.data) != _POINT_BYTES * message.width * message.height:
        return None
    return np.frombuffer(message.data, "<f4").reshape(-1, 3).astype(float)


def polygon_to_message(corners_m: Array, stamp_s: float) -> geometry_msgs.PolygonStamped:
    points = [geometry_msgs.Point32(x=float(east_m), y=float(north_m)) for east_m, north_m in corners_m]
    return geometry_msgs.PolygonStamped(header=header(stamp_s), polygon=geometry_msgs.Polygon(points=points))


def polygon_from_message(message: geometry_msgs.PolygonStamped) -> Array:
    """Returns the (n, 2) corners."""
    return np.array([(corner.x, corner.y) for corner in message.polygon.points], float).reshape(-1, 2)


def image_to_message(image: RawImage, stamped: Header) -> Image:
    data = array("B")
    data.frombytes(image.data)
    return Image(
        header=stamped, width=image.width, height=image.height, step=image.step, encoding=image.encoding, data=data
    )


def camera_to_message(camera: Pinhole, stamped: Header) -> CameraInfo:
    return CameraInfo(
        header=stamped,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
    )
