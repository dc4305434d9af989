"""Times SPIO's predicting for benchmark.py as a peer's is timed: after the imports.

Opens the folder `run`, predicts test.csv once, and writes the seconds of both to seconds.txt.
"""

import time
from importlib import import_module
from pathlib import Path

import pandas as pd

from spio import load

if __name__ == "__main__":
    for library in ("lightgbm", "xgboost", "sklearn.ensemble"):
        import_module(library)
    test = pd.read_csv("test.csv")
    start = time.perf_counter()
    load("run").predict(test)
    Path("seconds.txt").write_text(f"{time.perf_counter() - start:.3f}")
