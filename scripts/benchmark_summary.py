"""Tables and a plot from the results file of benchmark.py."""

from pathlib import Path

import numpy as np
import pandas as pd
from benchmark_peer import PEERS

from spio.bench.markdown import markdown_table
from spio.data.sources.cache import optional_library
from spio.runtime.errors import InputError

NAMES = {
    "spio": "SPIO",
    "autogluon": "AutoGluon",
    "autogluon-best": "AutoGluon best",
    "flaml": "FLAML",
}


def read(file: Path, reference: str) -> tuple[pd.DataFrame, pd.DataFrame, tuple[str, int]]:
    """The records; errors by table and seed against system and budget; the reference's column."""
    if not file.is_file() or not file.stat().st_size:
        raise InputError(f"{file} holds no results. Use the command `run` first.")
    records = pd.read_json(file, lines=True, precise_float=True, convert_dates=False)
    figures = dict.fromkeys(("error", "wall", "predicting"), float)
    records = records.reindex(columns=records.columns.union(list(figures))).astype(figures)
    errors = records.groupby(["table", "seed", "system", "seconds"]).error.last()
    errors = errors.unstack(["system", "seconds"])
    errors = errors[sorted(errors.columns, key=lambda column: (column[0] in PEERS, column))]
    if reference not in errors:
        known = ", ".join(records.system.unique())
        raise InputError(f"{file} has no results of {reference}. Give --reference one of {known}.")
    return records, errors, (reference, max(errors[reference].columns))


def ratios(errors: pd.Series, others: pd.Series) -> pd.Series:
    """For each table, the ratio of mean errors over the seeds on which both have a result."""
    means = pd.concat([errors, others], axis=1).dropna().groupby("table").mean().clip(lower=1e-9)
    return means.iloc[:, 0] / means.iloc[:, 1]


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def title(column: tuple[str, int]) -> str:
    return f"{NAMES.get(column[0], column[0])}, {column[1]} s"


def tabulate(file: Path, reference: str) -> str:
    records, errors, base = read(file, reference)
    overall = []
    for column in errors:
        own = records[(records.system == column[0]) & (records.seconds == column[1])]
        ratio = ratios(errors[column], errors[base])
        overall.append(
            {
                "System": title(column),
                f"Error over that of {title(base)}": f"{geometric_mean(ratio):.3f}",
                "Tables won": "" if column == base else f"{(ratio < 1).sum()} of {len(ratio)}",
                "Median wall time": f"{own.wall.median():.0f} s",
                "Median time to predict": f"{own.predicting.median():.2f} s",
                "Failed": f"{own.error.isna().sum()} of {len(own)}",
            }
        )
    by_table = errors.groupby("table").mean().map(lambda x: "" if np.isnan(x) else f"{x:.5g}")
    by_table.columns = pd.Index([title(column) for column in errors])
    tables = [pd.DataFrame(overall), _duels(errors), by_table.rename_axis("Table").reset_index()]
    return "\n\n".join(markdown_table(table) for table in tables if len(table))


def _duels(errors: pd.DataFrame) -> pd.DataFrame:
    """Each SPIO column against each peer that had the same budget, and against the best of them."""
    rows = []
    for ours in (column for column in errors if column[0] not in PEERS):
        against = {
            title(column): ratios(errors[ours], errors[column])
            for column in errors
            if column[0] in PEERS and column[1] == ours[1]
        }
        if len(against) > 1:
            against["the best peer on each table"] = pd.DataFrame(against).max(axis=1)
        rows += [
            {
                "System": title(ours),
                "Against": name,
                "Error ratio": f"{geometric_mean(ratio):.3f}",
                "Tables won": f"{(ratio < 1).sum()} of {len(ratio)}",
            }
            for name, ratio in against.items()
        ]
    return pd.DataFrame(rows)


def draw(file: Path, reference: str, picture: Path) -> None:
    optional_library("matplotlib", "bench")
    from matplotlib.figure import Figure

    _, errors, base = read(file, reference)
    errors = errors.dropna(axis=1, how="all").dropna()  # or points would stand for different tables
    if errors.empty or base not in errors:
        raise InputError("No table has a result for every system and budget. Finish the run first.")
    points = pd.Series({c: geometric_mean(ratios(errors[c], errors[base])) for c in errors})
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.axhline(1, color="0.8", linewidth=1)
    for system, line in points.groupby(level=0, sort=False):
        look = "s--" if system in PEERS else "o-"
        axes.plot(line.droplevel(0), look, label=NAMES.get(system, system))
    budgets = sorted({seconds for _, seconds in errors})
    axes.set_xscale("log")
    axes.set_xticks(budgets, [str(seconds) for seconds in budgets])
    axes.minorticks_off()
    axes.set_xlabel("Budget (seconds)")
    axes.set_ylabel(f"Error over that of {title(base)}")
    count = len(errors.index.unique("table"))
    axes.set_title(f"Geometric mean over {count} tables; lower is better", loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(picture, dpi=150)
