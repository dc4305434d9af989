"""Real Spark, in local mode."""

import sys

import numpy as np
import pandas as pd
import pytest

from spio.runtime.errors import InputError
from spio.runtime.io.reading import read_table
from spio.runtime.related.database import related_columns
from spio.runtime.related.declaration import feature_values

pytestmark = pytest.mark.slow
sql = pytest.importorskip("pyspark.sql")


@pytest.fixture(scope="module")
def spark(spio_environment):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", spio_environment()["PYTHONPATH"])
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
        builder = builder.config("spark.sql.session.timeZone", "Asia/Tokyo")
        session = builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
        yield session
        session.stop()


def on_spark(spark, tables):
    return {name: spark.createDataFrame(frame) for name, frame in tables.items()}


@pytest.mark.parametrize("seed", range(2))
def test_spark_equals_duckdb_whatever_the_future_holds(
    spark, every_feature, make_shop, spoil_the_future, seed
):
    from spio.runtime.spark import with_features

    (links, queries), (main, tables) = every_feature, make_shop(seed, customers=12, rows=40)
    queries, cutoff = dict([*queries.items()][seed::2]), main["day"].iloc[seed]
    expected = pd.DataFrame(related_columns(links, queries, read_table(main), tables, []))
    frame, related = (
        spark.createDataFrame(main.reset_index()),
        on_spark(spark, spoil_the_future(tables, cutoff, seed)),
    )
    rows, names = with_features(links, queries, frame, ["index"], related)
    found = rows.toPandas().set_index("index").sort_index().set_axis(names, axis=1)
    found = pd.DataFrame({name: feature_values(found[name]) for name in expected})
    known = (main["day"] <= cutoff).to_numpy()
    pd.testing.assert_frame_equal(found[known], expected[known], rtol=1e-6, atol=1e-9)
    assert not np.allclose(
        *(f[~known].select_dtypes("number") for f in (found, expected)), equal_nan=True
    )


def test_the_inputs_columns_come_back_unchanged_and_nothing_runs_until_asked(
    spark, shop_run, make_shop
):
    from spio.runtime.predictor import Asked, Predictor, Predictors
    from spio.runtime.spark import predict_spark

    (main, tables), schema = make_shop(), shop_run.schema
    predictors = Predictors([Predictor(shop_run.model, schema)])
    frame = spark.createDataFrame(main.reset_index())
    frame = frame.withColumn("a.`b", sql.functions.expr(f"IF(index = 0, NULL, {2**60 + 1})"))
    related, tracker = on_spark(spark, tables), spark.sparkContext.statusTracker()
    jobs = tracker.getJobIdsForGroup()
    result = predict_spark(predictors, frame, related, Asked())
    assert tracker.getJobIdsForGroup() == jobs
    assert result.dtypes == [*frame.dtypes, ("predicted spend", "double")]
    rows = sorted(result.collect())
    assert [row[:-1] for row in rows] == sorted(frame.collect())
    expected = shop_run.model.predict(schema.conform(main, tables)[0])
    np.testing.assert_allclose([row[-1] for row in rows], expected, rtol=1e-6)
    with pytest.raises(InputError, match="related table"):
        predict_spark(predictors, frame, {}, Asked())
