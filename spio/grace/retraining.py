"""Trains SPIO's chosen paths inside an episode's workspace, as any agent's code would."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd

from spio.runtime.model import Member
from spio.runtime.pipeline import Labels, Recipe
from spio.runtime.schema import Schema
from spio.runtime.storage import model_of


def retrain(train: pd.DataFrame, choice: str) -> Callable[[pd.DataFrame], np.ndarray]:
    """`choice` is JSON: the schema, the members' weights and recipes, and what `model_of` reads."""
    stored = json.loads(choice)
    schema = Schema.from_json(stored["schema"])
    rows = schema.labelled(train)
    members = (Member(weight, {}, Recipe(**recipe), ()) for weight, recipe in stored["members"])
    labels = Labels(rows.y, None, rows.groups, rows.times)
    model = model_of(tuple(members), stored).retrained(rows.X, labels)
    # The environment sorts the labels as values; a schema, as text.
    numbers = pd.Series(rows.y).groupby(train[schema.target].to_numpy()[rows.rows]).first()

    def predict(frame: pd.DataFrame) -> np.ndarray:
        values = model.predict(schema.conform(frame)[0], threads=1)
        if not schema.classes:
            return values
        values = (values * np.asarray(stored["class_factors"] or 1.0))[:, numbers.to_numpy()]
        return np.asarray(values / values.sum(axis=1, keepdims=True))

    return predict
