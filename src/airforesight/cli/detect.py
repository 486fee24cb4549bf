"""`airforesight detect`."""

import itertools
import json
import os
import re
import struct
import warnings
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from airforesight.cli.answer import Answer
from airforesight.common.outputs import check_replaceable, is_replaceable, match_header
from airforesight.errors import InputError
from airforesight.files import write_atomically
from airforesight.geometry.frames import Array
from airforesight.perception.detector import DEFAULT_MIN_SCORE, Detector
from airforesight.perception.geotag import Geotag, read_geotag
from airforesight.perception.pose_alignment import align_geotags, extract_keypoints
from airforesight.progress import progress_bar
from airforesight.reporting.annotated_images import (
    GENERATOR,
    LabelledBox,
    draw_boxes,
    encode_annotated_image,
)

MAX_MEGAPIXELS = 120
MAX_QUERY_COUNT, MAX_QUERY_WORDS, MAX_QUERY_CHARACTERS = 32, 12, 100
RESULT_FILE_NAME = "detections.json"

_IMAGE_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
_MAX_STEM_BYTES = 200


@dataclass(frozen=True, eq=False)
class _Photograph:
    rgb: Array
    """Upright, that is, with the EXIF orientation applied."""
    geotag: Geotag | None


def run(arguments: Namespace) -> Answer:
    phrase_by_query = _parse_queries(arguments.query)
    # Each image is decoded twice, so that a bad one is reported before any inference and only one is in memory.
    for path in arguments.images:
        _read_photograph(path)
    output_paths = _prepare_output_directory(arguments.out, arguments.images) if arguments.out else None
    min_score = DEFAULT_MIN_SCORE if arguments.min_score is None else arguments.min_score

    detector = Detector(threads=arguments.threads)
    images: list[dict[str, Any]] = []
    geotags, keypoints = [], []
    with progress_bar("detect", len(arguments.images)) as advance:
        for index, path in enumerate(arguments.images):
            photograph = _read_photograph(path)
            detections = _detect_objects(detector, photograph, phrase_by_query, min_score)
            images.append({"path": str(path), "size_px": photograph.rgb.shape[1::-1], "detections": detections})
            if output_paths:
                _write_annotated_image(output_paths[index], photograph.rgb, detections, list(phrase_by_query))
                images[-1]["annotated_path"] = str(output_paths[index])
            geotags.append(photograph.geotag)
            keypoints.append(extract_keypoints(photograph.rgb, photograph.geotag))
            advance(f"{len(detections)} found")
    aligned_geotags = align_geotags(keypoints)
    for index, image in enumerate(images):
        if geotag := aligned_geotags.get(index, geotags[index]):
            _add_locations(image, geotag)

    # `match_header` needs the generator at the start of the file.
    fields = {"generator": GENERATOR, "min_score": min_score, "images": images}
    lines = [line for image in images for line in _format_image_result(image)]
    if arguments.out:
        write_atomically(arguments.out / RESULT_FILE_NAME, json.dumps(fields, indent=2).encode())
        lines.append(f"Wrote the annotated images and {RESULT_FILE_NAME} to {arguments.out}.")
    # A file name that is not UTF-8 has surrogates, which cannot be printed.
    return Answer(fields, "\n".join(lines).encode(errors="replace").decode())


def _parse_queries(queries: Sequence[str]) -> dict[str, str]:
    """Maps each query to the detector's phrase: lower case, with single spaces and no leading article."""
    phrase_by_query = {query: re.sub(r"^(?:an?|the)(?: |$)", "", " ".join(query.lower().split())) for query in queries}
    if len(phrase_by_query) > MAX_QUERY_COUNT:
        raise InputError(f"there are {len(phrase_by_query)} queries: give --query at most {MAX_QUERY_COUNT} times.")
    for query, phrase in phrase_by_query.items():
        if len(query) > MAX_QUERY_CHARACTERS or len(phrase.split()) > MAX_QUERY_WORDS:
            raise InputError(
                f"--query {query[:40]!r}... is over {MAX_QUERY_WORDS} words or {MAX_QUERY_CHARACTERS} characters: "
                "shorten it."
            )
        if not phrase.isprintable():
            raise InputError(f"--query {query!r} has a non-printable character: remove it.")
        if not any(character.isalnum() for character in phrase):
            raise InputError(f'--query {query!r} names no object: give a noun phrase, such as "red car".')
    return phrase_by_query


def _read_photograph(path: Path) -> _Photograph:
    if path.is_dir():
        raise InputError(f"{path} is a directory: give the image files in it, as in {path / '*.jpg'}.")
    if not path.is_file():
        raise InputError(f"{path} does not exist or is not a regular file: check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty: copy the image again.")
    with path.open("rb") as file, warnings.catch_warnings():
        # Pillow warns about damaged metadata, which is ignored, and about sizes that are within `MAX_MEGAPIXELS`.
        warnings.simplefilter("ignore")
        try:
            image = Image.open(file, formats=_IMAGE_FORMATS)
            if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            geotag = read_geotag(image)
            # `exif_transpose` would serialize the EXIF block again, and fail on any malformed tag.
            image.info.pop("exif", None)
            ImageOps.exif_transpose(image, in_place=True)
            return _Photograph(_convert_to_rgb(image), geotag)
        except Image.DecompressionBombError:
            raise InputError(f"{path} is over the limit of {MAX_MEGAPIXELS} megapixels: resize or crop it.") from None
        except UnidentifiedImageError:
            raise InputError(f"{path} is not a readable image: give one of {', '.join(_IMAGE_FORMATS)}.") from None
        except (LookupError, OSError, SyntaxError, TypeError, ValueError, struct.error):
            raise InputError(f"{path} is truncated or damaged: copy the image again.") from None


def _convert_to_rgb(image: Image.Image) -> Array:
    if not image.mode.startswith(("I", "F")):
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # Pillow would clip 16-bit and 32-bit gray at 255. Sensors seldom fill that range, so it is stretched.
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    gray = cv2.normalize(values, np.empty(values.shape, np.uint8), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB)


def _prepare_output_directory(output_directory: Path, image_paths: Sequence[Path]) -> list[Path]:
    """Creates the directory and returns a distinct path in it for each image, which is no input or user's file."""

    def is_own_output(path: Path) -> bool:
        return match_header(GENERATOR)(path) and path.resolve() not in resolved_inputs

    resolved_inputs = {path.resolve() for path in image_paths}
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"--out {output_directory} is not a directory: choose another path.")
    check_replaceable(output_directory / RESULT_FILE_NAME, is_own_output)
    output_directory.mkdir(parents=True, exist_ok=True)
    if not os.access(output_directory, os.W_OK | os.X_OK):
        raise InputError(f"--out {output_directory} is not writable: choose another path.")

    # The keys are case-folded, since a memory card's file system ignores case.
    path_by_name: dict[str, Path] = {}
    for image_path in image_paths:
        stem = os.fsencode(image_path.stem)[:_MAX_STEM_BYTES].decode(errors="ignore")
        suffix = ".jpg" if image_path.suffix.lower() in (".jpg", ".jpeg") else ".png"
        for number in itertools.count(1):
            path = output_directory / f"{stem}_detections{number if number > 1 else ''}{suffix}"
            if path.name.casefold() not in path_by_name and is_replaceable(path, is_own_output):
                path_by_name[path.name.casefold()] = path
                break
    return list(path_by_name.values())


def _detect_objects(
    detector: Detector, photograph: _Photograph, phrase_by_query: Mapping[str, str], min_score: float
) -> list[dict[str, Any]]:
    """Returns the JSON detections by descending score. Queries with the same phrase each get its detections."""
    px_per_m = photograph.geotag.px_per_m if photograph.geotag else None
    phrases = list(dict.fromkeys(phrase_by_query.values()))
    detections = detector.detect(photograph.rgb, phrases, px_per_m=px_per_m, min_score=min_score)
    return [
        {
            "query": query,
            "score": float(detection.score),
            "box_xyxy_px": [round(float(coordinate), 1) for coordinate in detection.box_xyxy_px],
        }
        for detection in sorted(detections, key=lambda detection: -detection.score)
        for query, phrase in phrase_by_query.items()
        if phrase == detection.query
    ]


def _add_locations(image: dict[str, Any], geotag: Geotag) -> None:
    image["aligned"] = geotag.is_aligned
    for detection in image["detections"]:
        if location := geotag.locate_box(detection["box_xyxy_px"], image["size_px"]):
            detection["lat_lon_deg"] = [round(angle_deg, 7) for angle_deg in location.lat_lon_deg]
            detection["lat_lon_source"] = location.source


def _write_annotated_image(path: Path, rgb: Array, detections: Sequence[Mapping[str, Any]], queries: list[str]) -> None:
    boxes = [
        LabelledBox(detection["box_xyxy_px"], _format_label(number, detection), queries.index(detection["query"]))
        for number, detection in enumerate(detections, 1)
    ]
    write_atomically(path, encode_annotated_image(draw_boxes(rgb, boxes), path.suffix))


def _format_label(number: int, detection: Mapping[str, Any]) -> str:
    return f"{number}. {' '.join(detection['query'].split())} {detection['score']:.2f}"


def _format_image_result(image: Mapping[str, Any]) -> list[str]:
    count = len(image["detections"])
    lines = [f"{image['path']}: {count} detection{'' if count == 1 else 's'}"]
    for number, detection in enumerate(image["detections"], 1):
        line = f"  {_format_label(number, detection)}  box {[round(value) for value in detection['box_xyxy_px']]} px"
        if "lat_lon_deg" in detection:
            line += "  at {:.6f}, {:.6f}".format(*detection["lat_lon_deg"])
        if detection.get("lat_lon_source") == "camera":
            line += " (the camera's position, not the object's)"
        lines.append(line)
    return lines
