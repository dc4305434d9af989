"""Planning, repair, blame, order and ranking, with scripted replies and real workers."""

import io
import json
import shlex
import sys
import threading
from concurrent.futures import Future

import pandas as pd
import pytest
from llm_support import LINEAR, Fail, Say, fix, of_kind, plans, prompts, step, turn

from spio.core.evidence import Failed
from spio.core.plan import Plan
from spio.search.optimizer import within_noise
from spio.search.review import Reviewer

pytestmark = pytest.mark.slow

DIGITS = step('X["digits"] = X["code"].str[5:].map(lambda s: sum(map(int, s)))')
FEATURES = "feature_engineering-1"
NO_PREPROCESSING = "modules.preprocessing.enabled=false"


def statuses(search):
    written = [plan for plan in search.evidence.plans.values() if plan.source == "llm"]
    return [(plan.name, search.evidence.status[plan.id]) for plan in written]


def test_each_module_is_told_what_the_earlier_ones_did(advised):
    search = advised(
        {
            FEATURES: plans(digit_sum=DIGITS),
            "model_selection-1": plans(linear=LINEAR),
            "tuning-1": plans(firm="SETTINGS = {'logisticregression__C': 0.5}"),
        },
        NO_PREPROCESSING,
    )
    turn(search, "feature_engineering", "model_selection", "tuning")
    assert search.evidence.leader.label.startswith("clean > digit_sum > linear")
    assert any(path.params == {"logisticregression__C": 0.5} for path in search.evidence.finished)
    sent = prompts(search.journal.events)
    for told in (
        "Which parcels come late?",
        "sum(map(int, s))",
        '["digits"]',
        "scores 0.",
        f"pandas {pd.__version__}",
    ):
        assert told in sent["model_selection-1"]
    assert "LogisticRegression()" in sent["tuning-1"] and "validation score" in sent["tuning-1"]
    assert search.journal.warnings == []


def test_a_repair_is_shown_the_error_and_the_earlier_tries(advised):
    search = advised(
        {
            FEATURES: plans(digit_sum=step('X["weight"].fillna(0, inplace=True)')),
            f"{FEATURES}-plan1-fix1": fix(
                "feature_engineering", step("X.applymap(f)"), "Guess one."
            ),
            f"{FEATURES}-plan1-fix2": "I am not sure.",
            f"{FEATURES}-plan1-fix3": "```python\ndef build(task):\n    return Step(",
            f"{FEATURES}-plan1-fix4": fix("feature_engineering", step("X.fillna(0)")),
            f"{FEATURES}-plan1-fix5": fix("feature_engineering", DIGITS),
        },
        NO_PREPROCESSING,
    )
    turn(search, "feature_engineering")
    last = prompts(search.journal.events)[f"{FEATURES}-plan1-fix5"]
    for told in (
        "temporary copy",
        "applymap",
        "Guess one.",
        "no code",
        "cut off",
        "throws it away",
    ):
        assert told in last
    assert search.evidence.base["feature_engineering"].code == DIGITS
    assert [status for _, status in statuses(search)] == [*["failed"] * 4, "kept"]


def test_five_tries_and_no_more(advised):
    broken = {f"{FEATURES}-plan1-fix{n}": f"```python\nx = {n}\n```" for n in range(1, 9)}
    search = advised({FEATURES: plans(odd="build = 0"), **broken}, NO_PREPROCESSING)
    base = search.evidence.base
    turn(search, "feature_engineering")
    assert [event["attempt"] for event in of_kind(search.journal.events, "repair")] == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert search.evidence.base == base and "could be made to work" in search.journal.warnings[0]


def test_the_fix_goes_to_the_module_at_fault(advised):
    as_text = DIGITS.replace("return X", 'return X.assign(**{"digits": X["digits"].astype(str)})')
    needs_number = (
        LINEAR.replace(
            "    return make_pipeline(numbers,",
            "    from sklearn.preprocessing import FunctionTransformer\n"
            "    return make_pipeline(FunctionTransformer(doubled), numbers,",
        )
        + "\ndef doubled(X):\n    return X.assign(digits=X['digits'] * 2)\n"
    )
    search = advised(
        {
            FEATURES: plans(digit_sum=as_text),
            "model_selection-1": plans(linear=needs_number),
            "model_selection-1-plan1-fix1": fix("feature_engineering", DIGITS, "It made text."),
        },
        NO_PREPROCESSING,
    )
    turn(search, "feature_engineering")
    [features] = [plan for plan in search.evidence.plans.values() if plan.source == "llm"]
    search.evidence.lead(search.evidence.path_for(features))
    turn(search, "model_selection")
    [repair] = of_kind(search.journal.events, "repair")
    assert repair["module"] == "feature_engineering" and repair["plan"].startswith("linear")
    best = search.evidence.finished[0]
    assert (best["feature_engineering"].code, best["model_selection"].code) == (
        DIGITS,
        needs_number,
    )


def test_a_winner_that_the_gate_rejects_never_leads(advised):
    unseeded = DIGITS.replace(
        "        return self", "        self.shift_ = np.random.rand()\n        return self"
    )
    unseeded = unseeded.replace("return X", 'return X.assign(digits=X["digits"] + self.shift_)')
    search = advised({FEATURES: plans(shifted=unseeded)}, NO_PREPROCESSING, "llm.repairs=0")
    base = search.evidence.base
    turn(search, "feature_engineering")
    assert search.evidence.base == base and statuses(search) == [("shifted", "rejected")]
    assert not any(path.generated for path in search.evidence.finished)


def test_a_finding_of_the_gate_goes_to_repair(advised):
    features = Plan("feature_engineering", "odd", step('X["a"] = 1.0'), "Why.", source="llm")
    features = advised({"unused": ""}).context().stacked(features)
    search = advised({f"gate-{features.id}-fix1": fix("features", DIGITS)}, NO_PREPROCESSING)
    path = search.evidence.path_for(features)
    search.mend(Failed(path, "feature_engineering_1", "No time.", "unchecked"))
    assert statuses(search) == []
    search.mend(Failed(path, "feature_engineering_1", "It is not repeatable.", "rejected"))
    assert search.evidence.finished[0]["feature_engineering"].code == DIGITS
    assert "It is not repeatable." in prompts(search.journal.events)[f"gate-{features.id}-fix1"]


def test_the_llms_features_stack_on_what_won_while_it_wrote_and_ours_on_its(advised):
    search = advised({FEATURES: plans(digit_sum=DIGITS)}, NO_PREPROCESSING, "llm.rounds=1")
    _, builtin, _, llm = search.agents["feature_engineering"]
    llm.prepare(search.context())
    ours = Plan("feature_engineering", "more", step('X["w"] = -X["weight"]'), "")
    search.evidence.lead(search.evidence.path_for(search.context().stacked(ours)))
    search.measure(llm, llm.propose(search.context()))
    assert search.evidence.base.label.startswith("clean > more + digit_sum >")
    next_idea = builtin.propose(search.context())[0]
    names = [plan.name for plan in search.evidence.path_for(next_idea).prefix]
    assert names == ["clean", "more", "structure", "digit_sum", "plain"]


def test_two_good_ideas_in_one_reply_are_both_kept(advised):
    halves = {
        name: step(f'X["{name}"] = X["code"].str[{part}].map(lambda s: sum(map(int, s)))')
        for name, part in {"head": "5:8", "tail": "8:"}.items()
    }
    search = advised({FEATURES: plans(**halves)}, NO_PREPROCESSING)
    turn(search, "feature_engineering")
    assert {plan.name for plan in search.evidence.base.stack} == {"plain", "head", "tail"}


def test_the_guided_planner_keeps_to_the_edges(advised):
    back = {"next": "preprocessing", "reason": "Blanks hurt.", "instruction": "Fill the weights."}
    steps = {"round1-step2": '{"next": "tuning"}', "round1-step3": json.dumps(back)}
    replies = {**steps, "preprocessing-1": plans(odd="y = 0"), "preprocessing-2": "No idea."}
    search = advised(replies, "search.planner=guided", "llm.repairs=0", "llm.rounds=1")
    taken = []
    for module in search.order(1):
        taken.append(module[:4])
        turn(search, module)
    assert taken == ["prep", "feat", "prep", "feat", "mode", "tuni"]
    sent = prompts(search.journal.events)
    assert "defines no build" in sent["round1-step3"]
    assert "Fill the weights." in sent["preprocessing-2"]
    assert any("no allowed next step" in text for text in search.journal.warnings)


def test_the_ranking_moves_only_paths_within_noise(advised):
    order = json.dumps([{"path": 3, "reason": "Unseen."}, {"path": 2, "reason": "Simpler."}])
    twins = plans(linear=LINEAR, twin=LINEAR + "# the same\n")
    replies = {FEATURES: plans(digit_sum=DIGITS), "model_selection-1": twins, "ranking": order}
    search = advised(replies, NO_PREPROCESSING, "optimizer=s")
    plain = search.evidence.base
    turn(search, "feature_engineering", "model_selection")
    first, second = search.evidence.finished[:2]
    finalists = within_noise(search.race.evaluator, [first, second, plain], (0, 1, 2))
    assert search.rank(finalists) == [second, first]
    [event] = of_kind(search.journal.events, "ranking")
    assert event["order"] == [{"path": second.key, "label": second.label, "reason": "Simpler."}]


def test_the_paper_preset_makes_the_published_eleven_calls(advised):
    baselines = {"preprocessing": step(), "feature_engineering": step(), "model_selection": LINEAR}
    baselines["tuning"] = "SETTINGS = {'logisticregression__C': 1.0}"
    replies = {f"baseline-{module}": plans(base=code) for module, code in baselines.items()}
    replies |= {f"plans-{m}": f"## one\nFirst for {m}.\n## two\nSecond for {m}." for m in baselines}
    ranking = [{"tuning": "two", "reason": "A hunch."}, {"feature_engineering": "one"}]
    space = "SPACE = {'logisticregression__C': {'choices': [0.1, 0.2]}}\nTRIALS = 4"
    replies |= {"ranking": json.dumps(ranking), "path1": plans(tuning=space)}
    replies |= {"path2": plans(feature_engineering=DIGITS)}
    search = advised(replies, "preset=paper")
    paths = search.run().paths
    assert [path.label for path in paths] == [
        "base > base > base > two",
        "base > one > base > base",
    ]
    assert (
        search.evidence.finished[0].key == paths[1].key
    )  # the LLM's order stands against the scores
    assert all(plan.source == "llm" for path in paths for plan in path.plans)
    sent = prompts(search.journal.events)
    assert sent.keys() == replies.keys() and len(sent) == 11
    assert "Second for preprocessing." in sent["plans-tuning"]
    assert search.journal.warnings == []


def test_calls_go_out_together_and_waiting_costs_no_budget(advised, server, monkeypatch):
    now, together = [0.0], threading.Barrier(2, timeout=30)

    def once_both_have_asked(request):
        together.wait()
        return Say("No.")

    def a_long_wait(call):
        now[0] += 1000
        return result(call)

    result = Future.result
    slow = type("Slow", (Future,), {"result": a_long_wait})
    monkeypatch.setattr("spio.llm_agent.conversation.Future", slow)
    broken = Say(plans(one="def build(:", two="def build(::"))
    server.script = [Fail(400, "The prompt is too long"), broken, once_both_have_asked]
    keys = ["llm=openai", f"llm.base_url={server.address('openai')}", "llm.repairs=1"]
    search = advised(None, *keys, NO_PREPROCESSING, clock=lambda: now[0])
    left = search.scheduler.left
    turn(search, "feature_engineering")
    long, short = (len(json.dumps(request)) for request in server.requests[:2])
    assert short < long and len(of_kind(search.journal.events, "repair")) == 2
    assert now[0] == 3000 and search.scheduler.left == left


def test_a_person_accepts_edits_and_rejects_before_anything_runs(advised, monkeypatch, tmp_path):
    (tmp_path / "edited.py").write_text(DIGITS)
    copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
    monkeypatch.setenv(
        "VISUAL", shlex.join([sys.executable, "-c", copy, str(tmp_path / "edited.py")])
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("r\nwhat?\ne\na\n"))
    written = plans(
        unwanted=step('X["a"] = 1'), wanted=step('X["b"] = 1'), unseen=step('X["c"] = 1')
    )
    search = advised({FEATURES: written}, NO_PREPROCESSING, "review=true")
    turn(search, "feature_engineering")
    ran = {outcome.path["feature_engineering"] for outcome in search.evidence.outcomes.values()}
    assert [(plan.name, plan.code) for plan in ran if plan.source == "llm"] == [("wanted", DIGITS)]
    assert "the input has ended" in search.journal.warnings[0]
    original = next(plan for plan in search.evidence.plans.values() if plan.name == "wanted")
    assert (
        Reviewer(search.evidence, None, search.journal)(original).code == DIGITS
    )  # not asked again
