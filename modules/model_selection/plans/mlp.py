"""A neural network draws smooth boundaries, so its errors differ from those of trees."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from ...common.plans.quick_importance import quick_importance
from .design_matrix import DesignMatrix
from .learner import Learner, unit_weights
from .perceptron import Perceptron, apply_layers
from .target_scale import TargetScale

FIT_SECONDS = 2.0

LEARNS = ("epochs",)
QUICK = {"epochs": 2, "width": 16}
SPACE = {
    "dropout": {"choices": [0.0, 0.05, 0.15, 0.3]},
    "learning_rate": {"low": 0.001, "high": 0.015, "log": True},
    "decay": {"low": 0.05, "high": 5.0, "log": True},
    "spline_scale": {"choices": [0.0, 0.4, 1.0]},
    "frequency": {"choices": [0.0, 0.5, 1.5, 5.0]},
    "scale_rate": {"choices": [0.0, 1.0, 4.0]},
    "depth": {"low": 1, "high": 4},
    "width": {"choices": [64, 128, 256]},
    "smooth": {"choices": [False, True]},
}


@dataclass(eq=False)
class MLP(Learner):
    """Columns that a few trees find useful get more ramps, and larger inputs.

    `fit_seconds`, of one core of a 2 GHz Xeon, bounds `epochs`, which an inner split chooses unless
    they are given. What they leave goes to further networks, up to `most_networks`, whose mean
    predicts. `spline_scale` is the size of the ramps beside the plain quantities, `frequency` that
    of the periodic embeddings' first waves, `scale_rate` how fast the inputs' scales are learnt,
    `decay` the weight decay, and `smooth` puts SiLU for ReLU. The constants were set by trial, and
    none was measured alone.
    """

    task: Any
    fit_seconds: float = FIT_SECONDS
    width: int = 128
    depth: int = 2
    dropout: float = 0.1
    learning_rate: float = 0.005
    decay: float = 1.0
    spline_scale: float = 0.6
    smooth: bool = False
    frequency: float = 0.0
    scale_rate: float = 0.0
    most_networks: int = 4
    epochs: int | None = None

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y, unskew=True)
        target = self.scale_.forward(y) if self.scale_ else y
        importance = quick_importance(X, target, task.n_classes, task.seed)[0].to_numpy() ** 0.25
        ramps = min(160, len(X) / 15) * importance**2 / (importance**2).sum()
        ramps = ramps.clip(0, 32).astype(int) * (self.spline_scale > 0)
        self.design_ = DesignMatrix(X, ramps, levels=int(np.clip(len(X) / 40, 30, 150)))
        factors = 1.7 * (0.1 + importance / importance.max())[self.design_.source]
        factors *= np.where(self.design_.is_ramp, self.spline_scale, 1)
        self.factors_ = factors.astype("float32")
        inputs = np.vstack(list(self.batches(X)))
        targets = target[:, None] if self.scale_ else np.eye(task.n_classes)[y]
        weights = unit_weights(sample_weight, len(y))
        data = inputs, targets.astype("float32"), weights.astype("float32")

        epochs = self.epochs
        if epochs is None:
            before = time.perf_counter()
            epochs = self.best_epochs(data, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - before
        self.learnt_ = {"epochs": epochs}
        count = int(np.clip(0.5 * self.affordable_epochs(inputs) / epochs, 1, self.most_networks))
        self.networks_: list[list] = []
        late = False
        for seed in range(count):
            done, training = 0, self.training(data, np.arange(len(y)), epochs, seed)
            while done < epochs and not (done and late):
                layers, done = next(training), done + 1
                late = time.perf_counter() > start + task.seconds
            if not seed:
                self.learnt_["epochs"] = done
            if not (seed and late):
                self.networks_.append(layers)
            if late:
                break
        if self.scale_:
            self.scale_.unbias(y[:20_000], self.mean_output(inputs[:20_000]))
        return self

    @property
    def quantities(self) -> int:
        return len(self.design_.numbers) if self.frequency else 0

    def affordable_epochs(self, inputs: np.ndarray) -> float:
        rows, columns = inputs.shape
        weights = self.width * (columns + 4 * self.quantities + (self.depth - 1) * self.width)
        weights += self.width * self.task.n_classes
        row = weights * 1.6e-10 + 1.5e-6 + self.quantities * 2e-7 + self.task.n_classes * 1e-8
        return self.fit_seconds / rows / (row + (2e-4 + weights * 4e-9) / batch_size(rows))

    def best_epochs(self, data: tuple, until: float) -> int:
        most = int(np.clip(self.affordable_epochs(data[0]), 2, 300))
        if most <= 6 or not (splits := self.inner_splits(500)[:3]):
            return min(most, 30)
        runs = [self.training(data, fit, most, 0, anneal=False) for fit, _ in splits]
        held = [[values[rows] for values in data] for _, rows in splits]
        best, lowest = 1, np.inf
        for epoch, networks in enumerate(zip(*runs, strict=True), 1):
            loss = sum(map(self.loss, networks, held))
            best, lowest = (epoch, loss) if loss < lowest else (best, lowest)
            if epoch > 1.4 * best + 3 or time.perf_counter() > until:
                break
            if epoch >= 0.4 * most:  # the rest would cost more than knowing is worth
                return min(most, round(best * (2.5 if best >= epoch - 1 else 1.5)))
        return min(most, round(1.3 * best + 0.5))

    def training(
        self, data: tuple, rows: np.ndarray, epochs: int, seed: int, anneal: bool = True
    ) -> Iterator[list]:
        """The network's layers after each epoch."""
        inputs, targets, weights = data
        rng, size = np.random.default_rng([self.task.seed, seed]), batch_size(len(inputs))
        sizes = [inputs.shape[1], *[self.width] * self.depth, targets.shape[1]]
        net = Perceptron(sizes, rng, self.smooth, self.quantities, self.frequency, self.scale_rate)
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
                late = 2.5 * (1 - net.steps / (epochs * batches)) if anneal else 1
                rate = self.learning_rate * min(1.0, (net.steps + 1) / 10, late)
                net.backward(errors, rate, self.decay, memory=max(batches, 0.1 * net.steps))
            yield net.split(net.average)

    def loss(self, layers: list, data: list) -> float:
        inputs, targets, weights = data
        outputs = apply_layers(layers, inputs, self.smooth)
        if not self.scale_:
            return float(-weights @ (targets * log_softmax(outputs, axis=1)).sum(axis=1))
        power = 1 if self.task.metric == "mae" else 2
        return float(weights @ abs(outputs - targets)[:, 0] ** power)

    def batches(self, X: pd.DataFrame) -> Iterator[np.ndarray]:
        for at in range(0, len(X), 10_000):
            yield self.design_(X.iloc[at : at + 10_000]) * self.factors_

    def mean_output(self, inputs: np.ndarray) -> np.ndarray:
        outputs = [apply_layers(layers, inputs, self.smooth) for layers in self.networks_]
        return np.mean(
            outputs if self.scale_ else softmax(np.array(outputs, float), axis=2), axis=0
        )

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = np.vstack(list(map(self.mean_output, self.batches(X))))
        return self.scale_.inverse(values) if self.scale_ else values


def batch_size(rows: int) -> int:
    return int(np.clip(rows // 30, 32, 256))


def build(task: Any) -> MLP:
    return MLP(task)
