"""A detector without pretrained models: it proposes every strongly colored blob, and verifies its color."""

import cv2
import numpy as np

from airforesight.perception.detector import Detection

CHANNELS = {"red": 0, "blue": 2}


def compute_mask(rgb, color):
    channels = np.moveaxis(rgb.astype(np.int16), -1, 0)
    channel = channels[CHANNELS[color]]
    return channel > 2 * (channels.sum(axis=0) - channel) + 20


class ColorDetector:
    """A query without a color means red."""

    backend_name = "fake"

    def __init__(self):
        self.prepared_queries, self.pass_count, self.crop_count = [], 0, 0

    def prepare_query(self, query):
        self.prepared_queries.append(query)

    def propose(self, rgb, queries):
        self.pass_count += 1
        stats = [cv2.connectedComponentsWithStats(compute_mask(rgb, color).astype(np.uint8))[2] for color in CHANNELS]
        boxes = [np.array([x, y, x + w, y + h], float) for rows in stats for x, y, w, h, _ in rows[1:]]
        return [Detection(query, 0.9, box) for query in queries for box in boxes]

    def screen(self, rgb, nouns):
        return self.propose(rgb, nouns)

    def verify(self, rgb, box_xyxy_px, queries, size_m=0.0, roll_rad=0.0):
        self.crop_count += 1
        left, top, right, bottom = np.clip(box_xyxy_px, 0, None).round().astype(int)
        crop = rgb[top : bottom + 1, left : right + 1]
        colors = [query.split()[0] if " " in query else "red" for query in queries]
        return [0.99 if color in CHANNELS and compute_mask(crop, color).mean() > 0.08 else 1e-4 for color in colors]
