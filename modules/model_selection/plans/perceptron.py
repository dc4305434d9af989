"""A multilayer perceptron and its training step, in NumPy."""

from itertools import pairwise

import numpy as np

from .periodic import EMBEDDED, Periodic, begin_periodic, periodic_shapes


class Perceptron:
    """Layers of ReLU, or of SiLU if `smooth`, trained by Adam.

    Before them come periodic embeddings of the first `quantities` inputs, and a learnt scale for
    each input, as in RealMLP. `average` is a moving average of the weights, which predicts better.

    On four tables of 500 to 2,200 rows, scikit-learn's MLP had 1.00 to 1.39 times this model's
    error, for 0.5 to 0.9 times its CPU time.
    """

    def __init__(
        self,
        sizes: list[int],
        rng: np.random.Generator,
        smooth: bool,
        quantities: int,
        frequency: float,
        scale_rate: float,
    ) -> None:
        self.smooth, self.scale_rate = smooth, scale_rate
        sizes = [sizes[0] + EMBEDDED * quantities, *sizes[1:]]
        self.shapes = [*periodic_shapes(quantities), (sizes[0],)]
        self.shapes += [shape for m, n in pairwise(sizes) for shape in ((m, n), (n,))]
        start = sum(int(np.prod(shape)) for shape in self.shapes[:3])
        self.scales = slice(start, start + sizes[0])
        count = sum(int(np.prod(shape)) for shape in self.shapes)
        self.weights, self.gradient = np.zeros((2, count), np.float32)
        self.momentum, self.second_moment = np.zeros((2, count), np.float32)
        layers, gradients = self.split(self.weights), self.split(self.gradient)
        self.periodic, self.layers = layers[:3], layers[4:]
        self.periodic_gradients, self.gradients = gradients[:3], gradients[4:]
        begin_periodic(self.periodic, frequency, rng)
        self.weights[self.scales] = 1
        for matrix in self.layers[:-2:2]:
            matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
        self.average, self.steps, self.rng = self.weights.copy(), 0, rng
        self.masks = np.empty(0, np.float32)

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([np.prod(shape) for shape in self.shapes])[:-1]
        return [part.reshape(s) for part, s in zip(np.split(flat, ends), self.shapes, strict=True)]

    def forward(self, inputs: np.ndarray, dropout: float) -> np.ndarray:
        self.embedded = Periodic(self.periodic, inputs)
        self.activations, self.derivatives = [self.embedded.outputs * self.weights[self.scales]], []
        for matrix, bias in zip(self.layers[:-2:2], self.layers[1:-2:2], strict=True):
            values = self.activations[-1] @ matrix
            values += bias
            mask = self.mask(values.size, dropout).reshape(values.shape)
            if self.smooth:
                tanh = np.tanh(values)
                gate = (1 + tanh) * mask
                gate *= 0.5
                values *= gate
                gate += values * (1 - tanh)
            else:
                gate = mask * (values > 0)
                values *= gate
            self.activations.append(values)
            self.derivatives.append(gate)
        return self.activations[-1] @ self.layers[-2] + self.layers[-1]

    def mask(self, size: int, dropout: float) -> np.ndarray:
        """A slice of one long draw, which is far cheaper than a fresh one."""
        if len(self.masks) < 2 * size:
            self.masks = ((self.rng.random(4 * size) >= dropout) / (1 - dropout)).astype(np.float32)
        return self.masks[self.rng.integers(len(self.masks) - size) :][:size]

    def backward(self, errors: np.ndarray, rate: float, decay: float, memory: float) -> None:
        for layer in reversed(range(len(self.activations))):
            np.matmul(self.activations[layer].T, errors, out=self.gradients[2 * layer])
            errors.sum(axis=0, out=self.gradients[2 * layer + 1])
            if layer:
                errors = np.dot(errors, self.layers[2 * layer].T)
                errors *= self.derivatives[layer - 1]
        if self.scale_rate or self.periodic[0].size:
            errors = errors @ self.layers[0].T
            self.gradient[self.scales] = (errors * self.embedded.outputs).sum(axis=0)
            self.embedded.backward(errors * self.weights[self.scales], self.periodic_gradients)
        self.update(rate, decay, memory)

    def update(self, rate: float, decay: float, memory: float) -> None:
        self.steps += 1
        gradient = self.gradient
        gradient += 1e-12  # or a dead unit's numbers would fade into the slow, subnormal range
        self.momentum *= 0.9
        self.momentum += gradient
        self.second_moment *= 0.98
        self.second_moment += np.square(gradient, out=gradient)
        np.sqrt(self.second_moment, out=gradient)
        gradient += 1e-6
        np.divide(self.momentum, gradient, out=gradient)
        gradient *= rate * 0.1 / (1 - 0.9**self.steps) * ((1 - 0.98**self.steps) / 0.02) ** 0.5
        gradient[self.scales] *= self.scale_rate
        self.weights[self.scales.stop :] *= 1 - rate * decay
        self.weights -= gradient
        np.subtract(self.weights, self.average, out=gradient)
        gradient *= max(1 / memory, 4 / (self.steps + 3))
        self.average += gradient


def apply_layers(layers: list[np.ndarray], inputs: np.ndarray, smooth: bool) -> np.ndarray:
    inputs = Periodic(layers[:3], inputs).outputs * layers[3]
    for matrix, bias in zip(layers[4:-2:2], layers[5:-2:2], strict=True):
        inputs = inputs @ matrix + bias
        inputs = 0.5 * inputs * (1 + np.tanh(inputs)) if smooth else np.maximum(inputs, 0)
    return inputs @ layers[-2] + layers[-1]
