"""Converts track updates to ROS messages and back."""

from array import array

import numpy as np

from airforesight import msg
from airforesight.datatypes.tracks import SceneLabel, Track, TrackStatus, TrackUpdate
from airforesight.flight.sensor_messages import seconds, vector
from airforesight.nodes.messages import header, point


def track_update_to_message(update: TrackUpdate, epoch_s: float) -> msg.TrackUpdate:
    tracks = [
        msg.Track(
            id=track.id,
            query=track.query,
            status=track.status.value,
            position=point(track.position_m),
            size_m=float(track.size_m),
            probability=float(track.probability),
            priority=float(track.priority),
            age_s=float(update.captured_s - track.last_seen_s),
            last_viewpoint=point(track.last_viewpoint_m),
            png=array("B", track.png),
        )
        for track in update.tracks
    ]
    return msg.TrackUpdate(
        header=header(update.captured_s + epoch_s),
        goal_id=update.goal_id,
        viewpoint=point(update.viewpoint_m),
        tracks=tracks,
        scanned=array("f", update.scanned_m.astype(np.float32).tobytes()),
        scene_positions=[point(scene.position_m) for scene in update.scene_labels],
        scene_labels=[scene.label for scene in update.scene_labels],
    )


def track_update_from_message(message: msg.TrackUpdate, epoch_s: float) -> TrackUpdate:
    captured_s = seconds(message.header.stamp) - epoch_s
    tracks = tuple(
        Track(
            id=track.id,
            query=track.query,
            status=TrackStatus(track.status),
            position_m=vector(track.position),
            size_m=track.size_m,
            probability=track.probability,
            priority=track.priority,
            last_seen_s=captured_s - track.age_s,
            last_viewpoint_m=vector(track.last_viewpoint),
            png=bytes(track.png),
        )
        for track in message.tracks
    )
    scanned_m = np.array(message.scanned, float).reshape(-1, 3)
    labels = tuple(map(SceneLabel, map(vector, message.scene_positions), message.scene_labels))
    return TrackUpdate(message.goal_id, captured_s, vector(message.viewpoint), tracks, scanned_m, labels)
