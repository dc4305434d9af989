"""`spio fit`."""

import sys
from typing import TYPE_CHECKING

from spio.cli import seconds_since_start

if TYPE_CHECKING:
    from spio.core.settings import Settings

HELP = """
usage: spio fit [data.path=FILE data.target=COLUMN] [KEY=VALUE ...]

Searches for the best pipelines for a table and saves the model in a run folder.
With no table, it fits one that comes with spio (Palmer penguins).

  spio fit data.path=train.csv data.target=Survived data.test=test.csv

The table
  data.path=FILE            CSV, TSV, Parquet, Excel, JSON or ARFF
  data.target=COLUMN        the column to predict
  data.targets=A,B          several, in one run
  data.test=FILE            rows to predict into submission.csv
  data.task=KIND            binary, multiclass or regression (inferred)
  data.positive=LABEL       of two classes, the one that f1 and the like are about
  data.drop=[A,B]           columns to leave out
  data.keep=[A,B]           columns to keep although they look like a leak or an identifier
  data.types.COLUMN=KIND    numeric, boolean, categorical, date, text or identifier
  data.monotone.COLUMN=WAY  increasing or decreasing: the prediction never goes against it
  data.group=COLUMN         rows of one group stay on one side of every split
  data.time=COLUMN          validate on later rows only
  data.gap=28d              training rows end this long before validation rows begin
  data.weight=COLUMN        row weights
  data.holdout=0            share of rows sealed before the search and scored once after it
  data.description=TEXT     the task in prose, or a file of it, for an LLM
  dataset=NAME              take the table and its settings from a task card

Related tables
  data.tables.NAME.path=FILE   a lookup or a child table, in any of those formats
  data.tables.NAME.key=A,B     its key columns; .to=A,B names the parent's, if they differ
  data.tables.NAME.time=COLUMN when each row became known; a row sees only those before data.time
  data.tables.NAME.parent=NAME another related table, in place of the main one

The search
  metric=NAME               roc_auc, log_loss, accuracy, balanced_accuracy, f1, f1_macro,
                            average_precision, rmse, rmsle, mae, r2 or package.module:function
  budget.seconds=60         wall clock of the whole command, less waiting for an LLM or a person
  budget.memory_gb=N        cap on memory
  optimizer=e               s selects one pipeline; e combines several
  optimizer.k=auto          how many e combines
  search.rounds=N           as time allows, unless set
  modules.candidates=2      plans that a module adds to its baseline, per round
  modules.NAME.enabled=true preprocessing, feature_engineering, model_selection or tuning
  modules.NAME.plans=[FILE] your own plans, to compete with the others
  refit=false               true refits on all rows in place of averaging the fold models

An LLM
  llm=none                  anthropic, openai, bedrock, vertex, azure, manual or replay
  llm.model=, llm.base_url= keys come from the SDKs' environment variables
  llm.share=summary         what the provider sees: schema, summary or rows
  llm.dry_run=false         true shows the first prompts and the likely cost, and sends nothing
  budget.tokens=200000      hard cap; budget.usd is another
  review=false              true lets you accept, edit or reject plans before they run
  preset=paper              the method as published

The run
  out=DIR                   runs/<name>-<time> unless set; it must be new or empty
  resume=false              true continues the run in `out`
  start=DIR                 begin from that run's plans and tuning, on its table or the one given
  launcher=local            dask spreads the fit over a cluster; launcher.address=URL joins one
  tracker=mlflow            log the settings, scores, report and model to MLflow
  config=FILE               start from a YAML file of settings, such as a run's config.yaml
  jobs=N, seed=0            all cores unless set
  -m KEY=A,B                a sweep: one run for each combination
  --cfg job                 print the resolved settings, and fit nothing

docs/usage.md has the other keys, or says which page does.
"""


def run(overrides: list[str]) -> int:
    if any(override.partition("=")[0] in ("-c", "--cfg") for override in overrides):
        return _print_settings(overrides)
    if {"-m", "--multirun"} & set(overrides):
        from spio.cli.commands.bench import sweep_fit

        return sweep_fit(overrides)

    from spio.workers.local import warm_up

    warm_up()  # first, so that the workers' libraries load on another core while ours do

    from spio.cli.config import fit_settings

    return fit_and_show(fit_settings(overrides))


def fit_and_show(settings: "Settings", retrain: bool = False) -> int:
    from spio.api.fit import fit
    from spio.api.interrupts import Interrupted
    from spio.cli.closing import closing_summary, command
    from spio.llm_agent.dry_run import DryRun
    from spio.output.progress import display
    from spio.output.terminal import complain, plain
    from spio.search.result import NoModel

    try:
        with display(settings.review or settings.llm.provider == "manual") as shown:
            shown.reading(settings.data.path)
            finished = fit(
                settings, spent=seconds_since_start(), listeners=[shown], retrain=retrain
            )
    except DryRun as shown_instead:
        print("\n".join(map(plain, str(shown_instead).split("\n"))))
        return 0
    except NoModel as error:
        complain(str(error))
        return 1
    except Interrupted as interruption:
        print(closing_summary(interruption.run))
        return 130
    except KeyboardInterrupt:
        if shown.out is None or retrain:
            raise
        again = command("fit", f"out={shown.out}", "resume=true")
        complain(f"Interrupted before a model was saved. To go on: {again}")
        return 130
    if shown.out is None:
        print(
            "The search had already ended. For a longer one, begin a run with start=.",
            file=sys.stderr,
        )
    print(closing_summary(finished))
    return 0


def _print_settings(overrides: list[str]) -> int:
    from spio.cli.config import fit_settings
    from spio.core.settings.files import config_text

    flags = ("-c", "--cfg", "--cfg=job", "--cfg=all", "job", "all", "--resolve")
    print(config_text(fit_settings([word for word in overrides if word not in flags])), end="")
    return 0
