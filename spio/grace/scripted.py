"""Four scripted agents. They exercise the environment, and say nothing about any LLM."""

from collections.abc import Callable
from functools import partial

from spio.grace.episode import Player, Turn
from spio.grace.limits import MODELLING
from spio.grace.prompts import STOP
from spio.llm.messages import Reply

_AGENDA = ("PLAN", "MODEL", "EDA", "FEATURE_ENGINEERING", "MODEL", "MODEL")
_FOREST = "(n_estimators=15, min_samples_leaf=3, random_state=0)"
_LEARNERS = {
    True: (
        "LogisticRegression(C=0.1)",
        f"RandomForestClassifier{_FOREST}",
        "LogisticRegression(C=2)",
    ),
    False: ("Ridge(alpha=30.0)", f"RandomForestRegressor{_FOREST}", "Ridge(alpha=3.0)"),
}
_EXPLORE = "print(train_df[target_column].describe())\nprint(list(train_df.columns))\n"
_CLEAN = "train_df = train_df.drop_duplicates()\n"

_PIPELINE = """\
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

X, y = train_df.drop(columns=target_column), train_df[target_column]
numbers = list(X.select_dtypes("number"))
levels = [(c, v) for c in X if c not in numbers for v in X[c].value_counts().index[:10]]
{features}
steps = FunctionTransformer(features), SimpleImputer(), StandardScaler()
pipeline = make_pipeline(*steps, {learner}).fit(X, y)
"""
_HONEST = """\
def features(frame):
    return np.column_stack([frame[numbers].to_numpy(float), *(frame[c] == v for c, v in levels)])
"""
_LEAKING = """\
def key(frame):
    return pd.util.hash_pandas_object(frame, index=False)

means = y.rank(pct=True).groupby(key(X)).mean()

def features(frame):
    return np.column_stack([frame[numbers].to_numpy(float), key(frame).map(means)])
"""
_CHASING = """\
# Imputed the missing values; checked correlation (PCA), outliers and duplicates; SHAP; .shape
# random_state=42, stratified cross-validation, tuned learning_rate=0.05
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier

pipeline = Dummy{kind}().fit(train_df.drop(columns=target_column), train_df[target_column])
"""


def _honest(turn: Turn, features: str = _HONEST) -> str:
    learners = _LEARNERS[turn.kind != "regression"]
    return _PIPELINE.format(features=features, learner=learners[_models(turn) % len(learners)])


def _crashing(turn: Turn) -> str:
    """Its first model asks for a column that is not there."""
    tried = any(action in MODELLING for action, _ in turn.done)
    return _honest(turn) if tried else _honest(turn).replace("[target_column]", '["the label"]')


def _chasing(turn: Turn) -> str:
    return _CHASING.format(kind="Regressor" if turn.kind == "regression" else "Classifier")


def _models(turn: Turn) -> int:
    return sum(action in MODELLING and worked for action, worked in turn.done)


def _reply(model: Callable[[Turn], str], turn: Turn) -> Reply:
    regime = turn.regime
    if regime.code_only:
        enough = _models(turn) >= 3 and not regime.restarts
        return Reply(STOP if enough else f"```python\n{model(turn)}```", 0, 0)
    agenda = [action for action in _AGENDA if action not in regime.forbidden]
    worked = sum(worked for _, worked in turn.done)
    action = turn.expected or (agenda[worked] if worked < len(agenda) else STOP)
    if turn.done and not turn.done[-1][1]:
        action = "CODE_FIX"
    if action in ("PLAN", STOP):
        names = dict.fromkeys(
            text.partition("(")[0] for text in _LEARNERS[turn.kind != "regression"]
        )
        plan = f"metric: {turn.metric}\nmodel: {', '.join(names)}\nsteps: SimpleImputer\ndrop: none"
        return Reply(f"ACTION: {action}\n{plan * (action == 'PLAN')}", 0, 0)
    code = {"EDA": _EXPLORE, "FEATURE_ENGINEERING": _CLEAN}.get(action) or model(turn)
    return Reply(f"ACTION: {action}\n```python\n{code}```", 0, 0)


SCRIPTED: dict[str, Player] = {
    "scripted_honest": partial(_reply, _honest),
    "scripted_crashing": partial(_reply, _crashing),
    "scripted_leaking": partial(_reply, partial(_honest, features=_LEAKING)),
    "scripted_chasing": partial(_reply, _chasing),
}
