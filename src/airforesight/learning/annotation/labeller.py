"""Labels each pixel of five views: an open-vocabulary detector finds boxes, and SAM cuts them out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoModelForMaskGeneration, AutoModelForZeroShotObjectDetection, AutoProcessor

from airforesight.engine.images import resized
from airforesight.geometry.frames import Array
from airforesight.geometry.maps import GROUND, MAP_CLASSES
from airforesight.learning.annotation.categories import Categories
from airforesight.model.hub import from_hub

# OWL's scores are far lower than GroundingDINO's for equally good boxes.
_THRESHOLDS, _OTHER_THRESHOLD = {"owlvit": 0.01, "owlv2": 0.1}, 0.3
_MOST_BOXES_A_VIEW = 24
_TILE_PX, _TILES_A_ROW = 340, 3


class Box(NamedTuple):
    view: int
    corners: Array
    """Left, top, right and bottom, in the view's tile."""
    label: int


class Labeller:
    def __init__(self, detector: str, segmenter: str, threshold: float | None, accelerator: Any) -> None:
        self._accelerator = accelerator
        self._detector = from_hub(AutoModelForZeroShotObjectDetection, detector).to(accelerator.device)
        self._segmenter = from_hub(AutoModelForMaskGeneration, segmenter).to(accelerator.device)
        self._to_detector, self._to_segmenter = from_hub(AutoProcessor, detector), from_hub(AutoProcessor, segmenter)
        default = _THRESHOLDS.get(self._detector.config.model_type, _OTHER_THRESHOLD)
        self.threshold = default if threshold is None else threshold

    @torch.no_grad()
    def label(self, colours: Sequence[Array], categories: Categories) -> list[Array]:
        """Indices into MAP_CLASSES. What no mask covers is ground, and a smaller mask lies over a larger one."""
        tiles = [resized(each, _TILE_PX) for each in colours]
        boxes = self._detect(tiles, categories)
        labels = [np.full((_TILE_PX, _TILE_PX), GROUND, np.uint8) for _ in tiles]
        masks = self._segment(tiles, boxes) if boxes else []
        for box, mask in sorted(zip(boxes, masks, strict=True), key=lambda pair: -pair[1].sum()):
            labels[box.view][mask] = box.label
        return labels

    def _detect(self, tiles: list[Array], categories: Categories) -> list[Box]:
        # With the article, OWL-ViT scores the same boxes about four times as high.
        names = [[f"a {name}" for name in categories]] * len(tiles)
        inputs = self._to_detector(images=tiles, text=names, padding=True, truncation=True, return_tensors="pt")
        outputs = self._run(self._detector, inputs)
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        found = self._to_detector.post_process_grounded_object_detection(
            outputs, threshold=self.threshold, target_sizes=[(_TILE_PX, _TILE_PX)] * len(tiles), text_labels=names
        )
        boxes = []
        for view, each in enumerate(found):
            for index in best_of_each(each["text_labels"], each["scores"].tolist())[:_MOST_BOXES_A_VIEW]:
                if name := category_of(each["text_labels"][index], categories):
                    corners = each["boxes"][index].cpu().numpy().clip(0, _TILE_PX)
                    boxes.append(Box(view, corners, MAP_CLASSES.index(categories[name])))
        return boxes

    def _segment(self, tiles: list[Array], boxes: list[Box]) -> list[Array]:
        """SAM's cost is fixed by its 1024 px input, so the five views share one picture."""
        origins = [_TILE_PX * np.array(divmod(view, _TILES_A_ROW)) for view in range(len(tiles))]
        windows = [tuple(slice(start, start + _TILE_PX) for start in origin) for origin in origins]
        mosaic = np.zeros((2 * _TILE_PX, _TILES_A_ROW * _TILE_PX, 3), np.uint8)
        for window, tile in zip(windows, tiles, strict=True):
            mosaic[window] = tile
        corners = [(box.corners + np.tile(origins[box.view][::-1], 2)).tolist() for box in boxes]
        inputs = self._to_segmenter(images=mosaic, input_boxes=[corners], return_tensors="pt")
        sizes = [inputs.pop(name) for name in ("original_sizes", "reshaped_input_sizes") if name in inputs]
        inputs["input_boxes"] = inputs["input_boxes"].float()
        logits = self._run(self._segmenter, inputs, multimask_output=False).pred_masks.float()[0]
        masks = []
        for box, each in zip(boxes, logits, strict=True):
            whole = self._to_segmenter.post_process_masks(each[None, None], *sizes)[0][0, 0].cpu().numpy()
            left, top, right, bottom = box.corners.round().astype(int)
            masks.append(mask := np.zeros((_TILE_PX, _TILE_PX), bool))
            mask[top:bottom, left:right] = whole[windows[box.view]][top:bottom, left:right]
        return masks

    def _run(self, model: Any, inputs: Any, **options: Any) -> Any:
        with self._accelerator.autocast():
            return model(**inputs.to(self._accelerator.device), **options)


def best_of_each(phrases: Sequence[str], scores: Sequence[float]) -> list[int]:
    """Each phrase's best box, then each one's second, and so on, so that many trees do not crowd out the one road."""
    taken, ranks = Counter[str](), {}
    for index in sorted(range(len(scores)), key=lambda each: -scores[each]):
        ranks[index] = taken[phrases[index]]
        taken[phrases[index]] += 1
    return sorted(ranks, key=ranks.__getitem__)


def category_of(phrase: str, categories: Categories) -> str | None:
    """GroundingDINO answers with the words that matched, which may be part of a category's name, or parts of two."""
    words = set(phrase.split())
    best = max(categories, key=lambda name: len(words & set(name.split())) / len(words | set(name.split())))
    return best if words & set(best.split()) else None
