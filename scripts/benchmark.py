"""Race SPIO, AutoGluon and FLAML on the same rows, for the same seconds, one at a time.

    python scripts/benchmark.py run results.jsonl --seconds 15 60
    python scripts/benchmark.py table results.jsonl
    python scripts/benchmark.py plot results.jsonl error.svg

A system trains on three quarters of a table and predicts the rest. Its error is 1 - ROC AUC for
two classes, log loss for more, and RMSE for regression. Each measurement is appended to the
results file as it ends, and what the file already holds is not measured again. Keep the machine
otherwise idle, and keep one file for each machine and version.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from benchmark_peer import METRICS, PEERS
from benchmark_summary import draw, tabulate

from spio.data.sources import Card, load_suite
from spio.data.sources.cache import cache_root
from spio.runtime.errors import InputError

REQUIREMENTS = ("autogluon.tabular[catboost,lightgbm,xgboost]==1.6.3", "torch", "flaml==2.8.0")
KEY = ("system", "table", "seconds", "seed")


class Trial:
    """One table, split by one seed, as files that every system reads."""

    def __init__(self, card: Card, seed: int, folder: Path) -> None:
        from sklearn.model_selection import train_test_split

        dataset = card.load()
        card = dataset.card
        if card.target is None or card.task is None:
            raise InputError(f"The card '{card.name}' must give its target and task.")
        self.target, self.task, self.seed, self.folder = card.target, card.task, seed, folder
        # Cells stay text, so that each system decides for itself what they mean.
        separator = card.extra.get("sep", ",")
        rows = pd.read_csv(dataset.path, sep=separator, dtype=str, na_filter=False)
        rows = rows[~rows[self.target].isin(("", "NA", "?"))].drop(columns=card.drop)
        if self.task == "regression":
            y, strata = rows[self.target].to_numpy(dtype=float), None
        else:
            # The systems spell labels such as `true` or `01` back in different ways.
            y = strata = pd.factorize(rows[self.target], sort=True)[0]
            self.labels = [f"class_{number:04}" for number in range(y.max() + 1)]
            rows[self.target] = np.array(self.labels)[y]
        train, test, _, self.truth = train_test_split(
            rows, y, train_size=0.75, random_state=seed, stratify=strata
        )
        train.to_csv(folder / "train.csv", index=False)
        test.drop(columns=self.target).to_csv(folder / "test.csv", index=False)

    def error(self, predictions: pd.DataFrame) -> float:
        from sklearn import metrics

        if self.task == "regression":
            return float(metrics.root_mean_squared_error(self.truth, predictions[self.target]))
        chances = predictions.reindex(columns=self.labels, fill_value=0.0).to_numpy(dtype=float)
        if self.task == "binary":
            return 1 - float(metrics.roc_auc_score(self.truth, chances[:, 1]))
        chances = np.maximum(chances, 1e-9)
        return float(-np.log(chances[np.arange(len(chances)), self.truth] / chances.sum(1)).mean())


def peers_interpreter(existing: Path | None) -> Path:
    """The peers pin other versions of our libraries, so they live in an environment apart."""
    folder = (existing or cache_root() / "peers").absolute()
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if existing is None and not (folder / "installed").exists():
        print(f"Installing the peers into {folder} (several GB).", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", *REQUIREMENTS], check=True)
        (folder / "installed").touch()
    if not python.exists():
        raise InputError(f"{folder} is not a virtual environment. Leave --peers out to make one.")
    return python


def steps(system: str, trial: Trial, seconds: int, options: argparse.Namespace) -> list[list[Any]]:
    """The commands that turn train.csv and test.csv into predictions.csv."""
    if system in PEERS:
        order = {"peer": system, "target": trial.target, "task": trial.task}
        order |= {"seconds": seconds, "seed": trial.seed}
        script = Path(__file__).absolute().with_name("benchmark_peer.py")
        return [[peers_interpreter(options.peers), script, json.dumps(order)]]
    fit = {
        "data.path": "train.csv",
        "data.target": trial.target,
        "data.task": trial.task,
        "metric": METRICS[trial.task],
        "budget.seconds": seconds,
        "seed": trial.seed,
        "out": "run",
    }
    predict = ["run=run", "data.path=test.csv", "out=predictions.csv"]
    spio = [sys.executable, "-m", "spio"]
    return [
        [*spio, "fit", *(f"{key}={value}" for key, value in fit.items()), *options.spio],
        [*spio, "predict", *predict, f"proba={str(trial.task != 'regression').lower()}"],
    ]


def execute(command: list[Any], folder: Path, limit: float) -> str | None:
    """Run a command, and say why it failed if it did."""
    log = folder / "log.txt"
    with log.open("wb") as stream:
        process = psutil.Popen(command, cwd=folder, stdout=stream, stderr=stream)
    try:
        status = process.wait(limit)
    except psutil.TimeoutExpired:
        for member in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        return f"Stopped after {limit:.0f} s."
    return f"Status {int(status)}: {log.read_text(errors='replace')[-400:]}" if status else None


def measure(
    system: str, card: Card, seconds: int, seed: int, options: argparse.Namespace
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="spio-benchmark-") as scratch:
        trial = Trial(card, seed, Path(scratch))
        laps = []
        for command in steps(system, trial, seconds, options):
            start = time.perf_counter()
            if failure := execute(command, trial.folder, limit=5 * seconds + 120):
                return {"error": None, "wall": None, "failure": failure}
            laps.append(time.perf_counter() - start)
        error = trial.error(pd.read_csv(trial.folder / "predictions.csv"))
        timing = [sys.executable, Path(__file__).absolute().with_name("benchmark_predicting.py")]
        if system not in PEERS and (failure := execute(timing, trial.folder, limit=600)):
            return {"error": None, "wall": None, "failure": failure}
        predicting = float((trial.folder / "seconds.txt").read_text())
    times = {"wall": round(sum(laps), 2), "predicting": predicting}
    return {"metric": METRICS[trial.task], "error": error, **times}


def race(options: argparse.Namespace) -> None:
    cards = {card.name: card for card in load_suite(options.suite)}
    if unknown := set(options.tables or ()) - set(cards):
        raise InputError(f"No table {', '.join(sorted(unknown))}. Try {', '.join(cards)}.")
    options.results.touch()
    lines = options.results.read_text().splitlines()
    done = {tuple(json.loads(line)[key] for key in KEY) for line in lines}
    grid = (options.seeds, options.tables or cards, options.seconds, options.systems)
    for seed, table, seconds, system in itertools.product(*grid):
        label = " ".join([system, *options.spio]) if system == "spio" else system
        if (label, table, seconds, seed) not in done:
            record = dict(zip(KEY, (label, table, seconds, seed), strict=True))
            line = json.dumps(record | measure(system, cards[table], seconds, seed, options))
            with options.results.open("a") as stream:
                stream.write(line + "\n")
            print(line, flush=True)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="measure what the results file lacks")
    table = commands.add_parser("table", help="print the results as Markdown")
    plot = commands.add_parser("plot", help="draw error against budget")
    for command in (run, table, plot):
        command.add_argument("results", type=Path, help="a JSON Lines file")
    systems = ["spio", *PEERS]
    run.add_argument("--suite", default="public", help="a suite's name or file (default: public)")
    run.add_argument("--tables", nargs="+", help="only these tables of the suite")
    run.add_argument("--systems", nargs="+", choices=systems, default=systems)
    run.add_argument("--seconds", nargs="+", type=int, default=[60], help="budgets (default: 60)")
    run.add_argument("--seeds", nargs="+", type=int, default=[0])
    run.add_argument("--spio", nargs="+", default=[], metavar="KEY=VALUE", help="overrides for fit")
    run.add_argument("--peers", type=Path, help="an environment that has the peers; left unchanged")
    plot.add_argument("picture", type=Path, help="the .svg or .png file to write")
    for command in (table, plot):
        command.add_argument(
            "--reference",
            default="autogluon",
            help="errors are divided by this system's, at its longest budget (default: autogluon)",
        )
    return parser.parse_args()


def main() -> int:
    options = arguments()
    try:
        if options.command == "run":
            race(options)
        elif options.command == "table":
            print(tabulate(options.results, options.reference))
        else:
            draw(options.results, options.reference, options.picture)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
