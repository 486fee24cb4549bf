"""Latitude and longitude as local metres."""

import numpy as np

from airforesight.geometry.frames import Array

RADIUS_M = 6_371_000.0
"""PX4's local frame is an azimuthal equidistant projection of this sphere, so a finer model would disagree with it."""


def east_north_m(places_deg: Array, origin_deg: tuple[float, float]) -> Array:
    """`places_deg` has a latitude and a longitude in each row."""
    origin_rad = np.radians(origin_deg[0])
    latitude_rad, apart_rad = np.radians(places_deg[:, 0]), np.radians(places_deg[:, 1] - origin_deg[1])
    toward_origin = np.cos(latitude_rad) * np.cos(apart_rad)
    east = np.cos(latitude_rad) * np.sin(apart_rad)
    north = np.cos(origin_rad) * np.sin(latitude_rad) - np.sin(origin_rad) * toward_origin
    up = np.sin(origin_rad) * np.sin(latitude_rad) + np.cos(origin_rad) * toward_origin
    arc_rad = np.arctan2(np.hypot(east, north), up)
    return np.asarray(RADIUS_M * np.column_stack([east, north]) / np.sinc(arc_rad / np.pi)[:, None])


def east_north_to_lat_lon_deg(east_north_m: Array, origin_deg: tuple[float, float]) -> Array:
    """Inverts `east_north_m`: rows of (east, north) become rows of (latitude, longitude), with longitude in ±180°."""
    origin_rad = np.radians(origin_deg[0])
    offsets_rad = np.asarray(east_north_m, float) / RADIUS_M
    arc_rad = np.hypot(offsets_rad[:, 0], offsets_rad[:, 1])
    east, north = (offsets_rad * np.sinc(arc_rad / np.pi)[:, None]).T
    polar = np.sin(origin_rad) * np.cos(arc_rad) + np.cos(origin_rad) * north
    equatorial = np.cos(origin_rad) * np.cos(arc_rad) - np.sin(origin_rad) * north
    latitude_deg = np.degrees(np.arctan2(polar, np.hypot(east, equatorial)))
    longitude_deg = origin_deg[1] + np.degrees(np.arctan2(east, equatorial))
    return np.column_stack([latitude_deg, (longitude_deg + 180) % 360 - 180])
