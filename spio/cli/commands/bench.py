"""`spio bench`, and `spio fit -m`."""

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


def run(overrides: list[str]) -> int:
    from spio.cli.sweeping import bench

    return bench(overrides)


def sweep_fit(overrides: list[str]) -> int:
    from spio.cli.sweeping import fit_many

    return fit_many(overrides)
