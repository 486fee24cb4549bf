"""Sites, loaded from one synthetic park in each supported format."""

import math
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import rasterio

from airforesight.errors import InputError
from airforesight.evaluation.picture import draw_flight
from airforesight.flight.autopilot import SILENCE
from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg
from airforesight.geometry.polygons import check_polygon
from airforesight.recording.about import About
from airforesight.review.page import of_flight
from airforesight.sim.episodes import build_episode
from airforesight.sim.simulator import Simulator, SimulatorSettings, is_collision
from airforesight.sim.sites import loader
from airforesight.sim.sites.episode import site_episode
from airforesight.sim.sites.surface import SurveyRaster, build_surface
from airforesight.sim.world import LABELS
from support import surveys
from support.surveys import write_odm_project, write_point_cloud

FOOT_M = 0.3048
UTM_IN_FEET = "+proj=utm +zone=15 +datum=WGS84 +units=ft"
STRAYS_M = [(0, 0, 330), (5, -5, 250), (9000, 0, 300), (3, 3, 5000)]
WRITERS = {
    "laz_with_strays": lambda directory: write_point_cloud(directory / "a.laz", strays_m=STRAYS_M),
    "las_8_bit_feet": lambda directory: write_point_cloud(
        directory / "A.LAS", UTM_IN_FEET, unit_m=FOOT_M, color_scale=1
    ),
    "las_vertical_feet": lambda directory: write_point_cloud(directory / "a.las", "EPSG:26915+8228", unit_m=FOOT_M),
    "las_geographic": lambda directory: write_point_cloud(directory / "a.las", "EPSG:4326"),
    "odm_project": write_odm_project,
    "tif_16_bit_geographic": lambda directory: (
        write_odm_project(directory, "EPSG:4326", dtype="uint16") / "odm_orthophoto/odm_orthophoto.tif"
    ),
    "tif_nodata_feet": lambda directory: write_odm_project(directory, UTM_IN_FEET, unit_m=FOOT_M, has_alpha=False),
}


@pytest.fixture
def park_path(tmp_path):
    return write_point_cloud(tmp_path / "park.las")


def to_world_m(episode, park_m):
    return east_north_m(east_north_to_lat_lon_deg(np.array([park_m]), surveys.PARK_ORIGIN_DEG), episode.origin_deg)[0]


def to_park_m(lat_lon_deg):
    return east_north_m(np.array([lat_lon_deg]), surveys.PARK_ORIGIN_DEG)[0]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_true_positions_altitudes_and_colors(name, tmp_path):
    episode = site_episode(WRITERS[name](tmp_path), 0)
    view = episode.world.survey(np.zeros(2), 60, 600)
    row, column = np.argwhere(np.abs(view.rgb - np.array(surveys.CAR_RGB)).max(axis=2) < 40).mean(axis=0)
    car_deg = episode.to_lat_lon_deg(np.array([column - 299.5, 299.5 - row]) / 10)
    assert to_park_m(car_deg) == pytest.approx(surveys.CAR_M, abs=0.15)

    for park_m, height_m in ((surveys.CAR_M, 1.5), (surveys.ROOF_M, 6), (surveys.HOLE_M, 0), ((0, 0), 0), ((5, -5), 0)):
        altitude_m = episode.origin_altitude_m + episode.world.height_m(*to_world_m(episode, park_m), 0.5)
        assert altitude_m == pytest.approx(
            surveys.PARK_ALTITUDE_M + surveys.PARK_SLOPE * park_m[0] + height_m, abs=0.15
        )
    hole = episode.world.survey(to_world_m(episode, surveys.HOLE_M), 8, 32)
    assert np.abs(hole.rgb - np.array(surveys.LAWN_RGB)).max() <= 3


def test_only_gentle_contact_with_the_ground_is_harmless(park_path):
    episode = site_episode(park_path, 0)

    def collides_at(park_m, speed_m_s, clearance_m=0.0):
        x_m, y_m = to_world_m(episode, park_m)
        return is_collision(
            episode.world, np.array([x_m, y_m, episode.world.height_m(x_m, y_m) + clearance_m]), speed_m_s
        )

    assert not any(collides_at(park_m, 0.7) for park_m in ((17, -10), (-17, -2), (30, 0), (450, 0)))
    assert all(collides_at(park_m, 0.7) for park_m in (surveys.CAR_M, surveys.ROOF_M))
    assert collides_at((17, -10), 3.0)
    assert not collides_at(surveys.ROOF_M, 8.0, clearance_m=0.5)
    instances = episode.world.survey(to_world_m(episode, surveys.ROOF_M), 20, 20).instances
    assert [LABELS[label] for label in episode.world.labels[instances[10, [0, 10]]]] == ["ground", "building"]


def test_ground_levels_off_beyond_the_survey_without_a_cliff(park_path):
    world = site_episode(park_path, 0).world
    heights_m = np.array([world.height_m(x_m, -3.0) for x_m in np.arange(-100, 100, 0.5)])
    assert np.abs(np.diff(heights_m)).max() < 0.1
    assert (heights_m[0], heights_m[-1], np.ptp(heights_m) > 1.8) == (0, 0, True)


def test_hilltop_is_ground():
    distances_m = np.hypot(*np.indices((200, 200)) - 100.0) * 0.5
    altitudes_m = (8 * np.exp(-((distances_m / 18) ** 2))).astype(np.float32)
    raster = SurveyRaster(np.zeros((200, 200, 3), np.uint8), np.ones((200, 200), bool), altitudes_m, 0.5, (0.0, 0.0))
    assert not build_surface(raster).is_obstacle.any()


def test_starts_are_on_open_surveyed_ground_inside_the_area(park_path):
    episodes = [site_episode(park_path, seed) for seed in range(20)]
    for episode in episodes:
        park_m = to_park_m(episode.to_lat_lon_deg(episode.start.position_m))
        assert np.abs(park_m).max() < 16
        assert min(math.dist(park_m, surveys.HOLE_M) - 3, np.abs(park_m - surveys.ROOF_M).max() - 6) > 3
        check_polygon(episode.area_m, 500)
        corners_m = np.reshape(episode.area_m, (-1, 2)).astype(np.float32)
        assert cv2.pointPolygonTest(corners_m, (0, 0), False) > 0
        assert cv2.contourArea(corners_m) == pytest.approx(1600, rel=0.05)
    assert len({episode.start.yaw_rad for episode in episodes}) == 20
    assert np.array_equal(site_episode(park_path, 3).start.position_m, episodes[3].start.position_m)


def test_emulator_rests_at_the_start_and_reports_its_true_coordinates(park_path):
    settings = SimulatorSettings(site=str(park_path), suite="search", image_px=32)
    simulator = Simulator(episode := build_episode(settings), settings)
    estimate = [simulator.tick(SILENCE, 0.02 * tick) for tick in range(10)][-1].estimate
    park_m = to_park_m(estimate.origin_deg)
    assert to_world_m(episode, park_m) == pytest.approx(simulator.truth.pose.position_m[:2], abs=0.01)
    assert (simulator.collided, episode.target_m, episode.instruction) == (False, None, None)
    assert dict(simulator.capture())["down"].depth_m == pytest.approx(0.2, abs=0.03)


def test_cache_is_reused_and_rebuilt_when_damaged_or_stale(park_path, tmp_path):
    loader._load_files.cache_clear()
    expected = loader.load_site(park_path)
    assert loader.load_site(park_path) is expected
    script = "import sys; from airforesight.sim.episodes import site_episode; site_episode(sys.argv[1], 0); "
    script += "assert not {'laspy', 'rasterio', 'pyproj'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, park_path], check=True)

    (cache_path,) = (tmp_path / "cache").rglob("*.npz")
    for content in (cache_path.read_bytes(), cache_path.read_bytes()[:5000]):
        cache_path.write_bytes(content)
        loader._load_files.cache_clear()
        for name, value in vars(loader.load_site(park_path).surface).items():
            assert np.array_equal(value, getattr(expected.surface, name))
    write_point_cloud(park_path, unit_m=0.5)
    assert loader.load_site(park_path).surface.origin_altitude_m == pytest.approx(600, abs=2)


def test_plot_and_report_need_no_target_and_the_report_outlives_the_site(park_path):
    episode = site_episode(park_path, 0)
    track_m = episode.start.position_m + np.linspace((0, 0, 0), (10, 5, 12), 20)
    assert draw_flight(track_m, ["a caption"], episode, episode.start).startswith(b"\x89PNG")
    about = About.model_construct(vehicle="sim", parameters={"simulator": {"site": str(park_path), "seed": 0}})
    assert '"target": null' in of_flight(about, [], live=False)
    park_path.unlink()
    assert '"backdrop": null' in of_flight(about, [], live=False)


def rewrite(path, edit):
    path.write_bytes(edit(path.read_bytes()))
    return path


def set_point_count(path, point_count):
    return rewrite(path, lambda content: content[:247] + struct.pack("<Q", point_count) + content[255:])


def corrupt_record_count(path):
    return rewrite(path, lambda content: content[:103] + b"\x7f" + content[104:])


def edit_project(directory, name, edit):
    edit(write_odm_project(directory) / name)
    return directory


def move_raster(path, scale=1.0, east_m=0.0):
    with rasterio.open(path, "r+") as dataset:
        a, _, west, _, e, north = tuple(dataset.transform)[:6]
        dataset.transform = rasterio.Affine(a * scale, 0, west + east_m, 0, e * scale, north)


def truncate(path):
    return rewrite(path, lambda content: content[: len(content) // 2])


ORTHOPHOTO, DSM = "odm_orthophoto/odm_orthophoto.tif", "odm_dem/dsm.tif"


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda directory: directory / "a.laz", "does not exist"),
        (lambda directory: directory, "has no odm_orthophoto"),
        (lambda directory: rewrite(write_point_cloud(directory / "a.las"), lambda _: b""), "is empty"),
        (lambda directory: rewrite(write_point_cloud(directory / "a.las"), lambda _: b"text" * 99), "is damaged"),
        (lambda directory: truncate(write_point_cloud(directory / "a.las")), "is damaged"),
        (lambda directory: truncate(write_point_cloud(directory / "a.laz")), "is damaged"),
        (lambda directory: corrupt_record_count(write_point_cloud(directory / "a.las")), "is damaged"),
        (lambda directory: set_point_count(write_point_cloud(directory / "a.las"), 0), "has 0 usable points"),
        (lambda directory: set_point_count(write_point_cloud(directory / "a.las"), 10**10), "crop or thin"),
        (lambda directory: write_point_cloud(directory / "a.las", unit_m=0.01), "check its vertical unit"),
        (lambda directory: write_point_cloud(directory / "a.las", has_crs=False), "no coordinate system"),
        (lambda directory: write_point_cloud(directory / "a.las", color_scale=None), "no RGB"),
        (lambda directory: write_point_cloud(directory / "a.las", color_scale=0), "no RGB"),
        (lambda directory: write_odm_project(directory, has_crs=False), "no coordinate system"),
        (lambda directory: write_odm_project(directory) / DSM, "needs 8-bit or 16-bit RGB"),
        (lambda directory: edit_project(directory, DSM, lambda path: path.unlink()), "no surface model"),
        (lambda directory: edit_project(directory, DSM, truncate), "dsm.tif is damaged"),
        (lambda directory: edit_project(directory, ORTHOPHOTO, truncate), "odm_orthophoto.tif is damaged"),
        (lambda directory: edit_project(directory, ORTHOPHOTO, lambda path: move_raster(path, 100)), "crop it"),
        (lambda directory: edit_project(directory, DSM, lambda path: move_raster(path, east_m=900)), "in common"),
    ],
)
def test_unusable_site_is_refused_in_one_sentence(write, expected, tmp_path):
    with pytest.raises(InputError, match=expected) as error:
        site_episode(write(tmp_path), 0)
    assert "\n" not in str(error.value)
