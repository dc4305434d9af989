"""Learnt periodic embeddings of quantities, after Gorishniy et al. (2022) and RealMLP."""

import numpy as np

WAVES, EMBEDDED = 16, 4  # for each quantity; RealMLP's sizes (Holzmüller et al., 2024)


def periodic_shapes(count: int) -> list[tuple[int, ...]]:
    """Of the frequencies, the phases, and the map from the waves to the embedding."""
    return [(count, WAVES, 1), (count, WAVES, 1), (count, EMBEDDED, WAVES)]


def begin_periodic(layers: list[np.ndarray], frequency: float, rng: np.random.Generator) -> None:
    layers[0][:] = frequency * rng.standard_normal(layers[0].shape)
    layers[1][:] = rng.uniform(-np.pi, np.pi, layers[1].shape)
    layers[2][:] = rng.uniform(-1, 1, layers[2].shape) / np.sqrt(WAVES)


class Periodic:
    """One pass. The quantities are the first inputs, and `outputs` has their embeddings last."""

    def __init__(self, layers: list[np.ndarray], inputs: np.ndarray) -> None:
        frequencies, phases, self.linear = layers
        self.values = inputs[:, : len(phases)].T[:, None, :]
        self.angles = frequencies * self.values + phases
        self.waves = np.cos(self.angles)
        embedded = (self.linear @ self.waves).reshape(-1, len(inputs)).T
        self.outputs = np.hstack([inputs, embedded]) if len(phases) else inputs

    def backward(self, errors: np.ndarray, gradients: list[np.ndarray]) -> None:
        errors = errors[:, errors.shape[1] - EMBEDDED * len(self.values) :]
        errors = np.ascontiguousarray(errors.T).reshape(-1, EMBEDDED, len(errors))
        gradients[2][:] = errors @ self.waves.transpose(0, 2, 1)
        errors = (self.linear.transpose(0, 2, 1) @ errors) * np.sin(self.angles)
        gradients[1][:] = -errors.sum(axis=2, keepdims=True)
        gradients[0][:] = -errors @ self.values.transpose(0, 2, 1)
