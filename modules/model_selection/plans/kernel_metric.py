"""The distance under which a kernel best explains a target."""

import time
from dataclasses import dataclass

import numpy as np

from .matern import Matern

STEP_ROWS = 350


@dataclass
class KernelMetric:
    """Scales the inputs. With a `mixing` rate it also learns to turn them.

    Turning lets the distance ignore a direction in which correlated columns move together.
    """

    logs: np.ndarray  # of the scales, and last of the noise
    source: np.ndarray  # which scale each input has
    mixing: float
    turn: np.ndarray | None = None

    @property
    def noise(self) -> float:
        return float(np.exp(self.logs[-1]))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        scaled = self.scaled(inputs)
        return scaled if self.turn is None else scaled @ self.turn

    def scaled(self, inputs: np.ndarray) -> np.ndarray:
        return inputs * np.exp(self.logs[self.source]).astype(np.float32)

    def learn(self, kernel: Matern, data: tuple, steps: int, seed: int, until: float) -> None:
        """Climbs the marginal likelihood of a fresh sample at each step, held towards its start."""
        (inputs, targets), prior, rng = data, self.logs.copy(), np.random.default_rng(seed)
        self.turn = np.eye(inputs.shape[1], dtype=np.float32) if self.mixing else None
        for_logs, for_turn, pull = Adam(), Adam(), 2 * min(1.0, STEP_ROWS / len(inputs))
        period = 1 if len(inputs) < 1000 else 2 if len(inputs) < 4000 else 8
        for step in range(steps):
            rows = rng.choice(len(inputs), min(len(inputs), STEP_ROWS), replace=False)
            if step % period == 1:
                placed = self(inputs)
            if step % period:  # a neighbourhood, as dense as the whole table
                offsets = placed - placed[rows[0]]
                rows = np.einsum("ij,ij->i", offsets, offsets).argpartition(STEP_ROWS)[:STEP_ROWS]
            points = self(inputs[rows])
            if not (slopes := kernel.slopes(points, targets[rows], self.noise)):
                self.logs[-1] += 1
                continue
            by_point, by_noise = slopes
            rate = min(1.0, 2.05 - 2 * step / steps) * min(1.0, (30 / steps) ** 0.5)
            if self.turn is not None:
                change = self.mixing * rate * for_turn(points.T @ by_point)
                by_point = by_point @ self.turn.T
                turned = self.turn + self.turn @ change.astype(np.float32)
                if np.abs(turned).max() < 100:  # with few rows it can grow without end
                    self.turn = turned
            drift = (self.logs - prior)[:-1]
            by_input = (self.scaled(inputs[rows]) * by_point).sum(axis=0)
            by_scale = np.bincount(self.source, by_input, len(drift))
            by_scale -= pull * (drift - 0.95 * drift.mean())
            self.logs += 0.3 * rate * for_logs(np.r_[by_scale, by_noise])
            self.logs[-1] = np.clip(self.logs[-1], np.log(3e-4), np.log(30))
            if time.perf_counter() > until:
                break


class Adam:
    def __init__(self) -> None:
        self.steps, self.momentum, self.second_moment = 0, np.zeros(1), np.zeros(1)

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        self.steps += 1
        self.momentum = 0.7 * self.momentum + 0.3 * gradient
        self.second_moment = 0.9 * self.second_moment + 0.1 * gradient**2
        size = np.sqrt(self.second_moment / (1 - 0.9**self.steps) + 0.05)
        return self.momentum / (1 - 0.7**self.steps) / size
