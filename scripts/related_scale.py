"""Times related features on made-up customers and orders, for docs/related.md.

    python scripts/related_scale.py make DIR MAIN_ROWS CHILD_ROWS
    python scripts/related_scale.py spio DIR
    python scripts/related_scale.py featuretools DIR   # in an environment that has it

The two compute the same aggregates from the files, and print their seconds and the features' means.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

NUMBERS = ("amount", "items", "discount")
AGGREGATES = {"sum": "SUM", "mean": "AVG", "max": "MAX", "std": "STDDEV"}
START = pd.Timestamp("2024-01-01")


def make(folder: Path, customers: int, orders: int) -> None:
    rng = np.random.default_rng(0)
    wealth, who = rng.normal(size=customers), rng.integers(0, customers, orders)
    child = {
        "customer": who,
        "placed": START + pd.to_timedelta(2 * rng.integers(0, 365 * 43_200, orders) + 1, "s"),
        "amount": np.exp(3 + 0.5 * wealth[who] + rng.normal(size=orders)).round(2),
        "items": rng.poisson(3, orders),
        "discount": rng.random(orders).round(2),
        "channel": pd.Categorical.from_codes(rng.integers(0, 3, orders), ["web", "app", "shop"]),
    }
    main = {
        "customer": np.arange(customers),
        "cutoff": START + pd.to_timedelta(7 * rng.integers(26, 52, customers), "D"),
        "age": rng.integers(18, 80, customers),
        "left": (wealth + rng.normal(size=customers) < -0.5).astype(int),
    }
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(child).to_parquet(folder / "orders.parquet")
    pd.DataFrame(main).to_parquet(folder / "main.parquet")


def with_spio(folder: Path) -> pd.DataFrame:
    from spio.core.settings.data import DataSettings, TableSettings
    from spio.data.prepare import prepare

    orders = TableSettings(str(folder / "orders.parquet"), key=["customer"], time="placed")
    data = DataSettings(target="left", time="cutoff", tables={"orders": orders})
    table = prepare(folder / "main.parquet", data).table
    values = ["COUNT(*)", *(f"{f}({name})" for f in AGGREGATES.values() for name in NUMBERS)]
    assert table.related is not None
    queries = {value: f"SELECT {value} FROM orders" for value in values}
    return pd.DataFrame(table.related.columns(queries, table.rows))


def with_featuretools(folder: Path) -> pd.DataFrame:
    import featuretools

    main, orders = (pd.read_parquet(folder / f"{name}.parquet") for name in ("main", "orders"))
    tables = featuretools.EntitySet()
    tables.add_dataframe(main[["customer"]].copy(), "main", index="customer")
    tables.add_dataframe(orders, "orders", index="order", make_index=True, time_index="placed")
    tables.add_relationship("main", "customer", "orders", "customer")
    return featuretools.dfs(
        entityset=tables,
        target_dataframe_name="main",
        cutoff_time=main[["customer", "cutoff"]].rename(columns={"cutoff": "time"}),
        include_cutoff_time=False,
        agg_primitives=["count", *AGGREGATES],
        trans_primitives=[],
        max_depth=1,
    )[0]


if __name__ == "__main__":
    command, folder, *sizes = sys.argv[1:]
    if command == "make":
        make(Path(folder), *map(int, sizes))
    else:
        start = time.monotonic()
        features = {"spio": with_spio, "featuretools": with_featuretools}[command](Path(folder))
        print(f"{time.monotonic() - start:.1f} s", features.mean().to_string(), sep="\n")
