"""Writes a synthetic YOLO split: red rectangles on letterboxed green photographs."""

import cv2
import numpy as np

OBJECT_RGB = (230, 20, 20)
_SIDE_PX, _BAR_PX = 320, 40


def write_yolo_split(root, names="[bus]", *, image_count=3, object_px=24, suffix=".png"):
    """Returns `root`/valid. Each image has two separate objects, and one that the left border cuts."""
    directory, rng = root / "valid", np.random.default_rng(0)
    for name in ("images", "labels"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    (root / "data.yaml").write_text(f"names: {names}\n")
    for index in range(image_count):
        rgb = np.zeros((_SIDE_PX, _SIDE_PX, 3), np.uint8)
        rgb[_BAR_PX:-_BAR_PX] = rng.integers((50, 110, 50), (90, 160, 90), (_SIDE_PX - 2 * _BAR_PX, _SIDE_PX, 3))
        rows = []
        for left, top in ((100, 70), (220, 200), (0, 160)):
            width, height = object_px, object_px // 2
            rgb[top : top + height, left : left + width] = OBJECT_RGB
            box = np.array([left + width / 2, top + height / 2, width, height]) / _SIDE_PX
            rows.append(f"0 {' '.join(map(str, box))}\n")
        cv2.imencode(suffix.lower(), rgb[..., ::-1])[1].tofile(directory / "images" / f"{index}{suffix}")
        (directory / "labels" / f"{index}.txt").write_text("".join(rows))
    return directory
