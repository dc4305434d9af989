"""Predicts on Spark: related features as Spark SQL, and the model through `mapInPandas`."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

from .columns import Column
from .errors import InputError
from .io.names import match_names
from .io.reading import read_table
from .phrases import listed
from .predictor import Asked, Predictor, Predictors
from .related.links import Links

_EXACT = "decimal(20,0)"  # pandas would round the long integers of a column that has a blank


def predict_spark(
    predictors: Predictors, frame: DataFrame, related: Mapping[str, DataFrame], asked: Asked
) -> DataFrame:
    """The frame's columns and the predictions. Nothing is computed until the result is used."""
    predictors.check(asked)
    _ship(frame.sparkSession.sparkContext)
    for predictor in predictors.each:
        frame = _with_predictions(predictor, frame, related, asked, len(predictors.each) > 1)
    return frame


def _with_predictions(
    predictor: Predictor,
    frame: DataFrame,
    related: Mapping[str, DataFrame],
    asked: Asked,
    several: bool,
) -> DataFrame:
    schema = predictor.schema
    kinds, own = {column.name: column for column in schema.columns}, frame.schema.fields
    inputs = [kinds.get(name, Column(name, "text")) for name in schema.inputs]
    # Our own names throughout, as the user's may hold anything.
    kept = [_exact(frame, field.name).alias(f"own_{at}") for at, field in enumerate(own)]
    cells = _cells(frame, inputs, "the rows")
    if schema.links and schema.related:
        rows, names = with_features(schema.links, schema.related, frame, [*kept, cells], related)
    else:
        rows, names = frame.select(*kept, cells), []
    kept_names, features = rows.columns[: len(own)], rows.columns[len(own) + 1 :]
    rows = rows.select(*kept_names, "cells.*", *features)
    nothing = np.zeros((0, len(schema.classes)) if schema.classes else 0)
    outputs = list(predictor.columns(pd.DataFrame(), nothing, asked, several))
    kind = StringType() if schema.classes and not asked.proba else DoubleType()
    added = [StructField(f"out_{at}", kind) for at in range(len(outputs))]

    def predicted(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in filter(len, batches):
            table = batch.iloc[:, len(own) :].set_axis([*schema.inputs, *names], axis=1)
            X = schema.conform(table)[0]
            found = predictor.columns(X, predictor.model.predict(X, threads=1), asked, several)
            found = found.set_axis([field.name for field in added], axis=1).set_axis(batch.index)
            yield pd.concat([batch[kept_names], found], axis=1)

    result = rows.mapInPandas(predicted, StructType([*rows.schema.fields[: len(own)], *added]))
    taken = {name.casefold() for name in frame.columns}
    outputs = [f"predicted {name}" if name.casefold() in taken else name for name in outputs]
    restored = (sql.col(name).cast(f.dataType) for name, f in zip(kept_names, own, strict=True))
    return result.select(*restored, *(field.name for field in added)).toDF(*frame.columns, *outputs)


def with_features(
    links: Links,
    queries: Mapping[str, str],
    frame: DataFrame,
    carried: list[Any],
    related: Mapping[str, DataFrame],
) -> tuple[DataFrame, list[str]]:
    """The `carried` columns and then the features, and the names that a schema knows those by."""
    from .related.statements import needs_of, statements

    needs = needs_of(every := statements(links, queries))
    links.check_given(related, needs)
    session, prefix, views = frame.sparkSession, f"spio_{uuid.uuid4().hex}_", {}
    main = frame.select(*carried, _typed(links, None, sorted(needs.pop(None)), frame))
    views[f"{prefix}main"] = main.select("typed.*")
    for number, fields in needs.items():
        table = related[links.tables[number or 0].source]
        typed = table.select(_typed(links, number, sorted(fields), table))
        views[f"{prefix}t{number}"] = typed.select("typed.*")
    try:
        for name, view in views.items():
            view.createTempView(name)
        results = [session.sql(statement.sql("spark", prefix)) for statement in every]
    finally:
        for name in views:
            session.catalog.dropTempView(name)
    for at, (statement, result) in enumerate(zip(every, results, strict=True)):
        result = result.toDF(*(f"s{at}_{name}" for name in result.columns))
        anchors = {f"s{at}_{name}": f"typed.{field}" for name, field in statement.anchors.items()}
        tests = [sql.col(name) == sql.col(field) for name, field in anchors.items()]
        main = main.join(result, tests, "left").drop(*anchors)
    return main.drop("typed"), [name for statement in every for name in statement.features]


def _typed(links: Links, number: int | None, fields: list[str], frame: DataFrame) -> Any:
    """Cells are read by the very code that reads them for DuckDB."""
    columns = links.columns_of(number, fields)
    where = "the rows" if number is None else f"the table {links.tables[number].source!r}"

    def typed(cells: pd.DataFrame) -> pd.DataFrame:
        raw = read_table(cells.set_axis([column.name for column in columns], axis=1))
        return links.typed(number, fields, raw, []).to_pandas()

    kinds = (
        f"{field} {'string' if links.is_text(number, field) else 'double'}" for field in fields
    )
    reader: Any = sql.pandas_udf(typed, ", ".join(kinds))  # type: ignore[call-overload]
    return reader(_cells(frame, columns, where)).alias("typed")


def _cells(frame: DataFrame, columns: Sequence[Column], where: str) -> Any:
    found = match_names([column.name for column in columns], frame.columns)
    if lacking := [column.name for column in columns if column.name not in found]:
        raise InputError(f"The model needs columns that are not in {where}: {listed(lacking, 10)}.")
    cells = []
    for at, column in enumerate(columns):
        cell = _exact(frame, found[column.name])
        if dict(frame.dtypes)[found[column.name]] == "timestamp" and column.zone != "":
            # pandas would get it by the session's clock, and without the zone.
            cell = sql.date_format(cell, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSxxx")
        cells.append(cell.alias(f"cell_{at}"))
    return sql.struct(*cells).alias("cells")


def _exact(frame: DataFrame, name: str) -> Any:
    column = frame["`" + name.replace("`", "``") + "`"]
    return column.cast(_EXACT) if dict(frame.dtypes)[name] == "bigint" else column


@cache
def _ship(context: Any) -> None:
    """Executors get this package as a zip file, so they need its libraries alone."""
    package = Path(__file__).parent
    if __package__ == package.name:  # an export's copy, which is installed nowhere
        stem = Path(tempfile.mkdtemp(prefix="spio-spark-"), package.name)
        context.addPyFile(shutil.make_archive(str(stem), "zip", package.parent, package.name))
