from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.engine.images import CompressedImage, RawImage, decode_colour, decode_depth, read_view
from airforesight.errors import InputError


def raw(encoding, row, width=1, big_endian=False):
    """Two equal rows, each with three bytes of padding."""
    return RawImage(width, 2, len(row) + 3, encoding, big_endian, memoryview((bytes(row) + b"\xff" * 3) * 2))


@pytest.mark.parametrize(
    ("encoding", "pixel", "rgb"),
    [
        ("rgb8", [1, 2, 3], [1, 2, 3]),
        ("bgr8", [1, 2, 3], [3, 2, 1]),
        ("rgba8", [1, 2, 3, 4], [1, 2, 3]),
        ("bgra8", [1, 2, 3, 4], [3, 2, 1]),
        ("mono8", [7], [7, 7, 7]),
        ("mono16", [0, 7], [7, 7, 7]),
        ("bgr16", [0, 1, 0, 2, 0, 3], [3, 2, 1]),
    ],
)
def test_colour_encodings_decode_with_their_row_stride(encoding, pixel, rgb):
    assert decode_colour(raw(encoding, pixel)).tolist() == [[rgb], [rgb]]


@pytest.mark.parametrize(
    ("names", "pair"), [(("yuv422", "uyvy"), [90, 81, 240, 81]), (("yuv422_yuy2", "yuyv"), [81, 90, 81, 240])]
)
def test_packed_yuv_decodes_under_both_its_names(names, pair):
    for name in names:
        assert decode_colour(raw(name, pair, 2)).astype(int) == pytest.approx(np.full((2, 2, 3), (255, 0, 0)), abs=2)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_mosaic_decodes_raw_and_compressed(pattern):
    mosaic = np.tile(np.uint8([{"r": 200, "g": 100, "b": 30}[each] for each in pattern]).reshape(2, 2), (3, 3))
    png = CompressedImage(f"bayer_{pattern}8; png compressed ", memoryview(cv2.imencode(".png", mosaic)[1].tobytes()))
    for image in (replace(RawImage.of(mosaic), encoding=f"bayer_{pattern}8"), png):
        assert decode_colour(image)[2, 2].tolist() == [200, 100, 30]


def test_a_jpeg_is_decoded_to_rgb():
    jpeg = cv2.imencode(".jpg", np.full((8, 8, 3), (30, 100, 200), np.uint8))[1].tobytes()
    rgb = decode_colour(CompressedImage("rgb8; jpeg compressed bgr8", memoryview(jpeg)))
    assert rgb[0, 0].tolist() == pytest.approx([200, 100, 30], abs=3)


SIZES = st.integers(0, 9)
NAMES = st.sampled_from(["rgb8", "bgra16", "mono16", "yuyv", "bayer_rggb8", "16UC1", "32FC1", "jpeg", ""])


@settings(max_examples=400)
@given(SIZES, SIZES, st.integers(0, 40), NAMES, st.booleans(), st.binary(max_size=200))
def test_any_buffer_gives_an_image_of_its_size_or_a_refusal(width, height, step, name, big_endian, data):
    with pytest.raises(InputError):
        decode_colour(CompressedImage(name, memoryview(data)))
    for decode in (decode_colour, decode_depth):
        with suppress(InputError), np.errstate(invalid="ignore"):
            assert decode(RawImage(width, height, step, name, big_endian, memoryview(data))).shape[:2] == (
                height,
                width,
            )


def test_depth_is_metres_and_zero_is_no_reading():
    np.testing.assert_allclose(decode_depth(raw("16UC1", [0x05, 0xDC, 0, 0], 2, big_endian=True))[1], [1.5, np.nan])
    np.testing.assert_array_equal(decode_depth(raw("32FC1", np.float32([2.5, np.inf]).tobytes(), 2))[1], [2.5, np.inf])


def test_an_unsupported_encoding_is_refused_by_name():
    with pytest.raises(InputError, match=r"'nv21' is not supported.*rgb8"):
        decode_colour(raw("nv21", [0]))


def test_a_short_buffer_is_refused():
    with pytest.raises(InputError, match="do not make a 4 x 4"):
        decode_colour(RawImage(4, 4, 12, "rgb8", False, memoryview(bytes(40))))


def test_a_file_is_found_in_any_letter_case_and_loses_its_alpha(tmp_path):
    (tmp_path / "Front.PNG").write_bytes(
        cv2.imencode(".png", np.full((2, 2, 4), (1, 2, 3, 255), np.uint8))[1].tobytes()
    )
    assert read_view(tmp_path, "front")[0, 0].tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [([], "no front.png"), (["front.png"], "not a readable image"), (["front.png", "front.jpg"], "keep one")],
)
def test_a_missing_broken_or_doubled_file_is_refused(tmp_path, files, cause):
    for name in files:
        (tmp_path / name).write_text("no picture")
    with pytest.raises(InputError, match=cause):
        read_view(tmp_path, "front")


@pytest.mark.parametrize(("row_bytes", "step"), [(4, 4), (8, 8), (4, 6)], ids=["plain", "padded", "chroma in step"])
def test_nv12_is_decoded(row_bytes, step):
    # BT.601 red on the left, and blue on the right.
    planes = np.zeros((3, row_bytes), np.uint8)
    planes[:, :4] = [[81, 81, 41, 41], [81, 81, 41, 41], [90, 240, 240, 110]]
    rgb = decode_colour(RawImage(4, 2, step, "nv12", False, planes.data.cast("B")))
    assert rgb == pytest.approx(np.tile(np.repeat([[255, 0, 0], [0, 0, 255]], 2, axis=0), (2, 1, 1)), abs=2)


@pytest.mark.parametrize(("width", "height", "byte_count"), [(4, 2, 8), (3, 2, 9), (4, 3, 20), (4, 1, 8)])
def test_nv12_without_chroma_or_with_an_odd_size_is_refused(width, height, byte_count):
    with pytest.raises(InputError, match="check its driver"):
        decode_colour(RawImage(width, height, width, "nv12", False, memoryview(bytes(byte_count))))


@pytest.mark.parametrize("encoding", ["16UC1", "mono16"])
def test_integer_depth_is_in_millimeters_and_both_limits_are_no_reading(encoding):
    values = np.array([0, 1500, 65534, 65535], "<u2")
    depth_m = decode_depth(RawImage(4, 1, 8, encoding, False, values.data.cast("B")))
    assert depth_m[0] == pytest.approx([np.nan, 1.5, 65.534, np.nan], nan_ok=True)
