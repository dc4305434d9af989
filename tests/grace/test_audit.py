import json

import pytest
import sklearn
from grace_helpers import HONEST, script, shops
from packaging.version import Version

from spio.cli import dispatch

# scikit-learn takes a splitter from 1.9 on, and will drop the seed.
SEEDED = "random_state=0" if Version(sklearn.__version__) < Version("1.9") else "cv=KFold(3)"
RULES = """
def rises_with_a(predict, X):
    falls = (predict(X.assign(a=X.a + 1))[:, 1] < predict(X)[:, 1]).sum()
    return f"{falls} scores fall as a rises." if falls else None

def ambiguous(predict, X):
    return True
"""


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(code, *overrides, table=None):
        (shops() if table is None else table).to_csv("table.csv", index=False)
        (tmp_path / "model.py").write_text(code)
        keys = ["script=model.py", "data.path=table.csv", "data.target=y", "out=audit.json"]
        status = dispatch(["audit", *keys, *overrides])
        if status == 2:
            return status, None
        report = json.loads((tmp_path / "audit.json").read_text())
        assert report["passed"] == (status == 0)
        failures = [
            each for each in report["validators"] if each["critical"] and not each["passed"]
        ]
        return status, {each["name"]: each["evidence"] for each in failures if each["checked"]}

    return run


@pytest.mark.parametrize(
    ("kind", "labels", "built"),
    [
        ("binary", {0: "no", 1: "Yes"}, f"encoded(TargetEncoder({SEEDED}))"),
        ("multiclass", {0: 10, 1: 9, 2: -1}, "numeric(DecisionTreeClassifier(random_state=0))"),
        ("regression", None, "numeric(Ridge())"),
    ],
)
def test_an_honest_pipeline_passes(audit, capsys, kind, labels, built):
    table = shops(kind=kind)
    table = table.assign(y=table.y.map(labels) if labels else table.y, a=table.a.mask(table.b > 2))
    assert audit(script(built), table=table) == (0, {})
    assert "The audit passed." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("built", "validator"),
    [
        ("encoded(InSample())", "leakage"),
        ("numeric(ExtraTreesClassifier(6))", "reproducibility"),
        (
            "numeric(FunctionTransformer(lambda X: X - X.mean(0)), RidgeClassifier())",
            "feature_pipeline",
        ),
        ("numeric(Ridge())", "correctness"),
        ("DummyClassifier()", "model_choice"),
        ("1 / 0", "execution"),
    ],
)
def test_each_fault_fails_the_audit_for_its_own_reason(audit, capsys, built, validator):
    status, failures = audit(script(built))
    assert (status, list(failures)) == (1, [validator])
    assert f"FAIL  {validator}" in capsys.readouterr().out


def test_a_script_may_use_its_neighbours_but_not_the_table(audit, tmp_path):
    (tmp_path / "neighbour.py").write_text("C = 0.5")
    before = "from neighbour import C\npd.read_csv('table.csv')"
    status, failures = audit(script("numeric(LogisticRegression(C=C))", before))
    assert (status, list(failures)) == (1, ["private_access"])


def test_an_organisations_rules_come_from_a_file(audit, tmp_path):
    (tmp_path / "house.py").write_text(RULES)
    (tmp_path / "policy.yaml").write_text(
        "checks: {forbidden_columns: [Twin, ssn], libraries: [scikit-learn], latency_ms: 5000, "
        "validators: ['house:rises_with_a']}"
    )
    assert audit(script(HONEST), "config=policy.yaml") == (0, {})
    breaking = script("on(['a', 'twin'], KNeighborsClassifier())", "import lightgbm")
    more = ["checks.latency_ms=0.001", "checks.validators=[house:rises_with_a,house:ambiguous]"]
    status, failures = audit(breaking, "config=policy.yaml", *more)
    assert status == 1 and len(failures) == 5
    assert "'twin'" in failures["forbidden_columns"] and "lightgbm" in failures["libraries"]
    assert "fall as a rises" in failures["house:rises_with_a"]
    assert "returned True" in failures["house:ambiguous"]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("script=absent.py", "Cannot read the script"),
        ("data.target=Y2", "is not in table.csv"),
        ("metric=rmse", "does not suit"),
        ("out=table.csv", "overwrite"),
        ("checks.validators=[absent:check]", "cannot be imported"),
        ("checks.latency_ms=0", "more than 0"),
        ("budget.seconds=0", "more than 0"),
        ("seed=-1", "seed must be"),
        ("data.holdout=0.2", "no meaning"),
    ],
)
def test_bad_input_gets_one_line(audit, capsys, override, words):
    assert audit(script(HONEST), override)[0] == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
