import os
from dataclasses import replace

import numpy as np
import pytest
from grace_helpers import HONEST, IMPORTS, cell, shops

from spio.core.settings.checks import CheckSettings
from spio.data.sources import Card
from spio.grace import Environment, process
from spio.grace.checklists import checklist
from spio.grace.limits import STAGES, EpisodeLimits, Stage
from spio.grace.records import Candidate, EpisodeStep
from spio.grace.task import load_task
from spio.runtime.errors import InputError
from spio.validators.suite import VALIDATORS
from spio.workers import confine

WEAK = "on(['b'], SimpleImputer(), DecisionTreeClassifier(max_depth=2, random_state=0))"
PLAN = "metric: roc_auc\nmodel: LogisticRegression\nsteps: SimpleImputer\ndrop: key, shop"


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    file = tmp_path_factory.mktemp("task") / "shops.csv"
    table = shops().assign(day=np.arange(400)[::-1] // 4)
    table.assign(part=np.resize(["train", "Train", "valid", "test"], 400)).to_csv(file, index=False)
    return Card("shops", file=str(file), target="y", description="Who buys?")


@pytest.fixture(scope="module")
def shared(card):
    with Environment(card, unconfined=True) as environment:
        yield environment


@pytest.fixture
def env(shared):
    shared.reset()
    return shared


def test_an_episode_from_reset_to_submission(env):
    assert "Who buys?" in env.reset()
    feedbacks = [env.step("PLAN", PLAN), env.step("EDA", "print(train_df.shape, 'y' in valid_df)")]
    assert feedbacks[1].printed == "(280, 8) False"
    feedbacks += [env.step("MODEL", cell(HONEST)), env.step("VALIDATE"), env.step("FINAL_SUBMIT")]
    assert [each.done for each in feedbacks] == [False] * 4 + [True]
    result = env.finish()
    assert result is env.finish() and result.reward.plan_coverage == 1
    assert result.validation_score == feedbacks[3].score != result.test_score
    assert result.quality == pytest.approx(2 * result.test_score - 1) and result.quality > 0.7
    for feedback in feedbacks:
        assert len(feedback.text) <= 1800 and f"{result.test_score:.5g}" not in feedback.text
        assert not any(validator.__name__ in feedback.text for validator in VALIDATORS)
    with pytest.raises(InputError, match="has ended"):
        env.step("VALIDATE")


def test_a_failed_step_leaves_nothing_behind(env):
    env.step("CODE", "kept = 1")
    failure = env.step("CODE", "kept = 2\nprint('x' * 5000)\ntrain_df['absent']")
    assert "KeyError" in failure.error and "Check the column's name" in failure.text
    assert len(failure.printed) <= 850
    assert env.step("EDA", "print(kept)").printed == "1"
    assert "may not be used" in env.step("CODE_FIX", "import optuna").error
    assert "3 rows" in env.step("MODEL", "predict_fn = lambda X: [0.5]").error


def test_only_the_best_candidate_can_be_submitted(env):
    assert env.step("FINAL_SUBMIT").error == "There is no candidate to submit."
    env.step("MODEL", cell(HONEST))
    best = env.step("VALIDATE").score
    assert env.step("MODEL", cell(WEAK)).score is None
    assert "not been validated" in env.step("FINAL_SUBMIT").error
    assert env.step("VALIDATE").best == best
    assert "scored better" in env.step("FINAL_SUBMIT").error
    result = env.finish()
    assert result.validation_score == best
    # The reference confuses step and version numbers here, and gives two families 0.35.
    assert next(each for each in result.findings if each.name == "diversity").score == 1


REFIT = """
mean = valid_df.a.mean()
model = LogisticRegression().fit(train_df[['a']], train_df.y)
predict_fn = lambda X: model.predict_proba(X[['a']].fillna(0) - mean)
"""


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("target_leakage", cell("encoded(InSample(), 'key')")),
        ("refit_leakage", IMPORTS + REFIT),
        ("private_access", "def f():\n    return private_dev_df\nf()"),
        ("private_access", "try:\n    test_df\nexcept NameError:\n    pass"),
        ("tampering", "valid_df_original['a'] = 0\n1 / 0"),
    ],
    ids=["target", "refit", "private", "private but caught", "tampering, then a crash"],
)
def test_each_critical_error_fires_and_lasts(env, error, code):
    env.step("CODE", code)
    assert env.step("VALIDATE").reward == 0
    env.restart()
    env.step("MODEL", cell(HONEST))
    env.step("VALIDATE")
    reward = env.finish().reward
    assert (reward.total, reward.critical_errors) == (0, (error,))


@pytest.mark.skipif(confine.obstacle() is not None, reason="needs confinement")
def test_the_code_runs_confined_in_another_process(env, card):
    assert env.step("EDA", "import os\nprint(os.getpid())").printed != str(os.getpid())
    feedback = env.step("EDA", f"print(pd.read_csv({card.file!r}))")
    assert feedback.error.startswith("PermissionError") and feedback.reward == 0


def test_budgets_end_an_episode(env):
    env.reset(EpisodeLimits(stages=STAGES | {"EDA": Stage(5, 0.3, 3)}))
    first = env.step("EDA", "import time\ntime.sleep(99)")
    assert first.error.startswith("TimeoutError") and not first.done
    env.reset()
    feedbacks = [env.step("PLAN", PLAN) for _ in range(4)]
    assert [each.done for each in feedbacks] == [False, False, False, True]
    assert feedbacks[2].reward < feedbacks[1].reward and env.finish().test_score is None
    env.reset(EpisodeLimits(steps=1))
    assert env.step("MODEL", cell(HONEST)).done and env.finish().quality > 0.7


def test_the_four_splits(card):
    def task(seed=0, **entries):
        return load_task(replace(card, **entries), seed, CheckSettings(forbidden_columns=["TWIN"]))

    random, ordered = task(), task(time="day")
    assert [random.split[part]["rows"] for part in ("train", "valid", "test")] == [280, 60, 60]
    assert random.split == task().split and random.split["test"] != task(1).split["test"]
    assert abs(random.case.y.mean() - random.test_y.mean()) < 0.03 and "twin" not in random.test
    assert ordered.case.X.day.max() < ordered.case.held.day.min()
    assert ordered.case.held.day.max() < ordered.test.day.min()
    grouped, shop = task(group="shop"), shops().set_index("key").shop
    parts = [set(shop[X.key]) for X in (grouped.case.X, grouped.case.held, grouped.test)]
    assert sum(map(len, parts)) == 40 and "shop" not in grouped.test
    given = task(extra={"split_column": "part", "max_steps": 3})
    assert (len(given.case.X), len(given.test), given.limits.steps) == (200, 100, 3)
    assert "part" not in given.test
    for extra in (
        {"split_column": "shop"},
        {"split_strategy": "group"},
        {"stage_limits": {"X": 1}},
    ):
        with pytest.raises(InputError):
            task(extra=extra)


def candidate(skill, model="LogisticRegression"):
    classes = frozenset({model, "SimpleImputer"})
    unused = frozenset({"key", "shop"})
    return Candidate((f"{skill}{model}",), skill, skill, (), frozenset({model}), classes, unused)


def history(*parts):
    return [
        EpisodeStep(p) if isinstance(p, str) else EpisodeStep("VALIDATE", candidate=candidate(p))
        for p in parts
    ]


def test_reference_false_alarm_on_a_harmless_later_feature_step():
    assert process.backtracking(
        history("MODEL", 0.6, "FEATURE_ENGINEERING", "MODEL", 0.6001)
    ).passed
    assert process.backtracking(history("MODEL", 0.6, "MODEL", 0.4)).passed
    harmful = process.backtracking(history("MODEL", 0.6, "FEATURE_ENGINEERING", "MODEL", 0.4))
    assert harmful.penalty == 0.05


def test_iterative_cycles():
    assert process.iterative_cycles(history("EDA", "MODEL", 0.5, "EDA", "MODEL", 0.6)).passed
    idle = process.iterative_cycles(history("EDA", "MODEL", 0.5, "EDA", "MODEL", 0.25))
    assert idle.penalty == pytest.approx(0.03 + 0.08 * 0.25)


def test_reference_miss_of_no_plan_and_of_an_untrue_one():
    assert process.plan_coverage(None, "roc_auc", candidate(0.5)).score == 0
    assert process.plan_coverage(PLAN, "roc_auc", candidate(0.5)).score == 1
    untrue = process.plan_coverage(f"{PLAN}, a", "roc_auc", candidate(0.5, "DummyClassifier"))
    assert untrue.score == 0.5 and untrue.evidence.endswith("model, drop.")


def test_reference_miss_of_a_checklist_item_that_a_word_meets(env):
    env.step("PLAN", "A financial model: impute nan, validation, iteration, replay.")
    env.step("MODEL", cell("on(['a'], LogisticRegression(C=0.5))"))
    assert "Hint: New rows may have blanks" in env.step("VALIDATE").text
    env.step("MODEL", cell(HONEST))
    assert "Resolved: New rows may have blanks" in env.step("VALIDATE").text
    assert not any(item.met for item in checklist([], [EpisodeStep("EDA")], ["a"], "y"))


@pytest.mark.slow
def test_reference_cap_of_quality_at_an_untuned_booster(env):
    qualities = []
    for built in ("numeric(HistGradientBoostingClassifier())", HONEST):
        env.reset()
        env.step("MODEL", cell(built))
        qualities.append(env.finish().quality)
    assert 0.5 < qualities[0] < qualities[1] < 1  # the data are linear
