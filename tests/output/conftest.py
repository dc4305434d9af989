import json

import numpy as np
import pandas as pd
import pytest

from spio.workers import confine

MARKUP = "<img src=x onerror=hacked=1 class=planted></script><script>hacked=1</script>"
CODE = f"code {MARKUP}"
LLM_PLAN = """\
# {markup}
from sklearn.base import BaseEstimator, TransformerMixin


class DigitSum(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        digits = X[{column!r}].str[3:].map(lambda text: sum(map(int, text)))
        return X.drop(columns={column!r}).assign(digits=digits)


def build(task):
    return DigitSum()
"""


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def marked_run(tmp_path_factory, quick_settings):
    """A run with markup in names, cells and a scripted LLM's words, whose repaired plan is chosen.

    Beside its folder lie train.csv and test.csv.
    """
    from spio.api.fit import fit

    folder, rng, rows = tmp_path_factory.mktemp("marked"), np.random.default_rng(0), 300
    codes = [f"{number:06}" for number in rng.integers(0, 10**6, rows)]
    late = np.array([sum(map(int, code)) for code in codes]) + rng.normal(0, 2, rows) > 27
    table = pd.DataFrame(
        {
            CODE: [f"box{code}" for code in codes],
            "<b>weight</b> %{x} {{ 7*7 }}": rng.normal(70, 9, rows).round(1),
            '<a href="x">city</a>': rng.choice(["<!--", "&amp;", MARKUP], rows),
            f"same {MARKUP}": "always",
            f"state {MARKUP}": np.where(late, f"<i>late</i>{MARKUP}", "<u>fine</u>"),
        }
    )
    table.to_csv(folder / "train.csv", index=False)
    table.iloc[:50, :-1].to_csv(folder / "test.csv", index=False)
    good, bad = (LLM_PLAN.format(markup=MARKUP, column=name) for name in (CODE, MARKUP))
    plan = f"## digit_sum\nWhy: It adds {MARKUP} ![a](x)\n```python\n{bad}```"
    repair = f"Cause: No column {MARKUP}\nModule: feature_engineering\n```python\n{good}```"
    replies = {"feature_engineering-1": plan, "feature_engineering-1-plan1-fix1": repair}
    tokens = {"input_tokens": 1200, "output_tokens": 34}
    events = [
        {"event": "llm", "key": key, "reply": text, **tokens} for key, text in replies.items()
    ]
    (folder / "script.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    keys = [
        *(f"data.path={folder / 'train.csv'}", f"data.target=state {MARKUP}", "data.keep=[*]"),
        *("llm=replay", f"llm.run={folder / 'script.jsonl'}", f"out={folder / 'run'}"),
        *(f"modules.{m}.enabled=false" for m in ("preprocessing", "model_selection", "tuning")),
        *("modules.candidates=1", "optimizer=s", f"data.description={MARKUP}"),
        *(f"llm.unconfined={not confine.available()}", "budget.seconds=200"),
    ]
    return fit(quick_settings(*keys))
