"""`spio episodes`."""

import sys

from spio.cli.config import parse
from spio.core.journal import Event
from spio.core.settings.files import with_policy
from spio.grace.study import SCRIPTED, SCRIPTED_NOTE, StudySettings, rounded, study
from spio.output.terminal import plain, table, warn

HELP = """
usage: spio episodes regime=NAME[,NAME] suite=NAME out=DIR [KEY=VALUE ...]

Runs agents through the GRACE-DS environment and tabulates the diagnostics. Running it again with
the same `out` plays only the episodes that are missing.

  spio episodes regime=single_shot,flexible_iterative agent=scripted out=episodes

  regime=NAME[,NAME]        flexible_iterative unless set; `all` is the 15 of docs/episodes.md
  suite=small               a suite's name or file
  out=DIR                   gets tables.md, a CSV file for each table, and episodes.jsonl
  agent=llm                 any of llm, spio (`fit`, with no LLM), scripted (all four of
                            scripted_honest, scripted_crashing, scripted_leaking, scripted_chasing)
  llm=PROVIDER              any provider of `fit`, with its llm.* keys
  seeds=[0], repeats=1      one split for each seed, and so many episodes on each split
  budget.tokens=2000000     hard cap for the whole study; budget.usd is another
  budget.seconds=60         for each fit of agent=spio
  checks.*, config=FILE     your own rules, as in `spio audit`
  jobs=N

The LLM sees whatever its code prints, rows of the table included.
"""


def run(overrides: list[str]) -> int:
    settings = parse(overrides, StudySettings)
    settings.checks = with_policy(settings.checks, settings.config)
    main = rounded(study(settings, _show)["main"])
    print(table([list(main.columns), *main.to_numpy().tolist()], indent=""))
    if main.agent.isin(SCRIPTED).any():
        print(f"\n{SCRIPTED_NOTE}")
    print(f"\nAll the tables are in {plain(settings.out)}/tables.md.")
    return 0


def _show(event: Event) -> None:
    if event["event"] == "warning":
        warn(event["text"])
    elif event["event"] == "episode":
        line = "{task}, seed {seed}: {agent} in {regime}: {ending}, quality {quality:.3f}"
        print(plain(line.format(**event["row"])), file=sys.stderr)
