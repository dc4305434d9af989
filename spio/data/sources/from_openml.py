"""OpenML's data sets, tasks and suites, through the `openml` client."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np

from spio.core.extras import optional_library
from spio.data.sources.cache import Fetched, cached
from spio.runtime.errors import InputError
from spio.runtime.io.reading import read_table

_METRICS = {
    "predictive_accuracy": "accuracy",
    "area_under_roc_curve": "roc_auc",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
}
_DESCRIPTION_CHARACTERS = 2000  # it goes into every prompt


def fetch_data_set(data_id: int) -> Fetched:
    def fill(folder: Path) -> None:
        with _client(f"data set {data_id}") as openml:
            dataset = openml.datasets.get_dataset(data_id, download_data=True)
            _store(dataset, dataset.default_target_attribute, None, folder)

    return _stored(cached(f"openml-data-{data_id}", fill))


def fetch_task(task_id: int) -> Fetched:
    folder = cached(f"openml-task-{task_id}", lambda draft: _store_task(task_id, draft))
    with np.load(folder / "folds.npz") as stored:
        rows = [stored[f"arr_{i}"] for i in range(len(stored))]
    return replace(_stored(folder), folds=tuple(zip(rows[::2], rows[1::2], strict=True)))


def suite_tasks(suite: str) -> list[int]:
    """The task ids of a suite, by its id or alias. The client itself never caches these."""

    def fill(folder: Path) -> None:
        with _client(f"suite {suite}") as openml:
            try:
                tasks = openml.study.get_suite(suite).tasks
            except ValueError as error:
                raise InputError(f"OpenML's {suite} is not a suite of tasks: {error}") from None
        (folder / "tasks.json").write_text(json.dumps(tasks or []))

    return list(json.loads((cached(f"openml-suite-{suite}", fill) / "tasks.json").read_text()))


def _stored(folder: Path) -> Fetched:
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    return Fetched(next(folder.glob("*.csv")), about)


def _store_task(task_id: int, folder: Path) -> None:
    with _client(f"task {task_id}") as openml:
        unsupervised = f"OpenML task {task_id} is neither classification nor regression."
        try:
            task = openml.tasks.get_task(task_id)
        except NotImplementedError:
            raise InputError(unsupervised) from None
        if not isinstance(task, openml.OpenMLClassificationTask | openml.OpenMLRegressionTask):
            raise InputError(unsupervised)
        dataset = openml.datasets.get_dataset(task.dataset_id, download_data=True)
        _store(dataset, task.target_name, task.evaluation_measure, folder)
        repeats, folds, _ = task.get_split_dimensions()
        rows = [
            part
            for repeat in range(repeats)
            for fold in range(folds)
            for part in task.get_train_test_split_indices(fold=fold, repeat=repeat)
        ]
    np.savez_compressed(folder / "folds.npz", *rows)


def _store(dataset: Any, target: str | None, measure: str | None, folder: Path) -> None:
    if dataset.format.lower() == "sparse_arff" and dataset.parquet_file is None:
        # openml 0.15 raises a TypeError on these under pandas 3.
        unused = [dataset.row_id_attribute, *(dataset.ignore_attribute or ())]
        frame = read_table(dataset.data_file).frame.drop(columns=unused, errors="ignore")
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="category"), float))
        nominal = frame.dtypes == "category"
    else:
        frame, _, nominal, _ = dataset.get_data(dataset_format="dataframe")
    categories = [name for name, is_nominal in zip(frame, nominal, strict=True) if is_nominal]
    task = None
    if target not in frame:  # none, or several joined by commas
        target = None
    elif target in categories or frame[target].dtype.kind not in "iuf":
        task = "binary" if frame[target].nunique() == 2 else "multiclass"
    else:
        task = "regression"
    about = {
        "target": target,
        "task": task,
        "metric": _METRICS.get(measure or ""),
        # A CSV file forgets that codes such as 1, 2 and 3 are not quantities.
        "types": {name: "categorical" for name in categories if name != target},
        "description": (dataset.description or "")[:_DESCRIPTION_CHARACTERS],
        "source": f"OpenML data set {dataset.dataset_id}, {dataset.name}",
        "licence": dataset.licence,
    }
    frame.to_csv(folder / f"openml-{dataset.dataset_id}.csv", index=False)
    (folder / "about.json").write_text(json.dumps(about), encoding="utf-8")


@contextmanager
def _client(what: str) -> Iterator[ModuleType]:
    """The client library, with its failures put in plain words."""
    openml = optional_library("openml", "openml")
    import requests

    errors = openml.exceptions
    try:
        yield openml
    except (errors.OpenMLPrivateDatasetError, errors.OpenMLNotAuthorizedError):
        raise InputError(
            f"OpenML's {what} is private. Give the client the key of an account that may read "
            "it: openml configure apikey"
        ) from None
    except errors.OpenMLServerException as error:
        raise InputError(
            f"OpenML refused {what}: {error.message}. Check the id on openml.org; data sets, "
            "tasks and suites are numbered separately."
        ) from None
    # The client parses a page from a proxy or a captive portal as if OpenML had sent it.
    except (errors.OpenMLServerError, errors.OpenMLHashException, ExpatError, KeyError):
        raise InputError(f"OpenML sent a broken answer for {what}. Try again later.") from None
    except requests.RequestException:
        raise InputError(
            f"Cannot reach OpenML at {openml.config.server} for {what}, which is not in the "
            "cache. Check the network or proxy, or copy SPIO's cache from a machine that has it."
        ) from None
