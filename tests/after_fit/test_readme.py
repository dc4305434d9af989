import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_walk_from_fit_to_refit_works_as_written(tmp_path):
    walk = re.search(
        r"(?s)## From fit to refit.*?```sh\n(.*?)```", (ROOT / "README.md").read_text()
    )
    (tmp_path / "spio").symlink_to(ROOT / "spio")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
    done = subprocess.run(["sh", "-ec", walk[1]], capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    predictions, new = (pd.read_csv(tmp_path / name) for name in ("predictions.csv", "new.csv"))
    assert predictions["island"].equals(new["island"])
    assert (predictions["sex"] == new["sex"]).mean() > 0.8
    refit = json.loads((tmp_path / "runs/second/summary.json").read_text())["refit"]
    assert (refit["unseen"], refit["rows"]) == (True, new["sex"].count())
    assert (tmp_path / "runs/model/pipeline.py").is_file()
