"""Scores of a trained classifier that need no target label, so that settings can be chosen by them."""

from typing import NamedTuple

import numpy as np

HIGHER_IS_BETTER = {"dev": False, "snd": True, "entropy": False, "source": True}
MEANINGS = {
    "dev": "deep embedded validation",
    "snd": "soft neighbourhood density",
    "entropy": "the entropy of the target's predictions",
    "source": "accuracy on source windows that training did not see",
}
TEMPERATURE = 0.05  # of the neighbourhoods
LEAST_PROBABILITY = 1e-7


class Outputs(NamedTuple):
    probs: np.ndarray  # [rows, classes]
    features: np.ndarray  # [rows, dim]


def mean_entropy(probs: np.ndarray) -> float:
    logs = np.log(np.where(probs > 0, probs, 1))
    entropies = -(probs * logs).sum(1)
    return float(entropies.mean()) + 0.0  # which turns -0.0 into 0.0


def soft_neighbourhood_density(probs: np.ndarray) -> float:
    """The mean entropy of each row's softmax over its cosines with the other rows (Saito et al., 2021)."""
    directions = probs / np.linalg.norm(probs, axis=1, keepdims=True)
    nearness = np.exp(directions @ directions.T / TEMPERATURE)
    np.fill_diagonal(nearness, 0)
    return mean_entropy(nearness / nearness.sum(1, keepdims=True))


def density_ratios(source: np.ndarray, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How much likelier each of `rows` is in the target than in the source, by a logistic regression on features."""
    pooled = np.concatenate([source, target], dtype=np.float64)
    mean, size = pooled.mean(0), np.sqrt(pooled.var(0).sum()) or 1  # so that the ridge acts alike on any features
    slopes, intercept = _logistic_regression((pooled - mean) / size, np.arange(len(pooled)) >= len(source))
    return np.exp(((rows - mean) / size @ slopes + intercept).clip(-30, 30))


def _logistic_regression(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """With balanced classes and a ridge of 1, for centred rows of unit total variance.

    Those bound the curvature on both sides, so accelerated descent needs no search. Importing scikit-learn for this
    would be a fifth of a short study's time.
    """
    weights = len(labels) / (2 * np.bincount(labels)[labels.astype(int)])
    rows = np.column_stack([rows, np.ones(len(rows))])
    ridge, curvature = np.arange(rows.shape[1]) < rows.shape[1] - 1, weights @ np.square(rows).sum(1) / 4 + 1
    momentum = (np.sqrt(curvature) - 1) / (np.sqrt(curvature) + 1)
    fitted = ahead = np.zeros(rows.shape[1])
    for _ in range(int(12 * np.sqrt(curvature))):
        errors = (1 + np.tanh(rows @ ahead / 2)) / 2 - labels
        before, fitted = fitted, ahead - (weights * errors @ rows + ridge * ahead) / curvature
        ahead = fitted + momentum * (fitted - before)
    return fitted[:-1], fitted[-1]


def embedded_risk(losses: np.ndarray, ratios: np.ndarray) -> float:
    """The importance-weighted loss, with the weights as a control variate (You et al., 2019)."""
    weighted = ratios * losses
    covariance = np.mean((weighted - weighted.mean()) * (ratios - ratios.mean()))
    slope = covariance / ratios.var() if ratios.std() > 1e-9 * ratios.mean() else 0
    return float(weighted.mean() - slope * (ratios.mean() - 1))


def label_free_scores(source: Outputs, target: Outputs, unseen: Outputs, labels: np.ndarray) -> dict[str, float]:
    """`unseen` are source windows that training did not see, with their `labels`. A score that lacks its windows is
    left out."""
    found, probs = dict[str, float](), target.probs.astype(np.float64)
    if len(probs) > 1:
        found |= {"snd": soft_neighbourhood_density(probs), "entropy": mean_entropy(probs)}
    if len(labels):
        found["source"] = float(np.mean(unseen.probs.argmax(1) == labels))
    if len(labels) and len(probs):
        losses = -np.log(unseen.probs[np.arange(len(labels)), labels].astype(np.float64).clip(LEAST_PROBABILITY))
        found["dev"] = embedded_risk(losses, density_ratios(source.features, target.features, unseen.features))
    return found
