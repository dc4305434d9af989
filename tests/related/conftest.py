import numpy as np
import pandas as pd
import pytest

from spio.core.settings.files import settings_from
from spio.data.prepare import prepare

START = pd.Timestamp("2024-01-01")
LINKS = {
    "data.time": "day",
    "data.tables.orders.key": "customer",
    "data.tables.orders.time": "placed",
    "data.tables.lines.key": "order",
    "data.tables.lines.parent": "orders",
    "data.tables.lines.time": "packed",
    "data.tables.products.key": "sku",
    "data.tables.products.to": "product",
    "data.tables.products.parent": "lines",
    "data.tables.people.key": ["id", "shop"],
    "data.tables.people.to": ["customer", "shop"],
}


@pytest.fixture(scope="session")
def links():
    return dict(LINKS)


@pytest.fixture(scope="session")
def make_shop():
    """`make_shop(seed)`: the main rows, and their related tables. Whole days make for many ties."""

    def make(seed=0, customers=120, rows=360):
        rng, count = np.random.default_rng(seed), 25 * customers

        def days(low, high, size):
            return START + pd.to_timedelta(rng.integers(low, high, size), "D")

        shops = np.array(["north", "south", "east"])
        wealth, who = rng.normal(size=customers), rng.integers(0, customers, count)
        orders = pd.DataFrame(
            {"order": np.arange(count), "customer": who, "placed": days(0, 200, count)}
        )
        orders["amount"] = np.exp(wealth[who] + rng.normal(0, 0.3, count)).round(2)
        orders["amount"] = orders["amount"].mask(rng.random(count) < 0.1)
        orders["channel"] = rng.choice(["web", "it's \\ ${x}", "phone"], count)
        orders["shop"] = rng.choice(shops, count)
        orders["due"] = orders["placed"] + pd.Timedelta(days=20)
        lines = orders[["order", "placed"]].sample(2 * count, replace=True, random_state=seed)
        lines = lines.rename(columns={"placed": "packed"}).reset_index(drop=True)
        lines["packed"] += pd.to_timedelta(rng.integers(0, 9, len(lines)), "D")
        lines["product"] = rng.choice(list("abcde"), len(lines))
        lines['n "items"; --'] = rng.integers(1, 5, len(lines))
        products = pd.DataFrame({"sku": list("abcd"), "price": [1.5, 2, 4, 8]})
        people = pd.DataFrame({"id": np.arange(customers), "shop": shops[np.arange(customers) % 3]})
        people["age"] = rng.integers(18, 80, customers)
        people["tier"] = rng.choice(["gold", "plain"], customers)
        who = rng.integers(0, customers, rows)
        main = pd.DataFrame({"customer": who, "shop": shops[who % 3], "day": days(60, 200, rows)})
        main["spend"] = wealth[who] + people["age"].to_numpy()[who] / 40 + rng.normal(0, 0.2, rows)
        return main, {"orders": orders, "lines": lines, "products": products, "people": people}

    return make


@pytest.fixture(scope="session")
def linked():
    """`linked(main, tables, keys)`: as a fit reads them."""

    def read(main, tables, keys=LINKS):
        data = settings_from(
            {"data.target": main.columns[-1], "data.task": "regression", **keys}
        ).data
        return prepare(main, data, frames=tables)

    return read


@pytest.fixture(scope="session")
def every_feature(make_shop, linked):
    """The shop's links, and each kind of feature that the agent has, with a horizon or not."""
    from spio.modules.feature_engineering.aggregates import Spans, features_of

    related, queries = linked(*make_shop()).related, {}
    for table in related.profiles:
        spans = Spans((7, 28, 56), 91 if table.name == "lines" else None, dated=True)
        queries |= features_of(table, spans if table.timed else None)
    return related.links, queries


@pytest.fixture(scope="session")
def shop_run(tmp_path_factory, make_shop):
    """A run on the shop, beside its files."""
    from spio.api.fit import fit

    folder, (main, tables) = tmp_path_factory.mktemp("shop"), make_shop()
    for name, frame in {"main": main, **tables}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    keys = {f"data.tables.{name}.path": folder / f"{name}.csv" for name in tables}
    keys |= dict.fromkeys(["data.path", "data.test"], folder / "main.csv")
    keys |= {f"modules.{m}.enabled": False for m in ("preprocessing", "model_selection", "tuning")}
    keys |= {
        "search.rounds": 1,
        "modules.candidates": 1,
        "budget.seconds": 120,
        "data.holdout": 0.1,
    }
    return fit(settings_from({**LINKS, **keys, "data.target": "spend", "out": folder / "run"}))


@pytest.fixture(scope="session")
def spoil_the_future():
    """`spoil(tables, cutoff, seed)`: rows from the cut-off on are changed, deleted and added to."""

    def spoil(tables, cutoff, seed):
        rng, spoilt = np.random.default_rng(seed), dict(tables)
        for name, time in (("orders", "placed"), ("lines", "packed")):
            past, future = (tables[name][(tables[name][time] < cutoff) == b] for b in (True, False))
            future = future.sample(frac=rng.choice([0, 0.5, 2]), replace=True, random_state=seed)
            future = pd.DataFrame(
                {n: rng.permutation(c.to_numpy(copy=True)) for n, c in future.items()}
            )
            future.loc[rng.random(len(future)) < 0.3, time] = cutoff
            spoilt[name] = pd.concat([past, future.astype(past.dtypes)]).sample(
                frac=1, random_state=seed
            )
        return spoilt

    return spoil
