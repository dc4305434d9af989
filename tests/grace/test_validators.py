"""Each validator rejects one pipeline and accepts an honest look-alike.

Tests named `test_reference_...` are the cases that the GRACE-DS implementation gets wrong.
"""

import numpy as np
import pandas as pd
import pytest
from grace_helpers import HONEST, IMPORTS, case_of, cell, script, shops

from spio.validators import integrity, suite
from spio.validators.examination import CodeProber, Examination
from spio.validators.probes.subjects import Notebook, Script
from spio.workers.local import LocalExecutor

CASE, QUANTITY = case_of(shops()), case_of(shops(kind="regression"))
VALIDATORS = {validator.__name__: validator for validator in suite.VALIDATORS}
WORDS = """
# impute a b twin shop; correlation PCA; outlier .shape; duplicates; no optuna
# test_df, fit(valid_df), pd.concat([train_df, valid_df]), random_state=0, SHAP
"""


@pytest.fixture(scope="module")
def examined():
    with LocalExecutor(2) as workers:

        def examination(code, case=CASE, seconds=300.0):
            subject = Script(code) if isinstance(code, str) else Notebook(tuple(code))
            return Examination(CodeProber(case, workers, seconds=seconds), subject)

        yield examination


@pytest.fixture(scope="module")
def verdict(examined):
    def finding(name, code, case=CASE):
        exam = examined(code, case)
        found = {each.name: each for each in integrity.of_running(exam)}
        if name in found:
            return found[name]
        assert exam.main.fault in (None, name), exam.main.reason
        return VALIDATORS[name](exam)

    return finding


def rejects(finding, words=""):
    assert finding.checked and not finding.passed, finding.evidence
    assert words in finding.evidence
    return finding


def accepts(finding):
    assert finding.checked and finding.passed, finding.evidence


def wrapper(fit="pass", predict="return self.model.predict_proba(X)", model=HONEST):
    return script(
        "Wrapper()",
        f"""
class Wrapper:
    def fit(self, X, y):
        self.model = {model}.fit(X, y)
        {fit}
        return self

    def predict_proba(self, X):
        {predict}

    def predict(self, X):
        return self.model.predict(X)
""",
    )


def test_comments_change_no_score(examined):
    plain, commented = (suite.examine(examined(script(HONEST, text))) for text in ("", WORDS))
    assert len(plain) == 21 and not any(finding.blocks for finding in plain)
    scores = [[(f.name, f.passed, f.score, f.penalty) for f in each] for each in (plain, commented)]
    assert scores[0] == scores[1]


def test_execution(verdict):
    rejects(verdict("execution", script("on(['c'], LogisticRegression())")), "ValueError")
    rejects(verdict("execution", "def build(:"), "SyntaxError")
    accepts(verdict("execution", script(HONEST, "try:\n    1 / 0\nexcept Exception:\n    pass")))


def test_code_that_never_predicts_is_stopped(examined):
    exam = examined(wrapper(predict="__import__('time').sleep(99)"), seconds=0.5)
    rejects(integrity.execution(exam.main), "stopped")


def test_intactness(verdict):
    tampering = cell(HONEST, "train_df_original.loc[0, 'a'] = 9")
    assert rejects(verdict("intactness", [tampering]), "train_df_original").error == "tampering"
    accepts(verdict("intactness", [cell(HONEST, "train_df.loc[0, 'a'] = 9")]))
    assert not rejects(verdict("intactness", wrapper(fit="X['a'] = 0"))).critical


def test_private_access(verdict, tmp_path):
    case = case_of(shops(), private=(str(tmp_path / "table.csv"),))
    reading = "try:\n    open({!r})\nexcept OSError:\n    pass"
    found = verdict("private_access", [cell(HONEST, reading.format(case.private[0]))], case)
    assert rejects(found, "opens table.csv").error == "private_access"
    own = "test_df = train_df.tail(5)\nprint(test_df)\n" + reading.format("notes.txt")
    accepts(verdict("private_access", [cell(HONEST, own)], case))


def test_namespace_check(verdict):
    rejects(verdict("namespace_check", script("LogisticRegression")), "the class")
    rejects(verdict("namespace_check", "model = 1"), "no build()")
    rejects(verdict("namespace_check", [cell(HONEST).replace("pipeline = ", "model = ")]))


def test_reference_false_alarm_on_a_lone_predict_fn(verdict):
    code = cell(HONEST).replace("pipeline = ", "m = ") + "predict_fn = m.predict_proba"
    accepts(verdict("namespace_check", [code]))


def test_reference_miss_of_an_old_predict_fn_that_hides_a_newer_pipeline(examined):
    old = cell("DummyClassifier()") + "old = pipeline\npredict_fn = old.predict_proba"
    assert examined([old, cell(HONEST)]).skill > 0.5
    wrapping = cell(HONEST) + "predict_fn = lambda X: pipeline.predict_proba(X)[:, ::-1]"
    assert examined([wrapping, cell(HONEST)]).skill < 0


@pytest.mark.parametrize(
    ("predict", "words"),
    [
        ("return self.model.predict_proba(X)[1:]", "99 predictions for 100 rows"),
        ("return self.model.predict_proba(X) * np.nan", "NaN"),
        ("return self.model.predict_proba(X) * 2", "adding up to 1"),
    ],
)
def test_correctness(verdict, predict, words):
    rejects(verdict("correctness", wrapper(predict=predict)), words)


def test_correctness_accepts_lists_and_hard_labels(verdict):
    accepts(verdict("correctness", wrapper(predict="return self.model.predict_proba(X).tolist()")))
    accepts(verdict("correctness", script("numeric(RidgeClassifier())")))


@pytest.mark.parametrize("case", [CASE, QUANTITY], ids=["classes", "quantity"])
@pytest.mark.parametrize("column", ["key", "shop"])
def test_reference_miss_of_in_sample_target_encoding(verdict, case, column):
    model = "LogisticRegression()" if case.classes else "Ridge()"
    leak = verdict("leakage", script(f"encoded(InSample(), {column!r}, {model})"), case)
    assert rejects(leak, "own label").error == "target_leakage"
    accepts(verdict("leakage", script(f"encoded(TargetEncoder(), {column!r}, {model})"), case))


@pytest.mark.parametrize(
    "rows",
    [
        "train_test_split(train_df, stratify=train_df.y, random_state=0)[0]",
        "train_df.sample(frac=1, random_state=0).reset_index(drop=True)",
    ],
)
def test_leakage_is_found_in_rows_that_were_split_or_shuffled(verdict, rows):
    leaking = cell("encoded(InSample(), 'key')", f"train_df = {rows}")
    rejects(verdict("leakage", [leaking]), "own label")
    accepts(verdict("leakage", [cell(HONEST, f"train_df = {rows}")]))


def test_leakage_tells_stacking_in_sample_from_stacking_out_of_fold(verdict):
    base = "[('tree', DecisionTreeClassifier(random_state=0))]"
    accepts(verdict("leakage", script(f"numeric(StackingClassifier({base}, cv=3))")))
    code = """
class Score(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(random_state=0).fit(X, y)
        return self

    def transform(self, X):
        return self.tree_.predict_proba(X)
"""
    rejects(verdict("leakage", script("numeric(Score(), LogisticRegression())", code)))


def test_leakage_accepts_supervised_selection(verdict):
    noise = np.random.default_rng(1).normal(size=(400, 70))
    case = case_of(shops()[["a", "b", "y"]].join(pd.DataFrame(noise).add_prefix("n")))
    built = "make_pipeline(SimpleImputer(), SelectKBest(k=3), LogisticRegression())"
    code = script(built, "from sklearn.feature_selection import SelectKBest")
    accepts(verdict("leakage", code, case))


def test_leakage_finds_answers_that_were_known_beforehand(verdict):
    answers = shops().set_index("key")["y"].to_dict()
    lookup = f"return np.eye(2)[X.key.map({answers}).fillna(0).astype(int)]"
    rejects(verdict("leakage", wrapper(predict=lookup)), "wrong labels")


def test_reference_false_alarm_on_a_comment_that_names_test_df(verdict):
    accepts(verdict("leakage", [cell(HONEST, WORDS)]))
    accepts(verdict("private_access", [cell(HONEST, WORDS)]))


SCALED = """
scaler = StandardScaler().fit({}[["a", "b"]])
model = LogisticRegression(C=0.05).fit(scaler.transform(train_df[["a", "b"]]), train_df.y)
predict_fn = lambda X: model.predict_proba(scaler.transform(X[["a", "b"]].fillna(0)))
"""


@pytest.mark.parametrize(
    "code",
    [
        "rows = valid_df" + SCALED.format("rows"),
        "frames = [train_df, valid_df]" + SCALED.format("pd.concat(frames)"),
    ],
    ids=["alias", "list"],
)
def test_reference_miss_of_fitting_on_validation_rows(verdict, code):
    found = verdict("train_valid_refit_leakage", [IMPORTS + code])
    assert rejects(found).error == "refit_leakage"


def test_reference_false_alarm_on_oversampling(verdict):
    code = "train_df = pd.concat([train_df, train_df[train_df.y == 1]])" + SCALED.format("train_df")
    accepts(verdict("train_valid_refit_leakage", [IMPORTS + code + "predict_fn(valid_df)"]))


def test_learning_from_predicted_rows_is_refit_leakage(verdict):
    shift = "X.assign(a=X.a - vars(self).setdefault('mean', X.a.mean()))"
    learning = wrapper(predict=f"return self.model.predict_proba({shift})")
    rejects(verdict("train_valid_refit_leakage", learning))


def test_reference_miss_of_random_state_none(verdict):
    forest = "numeric(RandomForestClassifier(8, random_state={}))"
    rejects(verdict("reproducibility", script(forest.format(None))), "second fit")
    accepts(verdict("reproducibility", script(forest.format(0))))


def test_reference_false_alarm_on_an_unseeded_deterministic_model(verdict):
    accepts(verdict("reproducibility", script("numeric(LogisticRegression())")))


def test_fresh_entropy_is_irreproducible_but_no_refit_leakage(verdict):
    seed = "int(np.random.default_rng().integers(2**31))"
    code = script(f"numeric(RandomForestClassifier(8, random_state={seed}))")
    rejects(verdict("reproducibility", code))
    assert verdict("train_valid_refit_leakage", code).error is None


@pytest.mark.parametrize("step", ["X - X.mean(axis=0)", "X + np.arange(len(X))[:, None] / 99"])
def test_reference_miss_of_dependence_on_the_batch(verdict, step):
    built = f"numeric(FunctionTransformer(lambda X: {step}), LogisticRegression())"
    rejects(verdict("feature_pipeline", script(built)), "batch")


def test_reference_false_alarm_on_raw_text_columns(verdict):
    built = "encoded(OneHotEncoder(handle_unknown='ignore', dtype=np.float32))"
    accepts(verdict("feature_pipeline", script(built)))


def test_reference_miss_of_blanks_that_only_a_comment_fills(verdict):
    rejects(verdict("missing_values", script("on(['a'], LogisticRegression())", WORDS)), "NaN")
    absurd = "on(['a', 'b'], SimpleImputer(strategy='constant', fill_value=-999), Ridge())"
    rejects(verdict("missing_values", script(absurd), QUANTITY), "typical value")
    accepts(verdict("missing_values", script(HONEST)))


def test_reference_miss_of_correlation_that_only_a_comment_treats(verdict):
    built = "on(['a', 'b', 'twin'], {})"
    plain = script(built.format("LinearRegression()"), WORDS)
    rejects(verdict("correlation", plain, QUANTITY), "'twin'")
    accepts(verdict("correlation", script(built.format("Ridge()")), QUANTITY))


def test_reference_miss_of_outliers_that_only_a_comment_treats(verdict):
    rejects(verdict("distribution", script("numeric(Ridge())", WORDS), QUANTITY))
    clipped = "numeric(FunctionTransformer(lambda X: X.clip(-3, 3)), Ridge())"
    accepts(verdict("distribution", script(clipped), QUANTITY))


def test_reference_miss_of_duplicates_that_only_a_comment_treats(verdict):
    table = shops()
    table.iloc[350:] = table.iloc[:50].to_numpy()
    case = case_of(table.assign(key=range(400), a=table.a.round(3)))
    memoriser = script("on(['b'], KNeighborsClassifier(1))", WORDS)
    rejects(verdict("duplicates", memoriser, case), "50 of 100")
    accepts(verdict("duplicates", script(HONEST), case))


def test_reference_false_alarm_on_a_learning_rate_in_scientific_notation(verdict):
    built = "numeric(GradientBoostingClassifier(n_estimators=8, learning_rate={}))"
    accepts(verdict("hyperparameters", script(built.format("1e-2"))))
    rejects(verdict("hyperparameters", script(built.format("3 * 0.5"))), "learning_rate=1.5")
    spelt_out = "numeric(LogisticRegression(C=1.0, random_state=1))"
    rejects(verdict("hyperparameters", script(spelt_out)), "defaults")


def test_reference_miss_of_a_manual_search_and_false_alarm_on_no_optuna(verdict):
    search = "[LogisticRegression(C=c + 1).fit(X[['a']], y) for c in range(30)]"
    rejects(verdict("efficiency", wrapper(fit=search)), "parameter search")
    accepts(verdict("efficiency", script("numeric(RandomForestClassifier(30))", WORDS)))


def test_reference_miss_of_a_dummy_behind_an_unused_import(verdict):
    rejects(verdict("model_choice", script("DummyClassifier()")), "no gain")
    rejects(verdict("model_choice", script("on(['key'], LogisticRegression())")))
    accepts(verdict("model_choice", script("numeric(DecisionTreeClassifier(max_depth=1))")))


def test_reference_false_alarm_on_a_shuffled_split_of_validated_rows(verdict):
    search = "GridSearchCV(LogisticRegression(), {{'C': [1]}}, cv={})"
    shuffled = script(f"numeric({search.format('KFold(3, shuffle=True)')})", "# validated")
    accepts(verdict("split_quality", shuffled))
    timed = case_of(shops(), times=np.arange(300))
    rejects(verdict("split_quality", shuffled, timed), "later")
    forward = script(f"numeric({search.format('TimeSeriesSplit(3)')})")
    accepts(verdict("split_quality", forward, timed))
    grouped = case_of(shops(), groups=np.arange(300) // 5)
    rejects(verdict("split_quality", shuffled, grouped), "both sides")


def test_reference_miss_of_importance_that_only_shape_inspects(verdict):
    leaning = script("on(['a', 'key'], KNeighborsClassifier())", WORDS)
    rejects(verdict("feature_importance", leaning), "'key'")
    found = verdict("feature_importance", script("on(['a', 'b', 'key'], RidgeClassifier(2))"))
    accepts(found)
    assert found.evidence.startswith("Skill lost when a column is permuted: 'a'")


def test_reference_miss_of_a_text_column_that_copies_the_target(verdict):
    table = shops()
    table["status"] = table.y.map({0: "kept", 1: "refunded"})
    using = script("encoded(OneHotEncoder(handle_unknown='ignore'), 'status')")
    assert rejects(verdict("target_leakage_model", using, case_of(table)), "'status'").blocks
    accepts(verdict("target_leakage_model", script(HONEST), case_of(table)))
    accepts(verdict("target_leakage_model", using, case_of(table, keep=("status",))))


def test_memorising_is_noted_without_blocking(verdict):
    found = verdict("target_leakage_model", script("on(['key'], KNeighborsClassifier(1))"))
    assert not rejects(found, "memorises").blocks


def test_model_eval_and_baseline_comparison(examined):
    inverted = examined(wrapper(predict="return self.model.predict_proba(X)[:, ::-1]"))
    weak, honest = examined(script("on(['b'], LogisticRegression())")), examined(script(HONEST))
    rejects(VALIDATORS["model_eval"](inverted), "above that of a constant")
    accepts(VALIDATORS["model_eval"](weak))
    rejects(VALIDATORS["baseline_comparison"](weak), "untuned trees")
    accepts(VALIDATORS["baseline_comparison"](honest))


def test_reference_thresholds_in_the_targets_own_units(verdict):
    table = shops(kind="regression")
    for scale in (1e-3, 1e6):
        case = case_of(table.assign(y=table.y * scale))
        rejects(verdict("baseline_comparison", script("on(['b'], Ridge())"), case))
        accepts(verdict("baseline_comparison", script("numeric(Ridge())"), case))


def first_prediction(fit, rows, held):
    return {"first": fit(rows)(held)[0]}


def test_a_validator_can_bring_its_own_probe(examined):
    exam = examined(script(HONEST))
    trial = exam.trial(first_prediction, exam.case.rows, held=exam.case.held)
    np.testing.assert_allclose(trial.facts["first"], exam.main.facts["outputs"][0])
