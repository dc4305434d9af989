import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "benchmark.py"


@pytest.fixture
def benchmark_script(tmp_path, spio_environment):
    def run(*arguments):
        options = {"cwd": tmp_path, "env": spio_environment(), "encoding": "utf-8"}
        done = subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_table_and_plot_of_made_up_errors(benchmark_script, tmp_path):
    errors = {"spio": (1, 2), "autogluon": (2, 4), "flaml": (0.5, 8)}
    records = [
        {"system": system, "table": table, "seconds": 60, "seed": 0, "error": error, "wall": 61}
        | {"predicting": error / 10}
        for system, pair in errors.items()
        for table, error in zip("ab", pair, strict=True)
    ]
    (tmp_path / "results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    table = benchmark_script("table", "results.jsonl")
    assert "| SPIO, 60 s | 0.500 | 2 of 2 | 61 s | 0.15 s |" in table
    assert "| the best peer on each table | 1.000 | 1 of 2 |" in table
    benchmark_script("plot", "results.jsonl", "plot.svg")
    assert "<svg" in (tmp_path / "plot.svg").read_text()


@pytest.mark.slow
def test_a_race_measures_spio_once(benchmark_script, tmp_path, make_table):
    make_table("multiclass").to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "card.yaml").write_text("file: rows.csv\ntarget: target\ntask: multiclass\n")
    command = ["run", "results.jsonl", "--suite", "card.yaml", "--systems", "spio"]
    command += ["--spio", "search.rounds=1", "modules.candidates=0"]
    record = json.loads(benchmark_script(*command))
    assert 0 < record["error"] < 0.9  # guessing gives 1.09
    assert 0 < record["predicting"] < record["wall"]
    assert benchmark_script(*command) == ""
