"""The yardstick: an untuned booster on the columns as they are."""

import numpy as np
import pandas as pd

from spio.runtime.encoding import encode, learn_encoding


def predict(X: pd.DataFrame, y: np.ndarray, held: pd.DataFrame, n_classes: int) -> np.ndarray:
    from lightgbm import LGBMClassifier, LGBMRegressor

    encoding = learn_encoding(X)
    X, held = encode(X, encoding), encode(held, encoding)
    learner = LGBMClassifier if n_classes else LGBMRegressor
    model = learner(n_estimators=50, max_depth=3, random_state=0, n_jobs=1, verbose=-1).fit(X, y)
    if not n_classes:
        return np.asarray(model.predict(held))
    proba = np.zeros((len(held), n_classes))
    proba[:, np.unique(y)] = model.predict_proba(held)  # type: ignore[union-attr]
    return proba
