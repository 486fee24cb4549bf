"""Runs a small network that is fine-tuned to tell people and cars from clutter in aerial crops.

At 30 px, SigLIP and OWL-ViT take rocks and parts of cars for people. This network costs a tenth of a SigLIP crop.
"""

from importlib.resources import files

import cv2
import numpy as np

from airforesight.engine.backend import OnnxRuntime
from airforesight.engine.precision import Graph
from airforesight.geometry.frames import Array

CLASSIFIED_NOUNS = ("person", "car")
CROP_PX, OBJECT_PX = 80, 42
"""The side of the network's input, and of the box at its center."""
ROTATION_COUNT = 4
_EVEN_LOGITS = (3.5, 1.5)
"""For each noun, the network's logit at even odds. Its training batches hold far more objects than a flight's boxes."""
GRAPH_NAME = "crop_classifier.onnx"


def warp_crop(rgb: Array, center_px: Array, source_from_crop: Array) -> Array:
    """Returns the `CROP_PX` square around `center_px`. The 2 x 2 matrix maps offsets in it to offsets in `rgb`."""
    # Bilinear sampling would alias, so a reduction is sampled finely and then averaged.
    oversampling = int(np.clip(np.ceil(np.linalg.norm(source_from_crop, 2) - 0.2), 1, 4))
    side_px, linear = CROP_PX * oversampling, source_from_crop / oversampling
    transform = np.column_stack([linear, center_px - 0.5 - linear @ np.full(2, (side_px - 1) / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(rgb, transform, (side_px, side_px), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(crop, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)


class CropClassifier:
    def __init__(self, threads: int = 1, graph: bytes | None = None) -> None:
        """`graph` replaces the shipped one."""
        graph = graph or (files("airforesight.perception") / "assets" / GRAPH_NAME).read_bytes()
        self._network = OnnxRuntime(Graph(graph), threads)

    def classify_box(self, rgb: Array, box_xyxy_px: Array) -> dict[str, float]:
        """Returns the log-odds that the box shows each of `CLASSIFIED_NOUNS`, averaged over four rotations."""
        length_px = max(float((box_xyxy_px[2:] - box_xyxy_px[:2]).max()), 1.0)
        center_px = (box_xyxy_px[:2] + box_xyxy_px[2:]) / 2
        crop = warp_crop(rgb, center_px, np.eye(2) * length_px / OBJECT_PX)
        crops = np.stack([np.rot90(crop, count) for count in range(ROTATION_COUNT)])
        logits = self._network.run({"crops": crops})["logits"].mean(axis=0) - _EVEN_LOGITS
        return dict(zip(CLASSIFIED_NOUNS, logits.tolist(), strict=True))
