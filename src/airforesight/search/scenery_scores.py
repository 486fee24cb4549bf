"""Scores a district by how closely its scenery is associated with a target, in MiniLM's embedding space."""

from collections.abc import Callable, Sequence

import numpy as np

from airforesight.language.targets import Target
from airforesight.perception import model_store
from airforesight.perception.encoders import SentenceEncoder
from airforesight.perception.scenery import SCENERY
from airforesight.search.belief import HIGHEST_SCORE

DistrictScorer = Callable[[Sequence[str], Sequence[Target]], float]
"""From a district's labels and the targets, to a score from -`HIGHEST_SCORE` to `HIGHEST_SCORE`."""

_SCORE_PER_DEVIATION = 2.0


def load_district_scorer() -> DistrictScorer:
    """The models must have been prepared."""
    embed = SentenceEncoder(model_store.get_model_directory()).embed_phrase
    scenery_embeddings = np.array([embed(label) for label in SCENERY])

    def score_district(labels: Sequence[str], targets: Sequence[Target]) -> float:
        similarities = scenery_embeddings @ np.array([embed(target.uncoloured) for target in targets]).T
        deviations = (similarities - similarities.mean(axis=0)) / similarities.std(axis=0)
        best = max(deviations[SCENERY.index(label)].max() for label in labels)
        return float(np.clip(_SCORE_PER_DEVIATION * best, -HIGHEST_SCORE, HIGHEST_SCORE))

    return score_district
