"""Draws labelled boxes on a photograph, and encodes it with a marker that identifies the file as generated."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from airforesight.geometry.frames import Array

GENERATOR = "airforesight detect"

_COLORS = ("#ffd60a", "#00e5ff", "#ff7bd5", "#7cff6b", "#ff9f43", "#b8a1ff", "#ffffff", "#ff8080")
_MIN_FONT_SIZE_PX = 12
_IMAGE_SIDE_PER_FONT_SIZE = 80


@dataclass(frozen=True)
class LabelledBox:
    box_xyxy_px: Sequence[float]
    label: str
    color_index: int


def draw_boxes(rgb: Array, boxes: Sequence[LabelledBox]) -> Image.Image:
    """Returns a copy of `rgb` with the boxes. Where labels overlap, the earlier box's label is on top."""
    image = Image.fromarray(rgb)
    canvas = ImageDraw.Draw(image)
    font_size_px = max(_MIN_FONT_SIZE_PX, max(image.size) // _IMAGE_SIDE_PER_FONT_SIZE)
    font, line_width_px = _load_font(font_size_px), font_size_px // 8
    # The outline is outside the box, so that it hides no part of a small object.
    margins_px = line_width_px * np.array([-1, -1, 1, 1])
    outlines = [
        (box, (box.box_xyxy_px + margins_px).tolist(), _COLORS[box.color_index % len(_COLORS)]) for box in boxes
    ]
    for _, corners_px, color in reversed(outlines):
        canvas.rectangle(corners_px, outline=color, width=line_width_px)
    for box, (left, top, _, bottom), color in reversed(outlines):
        label_width_px = canvas.textlength(box.label, font) + 2 * line_width_px
        label_height_px = 1.25 * font_size_px
        label_left = max(0, min(left, image.width - label_width_px))
        label_top = top - label_height_px if top >= label_height_px else min(bottom, image.height - label_height_px)
        canvas.rectangle((label_left, label_top, label_left + label_width_px, label_top + label_height_px), fill=color)
        canvas.text((label_left + line_width_px, label_top + label_height_px / 2), box.label, "black", font, "lm")
    return image


def encode_annotated_image(image: Image.Image, suffix: str) -> bytes:
    """Encodes JPEG for the suffix `.jpg` and PNG otherwise, with `GENERATOR` as the only metadata."""
    buffer = io.BytesIO()
    if suffix == ".jpg":
        image.save(buffer, "JPEG", quality=90, comment=GENERATOR)
    else:
        metadata = PngInfo()
        metadata.add_text("Software", GENERATOR)
        image.save(buffer, "PNG", pnginfo=metadata, compress_level=1)
    return buffer.getvalue()


def _load_font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    # Pillow's built-in font has few glyphs outside ASCII, but a minimal container has no other.
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size_px)
    except OSError:
        return ImageFont.load_default(size_px)
