"""Bags that are written here, of a straight flight east at 5 m/s through a simulated town."""

from functools import cache

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from airforesight.cli.main import main
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.frames import Pose
from airforesight.learning.data.recording import Recording
from airforesight.sim.suites import target_episode

CAMERA, SECONDS = Pinhole.square(64), 7
TOLD = ["--instruction", "Find the purple truck, straight ahead.", "--target", "purple truck"]
STORE = get_typestore(Stores.ROS2_JAZZY)
PX4 = "px4_msgs/msg/VehicleOdometry"
STORE.register(get_types_from_msg("uint8 pose_frame\nfloat32[3] position\nfloat32[4] q\nfloat32[3] velocity", PX4))


def make(kind, *fields):
    package, _, name = kind.partition("/")
    return STORE.types[f"{package}/msg/{name}"](*fields)


@cache
def scene():
    return target_episode(284).world.scene


def views_at(east_m):
    return scene().render_rig(CAMERA, Pose(np.array([east_m, 0, 65.0]), np.eye(3)))


def messages_at(tick, *, compressed=False, depth=True, px4=False, focal_px=CAMERA.fx, damaged_tick=None):
    east_m, zero = tick / 2, make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    header = make("std_msgs/Header", make("builtin_interfaces/Time", 1000 + tick // 10, tick % 10 * 10**8), "")
    if px4:
        fields = ([0, east_m, -65], [0.5**0.5, 0, 0, 0.5**0.5], [0, 5, 0])
        yield "/fmu/out/vehicle_odometry", STORE.types[PX4](1, *(np.array(each, np.float32) for each in fields))
    else:
        place = make("geometry_msgs/Point", east_m, 0.0, 65.0), make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        pose = make("geometry_msgs/PoseWithCovariance", make("geometry_msgs/Pose", *place), np.zeros(36))
        twist = make("geometry_msgs/TwistWithCovariance", make("geometry_msgs/Twist", zero, zero), np.zeros(36))
        yield "/uav/offboard/odometry", make("nav_msgs/Odometry", header, "", pose, twist)
    views, k = views_at(east_m), np.array([focal_px, 0, CAMERA.cx, 0, focal_px, CAMERA.cy, 0, 0, 1])
    whole = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    for view, rgb, depth_m in zip(VIEWS, views.rgb, views.depth_m, strict=True) if tick % 2 == 0 else ():
        topic, bgr = f"/uav/camera/{view}", rgb[..., ::-1]
        lens = ("", np.zeros(0), k, np.zeros(9), np.zeros(12), 0, 0, whole)
        yield f"{topic}/camera_info", make("sensor_msgs/CameraInfo", header, 64, 64, *lens)
        if compressed:
            png = cv2.imencode(".png", bgr)[1].ravel()[: 40 if tick == damaged_tick else None]
            yield f"{topic}/image_raw/compressed", make("sensor_msgs/CompressedImage", header, "png", png)
        else:
            yield f"{topic}/image_raw", make("sensor_msgs/Image", header, 64, 64, "bgr8", 0, 192, bgr.ravel())
        if depth:
            yield (
                f"{topic}/depth",
                make("sensor_msgs/Image", header, 64, 64, "32FC1", 0, 256, depth_m.view("u1").ravel()),
            )


def record(path, storage=StoragePlugin.MCAP, without="?", **options):
    with Writer(path, version=9, storage_plugin=storage) as writer:
        connections = {}
        for tick in range(10 * SECONDS + 1):
            for topic, message in messages_at(tick, **options):
                if without not in topic:
                    kind = message.__msgtype__
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
                    writer.write(connections[topic], (10_000 + tick) * 10**8, STORE.serialize_cdr(message, kind))
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"storage": StoragePlugin.SQLITE3}, {"compressed": True, "px4": True}],
    ids=["mcap", "sqlite", "px4"],
)
def test_a_bag_becomes_an_episode_with_each_frame_at_its_pose(ask, tmp_path, options):
    answer = ask("convert", record(tmp_path / "flight 1", **options), *TOLD, "--out", tmp_path / "data")
    recording = Recording.open(tmp_path / "data/flights/flight 1")
    assert answer["frames"] == len(recording.frames) == 8
    assert [recording.poses[frame].position_m[0] for frame in recording.frames] == pytest.approx(range(0, 36, 5))
    assert (np.diff(recording.route_from(0)[:, 0]) >= 0).all()
    assert recording.target_m == pytest.approx([35, 0, 65])
    assert recording.poses[recording.frames[3]].rotation == pytest.approx(np.eye(3), abs=1e-6)
    truth = views_at(15.0)
    assert np.array(recording.colours(recording.frames[3]))[:, 1::4, 1::4] == pytest.approx(truth.rgb, abs=1)
    assert recording.depths(recording.frames[3])[4][130, 130] == pytest.approx(truth.depth_m[4, 32, 32], abs=0.3)


def test_a_damaged_image_costs_its_set_and_is_counted(ask, tmp_path):
    bag = record(tmp_path / "flight", compressed=True, damaged_tick=0)
    answer = ask("convert", bag, *TOLD, "--out", tmp_path / "data")
    assert (answer["dropped_sets"], answer["frames"] > 1) == (1, True)


def test_a_bag_of_one_narrow_camera_is_framed_in_grey(ask, tmp_path):
    bag = record(tmp_path / "flight", without="rear", focal_px=2 * CAMERA.fx)
    ask("convert", bag, *TOLD, "--cameras", "Front", "--out", tmp_path / "data")
    recording = Recording.open(tmp_path / "data/flights/flight")
    front, *others = recording.colours(recording.frames[0])
    assert (np.unique(others).tolist(), np.unique(front[:60]).tolist()) == ([128], [128])
    assert front[64:192, 64:192].mean() == pytest.approx(views_at(0.0).rgb[0].mean(), abs=2)


def test_bag_to_dataset_to_training(ask, capfd, tiny_labellers, tmp_path):
    ask("convert", record(tmp_path / "flight"), *TOLD, "--out", tmp_path / "data")
    train = ["train", "--encoders", "nano", "--data", tmp_path / "data", "--out", tmp_path / "model", "--workers", 1]
    train += ["--set", "batch=4", "--set", "tune_image_encoder=true"]
    assert main(list(map(str, train))) == 2
    assert "airforesight annotate" in capfd.readouterr().err
    ask("annotate", "--data", tmp_path / "data", *tiny_labellers)
    assert ask(*train)["provenance"]["stage_2"]["final_losses"]["current_map"] > 0
    assert '"domain": "recorded flights"' in (tmp_path / "model/model.json").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"without": "rear/image_raw"}, "no camera/rear/image_raw"),
        ({"without": "odometry"}, "vehicle's pose"),
        ({"focal_px": 0.0}, "no calibration"),
    ],
)
def test_a_bag_that_cannot_be_used_says_why_and_leaves_nothing(capfd, tmp_path, options, cause):
    assert main(["convert", str(record(tmp_path / "bag", **options)), *TOLD, "--out", str(tmp_path / "data")]) == 2
    assert cause in capfd.readouterr().err
    assert list((tmp_path / "data/flights").iterdir()) == []


def test_truncated_bag_is_converted_as_far_as_it_is_intact(ask, tmp_path):
    path = record(tmp_path / "flight", depth=False) / "flight.mcap"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    result = ask("convert", path.parent, *TOLD, "--out", tmp_path / "data")
    loss_warning, target_warning = result["warnings"]
    assert (result["frames"], "is truncated" in loss_warning, "last intact pose" in target_warning) == (6, True, True)


def test_an_unreadable_bag_is_skipped_and_an_episode_is_never_overwritten(ask, tmp_path):
    good, bad = record(tmp_path / "good", depth=False), record(tmp_path / "bad")
    (bad / "bad.mcap").write_bytes((bad / "bad.mcap").read_bytes()[50_000:])
    answer = ask("convert", bad, good, good, *TOLD, "--out", tmp_path / "data")
    assert answer["episodes"] == 1
    assert "not a readable ROS 2 bag" in answer["skipped"][str(bad)]
    assert "exists" in answer["skipped"][str(good)]
