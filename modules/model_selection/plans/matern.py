"""The Matérn kernel."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack


@dataclass(frozen=True)
class Matern:
    """Of order 3/2, or 1/2 if `rough`. It works in single precision."""

    rough: bool

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        kernel = np.exp(-distances)
        if not self.rough:
            kernel += kernel * distances
        return kernel

    def factorise(self, points: np.ndarray, noises: np.ndarray) -> np.ndarray:
        """The upper Cholesky factor of the points' covariance, with more noise if it must be."""
        points = points - points.mean(axis=0)  # or rounding would swamp short distances
        for _ in range(20):
            matrix = np.zeros((len(points), len(points)), dtype=np.float32)
            for at in range(0, len(points), 128):  # one triangle is enough
                block = distances_between(points[at : at + 128], points[: at + 128])
                matrix[at : at + 128, : at + 128] = self(block)
            matrix[np.diag_indices(len(points))] = 1 + noises
            root, failed = lapack.spotrf(matrix.T, overwrite_a=True, clean=False)
            if not failed:
                return root
            noises = 4 * noises + 1e-4
        raise ValueError("The rows' covariance cannot be factorised.")

    def sums(self, points: np.ndarray, known: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        """Each point's kernel with the known ones, times their dual coefficients.

        Sums are in double precision, since these are large and nearly cancel. The kernel is
        in blocks that stay in the processor's cache.
        """
        first, second, alpha = points.astype(float), known.astype(float), alpha.astype(float)
        first = np.column_stack([-2 * first, (first**2).sum(axis=1), np.ones(len(first))])
        second = np.vstack([second.T, np.ones(len(second)), (second**2).sum(axis=1)])
        total = np.zeros((len(first), alpha.shape[1]))
        for start in range(0, len(alpha), 256):
            block = np.ascontiguousarray(second[:, start : start + 256])
            for at in range(0, len(first), 192):
                distances = (first[at : at + 192] @ block).astype(np.float32)
                np.sqrt(distances.clip(1e-8, 300, out=distances), out=distances)
                total[at : at + 192] += self(distances).astype(float) @ alpha[start : start + 256]
        return total

    def slopes(self, points: np.ndarray, targets: np.ndarray, noise: float) -> tuple | None:
        """Of the log marginal likelihood: by each point's place, and by the log of the noise."""
        points = points - points.mean(axis=0)
        distances = distances_between(points, points)
        kernel = self(distances)
        matrix = kernel + np.diag(np.full(len(points), noise, np.float32))
        root, failed = lapack.spotrf(matrix.T, overwrite_a=True)
        if failed:  # too little noise for single precision
            return None
        inverse = lapack.spotri(root, overwrite_c=True)[0].T
        inverse += np.tril(inverse, -1).T
        alpha = inverse @ targets
        variance = max((alpha * targets).mean(), 1e-12)
        by_pair = np.dot(alpha, alpha.T / (variance * targets.shape[1])) - inverse
        by_noise = 0.5 * noise * np.trace(by_pair)
        by_pair *= kernel / (np.maximum(distances, 1e-3) if self.rough else 1 + distances)
        return by_pair @ points - by_pair.sum(axis=1)[:, None] * points, by_noise


def distances_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (-2 * first) @ second.T
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.sqrt(squares.clip(1e-8, 300, out=squares), out=squares)
