"""A multilayer perceptron and its training step, in NumPy."""

from itertools import pairwise

import numpy as np


class Perceptron:
    """Layers of ReLU, or of SiLU if `smooth`, trained by Adam.

    `average` follows the weights slowly, and predicts better.
    """

    def __init__(self, sizes: list[int], rng: np.random.Generator, smooth: bool) -> None:
        self.smooth = smooth
        self.shapes = [shape for m, n in pairwise(sizes) for shape in ((m, n), (n,))]
        count = sum(int(np.prod(shape)) for shape in self.shapes)
        self.weights, self.slope, self.momentum, self.energy = np.zeros((4, count), np.float32)
        self.layers, self.slopes = self.split(self.weights), self.split(self.slope)
        for matrix in self.layers[:-2:2]:
            matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
        self.average, self.steps, self.rng = self.weights.copy(), 0, rng
        self.masks = np.empty(0, np.float32)

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([np.prod(shape) for shape in self.shapes])[:-1]
        return [part.reshape(s) for part, s in zip(np.split(flat, ends), self.shapes, strict=True)]

    def forward(self, inputs: np.ndarray, dropout: float) -> np.ndarray:
        self.seen, self.gates = [inputs], []
        for matrix, bias in zip(self.layers[:-2:2], self.layers[1:-2:2], strict=True):
            values = self.seen[-1] @ matrix
            values += bias
            mask = self.mask(values.size, dropout).reshape(values.shape)
            if self.smooth:
                bent = np.tanh(values)
                gate = (1 + bent) * mask
                gate *= 0.5
                values *= gate
                gate += values * (1 - bent)
            else:
                gate = mask * (values > 0)
                values *= gate
            self.seen.append(values)
            self.gates.append(gate)
        return self.seen[-1] @ self.layers[-2] + self.layers[-1]

    def mask(self, size: int, dropout: float) -> np.ndarray:
        """A slice of one long draw, which is far cheaper than a fresh one."""
        if len(self.masks) < 2 * size:
            self.masks = ((self.rng.random(4 * size) >= dropout) / (1 - dropout)).astype(np.float32)
        return self.masks[self.rng.integers(len(self.masks) - size) :][:size]

    def backward(self, errors: np.ndarray, rate: float, decay: float, memory: float) -> None:
        for layer in reversed(range(len(self.seen))):
            np.matmul(self.seen[layer].T, errors, out=self.slopes[2 * layer])
            errors.sum(axis=0, out=self.slopes[2 * layer + 1])
            if layer:
                errors = np.dot(errors, self.layers[2 * layer].T)
                errors *= self.gates[layer - 1]
        self.steps += 1
        slope = self.slope
        slope += 1e-12  # or a dead unit's numbers would fade into the slow, subnormal range
        self.momentum *= 0.9
        self.momentum += slope
        self.energy *= 0.98
        self.energy += np.square(slope, out=slope)
        np.sqrt(self.energy, out=slope)
        slope += 1e-6
        np.divide(self.momentum, slope, out=slope)
        slope *= rate * 0.1 / (1 - 0.9**self.steps) * ((1 - 0.98**self.steps) / 0.02) ** 0.5
        self.weights *= 1 - rate * decay
        self.weights -= slope
        np.subtract(self.weights, self.average, out=slope)
        slope *= max(1 / memory, 4 / (self.steps + 3))
        self.average += slope


def apply_layers(layers: list[np.ndarray], inputs: np.ndarray, smooth: bool) -> np.ndarray:
    for matrix, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        inputs = inputs @ matrix + bias
        inputs = 0.5 * inputs * (1 + np.tanh(inputs)) if smooth else np.maximum(inputs, 0)
    return inputs @ layers[-2] + layers[-1]
