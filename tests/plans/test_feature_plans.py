import ast
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from spio.core.evidence import Scored
from spio.core.task import Table, Task
from spio.modules.feature_engineering import agent
from spio.modules.feature_engineering.agent import FeatureAgent
from spio.modules.feature_engineering.ideas import Idea, given
from spio.modules.feature_engineering.patterns import parts_of
from spio.modules.feature_engineering.plans.effects import TargetEffects
from spio.modules.feature_engineering.plans.strings import StringParts
from spio.modules.template import render
from spio.runtime.pipeline import Labels, Recipe, apply_prefix, apply_to_few, fit_prefix
from spio.runtime.source import declared
from spio.runtime.text import TEXT

HOSTILE = 'shop\'s """\n{name}\\'
AMOUNTS = ("food", "drink", "fuel")
COLUMNS = {"seat": "identifier", "note": "text", "day": "date", HOSTILE: "categorical"}
COLUMNS |= dict.fromkeys(("mass", "volume", "floor", "wing", *AMOUNTS), "numeric")


@pytest.fixture(scope="module")
def X():
    rng, count = np.random.default_rng(0), 1600
    words = np.array(["late", "broken", "fine", "quick", "kind", "cold", "cheap", "loud"])
    frame = pd.DataFrame(
        {
            "seat": [f"{rng.choice(list('ABC'))}/{rng.integers(400)}/x{i}" for i in range(count)],
            "note": [" ".join(rng.choice(words, 6)) for _ in range(count)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=count), "D"),
            HOSTILE: rng.integers(200, size=count).astype(str),
            "mass": rng.lognormal(size=count),
            "volume": rng.lognormal(size=count),
            "floor": rng.integers(6, size=count).astype(float),
            "wing": rng.integers(4, size=count).astype(float),
        }
        | {name: rng.exponential(size=count) * (rng.random(count) < 0.3) for name in AMOUNTS}
    )
    frame = frame.astype(dict.fromkeys(("seat", "note", HOSTILE), TEXT))
    return frame.mask(rng.random(frame.shape) < 0.02)


def stack_every_idea(context):
    """As if each won its race. The model's gains stay evenly spread over the table's columns."""
    facts = {
        name: {"dtype": str(c.dtype), "distinct": 2} for name, c in context.profile.sample.items()
    }
    evidence = context.evidence
    while True:
        evidence.record(
            Scored(evidence.base, {0: 1.0}, None, 0.1, {}, {"preprocessing": facts}, {})
        )
        if not (plans := FeatureAgent(1).propose(context)):
            return evidence.base
        evidence.lead(evidence.path_for(plans[0]))


@pytest.fixture(scope="module")
def path(X, context_for):
    table = Table(X, np.zeros(len(X)), np.arange(len(X)))
    return stack_every_idea(context_for(Task("regression", "y", COLUMNS, ()), table))


@pytest.fixture(scope="module")
def everything(path):
    return [plan.code for plan in path.prefix[1:]]


def idea(name, **constants):
    return [render(f"feature_engineering/plans/{name}.py", **constants)]


def fit(stack, X, labels):
    code = {"preprocessing": render("preprocessing/plans/clean.py")}
    code |= {f"feature_engineering_{n}": text for n, text in enumerate(stack, 1)}
    prefix, frames = fit_prefix(Recipe("regression", 0, "rmse", COLUMNS, 0, code), X, labels)
    return prefix, frames[f"feature_engineering_{len(stack)}"]


def test_ideas_follow_the_table(path, context_for):
    names = {plan.name for plan in path.stack}
    assert {"structure", "text", "arithmetic", "totals", "group_means"} <= names
    plain = pd.DataFrame({"flag": [0.0, 1.0] * 50})
    task = Task("regression", "y", {"flag": "boolean"}, ())
    context = context_for(task, Table(plain, np.zeros(100), np.arange(100)))
    assert len(stack_every_idea(context).stack) == 1


def test_a_new_idea_is_a_template_and_one_line(X, context_for, monkeypatch):
    monkeypatch.setattr(
        agent, "IDEAS", [Idea("totals", given("date")), Idea("pairs", given("boolean"))]
    )
    table = Table(X, np.zeros(len(X)), np.arange(len(X)))
    _, new = stack_every_idea(context_for(Task("regression", "y", COLUMNS, ()), table)).stack
    assert new.name == "totals" and new.rationale.startswith("Sums across columns.")


def test_a_column_name_stays_text_in_the_code(everything):
    nodes = ast.walk(ast.parse(everything[0]))
    assert HOSTILE in [node.value for node in nodes if isinstance(node, ast.Constant)]


def test_no_feature_knows_its_rows_label_or_its_batch(everything, X):
    y = np.random.default_rng(1).normal(size=len(X))
    prefix, features = fit(everything, X, Labels(y))
    numbers = features.select_dtypes("number")
    assert numbers.loc[:, numbers.std() > 0].corrwith(pd.Series(y)).max() < 0.12
    whole = apply_prefix(prefix, X.iloc[:40])
    alone = pd.concat([apply_prefix(prefix, X.iloc[[i]]) for i in (0, 7)], ignore_index=True)
    pd.testing.assert_frame_equal(alone, whole.iloc[[0, 7]].reset_index(drop=True), atol=1e-5)
    odd = X.iloc[:3].assign(floor=99.0, **{HOSTILE: pd.array(["new"] * 3, TEXT)})
    odd = pd.concat([X.iloc[:40], odd, X.iloc[:1].mask(lambda row: row.notna())], ignore_index=True)
    whole = apply_prefix(prefix, odd)
    for rows in ([0], [7, 8, 9], [40], [43], [41, 43, 2]):
        few = apply_to_few(prefix, {}, odd.iloc[rows], {})
        pd.testing.assert_frame_equal(few, whole.iloc[rows].reset_index(drop=True), atol=1e-5)


@pytest.mark.parametrize(
    ("stack", "target", "column"),
    [
        (idea("arithmetic", COUNT=2), lambda X: np.sin(2 * np.log(X.mass / X.volume)), " / "),
        (idea("text", TOPICS={"note": 4}), lambda X: X.note.str.count("broken"), "note score"),
        (idea("structure", DATES=["day"]), lambda X: X.day.dt.day_of_week, "day weekday"),
        (
            idea("structure", KEYS=[HOSTILE], COUNTED=[HOSTILE]),
            lambda X: X[HOSTILE].astype(float) % 7,
            "effect",
        ),
    ],
    ids=["arithmetic", "text", "dates", "effects"],
)
def test_a_step_finds_its_kind_of_signal(X, stack, target, column):
    y = target(X).fillna(0).to_numpy(float)
    found = fit(stack, X, Labels(y))[1].filter(like=column).iloc[:, 0]
    bins = pd.qcut(found.rank(), 20, duplicates="drop")
    assert pd.Series(y).groupby(bins, observed=True).transform("mean").corr(pd.Series(y)) > 0.8


def test_target_encodings_never_see_a_rows_own_group(X):
    groups = X[HOSTILE].fillna("-1").astype(int).to_numpy()
    y = np.random.default_rng(0).normal(size=201)[groups]
    features = fit(
        idea("structure", KEYS=[HOSTILE], COUNTED=[HOSTILE]), X, Labels(y, groups=groups)
    )[1]
    assert not features.filter(like="target mean").to_numpy().any()


def test_structured_strings_are_split_where_they_vary():
    cells = pd.Series([f"{'AB'[i % 2]}-{i}-v1" for i in range(60)])
    assert [(part.name, part.kind) for part in parts_of("code", cells)] == [
        ("code part 1", "label"),
        ("code part 2", "number"),
    ]


def test_string_parts_keep_blanks_and_take_only_whole_numbers():
    cells = ["a-12", None, "b-x", "nothing", "a-" + "9" * 16, "b-\u0663", "a-12"]
    parts = {"word": ("code", "^(.)-", "label"), "count": ("code", "-(.*)", "number")}
    found = StringParts(parts).transform(pd.DataFrame({"code": pd.array(cells, dtype=TEXT)}))
    assert found["word"].fillna("").tolist() == ["a", "", "b", "", "a", "b", "a"]
    assert found["count"].fillna(-1).tolist() == [12, -1, -1, -1, -1, -1, 12]


def test_a_blank_has_an_effect_of_its_own_and_an_unseen_pair_has_none():
    X = pd.DataFrame({"shop": ["a", None, "b"] * 30, "floor": [1.0, np.nan, 2.0] * 30})
    task = SimpleNamespace(n_classes=0, weights=None, splits=[])
    step = TargetEffects([["shop", "floor"]], [], task).fit(X, np.array([0.0, 9.0, 3.0] * 30))
    new = pd.DataFrame({"shop": [None, "a", "a", "c"], "floor": [np.nan, 1.0, 2.0, 1.0]})
    means = step.transform(new)["shop & floor target mean"]
    assert np.sign(means).tolist() == [1, -1, 0, 0]


def test_threads_can_read_plans_at_once():
    """A finalizer that sleeps makes the collector switch threads in the middle of parsing."""

    class Garbage:
        def __del__(self):
            time.sleep(1e-4)

    def read(depth):
        for _ in range(20):
            garbage = Garbage()
            garbage.self = garbage
            del garbage
            found = declared.__wrapped__(f"DEPTH = {depth}\n" * 300)
        return read(depth - 1) if depth % 4 else found

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, (4, 9, 14, 19))) == [{"DEPTH": n} for n in (4, 8, 12, 16)]


def test_every_idea_bears_columns_that_are_constant_or_blank_in_one_fold(everything, X):
    odd = X.assign(mass=1.0, floor=np.nan, food=0.0, note=X.note.mask(X.index >= 0))
    prefix, _ = fit(everything, odd, Labels(np.arange(len(X), dtype=float)))
    assert len(apply_prefix(prefix, X.iloc[:5])) == 5
