"""The plot of permutation importance."""

from spio.output.explain.permutation import Importance
from spio.output.report.charts import BLUE, GREY, Chart, axis, label, named_axis, numbers
from spio.output.report.wording import metric_title

_BARS = 20


def importance_chart(importance: Importance, metric: str) -> Chart:
    table = importance.table.dropna(subset="importance").head(_BARS)
    names = table["column"].tolist()
    clear = table["importance"] > 2 * table["spread"].fillna(0.0)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": numbers(table["importance"]),
        "y": list(range(len(table))),
        "error_x": {"array": numbers(table["spread"]), "thickness": 1, "width": 2},
        "marker": {"color": [BLUE if sure else GREY for sure in clear]},
        "hovertext": [label(name, 120) for name in names],
        "hovertemplate": "%{hovertext}: %{x:.4g}<extra></extra>",
    }
    layout = {
        "xaxis": axis(f"Worsening of {label(metric_title(metric), 24)}"),
        "yaxis": named_axis("", names, 22, autorange="reversed", ticklabelstandoff=6),
        "height": 70 + 24 * len(table),
    }
    caption = (
        f"How much worse the score gets when a column is shuffled, on {importance.where}. "
        "Whiskers are one standard error, and grey bars could be chance. Columns that say the "
        "same thing share the credit."
    )
    if len(table) < len(importance.table):
        caption += f" These are the first {len(table)} of {len(importance.table):,} columns."
    return Chart("importance", "Permutation importance", caption, [bars], layout)
