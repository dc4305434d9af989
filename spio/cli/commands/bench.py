"""`spio bench`, and `spio fit -m`: a line for each cell as it ends, then the summary."""

import sys
import time
from functools import partial
from pathlib import Path

import joblib

from spio.bench.cell import Cell, CellOutcome, CellScore
from spio.bench.cluster import run_on_dask
from spio.bench.peers import peers_python
from spio.bench.runners import run_locally
from spio.bench.summary import write_summary
from spio.bench.sweep import Launcher, Progress, sweep
from spio.cli.grid import SweepKeys, bench_cells, fit_cells
from spio.core.settings.limits import check_launcher
from spio.output.lock import fresh_folder
from spio.output.terminal import complain, number, plain, table, warn
from spio.runtime.errors import InputError

HELP = """
usage: spio bench [suite=NAME_OR_FILE] [out=DIR] [KEY=VALUE ...] [-m KEY=A,B ...]

Runs tables by variants by seeds. Each cell trains on four fifths of a table, or on an OpenML
task's official fold, and is scored once on the rest. Writes results.csv, summary.md and
summary.html. Running it again with the same out= does only what is missing.

  spio bench out=runs/sweep budget.seconds=10 -m system=xgboost,spio seed=0,1,2
  spio bench out=runs/modules suite=public ablation=modules

  suite=small             small, public, paper, paper_confirmed, cc18, openml:ID, a file, or a card
  tables=[A,B]            only these tables of the suite
  out=DIR                 runs/<suite>-<time> unless set
  ablation=[A,B]          ready variants (modules, optimizer, k, rank, candidates, planner,
                          baselines), or a file of your own
  system=spio             or xgboost; a peer: autogluon, autogluon-best, flaml; or with an LLM,
                          zero_shot or chain_of_thought
  peers=DIR               the Python environment that holds the peers; this one unless set
  -m KEY=A,B              sweep `system`, `seed` or any key of `spio fit`; also KEY=range(5)
  jobs=1                  cores for each cell
  retry=false             true runs the failed cells again
  launcher=local          or dask
  launcher.cores=N        how many of this machine's cores to use; all unless set
  launcher.address=URL    with dask: a scheduler to join, in place of a cluster on this machine

The first variant is the one that the others are compared with. docs/research.md has the rest.
"""
_MOST_LINES = 40  # of a table worth printing


def run(overrides: list[str]) -> int:
    keys, cells = bench_cells(overrides)
    return _run(keys, cells, keys.suite)


def sweep_fit(overrides: list[str]) -> int:
    keys, cells = fit_cells(overrides)
    return _run(keys, cells, cells[0].table)


class _Lines(Progress):
    def __init__(self, out: Path) -> None:
        self._out = out
        self._done = self._to_do = 0
        self._start = 0.0

    def begun(self, cells: int, to_do: int) -> None:
        self._to_do, self._start = to_do, time.monotonic()
        print(plain(f"{to_do} of {cells} cells to run, in {self._out}"), file=sys.stderr)

    def ended(self, cell: Cell, outcome: CellOutcome) -> None:
        self._done += 1
        if isinstance(outcome, CellScore):
            what = f"{outcome.metric} {number(outcome.score)} in {outcome.seconds:.1f} s"
        else:
            what = f"failed: {outcome.reason}"
        left = (time.monotonic() - self._start) * (self._to_do / self._done - 1)
        ahead = f" (about {left / 60:.0f} min left)" if left >= 90 else ""
        where = f"{cell.problem}, {cell.variant}, seed {cell.settings.seed}"
        print(plain(f"[{self._done}/{self._to_do}] {where}: {what}{ahead}"), file=sys.stderr)

    def warn(self, text: str) -> None:
        warn(text)


def _run(keys: SweepKeys, cells: list[Cell], name: str) -> int:
    launcher = _launcher(keys, cells)
    out = Path(keys.out).expanduser() if keys.out else fresh_folder(name)
    try:
        results = sweep(cells, out, launcher, retry=keys.retry, progress=_Lines(out))
    except KeyboardInterrupt:
        complain(f"Interrupted. Finished cells are kept: the same command with out={out} goes on.")
        return 130
    sections = write_summary(results, out, cells[0].tested)
    for section in sections:
        if section.title != "Failures" and len(section.table) <= _MOST_LINES:
            rows = [list(section.table.columns), *section.table.to_numpy().tolist()]
            print(f"{section.title}\n{table(rows)}\n")
    if not cells[0].tested:
        print(f"These are validation scores. The runs are in {plain(out / 'cells')}")
    print(plain(f"Wrote results.csv, summary.md and summary.html in {out}"))
    failed = results[results.status != "ok"]
    if len(failed) == len(results):
        complain(f"No cell succeeded. The first reason: {failed.reason.iloc[0]}")
        return 2 if failed.refused.all() else 1
    if len(failed):
        warn(f"{len(failed)} of {len(results)} cells failed. The summary gives the reasons.")
    return 0


def _launcher(keys: SweepKeys, cells: list[Cell]) -> Launcher:
    chosen, at_hand = keys.launcher, joblib.cpu_count()
    check_launcher(chosen)
    cores = at_hand if chosen.cores is None else chosen.cores
    if not 1 <= cores <= at_hand:
        raise InputError(f"launcher.cores must be from 1 to this machine's {at_hand}, not {cores}.")
    if chosen.address is not None and chosen.cores is not None:
        raise InputError("A joined cluster's workers bring their own cores. Drop launcher.cores.")
    if chosen.address is None:
        peers_python(keys.peers)
    jobs = max(cell.settings.jobs or 1 for cell in cells)
    if chosen.address is None and jobs > cores:
        raise InputError(f"jobs={jobs} is more than the sweep's {cores} cores. Lower it.")
    if chosen.name == "local":
        return partial(run_locally, cores=cores)
    if any(cell.settings.llm.provider == "manual" for cell in cells):
        raise InputError("llm=manual needs the prompts on this machine. Use launcher=local.")
    return partial(run_on_dask, cores=cores, address=chosen.address, warn=warn)
