"""Reads the class names and boxes of a data set split in the YOLO layout."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray

from airforesight.errors import InputError
from airforesight.files import read_text

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_MAX_TEXT_BYTES = 10_000_000
_COORDINATE_RANGE = (-0.5, 1.5)
"""Exporters let boxes overhang the image. Larger values are pixels, not fractions."""


@dataclass(frozen=True, eq=False)
class LabeledImage:
    path: Path
    class_ids: NDArray[np.int64]
    boxes_xyxy: NDArray[np.float64]
    """One row a box, in fractions of the image's width and height."""


@dataclass(frozen=True, eq=False)
class YoloSplit:
    config_path: Path
    class_names: dict[int, str]
    images: tuple[LabeledImage, ...]
    """Those that have a label file, in the order of their names."""


def read_yolo_split(directory: Path) -> YoloSplit:
    """Reads `directory`/labels, for the images in `directory`/images. A polygon is read as its bounding box.

    Raises:
        InputError: If a directory or data.yaml is missing, a row is malformed, or no image has a label.
    """
    try:
        image_paths = _list_files(directory / "images", _IMAGE_SUFFIXES)
        label_paths = {path.stem: path for path in _list_files(directory / "labels", (".txt",))}
    except OSError as error:
        raise InputError(
            f"{error.filename} cannot be listed ({error.strerror}): give a YOLO split, which holds images/ and labels/."
        ) from None
    candidates = (parent / "data.yaml" for parent in (directory, *directory.resolve().parents[:2]))
    if (config_path := next(filter(Path.is_file, candidates), None)) is None:
        raise InputError(f"there is no data.yaml in {directory} or above it: add one that lists the class `names`.")
    class_names = _read_class_names(config_path)
    images = tuple(
        _read_labels(path, label_paths[path.stem], class_names) for path in image_paths if path.stem in label_paths
    )
    if not any(len(image.class_ids) for image in images):
        raise InputError(f"no image in {directory} has a labelled object: put NAME.txt in labels/ for images/NAME.jpg.")
    return YoloSplit(config_path, class_names, images)


def _list_files(directory: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")


def _read_class_names(path: Path) -> dict[int, str]:
    try:
        # The base loader keeps every scalar as text, so that a class named `no` or `null` keeps its name.
        names = yaml.load(read_text(path, _MAX_TEXT_BYTES), yaml.BaseLoader)["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(class_id): name.strip() for class_id, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"{path} is not YAML with a list of class names: write `names: [person]` in it.") from None


def _read_labels(image_path: Path, label_path: Path, class_names: dict[int, str]) -> LabeledImage:
    class_ids, boxes = [], []
    for line_number, line in enumerate(read_text(label_path, _MAX_TEXT_BYTES).splitlines(), 1):
        if not line.strip():
            continue
        try:
            class_id, *values = map(float, line.split())
            boxes.append(_parse_box(values))
        except ValueError:
            raise InputError(
                f"line {line_number} of {label_path} is not a YOLO label ({line.strip()[:60]!r}): "
                "write `class x y width height` or a polygon, in fractions of the image."
            ) from None
        if class_id not in class_names:
            raise InputError(
                f"line {line_number} of {label_path} has class {class_id:g}, which data.yaml does not name: "
                "add it to `names`."
            )
        class_ids.append(int(class_id))
    return LabeledImage(image_path, np.array(class_ids, np.int64), np.array(boxes, float).reshape(-1, 4))


def _parse_box(values: list[float]) -> tuple[float, float, float, float]:
    if not all(_COORDINATE_RANGE[0] <= value <= _COORDINATE_RANGE[1] for value in values):
        raise ValueError(f"coordinates {values} are outside {_COORDINATE_RANGE}")
    if len(values) == 4 and min(values[2:]) >= 0:
        x, y, width, height = values
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    if len(values) < 6 or len(values) % 2:
        raise ValueError(f"{len(values)} coordinates are neither a box nor a polygon")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
