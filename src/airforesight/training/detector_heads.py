"""Fits the detector's heads and calibration: `python -m airforesight.training.detector_heads --help`."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize

from airforesight.common.entry_point import run_main
from airforesight.common.outputs import check_replaceable, match_header
from airforesight.common.yolo import LabeledImage, read_yolo_split
from airforesight.geometry.frames import Array
from airforesight.language.noun_phrase import parse_noun_phrase
from airforesight.perception.boxes import crop_around_box
from airforesight.perception.detector_weights import FITTED_NOUNS, DetectorWeights, apply_linear
from airforesight.perception.encoders import SIGLIP_PX, OwlEncoder, SiglipEncoder
from airforesight.perception.model_store import load_class_embeddings, prepare_models
from airforesight.perception.query_scoring import (
    NounPrompts,
    blend_box_logits,
    compute_box_margins,
    compute_color_probability,
    embed_colors,
    merge_rival_features,
)
from airforesight.perception.vocabulary import embed_noun
from airforesight.sim.catalogue import KINDS, Description
from airforesight.training.backend_cache import enable_cache
from airforesight.training.detector_samples import Mosaic, embed_mosaics, label_proposals, sample_boxes, select_crops
from airforesight.training.logistic_regression import fit_logistic
from airforesight.training.simulator_crops import render_views

_BOX_HEAD_L2 = 2e-4
_POSITIVE_WEIGHT = 3.0
"""Most crop and noun pairs are negative. A crop that flight verifies has a higher prior than a random pair."""


class PhotoCrops(NamedTuple):
    embeddings: Array
    labeled_nouns: Array
    """The noun that the crop's data set labels."""
    is_object: Array


class SimulatorCrops(NamedTuple):
    embeddings: Array
    descriptions: list[Description | None]

    @property
    def nouns(self) -> Array:
        return np.array([description.kind if description else "" for description in self.descriptions])


def fit_box_weights(owl: OwlEncoder, classes: Array, mosaics: Sequence[Mosaic]) -> tuple[Array, Array, Array]:
    """Returns the heads, the zero-shot calibration and the blend's calibration, which is cross-validated."""
    heads, zero_shot_rows, fitted_rows = [], [], []
    for noun in FITTED_NOUNS:
        text, prompts = embed_noun(owl, noun), NounPrompts.from_noun(noun, owl, classes)
        heads.append(fit_logistic(*sample_boxes(mosaics, noun, text), l2=_BOX_HEAD_L2, prior=text))
        for half in (0, 1):
            head = fit_logistic(*sample_boxes(mosaics[half::2], noun, text), l2=_BOX_HEAD_L2, prior=text)
            for mosaic in mosaics[1 - half :: 2]:
                margins = compute_box_margins(prompts, mosaic.embeddings)
                blend = blend_box_logits(margins, apply_linear(head, mosaic.embeddings))
                zero_shot_rows.append(label_proposals(mosaic, noun, margins))
                fitted_rows.append(label_proposals(mosaic, noun, blend))
    zero_shot, fitted = np.vstack(zero_shot_rows), np.vstack(fitted_rows)
    return np.array(heads), fit_logistic(zero_shot[:, :1], zero_shot[:, 1]), fit_logistic(fitted[:, :1], fitted[:, 1])


def embed_photo_crops(siglip: SiglipEncoder, mosaics: Sequence[Mosaic], box_heads: Array) -> PhotoCrops:
    rows = []
    for index, mosaic in enumerate(mosaics):
        logits = {noun: apply_linear(box_heads[row], mosaic.embeddings) for row, noun in enumerate(FITTED_NOUNS)}
        for crop, noun, is_object in select_crops(mosaic, logits, seed=index):
            rows.append((siglip.embed_image(crop), noun, is_object))
    return PhotoCrops(*(np.array(column) for column in zip(*rows, strict=True)))


def embed_simulator_crops(siglip: SiglipEncoder, town_count: int) -> SimulatorCrops:
    """Leaves out the classes that are reserved for testing on unseen classes."""
    views = [view for seed in range(town_count) for view in render_views(seed)]
    views = [view for view in views if view.description is None or view.description.kind in KINDS]
    embeddings = np.array([siglip.embed_image(crop_around_box(view.rgb, view.box, SIGLIP_PX)) for view in views])
    return SimulatorCrops(embeddings, [view.description for view in views])


def fit_crop_calibration(
    prompts: Mapping[str, NounPrompts], mean: Array, photos: PhotoCrops, simulated: SimulatorCrops
) -> Array:
    """Fits one set of coefficients to every pair of a crop and a noun of `prompts`."""
    embeddings = np.vstack([photos.embeddings, simulated.embeddings]) - mean
    true_nouns = np.concatenate([np.where(photos.is_object, photos.labeled_nouns, ""), simulated.nouns])
    features = np.vstack([merge_rival_features(prompts[noun].compute_features(embeddings)) for noun in prompts])
    labels = np.concatenate([true_nouns == noun for noun in prompts])
    return fit_logistic(features, labels, np.where(labels, _POSITIVE_WEIGHT, 1.0))


def fit_color_scale(siglip: SiglipEncoder, mean: Array, simulated: SimulatorCrops) -> Array:
    samples = [
        (embed_colors(siglip, parse_noun_phrase(str(description))) @ (embedding - mean), description.colour)
        for embedding, description in zip(simulated.embeddings, simulated.descriptions, strict=True)
        if description
    ]

    def compute_loss(scale: float) -> float:
        return -sum(float(np.log(compute_color_probability(scale * logits, (color,)))) for logits, color in samples)

    return np.array(optimize.minimize_scalar(compute_loss, bounds=(0.2, 3), method="bounded").x)


def fit_weights(
    photos_by_noun: Mapping[str, Sequence[LabeledImage]],
    mosaic_count: int,
    crop_mosaic_count: int,
    town_count: int,
    cache_directory: Path | None,
) -> DetectorWeights:
    directory = prepare_models("auto")
    owl, siglip, classes = OwlEncoder(directory), SiglipEncoder(directory), load_class_embeddings(directory)
    if cache_directory:
        enable_cache(owl, siglip, directory=cache_directory)
    mosaics = list(embed_mosaics(owl, photos_by_noun, mosaic_count))
    box_heads, box_calibration, fitted_box_calibration = fit_box_weights(owl, classes["owl"], mosaics)
    photos = embed_photo_crops(siglip, mosaics[:crop_mosaic_count], box_heads)
    simulated = embed_simulator_crops(siglip, town_count)
    # People and cars are left out of the photographs' mean, which would otherwise cancel their own prompts.
    groups = (photos.embeddings[~photos.is_object], simulated.embeddings[simulated.nouns != ""])
    mean = np.mean([group.mean(axis=0) for group in groups], axis=0)
    prompts = {noun: NounPrompts.from_noun(noun, siglip, classes["siglip"]) for noun in KINDS}
    return DetectorWeights(
        box_heads=box_heads,
        box_calibration=box_calibration,
        fitted_box_calibration=fitted_box_calibration,
        mean_crop_embedding=mean,
        crop_calibration=fit_crop_calibration(prompts, mean, photos, simulated),
        color_scale=fit_color_scale(siglip, mean, simulated),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the detector's heads and calibration.")
    parser.add_argument("--people", type=Path, required=True, help="a YOLO split of people, such as SARD's train")
    parser.add_argument("--cars", type=Path, required=True, help="a YOLO split of cars")
    parser.add_argument("--out", type=Path, required=True, help="the .npz file to write")
    parser.add_argument("--mosaics", type=int, default=240, help="OWL-ViT inputs")
    parser.add_argument("--crop-mosaics", type=int, default=140, help="how many of them also give SigLIP crops")
    parser.add_argument("--towns", type=int, default=8, help="simulated towns, from seed 0")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the image towers' outputs")
    arguments = parser.parse_args()
    check_replaceable(arguments.out, match_header("box_heads.npy"))
    photos = {"person": read_yolo_split(arguments.people).images, "car": read_yolo_split(arguments.cars).images}
    fit_weights(photos, arguments.mosaics, arguments.crop_mosaics, arguments.towns, arguments.cache).save(arguments.out)


if __name__ == "__main__":
    run_main(main)
