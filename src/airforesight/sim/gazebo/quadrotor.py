"""Our five-camera quadrotor, with the link, sensor and motor names that PX4's `gz_x500` airframe looks for."""

import math
from typing import Any
from xml.etree.ElementTree import Element

from transforms3d.euler import mat2euler

from airforesight.energy.model import GRAVITY_M_S2
from airforesight.geometry.cameras import VIEWS
from airforesight.geometry.frames import Pose
from airforesight.sim.gazebo.sdf import element, named, system
from airforesight.sim.multirotor import MASS_KG
from airforesight.sim.simulator import CAMERA_HEIGHT_M, TICK_S, SimulatorSettings

NAME = "quadrotor"
TRUTH_TOPIC = "/truth"

_ARM_M, _PROPELLER_M = 0.175, 0.127
_ROTORS = (((1, -1), "ccw"), ((-1, 1), "ccw"), ((1, 1), "cw"), ((-1, -1), "cw"))
"""In PX4's order: forward and left of the centre, and the way of turning."""
_ROTOR_KG = 0.015
_HOVER_RAD_S, _FASTEST_RAD_S = 660.0, 1000.0
"""The airframe drives motors from 150 to 1000 rad/s, and expects to hover at 60% of that range."""
_NEAREST_M = 1.3 * (_ARM_M + _PROPELLER_M)
"""The cameras are at the centre, and must not see the airframe. Depth looks a tenth nearer than it is told."""


def camera_topic(view: str) -> str:
    """Under it are `image` and `depth_image`."""
    return f"/camera/{view}"


def quadrotor(start: Pose, settings: SimulatorSettings, visibility_m: float) -> Element:
    """Its origin is between its feet."""
    body = named(
        "link",
        "base_link",
        named("collision", "feet", geometry={"box": {"size": (0.35, 0.35, 2 * CAMERA_HEIGHT_M)}}),
        _visual("hub", {"box": {"size": (0.18, 0.14, 0.08)}}),
        *(_visual(f"arm_{side}", {"box": {"size": (0.5, 0.02, 0.02)}}, side * math.pi / 4) for side in (1, -1)),
        *_flight_sensors(),
        *(_camera(view, settings, visibility_m) for view in VIEWS),
        pose=(0, 0, CAMERA_HEIGHT_M, 0, 0, 0),
        inertial=_inertial(MASS_KG - 4 * _ROTOR_KG, 0.024, 0.042),
    )
    truth = system(
        "odometry-publisher",
        dimensions=3,
        odom_publish_frequency=1 / TICK_S,
        odom_topic=TRUTH_TOPIC,
        odom_covariance_topic=f"{TRUTH_TOPIC}_with_covariance",
    )
    rotors = (part for number in range(len(_ROTORS)) for part in _rotor(number))
    return named("model", NAME, body, *rotors, truth, pose=(*start.position_m[:2], 0, 0, 0, start.yaw_rad))


def _rotor(number: int) -> tuple[Element, ...]:
    (forward, left), turning = _ROTORS[number]
    link, joint = f"rotor_{number}", f"rotor_{number}_joint"
    return (
        named(
            "link",
            link,
            _visual("blades", {"box": {"size": (2 * _PROPELLER_M, 0.02, 0.004)}}),
            pose=(forward * _ARM_M, left * _ARM_M, CAMERA_HEIGHT_M + 0.04, 0, 0, 0),
            inertial=_inertial(_ROTOR_KG, 1.5e-5, 2.8e-5),
        ),
        element("joint", {"name": joint, "type": "revolute"}, parent="base_link", child=link, axis={"xyz": (0, 0, 1)}),
        system(
            "multicopter-motor-model",
            jointName=joint,
            linkName=link,
            turningDirection=turning,
            actuator_number=number,
            commandSubTopic="command/motor_speed",
            motorType="velocity",
            maxRotVelocity=_FASTEST_RAD_S,
            motorConstant=MASS_KG * GRAVITY_M_S2 / 4 / _HOVER_RAD_S**2,
            momentConstant=0.016,
            timeConstantUp=0.015,
            timeConstantDown=0.025,
            rotorDragCoefficient=1e-4,
            rollingMomentCoefficient=1e-6,
            rotorVelocitySlowdownSim=10,
        ),
    )


def _flight_sensors() -> tuple[Element, ...]:
    """PX4 takes a sensor that repeats its value for a failed one, so each has noise."""

    def noisy(tag: str, spread: float) -> Element:
        return element(tag, None, element("noise", {"type": "gaussian"}, stddev=spread))

    def on_each_axis(tag: str, spread: float) -> Element:
        return element(tag, None, *(noisy(axis, spread) for axis in "xyz"))

    imu = element("imu", None, on_each_axis("angular_velocity", 1e-3), on_each_axis("linear_acceleration", 7e-3))
    return (
        _sensor("imu", 250, imu),
        _sensor("magnetometer", 50, on_each_axis("magnetometer", 1e-4)),
        _sensor("air_pressure", 50, element("air_pressure", None, noisy("pressure", 2.0))),
        _sensor("navsat", 25),
    )


def _sensor(kind: str, rate_hz: float, *children: Element) -> Element:
    return element("sensor", {"name": f"{kind}_sensor", "type": kind}, *children, update_rate=rate_hz, always_on=True)


def _camera(view: str, settings: SimulatorSettings, visibility_m: float) -> Element:
    mount = settings.get_mount(view)
    return element(
        "sensor",
        {"name": view, "type": "rgbd_camera"},
        pose=(*mount.position_m, *mat2euler(mount.rotation)),
        topic=camera_topic(view),
        update_rate=1 / (settings.ticks_per_capture * TICK_S),
        camera={
            "horizontal_fov": math.pi / 2,
            "image": {"width": settings.colour_px, "height": settings.colour_px},
            "clip": {"near": _NEAREST_M, "far": visibility_m},
        },
    )


def _visual(name: str, geometry: dict[str, Any], yaw_rad: float = 0.0) -> Element:
    material = {"diffuse": (0.1, 0.1, 0.1, 1), "ambient": (0.1, 0.1, 0.1, 1)}
    pose = (0, 0, 0, 0, 0, yaw_rad)
    return named("visual", name, pose=pose, geometry=geometry, material=material)


def _inertial(mass_kg: float, across_kg_m2: float, upright_kg_m2: float) -> dict[str, Any]:
    return {"mass": mass_kg, "inertia": {"ixx": across_kg_m2, "iyy": across_kg_m2, "izz": upright_kg_m2}}
