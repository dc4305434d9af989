"""What training will take, going by what it has taken."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from spio.core.plan import PlanPath
from spio.harness.folds import ALL_ROWS, Folds, first_of
from spio.harness.store import Features, Trained


@dataclass(frozen=True)
class Costs:
    """Reads the trainer's own records, by key and fold, as they grow."""

    folds: Folds
    rows: int
    features: Mapping[tuple[str, int], Features]
    trained: Mapping[tuple[str, int], Trained]
    cached: Container[tuple[str, int]]  # features that need not be computed again

    def fold_seconds(self, path: PlanPath, fold: int = 1) -> float:
        """Worker time that the model should take on `fold`, going by the first; 0 if unknown."""
        for known in (first_of(fold), -1):
            if first := self.trained.get((path.key, known)):
                return max(0.0, first.seconds - first.learning_seconds) * self._growth(known, fold)
        return 0.0

    def of(self, path: PlanPath, folds: Iterable[int]) -> float:
        """Worker time that is still to pay for these folds, as far as it is known."""
        total = 0.0
        for fold in folds:
            if (path.key, fold) not in self.trained:
                total += self.fold_seconds(path, fold) + self._prefix_seconds(path, fold)
        return total

    def paid(self, path: PlanPath, folds: Iterable[int]) -> float:
        return sum(
            self.trained[key].seconds for k in folds if (key := (path.key, k)) in self.trained
        )

    def _growth(self, known: int, fold: int) -> float:
        if fold != ALL_ROWS and (fold < 0) == (known < 0):
            return 1.0
        rows = self.rows if fold == ALL_ROWS else len(self.folds.splits[fold][0])
        return float((rows / len(self.folds.splits[known][0])) ** 0.85)

    def _prefix_seconds(self, path: PlanPath, fold: int) -> float:
        if (path.prefix_key, fold) not in self.cached:
            for known in (first_of(fold), -1):
                if first := self.features.get((path.prefix_key, known)):
                    return first.seconds * self._growth(known, fold)
        return 0.0
