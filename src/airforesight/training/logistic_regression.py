"""Fits regularized logistic models with L-BFGS."""

import numpy as np
from scipy import optimize, special

from airforesight.geometry.frames import Array


def fit_logistic(
    features: Array, labels: Array, sample_weights: Array | None = None, l2: float = 1e-6, prior: Array | None = None
) -> Array:
    """Returns one weight for each feature, followed by the bias.

    `l2` penalizes the weights' squared distance from a free multiple of `prior`, or from zero if there is none.
    """
    sample_weights = np.ones(len(labels)) if sample_weights is None else sample_weights
    sample_weights = sample_weights / sample_weights.sum()
    mean = features.mean(axis=0)
    centered = features - mean
    direction = np.zeros(len(mean)) if prior is None else prior / np.linalg.norm(prior)

    def compute_loss(parameters: Array) -> tuple[float, Array]:
        weights = parameters[:-1]
        logits = centered @ weights.astype(centered.dtype) + parameters[-1]
        residuals = sample_weights * (special.expit(logits) - labels)
        deviation = weights - direction * (direction @ weights)
        loss = sample_weights @ (np.logaddexp(0, logits) - labels * logits) + l2 / 2 * deviation @ deviation
        return float(loss), np.append(residuals.astype(centered.dtype) @ centered + l2 * deviation, residuals.sum())

    options = {"maxiter": 300, "ftol": 1e-10, "gtol": 1e-7}
    parameters = optimize.minimize(
        compute_loss, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B", options=options
    ).x
    return np.append(parameters[:-1], parameters[-1] - mean @ parameters[:-1])
