"""`airforesight detect`, with a fake detector except in the slow test."""

import io
import json
import math
import os
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from airforesight.cli import detect
from airforesight.cli.main import main
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.earth import east_north_m
from airforesight.geometry.frames import Pose
from airforesight.perception.detector import DEFAULT_MIN_SCORE, Detection
from airforesight.perception.geotag import OBJECT_CENTER_HEIGHT_M
from airforesight.reporting.annotated_images import LabelledBox, draw_boxes
from airforesight.sim.search_suite import search_episode

CAMERA_DEG = (-33.5, 151.25)
BOX_XYXY_PX = (280.0, 90.0, 320.0, 110.0)
NOISE_RGB = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)


@pytest.fixture
def detector(monkeypatch):
    """Finds one box for each phrase, with a higher score for a later one, and records its calls."""
    record = SimpleNamespace(load_count=0, calls=[])

    class FakeDetector:
        def __init__(self, backend="auto", threads=1):
            record.load_count += 1

        def detect(self, rgb, queries, *, px_per_m=None, min_score):
            record.calls.append(SimpleNamespace(rgb=rgb, queries=queries, px_per_m=px_per_m, min_score=min_score))
            detections = [Detection(query, 0.6 + 0.1 * index, BOX_XYXY_PX) for index, query in enumerate(queries)]
            return [detection for detection in detections if detection.score >= min_score]

    monkeypatch.setattr(detect, "Detector", FakeDetector)
    return record


def write_image(path, pixels=NOISE_RGB, **options):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def build_geotag_options(*, pitch_deg=-90, height_m=40 + OBJECT_CENTER_HEIGHT_M, focal_length_px=400, south_arcsec=0.0):
    """Options for `Image.save`: a camera at `CAMERA_DEG` that faces north."""
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (33.0, 30.0, south_arcsec),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (151.0, 15.0, 0.0),
    }
    xmp = (
        f'<rdf:Description drone-dji:RelativeAltitude="{height_m}" drone-dji:CalibratedFocalLength="{focal_length_px}" '
        f'drone-dji:GimbalYawDegree="0" drone-dji:GimbalPitchDegree="{pitch_deg}" drone-dji:GimbalRollDegree="0"/>'
    )
    return {"exif": exif, "xmp": xmp.encode()}


def encode_noise(format_name):
    buffer = io.BytesIO()
    Image.fromarray(NOISE_RGB).save(buffer, format_name)
    return buffer.getvalue()


def assert_refused(capfd, detector, arguments, expected_text):
    assert main(["detect", *map(str, arguments)]) == 2
    output = capfd.readouterr()
    (message,) = output.err.splitlines()
    assert expected_text in message
    assert (output.out, detector.load_count) == ("", 0)


def test_queries_are_reported_as_typed_and_never_split(ask, detector, tmp_path):
    queries = ["The  Red Car", "a man in black and white, lying", "red car", "red car"]
    path = write_image(tmp_path / "a.png")
    (image,) = ask("detect", path, *(f"--query={query}" for query in queries))["images"]
    assert detector.calls[0].queries == ["red car", "man in black and white, lying"]
    assert (detector.calls[0].px_per_m, detector.calls[0].min_score) == (None, DEFAULT_MIN_SCORE)
    assert image["path"] == str(path)
    assert image["detections"] == [
        {"query": query, "score": pytest.approx(score), "box_xyxy_px": list(BOX_XYXY_PX)}
        for query, score in [(queries[1], 0.7), (queries[0], 0.6), (queries[2], 0.6)]
    ]


@pytest.mark.parametrize(("min_score", "expected_count"), [(0, 1), (0.9, 0)])
def test_min_score_reaches_the_detector(ask, detector, tmp_path, min_score, expected_count):
    (image,) = ask("detect", write_image(tmp_path / "a.png"), "--query", "car", "--min-score", min_score)["images"]
    assert (detector.calls[0].min_score, len(image["detections"])) == (min_score, expected_count)


def test_coordinates_state_their_source(ask, detector, tmp_path, capfd):
    paths = [
        write_image(tmp_path / "nadir.jpg", **build_geotag_options()),
        write_image(tmp_path / "gps_only.jpg", exif=build_geotag_options()["exif"]),
        write_image(tmp_path / "sky.jpg", **build_geotag_options(pitch_deg=0)),
    ]
    nadir, gps_only, sky = (image["detections"][0] for image in ask("detect", *paths, "--query", "car")["images"])
    assert east_north_m(np.array([nadir["lat_lon_deg"]]), CAMERA_DEG)[0] == pytest.approx((10, 5), abs=0.02)
    assert (nadir["lat_lon_source"], detector.calls[0].px_per_m) == ("projected", pytest.approx(10))
    assert (gps_only["lat_lon_source"], gps_only["lat_lon_deg"]) == ("camera", list(CAMERA_DEG))
    assert not {"lat_lon_deg", "lat_lon_source"} & set(sky)

    assert main(["detect", str(paths[1]), "--query", "car"]) == 0
    assert "1. car 0.60  box [280, 90, 320, 110] px  at -33.500000, 151.250000 (the camera's" in capfd.readouterr().out


def test_overlapping_photographs_are_aligned(ask, detector, tmp_path):
    ground_rgb = np.asarray(Image.fromarray(NOISE_RGB[:70, :67]).resize((400, 420)))
    # The second camera is 12 m to the south, which is 120 px.
    paths = [
        write_image(tmp_path / "plain.png"),
        write_image(tmp_path / "north.jpg", ground_rgb[:300], **build_geotag_options()),
        write_image(tmp_path / "south.jpg", ground_rgb[120:], **build_geotag_options(south_arcsec=0.3885)),
    ]
    images = ask("detect", *paths, "--query", "car")["images"]
    assert [image.get("aligned") for image in images] == [None, True, True]
    locations_deg = np.array([image["detections"][0]["lat_lon_deg"] for image in images[1:]])
    np.testing.assert_allclose(east_north_m(locations_deg, CAMERA_DEG), [(10, 5), (10, -7)], atol=0.3)


@pytest.mark.parametrize(
    ("name", "pixels", "expected_rgb"),
    [
        ("gray.png", NOISE_RGB[..., 0], NOISE_RGB[..., [0, 0, 0]]),
        ("rgba.png", NOISE_RGB[..., [0, 1, 2, 0]], NOISE_RGB),
        ("gray16.png", NOISE_RGB[..., 0].astype(np.uint16) * 257, NOISE_RGB[..., [0, 0, 0]]),
        ("gray12.tif", NOISE_RGB[..., 0].astype(np.uint16) * 16, NOISE_RGB[..., [0, 0, 0]]),
        ("float.tif", NOISE_RGB[..., 0].astype(np.float32) / 255, NOISE_RGB[..., [0, 0, 0]]),
    ],
)
def test_pixel_formats_become_8_bit_rgb(ask, detector, tmp_path, name, pixels, expected_rgb):
    ask("detect", write_image(tmp_path / name, pixels), "--query", "car")
    np.testing.assert_array_equal(detector.calls[0].rgb, expected_rgb, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_exif_orientation_is_applied(ask, detector, tmp_path, name):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    (image,) = ask("detect", write_image(tmp_path / name, exif=exif), "--query", "car")["images"]
    np.testing.assert_array_equal(detector.calls[0].rgb, np.rot90(NOISE_RGB, -1))
    assert image["size_px"] == [300, 400]


def test_malformed_tag_does_not_prevent_rotation(ask, detector, tmp_path):
    options = build_geotag_options()
    options["exif"][Base.Orientation], options["exif"][Base.Make] = 6, "DJI"
    path = write_image(tmp_path / "a.jpg", **options)
    # An IFD entry is (tag, type, count). This changes the type of Make from 4 characters to 1 float.
    valid_entry, malformed_entry = struct.pack(">HHI", Base.Make, 2, 4), struct.pack(">HHI", Base.Make, 11, 1)
    assert valid_entry in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(valid_entry, malformed_entry))
    assert ask("detect", path, "--query", "car")["images"][0]["size_px"] == [300, 400]


@pytest.mark.parametrize(
    ("create_input", "expected_text"),
    [
        (lambda _: None, "does not exist"),
        (os.mkfifo, "not a regular file"),
        (Path.mkdir, "is a directory"),
        (Path.touch, "is empty"),
        (lambda path: path.write_text("text"), "not a readable image"),
        (lambda path: path.write_bytes(encode_noise("JPEG")[:9000]), "truncated"),
        (lambda path: path.write_bytes(encode_noise("PNG")[:9000]), "truncated"),
        (lambda path: Image.new("1", (12_000, 11_000)).save(path, "PNG"), "over the limit of 120 megapixels"),
        (lambda path: Image.new("1", (14_000, 14_000)).save(path, "PNG"), "over the limit of 120 megapixels"),
    ],
)
def test_bad_last_image_is_refused_before_models_load(capfd, detector, tmp_path, create_input, expected_text):
    create_input(bad_path := tmp_path / "bad.jpg")
    arguments = [write_image(tmp_path / "a.png"), bad_path, "--query", "car", "--out", tmp_path / "out"]
    assert_refused(capfd, detector, arguments, expected_text)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("queries", "expected_text"),
    [
        *(([query], "names no object") for query in ("", "  ", "The", "?!")),
        (["car " * 13], "shorten it"),
        (["x" * 101], "shorten it"),
        (["car\x1b[2J"], "non-printable"),
        (["car\udcff"], "non-printable"),
        ([f"car {index}" for index in range(33)], "at most 32"),
    ],
)
def test_bad_query_is_refused_before_models_load(capfd, detector, tmp_path, queries, expected_text):
    arguments = [write_image(tmp_path / "a.png"), *(f"--query={query}" for query in queries)]
    assert_refused(capfd, detector, arguments, expected_text)


def test_nothing_is_written_without_out(ask, detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_image(tmp_path / "a.png")
    ask("detect", path, "--query", "car")
    assert list(tmp_path.iterdir()) == [path]


def test_out_has_one_annotated_image_per_input_and_a_rerun_replaces_them(ask, detector, tmp_path):
    black = np.zeros_like(NOISE_RGB)
    paths = [write_image(tmp_path / name, black) for name in ("x/a.png", "y/a.png", "y/A.bmp", "y/a.JPG")]
    for query in ("car", "bus"):
        result = ask("detect", *paths, "--query", query, "--out", tmp_path / "out")
        assert json.loads((tmp_path / "out/detections.json").read_text()) == result
        annotated_paths = [Path(image["annotated_path"]) for image in result["images"]]
        assert len({path.name.casefold() for path in annotated_paths}) == 4
        assert set((tmp_path / "out").iterdir()) == {*annotated_paths, tmp_path / "out/detections.json"}
    with Image.open(annotated_paths[0]) as annotated:
        assert (annotated.getpixel((300, 111)), annotated.getpixel((300, 100))) == ((255, 214, 10), (0, 0, 0))


def test_out_keeps_inputs_and_user_files(ask, detector, tmp_path):
    path = write_image(tmp_path / "a.png")
    user_path = write_image(tmp_path / "a_detections.png")
    (image,) = ask("detect", path, "--query", "car", "--out", tmp_path)["images"]
    generated_path = Path(image["annotated_path"])
    generated_content = generated_path.read_bytes()
    ask("detect", path, generated_path, "--query", "bus", "--out", tmp_path)
    assert user_path.read_bytes() == path.read_bytes() == encode_noise("PNG")
    assert generated_path.read_bytes() == generated_content


def test_unusable_out_is_refused(capfd, detector, tmp_path):
    arguments = [path := write_image(tmp_path / "a.png"), "--query", "car", "--out"]
    assert_refused(capfd, detector, [*arguments, path], "is not a directory")
    (tmp_path / "detections.json").write_text("{}")
    assert_refused(capfd, detector, [*arguments, tmp_path], "was not written by this command")
    assert (tmp_path / "detections.json").read_text() == "{}"


@pytest.mark.parametrize("box_xyxy_px", [(0, 0, 20, 20), (380, 280, 400, 300), (0, 0, 400, 300)])
def test_non_ascii_label_is_drawn_inside_the_image(box_xyxy_px):
    plain, accented = (draw_boxes(NOISE_RGB, [LabelledBox(box_xyxy_px, label, 0)]) for label in ("caf?", "café"))
    assert plain.tobytes() != accented.tobytes()


@pytest.mark.slow
def test_real_detector_locates_a_simulated_target(ask, tmp_path):
    episode, camera = search_episode(1_000_000), Pinhole.square(768)
    camera_m = episode.target_m * (1, 1, 0) + (-4, 3, 16)
    # With the nose to the north, the top of the `down` view is north.
    facing_north = Pose(camera_m, np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]))
    rgb = episode.world.scene.render(camera, facing_north @ MOUNTS["down"]).rgb
    options = build_geotag_options(height_m=16, focal_length_px=camera.fx)
    path = write_image(tmp_path / "down.jpg", rgb, quality=95, **options)

    query = f"{episode.description.colour} {episode.description.kind}"
    best, *_ = ask("detect", path, "--query", query, "--threads", 1)["images"][0]["detections"]
    assert math.dist(east_north_m(np.array([best["lat_lon_deg"]]), CAMERA_DEG)[0], (4, -3)) < 1
