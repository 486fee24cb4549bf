"""Writes one synthetic park as a point cloud or an OpenDroneMap project, in any coordinate system."""

import laspy
import numpy as np
import rasterio
from pyproj import CRS, Transformer

from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg

PARK_ORIGIN_DEG = (46.84, -95.9)
"""Near the edge of UTM zone 15, where grid north is 2 degrees off true north."""
PARK_ALTITUDE_M, PARK_SLOPE, PARK_HALF_WIDTH_M = 300.0, 0.05, 20.0
CAR_M, CAR_HEIGHT_M, CAR_RGB = (14.0, 12.0), 1.5, (200, 20, 30)
ROOF_M, ROOF_HEIGHT_M = (-10.0, 10.0), 6.0
HOLE_M = (-10.0, -10.0)
LAWN_RGB = (70, 130, 60)
_NODATA = -9999.0


def sample_park(positions_m):
    """Returns the altitude, the color and the validity at each (east, north) from `PARK_ORIGIN_DEG`."""
    is_car = (np.abs(positions_m - CAR_M) < (2.2, 1.0)).all(axis=1)
    is_roof = (np.abs(positions_m - ROOF_M) < 6).all(axis=1)
    altitudes_m = PARK_ALTITUDE_M + PARK_SLOPE * positions_m[:, 0] + CAR_HEIGHT_M * is_car + ROOF_HEIGHT_M * is_roof
    rgb = np.select([is_car[:, None], is_roof[:, None]], [CAR_RGB, (120, 120, 120)], LAWN_RGB)
    is_valid = (np.linalg.norm(positions_m - HOLE_M, axis=1) > 3) & (np.abs(positions_m) < PARK_HALF_WIDTH_M).all(
        axis=1
    )
    return altitudes_m, rgb, is_valid


def project_park(positions_m, crs):
    latitude, longitude = east_north_to_lat_lon_deg(positions_m, PARK_ORIGIN_DEG).T
    return Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(longitude, latitude)


def write_point_cloud(
    path, crs="EPSG:32615", *, unit_m=1.0, color_scale=257, point_count=60_000, strays_m=(), has_crs=True
):
    """`unit_m` is the unit of heights. `color_scale` is 1 for 8 bits, or None for a format without color.

    `strays_m` holds the east, north and altitude of extra points.
    """
    positions_m = np.random.default_rng(0).uniform(-PARK_HALF_WIDTH_M, PARK_HALF_WIDTH_M, (point_count, 2))
    altitudes_m, rgb, is_valid = sample_park(positions_m)
    points_m = np.vstack([np.reshape(strays_m, (-1, 3)), np.column_stack([positions_m, altitudes_m])[is_valid]])
    header = laspy.LasHeader(version="1.4", point_format=6 if color_scale is None else 7)
    header.scales = np.array([1e-8, 1e-8, 1e-3] if CRS(crs).is_geographic else [1e-3] * 3)
    header.offsets = np.append(project_park(np.zeros((1, 2)), crs), 0)
    if has_crs:
        header.add_crs(CRS(crs))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y = project_park(points_m[:, :2], crs)
    cloud.z = points_m[:, 2] / unit_m
    if color_scale is not None:
        cloud.red, cloud.green, cloud.blue = (
            np.vstack([np.full((len(strays_m), 3), 255), rgb[is_valid]]).T * color_scale
        )
    cloud.write(path)
    return path


def write_odm_project(directory, crs="EPSG:32615", *, unit_m=1.0, dtype="uint8", has_alpha=True, has_crs=True):
    """Without alpha, missing pixels have the nodata value 0. The surface model has half the resolution."""
    for name, size_px in (("odm_orthophoto/odm_orthophoto.tif", 400), ("odm_dem/dsm.tif", 200)):
        (west, east), (south, north) = project_park(1.2 * PARK_HALF_WIDTH_M * np.array([[-1, -1], [1, 1]]), crs)
        transform = rasterio.Affine((east - west) / size_px, 0, west, 0, (south - north) / size_px, north)
        rows, columns = np.indices((size_px, size_px)).reshape(2, -1) + 0.5
        to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        longitude, latitude = to_degrees.transform(west + columns * transform.a, north + rows * transform.e)
        altitudes_m, rgb, is_valid = sample_park(east_north_m(np.column_stack([latitude, longitude]), PARK_ORIGIN_DEG))
        if "dsm" in name:
            bands, options = np.where(is_valid, altitudes_m / unit_m, _NODATA)[None].astype("f4"), {"nodata": _NODATA}
        else:
            bands = np.vstack([rgb.T, np.full(len(rgb), 255)])[: 3 + has_alpha] * is_valid
            bands = (bands * (np.iinfo(dtype).max // 255)).astype(dtype)
            options = {"photometric": "RGB"} | ({"alpha": "YES"} if has_alpha else {"nodata": 0})
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        options |= {"crs": crs if has_crs else None, "transform": transform, "dtype": bands.dtype}
        with rasterio.open(path, "w", "GTiff", size_px, size_px, len(bands), **options) as dataset:
            dataset.write(bands.reshape(-1, size_px, size_px))
    return directory
