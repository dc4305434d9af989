"""What a feature's SQL computes, what it may see, and what it may not say."""

import numpy as np
import pandas as pd
import pytest

from spio.runtime.errors import PlanError
from spio.runtime.io.reading import read_table
from spio.runtime.related.database import related_columns


def computed(links, queries, main, tables):
    return pd.DataFrame(related_columns(links, queries, read_table(main), tables, []))


@pytest.mark.parametrize("seed", range(4))
def test_the_future_never_changes_a_feature(every_feature, make_shop, spoil_the_future, seed):
    main, tables = make_shop(seed, customers=12, rows=40)
    cutoff = main["day"].iloc[seed]
    before = computed(*every_feature, main, tables)
    after = computed(*every_feature, main, spoil_the_future(tables, cutoff, seed))
    known = (main["day"] <= cutoff).to_numpy()
    pd.testing.assert_frame_equal(before[known], after[known], rtol=1e-6, atol=1e-9)
    assert before.shape[1] > 150 and before.notna().any().all()
    assert not before[~known].equals(after[~known])  # later rows do see the change


def test_features_equal_a_plain_count_by_pandas(every_feature, make_shop):
    main, tables = make_shop(customers=10, rows=30)
    orders, expected = tables["orders"], []
    lines = (
        tables["lines"]
        .merge(orders)
        .merge(tables["products"], left_on="product", right_on="sku", how="left")
    )
    for row in main.itertuples():
        past = orders[(orders.customer == row.customer) & (orders.placed < row.day)]
        recent = past[past.placed >= row.day - pd.Timedelta(days=7)]
        latest = past[past.placed == past.placed.max()]
        packed = lines[lines.order.isin(past.order) & (lines.packed < row.day)]
        expected.append(
            {
                "SELECT COUNT(*) FROM orders WHERE row_age <= 7": len(recent),
                "SELECT AVG(amount) FROM orders WHERE row_rank = 1": latest.amount.mean(),
                "SELECT MAX(due) FROM orders": (past.due.max() - row.day).days,
                "SELECT COUNT_IF(channel = 'it''s \\ ${x}') FROM orders": past.channel.str.contains(
                    "it"
                ).sum(),
                "SELECT SUM(amount) / COUNT_IF(amount < 0) FROM orders": np.nan,
                'SELECT SUM(price * lines."n ""items""; --") FROM products': packed.price.fillna(0)
                @ packed['n "items"; --'],
                "SELECT COUNT(DISTINCT product) FILTER (WHERE row_age <= 9) FROM lines": packed[
                    packed.packed >= row.day - pd.Timedelta(days=9)
                ]["product"].nunique(),
                'SELECT COUNT(*) FROM "orders of the same shop"': sum(
                    (orders.shop == row.shop) & (orders.placed < row.day)
                ),
                "SELECT MEDIAN(Amount) FILTER (WHERE channel = 'web') FROM orders": past.amount[
                    past.channel == "web"
                ].median(),
                "SELECT age + 1 FROM people": tables["people"].age[row.customer] + 1,
            }
        )
    expected = pd.DataFrame(expected).astype(float)
    for queries in ([*expected], *([sql] for sql in expected)):  # alone, a window bounds the join
        found = computed(every_feature[0], {sql: sql for sql in queries}, main, tables)
        pd.testing.assert_frame_equal(found[queries], expected[queries], rtol=1e-6)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT (SELECT MAX(amount) FROM orders) FROM orders", "cannot use"),
        ("SELECT COUNT(*) FROM orders WHERE amount IN (SELECT c1 FROM t0)", "cannot use"),
        ("SELECT COUNT(*) FROM orders JOIN lines ON true", "one related table"),
        ("SELECT COUNT(*) FROM orders UNION SELECT 1", "one related table"),
        ("WITH orders AS (FROM t0) SELECT COUNT(*) FROM orders", "one related table"),
        ("SELECT COUNT(*) FROM orders; DROP TABLE t0", "one related table"),
        ("SELECT COUNT(*) FROM read_csv('orders.csv')", "no related table"),
        ("SELECT COUNT(*) FROM t0", "no related table"),
        ("SELECT MAX(LEAD(amount) OVER ()) FROM orders", "cannot use"),
        ("SELECT MAX(current_setting('threads')) FROM orders", "cannot use"),
        ("SELECT QUANTILE_CONT(amount, 0.9) FROM orders", "cannot use"),
        ("SELECT SUM(LN(*)) FILTER (WHERE) FROM orders", "cannot"),
        ("SELECT COUNT() FILTER (WHERE amount > 1) FROM orders", "cannot be read"),
        ("SELECT MAX(moment) FROM orders", "no column"),
        ("SELECT MAX(amont) FROM orders", "Did you mean 'amount'"),
        ("SELECT amount FROM orders", "need an aggregate"),
        ("SELECT SUM(channel) FROM orders", "BinderException"),
        ("SELECT SUM( FROM", "cannot be read"),
    ],
)
def test_sql_that_could_see_more_or_cannot_run_is_a_failed_plan(
    every_feature, make_shop, sql, said
):
    with pytest.raises(PlanError, match=said):
        computed(every_feature[0], {"x": sql}, *make_shop(customers=5, rows=5))


def test_new_rows_with_no_history_no_time_or_no_key(every_feature, make_shop):
    (main, tables), notes = make_shop(customers=5, rows=3), []
    main = main.assign(day=main["day"].mask(main.index == 0), customer=[1, None, 2])
    queries = {"n": "SELECT COUNT(*) FROM orders", "due": "SELECT MAX(due) FROM orders"}
    found = related_columns(every_feature[0], queries, read_table(main), tables, notes)
    assert found["n"][0] == 0 < found["n"][2] and np.isnan([found["n"][1], found["due"][0]]).all()
    empty = {"orders": tables["orders"].iloc[:0]}
    assert related_columns(every_feature[0], queries, read_table(main), empty, notes)["n"][2] == 0
    assert "saw no history" in notes[0] and "No key matches" in notes[-1]
