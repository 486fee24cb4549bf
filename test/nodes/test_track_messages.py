import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from airforesight import msg
from airforesight.datatypes.tracks import SceneLabel, Track, TrackStatus, TrackUpdate
from airforesight.nodes.track_messages import track_update_from_message, track_update_to_message


def test_track_update_survives_serialization():
    track = Track(3, "red car", TrackStatus.CONFIRMED, np.array([1.0, 2, 3]), 4.5, 0.75, 1.0, 8.5, np.ones(3), b"\0png")
    update = TrackUpdate(7, 10.0, np.array([4.0, 5, 6]), (track,), np.eye(3)[:2], (SceneLabel(np.ones(3), "lawn"),))
    message = deserialize_message(serialize_message(track_update_to_message(update, 1000.0)), msg.TrackUpdate)
    actual = track_update_from_message(message, 1000.0)
    (actual_track,), ((label_position_m, label),) = actual.tracks, actual.scene_labels
    assert (actual.goal_id, actual.captured_s, label, label_position_m.tolist()) == (7, 10, "lawn", [1, 1, 1])
    assert (actual.viewpoint_m.tolist(), actual.scanned_m.tolist()) == ([4, 5, 6], update.scanned_m.tolist())
    for name, expected in vars(track).items():
        assert getattr(actual_track, name) == pytest.approx(expected), name
