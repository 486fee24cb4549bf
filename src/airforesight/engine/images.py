"""Camera buffers and image files, as arrays."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.frames import Array

MAX_FILE_BYTES = 64 * 2**20
_SUFFIXES = (".png", ".jpg", ".jpeg")
# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_CHANNELS_AND_CONVERSIONS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, conversion) for pattern, conversion in _BAYER.items()},
}
_COLOUR_LAYOUTS = {
    **{f"{name}{8 * size}": (size, *rest) for name, rest in _CHANNELS_AND_CONVERSIONS.items() for size in (1, 2)},
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
}
"""Bytes a value, values a pixel, and OpenCV's way to RGB."""
_DEPTH_LAYOUTS = {"32FC1": ("f4", 1.0), "16UC1": ("u2", 0.001), "mono16": ("u2", 0.001)}
_SATURATED_DEPTH = 65535


@dataclass(frozen=True, eq=False)
class RawImage:
    """The fields of a sensor_msgs/Image."""

    width: int
    height: int
    step: int
    encoding: str
    is_bigendian: bool
    data: memoryview
    frame_id: str = ""

    @classmethod
    def of(cls, pixels: Array) -> "RawImage":
        """From contiguous pixels: RGB bytes, single bytes, or depth in float32 metres."""
        encoding = "rgb8" if pixels.ndim == 3 else "mono8" if pixels.dtype == np.uint8 else "32FC1"
        return cls(pixels.shape[1], pixels.shape[0], pixels.strides[0], encoding, False, pixels.data.cast("B"))


@dataclass(frozen=True, eq=False)
class CompressedImage:
    """The fields of a sensor_msgs/CompressedImage."""

    format: str
    data: memoryview
    frame_id: str = ""


def decode_colour(image: RawImage | CompressedImage) -> Array:
    """(rows, columns, RGB)"""
    if isinstance(image, CompressedImage):
        return _decompress(image)
    conversion: int | None
    if image.encoding.lower() == "nv12":
        pixels, conversion = _view_planes(image), cv2.COLOR_YUV2RGB_NV12
    elif image.encoding in _COLOUR_LAYOUTS:
        size, channels, conversion = _COLOUR_LAYOUTS[image.encoding]
        pixels = _view(image, f"u{size}", channels)
        if size > 1:
            pixels = (pixels >> 8).astype(np.uint8)
    else:
        raise _unsupported(image, "RGB, BGR, mono, Bayer, YUV 4:2:2 or NV12, such as rgb8")
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(
            f"{image.encoding} cannot be {image.width} x {image.height} pixels: check its driver."
        ) from None


def decode_depth(image: RawImage) -> Array:
    """Planar metres as in REP 117: NaN is no reading, and the infinities are too far and too near."""
    if image.encoding not in _DEPTH_LAYOUTS:
        raise _unsupported(image, " or ".join(_DEPTH_LAYOUTS))
    code, unit_m = _DEPTH_LAYOUTS[image.encoding]
    values = _view(image, code, 1)[..., 0]
    depth_m = np.multiply(values, unit_m, dtype=np.float32)
    depth_m[depth_m == 0] = np.nan
    if code == "u2":
        # A saturated value is no measurement, and as 65.5 m it would claim free space.
        depth_m[values == _SATURATED_DEPTH] = np.nan
    return depth_m


def resized(rgb: Array, width_px: int, height_px: int | None = None) -> Array:
    """By area, to a square unless a height is given."""
    size = width_px, height_px or width_px
    # Exact halving has a path of its own in OpenCV, which is five times as fast.
    while all(side % 2 == 0 and side >= 2 * wanted for side, wanted in zip(rgb.shape[1::-1], size, strict=True)):
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return rgb if rgb.shape[1::-1] == size else cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def read_view(folder: Path, view: str) -> Array:
    """The RGB of `view`.png or .jpg, in any letter case."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: give the one that holds {view}.png and the other views.")
    paths = sorted(path for path in folder.iterdir() if path.stem.lower() == view and path.suffix.lower() in _SUFFIXES)
    if not paths:
        raise InputError(f"{folder} has no {view}.png or {view}.jpg: save the {view} camera's image under that name.")
    if len(paths) > 1:
        raise InputError(f"{folder} has both {paths[0].name} and {paths[1].name}: keep one.")
    return cv2.cvtColor(read_image(paths[0], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_image(path: Path, mode: int) -> Array:
    """As OpenCV gives it in that mode."""
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_FILE_BYTES:
        raise InputError(
            f"{path} is missing, empty or over {MAX_FILE_BYTES >> 20} MiB: save it again, at a camera's size."
        )
    with suppress(cv2.error):
        if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), mode)) is not None:
            return pixels
    raise InputError(f"{path} is not a readable image of up to 64 megapixels: save it again as PNG or JPEG.")


def png_of(pixels: Array) -> bytes:
    """From RGB, or from one channel."""
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def _decompress(image: CompressedImage) -> Array:
    # image_transport compresses a Bayer mosaic as it is, and names the pattern first.
    debayer = _BAYER.get(image.format.removeprefix("bayer_")[:4]) if image.format.startswith("bayer_") else None
    mode = (cv2.IMREAD_COLOR if debayer is None else cv2.IMREAD_GRAYSCALE) | cv2.IMREAD_IGNORE_ORIENTATION
    with suppress(cv2.error):
        if (pixels := cv2.imdecode(np.frombuffer(image.data, np.uint8), mode)) is not None:
            return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if debayer is None else debayer)
    raise InputError(f"its {image.format[:40]!r} image cannot be decoded: set its driver to JPEG or PNG.")


def _view(image: RawImage, code: str, channels: int) -> Array:
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    row_bytes = image.width * channels * dtype.itemsize
    if not 0 < row_bytes <= image.step or not 0 < image.step * image.height <= len(image.data):
        raise InputError(
            f"its {len(image.data)} bytes do not make a {image.width} x {image.height} {image.encoding} image "
            f"with a step of {image.step}: check its driver."
        )
    strides = (image.step, channels * dtype.itemsize, dtype.itemsize)
    return np.ndarray((image.height, image.width, channels), dtype, image.data, strides=strides)


def _view_planes(image: RawImage) -> Array:
    """Returns the luma rows of a YUV 4:2:0 image, followed by its interleaved chroma rows."""
    # Some drivers count the chroma in `step`, so that step * height is the buffer's size.
    is_packed = 2 * image.step == 3 * image.width and image.step * image.height == len(image.data)
    row_count = image.height + (image.height + 1) // 2
    return _view(replace(image, height=row_count, step=image.width if is_packed else image.step), "u1", 1)


def _unsupported(image: RawImage, supported: str) -> InputError:
    return InputError(f"its encoding {image.encoding!r} is not supported: set its driver to {supported}.")
