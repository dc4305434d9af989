"""Many small ideas in one reply: measured one by one, stacked, and credited."""

import time

import numpy as np
import pandas as pd
import pytest
from llm_support import Say, of_kind, prompts, recording, turn

from spio.cli import dispatch
from spio.cli.closing import closing_summary
from spio.llm_agent.ideas import Ideas, code_of_ideas
from spio.output.report import write_report
from spio.runtime.pipeline import Labels, Recipe, engineered, fit_prefix
from spio.search.attribution import Attribution

FEATURES = "feature_engineering-1"
HEAD = """\
import numpy as np
import pandas as pd

def _digits(X, part):
    return X["code"].str[part].map(lambda text: sum(map(int, text)))

def _unused():
    pass

def head(X):
    '''The first digits count.'''
    return {"head": _digits(X, slice(5, 8))}
"""
TAIL = """
def tail(X):
    return {"tail": _digits(X, slice(8, None))}
"""
BROKEN = """
def misspelt(X):
    return {"a": X["wieght"]}

def by_the_batch(X):
    return {"b": X["weight"] - X["weight"].mean()}

def too_few(X):
    return {"c": [1, 2]}
"""
OWN_LABEL = """
class Lookup:
    def fit(self, X, y):
        self.known = dict(zip(X["code"], y))

    def transform(self, X):
        return {"looked up": X["code"].map(self.known).astype(float)}

def code_as_group(X):
    return {"group": X["code"]}
"""


def reply(*parts):
    return "```python\n" + "".join(parts) + "```"


def test_a_stack_has_its_ideas_and_their_helpers_and_no_other_code():
    ideas = Ideas(HEAD + TAIL)
    assert [(idea.name, idea.why) for idea in ideas.ideas] == [
        ("head", "The first digits count."),
        ("tail", ""),
    ]
    code = ideas.plan_code(ideas.ideas[1:])
    assert "def _digits" in code and "def head" not in code and "_unused" not in code


def test_a_reply_that_was_cut_off_keeps_its_whole_ideas():
    ideas = Ideas(code_of_ideas(f"```python\n{HEAD}{TAIL[:-20]}"))
    assert [idea.name for idea in ideas.ideas] == ["head"]


def test_no_idea_sees_a_rows_own_label(parcels):
    task, table = parcels
    ideas = Ideas(OWN_LABEL)
    nothing = "from sklearn.preprocessing import FunctionTransformer as F\nbuild = lambda _: F()"
    code = {"preprocessing": nothing, "feature_engineering": ideas.plan_code(ideas.ideas)}
    recipe = Recipe("binary", 2, "roc_auc", task.columns, 0, code)
    prefix, frames = fit_prefix(recipe, table.X, Labels(table.y))
    made = frames["feature_engineering"]
    assert made["looked up"].isna().all() and not made.filter(like="target mean").to_numpy().any()
    assert (engineered(prefix, table.X)["looked up"] == table.y).all()


@pytest.mark.slow
def test_ideas_are_measured_alone_and_the_next_turn_is_told(advised):
    replies = {FEATURES: reply(HEAD, BROKEN, TAIL), "feature_engineering-2": "NONE"}
    search = advised(replies, "modules.preprocessing.enabled=false")
    turn(search, "feature_engineering", "feature_engineering")
    ideas = {event["name"]: event for event in of_kind(search.journal.events, "idea")}
    assert ideas["head"]["gain"] > 0 and ideas["tail"]["gain"] > 0
    for name, said in {
        "misspelt": "wieght",
        "by_the_batch": "batch",
        "too_few": "returned 2",
    }.items():
        assert said in ideas[name]["error"]
    [stack] = [plan for plan in search.evidence.plans.values() if plan.source == "llm"]
    assert stack in search.evidence.base.stack and "misspelt" not in stack.code
    assert {"head", "tail"} <= search.context().features.keys()
    told = prompts(search.journal.events)["feature_engineering-2"]
    assert f"{ideas['head']['gain']:+.1%} ± {ideas['head']['spread']:.1%}, in the pipeline" in told
    assert "`misspelt`" in told and search.journal.warnings == []


@pytest.mark.slow
def test_ideas_of_which_none_runs_are_asked_for_once_more(advised):
    search = advised({FEATURES: reply("def odd(X:\n"), f"{FEATURES}-retry": reply(HEAD, TAIL)})
    turn(search, "feature_engineering")
    assert "SyntaxError" in prompts(search.journal.events)[f"{FEATURES}-retry"]
    assert search.evidence.base.generated


@pytest.fixture
def fit_parcels(tmp_path, parcels, quick_settings, anywhere):
    from spio.api.fit import fit

    def run(*keys):
        frame = parcels[1].X.assign(state=parcels[1].y)
        keys = "data.target=state", "data.keep=[code]", f"out={tmp_path / 'run'}", *anywhere, *keys
        return fit(quick_settings(*keys), source=frame, report=False)

    return run


@pytest.mark.slow
def test_a_slow_providers_plan_reaches_the_model_and_gets_its_credit(fit_parcels, server):
    def answer(request):
        if "Your module: feature_engineering" not in str(request):
            return Say("NONE")
        time.sleep(16)
        return Say(reply(HEAD, TAIL))

    server.script = [answer]
    keys = ["llm=openai", f"llm.base_url={server.address('openai')}", "llm.rounds=1"]
    run = fit_parcels(
        *keys, "budget.seconds=15", "search.rounds=null", "modules.candidates=2", "jobs=2"
    )
    llm = run.summary["llm"]
    assert llm["waited_seconds"] >= 15 and llm["score_with"] > 0.85 > llm["score_without"]
    assert llm["gain"] == pytest.approx(1 - (1 - llm["score_with"]) / (1 - llm["score_without"]))
    page = write_report(run).read_text(encoding="utf-8")
    for text in (closing_summary(run), page):
        assert all(f"{llm[name]:.4f}" in text for name in ("score_with", "score_without"))
    assert ">LLM</abbr>" in page and "The first digits count." in page


@pytest.mark.slow
def test_with_no_time_to_finish_the_twins_the_folds_that_they_have_are_compared(
    fit_parcels, tmp_path, monkeypatch
):
    def a_fold_short(self, *chosen):
        trainer, last = self._evaluator.trainer, self._evaluator.folds.core[-1]
        has = trainer.has
        with monkeypatch.context() as patch:
            patch.setattr(trainer, "has", lambda path, fold: fold != last and has(path, fold))
            report(self, *chosen)

    report = Attribution.report
    monkeypatch.setattr(Attribution, "report", a_fold_short)
    keys = recording(tmp_path, {FEATURES: reply(HEAD, TAIL)})
    llm = fit_parcels(*keys, "modules.candidates=1", "modules.tuning.enabled=false").summary["llm"]
    assert llm["score_with"] > 0.85 > llm["score_without"]


@pytest.mark.slow
def test_plans_that_are_not_chosen_get_no_credit(fit_parcels, tmp_path):
    run = fit_parcels(*recording(tmp_path, {FEATURES: "NONE"}), "budget.seconds=60")
    llm = run.summary["llm"]
    assert llm["score_with"] == llm["score_without"] == run.summary["score"] and llm["gain"] == 0


@pytest.mark.parametrize(("keys", "prompts"), [([], 3), (["preset=paper"], 1)])
def test_a_dry_run_needs_no_key_and_sends_nothing(
    server, tmp_path, monkeypatch, capsys, anywhere, keys, prompts
):
    monkeypatch.delenv("OPENAI_API_KEY")
    rng = np.random.default_rng(0)
    sizes = rng.choice(
        ["2 kg", "3 kg", "5 kg", "8 kg", "13 kg", "ask us"], 200, p=[0.194] * 5 + [0.03]
    )
    pd.DataFrame({"size": sizes, "y": rng.normal(size=200)}).to_csv(tmp_path / "t.csv", index=False)
    keys = [*keys, f"data.path={tmp_path / 't.csv'}", "data.target=y", "data.types.size=numeric"]
    keys += ["llm=openai", f"llm.base_url={server.address('openai')}", "llm.dry_run=true"]
    keys += ["llm.input_price=3", "llm.output_price=15", *anywhere]
    assert dispatch(["fit", *keys, "modules.tuning.enabled=false", f"out={tmp_path / 'run'}"]) == 0
    shown = capsys.readouterr().out
    assert shown.count("# Your answer") == prompts and "at most $3.00" in shown
    assert ' kg"' in shown and '"ask us"' in shown  # cells as they were written
    assert not server.requests and not list(tmp_path.glob("run/[!.]*"))
