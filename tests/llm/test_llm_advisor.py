"""Planning, repair, blame, order and ranking, with scripted replies and real workers."""

import io
import json
import shlex
import sys
import threading
from concurrent.futures import Future

from llm_support import LINEAR, Fail, Say, fix, of_kind, plans, prompts, step

from spio.core.plan import Plan
from spio.search.advice.review import review
from spio.search.gate import Rejection

DIGITS = step('X["digits"] = X["code"].str[5:].map(lambda s: sum(map(int, s)))')
FEATURES = "feature_engineering-1"
NO_PREPROCESSING = "modules.preprocessing.enabled=false"


def turn(advisor, *modules):
    for module in modules:
        advisor.begin(module)
        advisor.finish(module)


def statuses(lab):
    written = [plan for plan in lab.evidence.plans.values() if plan.source == "llm"]
    return [(plan.name, lab.evidence.status[plan.id]) for plan in written]


def test_each_module_is_told_what_the_earlier_ones_did(advised):
    lab, advisor = advised(
        {
            FEATURES: plans(digit_sum=DIGITS),
            "model_selection-1": plans(linear=LINEAR),
            "tuning-1": plans(firm="SETTINGS = {'logisticregression__C': 0.5}"),
        },
        NO_PREPROCESSING,
    )
    turn(advisor, "feature_engineering", "model_selection", "tuning")
    assert lab.leader.label.startswith("clean > digit_sum > linear")
    assert any(path.params == {"logisticregression__C": 0.5} for path in lab.finished())
    sent = prompts(lab.journal.events)
    for told in (
        "Which parcels come late?",
        "sum(map(int, s))",
        '["digits"]',
        "scores 0.",
        "pandas 3",
    ):
        assert told in sent["model_selection-1"]
    assert "LogisticRegression()" in sent["tuning-1"] and "validation score" in sent["tuning-1"]
    assert lab.journal.warnings == []


def test_a_repair_is_shown_the_error_and_the_earlier_tries(advised):
    lab, advisor = advised(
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
    turn(advisor, "feature_engineering")
    last = prompts(lab.journal.events)[f"{FEATURES}-plan1-fix5"]
    for told in (
        "temporary copy",
        "applymap",
        "Guess one.",
        "no code",
        "cut off",
        "throws it away",
    ):
        assert told in last
    assert lab.base["feature_engineering"].code == DIGITS
    assert [status for _, status in statuses(lab)] == [*["failed"] * 4, "kept"]


def test_five_tries_and_no_more(advised):
    broken = {f"{FEATURES}-plan1-fix{n}": f"```python\nx = {n}\n```" for n in range(1, 9)}
    lab, advisor = advised({FEATURES: plans(odd="y = 0"), **broken}, NO_PREPROCESSING)
    base = lab.base
    turn(advisor, "feature_engineering")
    assert [event["attempt"] for event in of_kind(lab.journal.events, "repair")] == [1, 2, 3, 4, 5]
    assert lab.base == base and "could be made to work" in lab.journal.warnings[0]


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
    lab, advisor = advised(
        {
            FEATURES: plans(digit_sum=as_text),
            "model_selection-1": plans(linear=needs_number),
            "model_selection-1-plan1-fix1": fix("feature_engineering", DIGITS, "It made text."),
        },
        NO_PREPROCESSING,
    )
    turn(advisor, "feature_engineering")
    [features] = [plan for plan in lab.evidence.plans.values() if plan.source == "llm"]
    lab.base = lab.path_for(features)
    turn(advisor, "model_selection")
    [repair] = of_kind(lab.journal.events, "repair")
    assert repair["module"] == "feature_engineering" and repair["plan"].startswith("linear")
    best = lab.finished()[0]
    assert (best["feature_engineering"].code, best["model_selection"].code) == (
        DIGITS,
        needs_number,
    )


def test_a_winner_that_the_gate_rejects_never_leads(advised):
    unseeded = DIGITS.replace(
        "        return self", "        self.shift_ = np.random.rand()\n        return self"
    )
    unseeded = unseeded.replace("return X", 'return X.assign(digits=X["digits"] + self.shift_)')
    lab, advisor = advised({FEATURES: plans(shifted=unseeded)}, NO_PREPROCESSING, "llm.repairs=0")
    base = lab.base
    turn(advisor, "feature_engineering")
    assert lab.base == base and statuses(lab) == [("shifted", "rejected")]
    assert not any(path.generated for path in lab.finished())


def test_a_finding_of_the_gate_goes_to_repair(advised, tmp_path):
    features = Plan("feature_engineering", "odd", step('X["a"] = 1.0'), "Why.", source="llm")
    lab, advisor = advised({f"gate-{features.id}-fix1": fix("features", DIGITS)}, NO_PREPROCESSING)
    path = lab.path_for(features)
    assert advisor.rejected(path, Rejection("feature_engineering", "No time.", checked=False)) == []
    [mended] = advisor.rejected(path, Rejection("feature_engineering", "It is not repeatable."))
    assert mended["feature_engineering"].code == DIGITS and mended in lab.finished()
    assert "It is not repeatable." in prompts(lab.journal.events)[f"gate-{features.id}-fix1"]


def test_the_built_in_features_go_on_growing_beside_the_llms(advised):
    lab, advisor = advised({FEATURES: plans(digit_sum=DIGITS)}, NO_PREPROCESSING, "llm.rounds=1")
    plain = lab.base
    turn(advisor, "feature_engineering")
    written = lab.base
    advisor.begin("feature_engineering")
    assert lab.base.key == plain.key
    better = Plan(
        "feature_engineering", "more", step('X["w"] = -X["weight"]'), "", plain.plans[0].id
    )
    lab.base = lab.path_for(better)
    advisor.finish("feature_engineering")
    assert "sum(map(int, s))" in lab.base["feature_engineering"].code and written.generated
    assert dict(statuses(lab))["digit_sum_and_builtin"] in ("kept", "dropped")


def test_the_guided_planner_keeps_to_the_edges(advised):
    back = {"next": "preprocessing", "reason": "Blanks hurt.", "instruction": "Fill the weights."}
    steps = {"round1-step2": '{"next": "tuning"}', "round1-step3": json.dumps(back)}
    replies = {**steps, "preprocessing-1": plans(odd="y = 0"), "preprocessing-2": "No idea."}
    lab, advisor = advised(replies, "search.planner=guided", "llm.repairs=0", "llm.rounds=1")
    taken = []
    for module in advisor.order(1):
        taken.append(module[:4])
        turn(advisor, module)
    assert taken == ["prep", "feat", "prep", "feat", "mode", "tuni"]
    sent = prompts(lab.journal.events)
    assert "defines no build" in sent["round1-step3"]
    assert "Fill the weights." in sent["preprocessing-2"]
    assert any("no allowed next step" in text for text in lab.journal.warnings)


def test_the_ranking_moves_only_paths_within_noise(advised):
    order = json.dumps([{"path": 3, "reason": "Unseen."}, {"path": 2, "reason": "Simpler."}])
    twins = plans(linear=LINEAR, twin=LINEAR + "# the same\n")
    replies = {FEATURES: plans(digit_sum=DIGITS), "model_selection-1": twins, "ranking": order}
    lab, advisor = advised(replies, NO_PREPROCESSING)
    plain = lab.base
    turn(advisor, "feature_engineering", "model_selection")
    first, second = lab.finished()[:2]
    assert advisor.rank([first, second, plain]) == [second, first, plain]
    [event] = of_kind(lab.journal.events, "ranking")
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
    lab, advisor = advised(replies, "preset=paper")
    paths = advisor.paper()
    assert [path.label for path in paths] == [
        "base > base > base > two",
        "base > one > base > base",
    ]
    assert lab.finished()[0].key == paths[1].key  # the LLM's order stands against the scores
    assert all(plan.source == "llm" for path in paths for plan in path.plans)
    sent = prompts(lab.journal.events)
    assert sent.keys() == replies.keys() and len(sent) == 11
    assert "Second for preprocessing." in sent["plans-tuning"]
    assert lab.journal.warnings == []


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
    monkeypatch.setattr("spio.search.advice.desk.Future", slow)
    broken = Say(plans(one="def build(:", two="def build(::"))
    server.script = [Fail(400, "The prompt is too long"), broken, once_both_have_asked]
    keys = ["llm=openai", f"llm.base_url={server.address('openai')}", "llm.repairs=1"]
    lab, advisor = advised(None, *keys, NO_PREPROCESSING, clock=lambda: now[0])
    turn(advisor, "feature_engineering")
    long, short = (len(json.dumps(request)) for request in server.requests[:2])
    assert short < long and len(of_kind(lab.journal.events, "repair")) == 2
    assert now[0] == 3000 and lab.budget.spent == 0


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
    lab, advisor = advised({FEATURES: written}, NO_PREPROCESSING, "review=true")
    turn(advisor, "feature_engineering")
    ran = {outcome.path["feature_engineering"] for outcome in lab.evidence.outcomes.values()}
    assert [(plan.name, plan.code) for plan in ran if plan.source == "llm"] == [("wanted", DIGITS)]
    assert "the input has ended" in lab.journal.warnings[0]
    original = next(plan for plan in lab.evidence.plans.values() if plan.name == "wanted")
    assert [plan.code for plan in review([original], lab)] == [DIGITS]  # not asked again
