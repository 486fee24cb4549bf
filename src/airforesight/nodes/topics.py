"""Every topic between the nodes. All but the diagnostics and the drivers' TF are relative to the namespace."""

from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PolygonStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Bool, Float64, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import MultiDOFJointTrajectory

from airforesight.geometry.cameras import VIEWS
from airforesight.msg import Budget, Find, Forecast, MissionState, NodeReport, TrackUpdate, Waypoint

NAVIGATE, PAUSE, RESUME = "navigate", "pause", "resume"
WORLD_FRAME, BODY_FRAME = "map", "base_link"

_NEWEST = QoSProfile(depth=1)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A best-effort reader matches any driver, reliable or not.
_SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_STREAM = QoSProfile(depth=20)


class Topic(NamedTuple):
    name: str
    type: type
    qos: QoSProfile = _NEWEST


ORDER = Topic("mission/state", MissionState)
RESULT = Topic("mission/result", NodeReport, _STREAM)
PROPOSED_WAYPOINT = Topic("navigator/waypoint", Waypoint, _STREAM)
DECISION_GROUND = Topic("navigator/ground", PointStamped, _STREAM)
CHOSEN_WAYPOINT = Topic("mission/waypoint", Waypoint)
SEARCH_WAYPOINT = Topic("search/waypoint", Waypoint)
HOMEWARD_WAYPOINT = Topic("fuel_monitor/waypoint", Waypoint)
BUDGET = Topic("fuel_monitor/budget", Budget)
TRACKS = Topic("perception/tracks", TrackUpdate, _STREAM)
FINDS = Topic("search/finds", Find, _STREAM)
BELIEF = Topic("search/belief", Image)
CODED = Topic("search/coded", Image, _SENSOR)
FORECAST = Topic("navigator/forecast", Forecast)
IMAGINED = Topic("navigator/maps/current", Image), Topic("navigator/maps/future", Image)
BACKEND = Topic("navigator/backend", String, _LATCHED)
TRAJECTORY = Topic("path_decoder/trajectory", MultiDOFJointTrajectory)
PATH = Topic("path_decoder/path", Path)
GROUND_HEIGHT = Topic("path_decoder/ground_height", Float64)
SPEED_LIMIT = Topic("path_decoder/speed_limit", Float64)
FENCE = Topic("offboard/fence", PolygonStamped)
ODOMETRY = Topic("offboard/odometry", Odometry, _STREAM)
LANDED = Topic("offboard/landed", Bool)
BATTERY = Topic("offboard/battery", BatteryState)
HEADING_CORRECTION = Topic("offboard/heading_correction", Float64)
LATENCY = Topic("offboard/latency", Float64, _STREAM)
OBSTACLES = Topic("proximity/obstacles", PointCloud2)
ABOUT = Topic("recorder/about", String, _LATCHED)
RECORDING = Topic("recorder/path", String, _LATCHED)
TF = Topic("tf", TFMessage, _STREAM)
TF_STATIC = Topic("tf_static", TFMessage, _LATCHED)
DRIVER_TF_STATIC = Topic("/tf_static", TFMessage, QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL))
"""Where camera drivers publish, in any namespace. The depth leaves room for every publisher's latched message."""
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, _STREAM)
CLOCK = Topic("clock", Clock)
TRUTH = Topic("simulator/truth", Odometry, _STREAM)
COLLIDED = Topic("simulator/collided", Bool, _LATCHED)


def report(node: str) -> Topic:
    return Topic(f"{node}/report", NodeReport)


def image(view: str, kind: str) -> Topic:
    """`kind` is `image_raw` or `depth`."""
    return Topic(f"camera/{view}/{kind}", Image, _SENSOR)


def compressed_image(view: str) -> Topic:
    return Topic(f"camera/{view}/image_raw/compressed", CompressedImage, _SENSOR)


def camera_info(view: str) -> Topic:
    return Topic(f"camera/{view}/camera_info", CameraInfo, _SENSOR)


def labels(view: str) -> Topic:
    return Topic(f"simulator/labels/{view}", Image, _SENSOR)


def seen(view: str) -> tuple[Topic, Topic]:
    """A view as the model saw it, and its camera."""
    return Topic(f"navigator/views/{view}/image_raw", Image), Topic(f"navigator/views/{view}/camera_info", CameraInfo)


RECORDED = (
    ODOMETRY,
    ORDER,
    RESULT,
    ABOUT,
    BACKEND,
    BATTERY,
    BELIEF,
    BUDGET,
    CHOSEN_WAYPOINT,
    COLLIDED,
    DECISION_GROUND,
    DIAGNOSTICS,
    FINDS,
    LANDED,
    LATENCY,
    PATH,
    PROPOSED_WAYPOINT,
    TF,
    TF_STATIC,
    TRACKS,
    TRUTH,
    *IMAGINED,
    *map(report, ("offboard", "navigator", "path_decoder", "proximity", "fuel_monitor", "search", "perception")),
    *(topic for view in VIEWS for topic in seen(view)),
)
