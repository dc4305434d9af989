"""Tables for the tests of reading and preparing."""

import numpy as np
import pandas as pd
import pytest

from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare


@pytest.fixture
def orchard():
    """Trees, with a column of every kind and a target, `ripe`, that depends on two of them."""
    rng, rows = np.random.default_rng(7), 120
    height = rng.normal(6, 2, rows).round(2)
    soil = rng.choice(["clay", "loam", "sablé"], rows)
    planted = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 2000, rows), unit="D")
    ripe = height + 2 * (soil == "loam") + rng.normal(0, 1.5, rows) > 6.5
    return pd.DataFrame(
        {
            "height": np.where(np.arange(rows) % 17 == 5, np.nan, height),
            "apples": rng.integers(200, 9000, rows),
            "soil": soil,
            "planted": planted,
            "pruned": rng.choice(["yes", "no"], rows),
            "ripe": np.where(ripe, "ready", "green"),
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or a frame, and returns the path."""

    def save(content, name="table.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, **options)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def prepared():
    def run(source, target="ripe", seed=0, memory_gb=None, **keys):
        return prepare(source, DataSettings(target=target, **keys), seed=seed, memory_gb=memory_gb)

    return run


@pytest.fixture
def mentions():
    """Whether one warning has all of these words."""
    return lambda warnings, *words: any(all(word in text for word in words) for text in warnings)
