"""Makes the small run that tests/shell/test_storage.py opens, for the current format.

    python scripts/make_stored_run.py

Run it when the format number rises. The runs of earlier formats stay: they are the test.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd

from spio import load
from spio.api import example
from spio.api.fit import fit
from spio.core.settings.files import settings_from
from spio.runtime.storage import FORMAT

STORED = Path(__file__).resolve().parents[1] / "tests" / "shell" / "stored_run"
SMALL = {"search.rounds": 1, "modules.candidates": 0, "optimizer": "s", "refit": True}


def main() -> None:
    folder = STORED / str(FORMAT)
    if folder.exists():
        sys.exit(f"{folder} exists. Remove it first, if that format was never released.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        run = fit(settings_from(SMALL | {"out": "run"}), report=False)
        shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns(".lock"))
    rows = pd.read_csv(example.PATH).drop(columns=example.TARGET).iloc[3::17]
    expected = load(folder).predict_proba(rows)[:, 1]
    rows.assign(expected=expected).to_csv(STORED / f"{FORMAT}.csv", index=False)


if __name__ == "__main__":
    main()
