"""A small neural network. It errs quite unlike trees, so the two blend well."""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from ...common.plans.quick_importance import quick_importance
from .inputs import Inputs
from .learner import Learner, unit_weights
from .perceptron import Perceptron, apply_layers
from .target_scale import TargetScale

FIT_SECONDS = 2.0

LEARNS = ("epochs",)
QUICK = {"epochs": 2, "width": 16}


class Network(Learner):
    """Columns that a few trees find useful get more ramps, and a louder voice.

    `fit_seconds` is roughly the seconds of one core for a fit. It bounds `epochs`, which an inner split
    chooses unless they are given. `spline_scale` is the size of the ramps beside the plain quantities.
    `smooth` rounds off the units' corners.
    """

    def __init__(
        self,
        task: Any,
        fit_seconds: float = FIT_SECONDS,
        width: int = 128,
        depth: int = 2,
        dropout: float = 0.1,
        learning_rate: float = 0.005,
        decay: float = 1.0,
        spline_scale: float = 0.6,
        smooth: bool = False,
        epochs: int | None = None,
    ) -> None:
        self.task = task
        self.fit_seconds = fit_seconds
        self.width = width
        self.depth = depth
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.decay = decay
        self.spline_scale = spline_scale
        self.smooth = smooth
        self.epochs = epochs

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y, even=True)
        target = self.scale_.forward(y) if self.scale_ else y
        voice = quick_importance(X, target, task.n_classes, task.seed)[0].to_numpy() ** 0.25
        ramps = (min(160, len(X) / 15) * voice**2 / (voice**2).sum()).clip(0, 32).astype(int)
        self.inputs_ = Inputs(
            X, ramps * (self.spline_scale > 0), levels=int(np.clip(len(X) / 40, 30, 150))
        )
        factors = 1.7 * (0.1 + voice / voice.max())[self.inputs_.source]
        self.factors_ = (factors * np.where(self.inputs_.is_ramp, self.spline_scale, 1)).astype(
            "float32"
        )
        inputs = np.vstack(list(self.batches(X)))
        targets = target[:, None] if self.scale_ else np.eye(task.n_classes)[y]
        data = (
            inputs,
            targets.astype("float32"),
            unit_weights(sample_weight, len(y)).astype("float32"),
        )

        epochs = self.epochs
        if epochs is None:
            before = time.perf_counter()
            epochs = self.best_epochs(data, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - before
        self.learnt_ = {"epochs": 0}
        for layers in self.training(data, np.arange(len(y)), epochs, cooling=True):
            self.layers_ = layers
            self.learnt_["epochs"] += 1
            if time.perf_counter() > start + task.seconds:
                break
        if self.scale_:
            self.scale_.unbias(y[:20_000], apply_layers(self.layers_, inputs[:20_000], self.smooth))
        return self

    def best_epochs(self, data: tuple, until: float) -> int:
        rows, columns = data[0].shape
        weights = self.width * (columns + (self.depth - 1) * self.width)
        seconds = rows * (weights * 1.6e-10 + 1.5e-6) + rows / batch_size(rows) * (
            2e-4 + weights * 4e-9
        )
        most = int(np.clip(self.fit_seconds / seconds, 2, 300))
        if most <= 6 or not (splits := self.checks(500)[:3]):
            return min(most, 30)
        runs = [self.training(data, fit, most, cooling=False) for fit, _ in splits]
        held = [[values[rows] for values in data] for _, rows in splits]
        best, lowest = 1, np.inf
        for epoch, networks in enumerate(zip(*runs, strict=True), 1):
            loss = sum(
                self.loss(layers, *part) for layers, part in zip(networks, held, strict=True)
            )
            best, lowest = (epoch, loss) if loss < lowest else (best, lowest)
            if epoch > 1.4 * best + 3 or time.perf_counter() > until:
                break
            if epoch >= 0.4 * most:  # the rest would cost more than knowing is worth
                return min(most, round(best * (2.5 if best >= epoch - 1 else 1.5)))
        return min(most, round(1.3 * best + 0.5))

    def training(self, data: tuple, rows: np.ndarray, epochs: int, cooling: bool) -> Iterator[list]:
        """The network's layers after each epoch."""
        inputs, targets, weights = data
        rng, size = np.random.default_rng(self.task.seed), batch_size(len(inputs))
        net = Perceptron(
            [inputs.shape[1], *[self.width] * self.depth, targets.shape[1]], rng, self.smooth
        )
        if not self.scale_:
            net.layers[-1][:] = np.log(targets[rows].mean(axis=0) + 1e-4)
        batches = -(-len(rows) // size)
        for _ in range(epochs):
            for batch in np.array_split(rng.permutation(rows), batches):
                outputs = net.forward(inputs[batch], self.dropout)
                if not self.scale_:
                    outputs = np.exp((outputs - outputs.max(axis=1, keepdims=True)).clip(-25))
                    outputs /= outputs.sum(axis=1, keepdims=True)
                errors = outputs - targets[batch]
                if self.task.metric == "mae":
                    errors = errors.clip(-0.05, 0.05)
                errors *= weights[batch, None] / size
                left = 1 - net.steps / (epochs * batches)
                rate = self.learning_rate * min(
                    1.0, (net.steps + 1) / 10, 2.5 * left if cooling else 1
                )
                net.backward(errors, rate, self.decay, memory=max(batches, 0.1 * net.steps))
            yield net.split(net.average)

    def loss(self, layers: list, inputs: Any, targets: Any, weights: Any) -> float:
        outputs = apply_layers(layers, inputs, self.smooth)
        if not self.scale_:
            return float(-weights @ (targets * log_softmax(outputs, axis=1)).sum(axis=1))
        return float(
            weights @ abs(outputs - targets)[:, 0] ** (1 if self.task.metric == "mae" else 2)
        )

    def batches(self, X: pd.DataFrame) -> Iterator[np.ndarray]:
        for at in range(0, len(X), 20_000):
            yield self.inputs_(X.iloc[at : at + 20_000]) * self.factors_

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = np.vstack(
            [apply_layers(self.layers_, batch, self.smooth) for batch in self.batches(X)]
        )
        return self.scale_.back(values) if self.scale_ else softmax(values.astype(float), axis=1)


def batch_size(rows: int) -> int:
    return int(np.clip(rows // 30, 32, 256))


def build(task: Any) -> Network:
    return Network(task)
