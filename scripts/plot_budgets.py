"""Draws docs/images/budgets.svg from its table in docs/benchmarks.md. It needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"

page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
section = page.partition("## Error against budget")[2].partition("\n## ")[0]
rows = re.findall(r"^\| ([^|]+) \| (\d\.\d+) \|$", section, re.MULTILINE)
own = {int(name.split()[1]): float(ratio) for name, ratio in rows if name.startswith("SPIO,")}

plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "spio"}
figure, axes = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
for name, ratio in rows:
    if not name.startswith("SPIO"):
        axes.axhline(float(ratio), color="grey", linestyle=":")
        axes.text(1.01, float(ratio), name, va="center", transform=axes.get_yaxis_transform())
axes.plot(list(own), list(own.values()), "o-", label="SPIO on two cores")
axes.set(
    xscale="log", xlabel="Budget in seconds", ylabel="Error over AutoGluon best's in four hours"
)
axes.set_xticks(list(own), list(map(str, own)))
axes.minorticks_off()
axes.set_title("Eight tables of TabArena, first fold; dotted: published results")
axes.legend()
figure.savefig(DOCS / "images" / "budgets.svg", metadata={"Date": None, "Creator": None})
