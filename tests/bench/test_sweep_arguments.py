import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given, settings
from hypothesis import strategies as st

from spio.bench.ablations import ready_ablations
from spio.cli.grid import bench_cells, fit_cells
from spio.cli.multirun import values
from spio.runtime.errors import InputError

WORDS = st.from_regex(r"[a-d]{1,3}|[1-9]", fullmatch=True)
ITEMS = WORDS | st.lists(WORDS, max_size=3).map(lambda words: f"[{','.join(words)}]")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(ITEMS, min_size=2, max_size=4, unique=True))
def test_values_split_as_hydra_splits_them(items):
    text = ",".join(items)
    hydra = OverridesParser.create().parse_override(f"key={text}")
    assert values("key", text) == list(hydra.sweep_string_iterator())


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("seed", "range(1,6,2)", ["1", "3", "5"]),
        ("optimizer", "choice(s,e)", ["s", "e"]),
        ("data.target", "price[usd],001,1e3,owner's", ["price[usd]", "001", "1e3", "owner's"]),
        ("data.target", "'a,b',c", ["'a,b'", "c"]),
        ("data.target", "range(km)", ["range(km)"]),
        ("data.path", "données (1).csv", ["données (1).csv"]),
        ("data.description", "Churn, by month", ["Churn, by month"]),
    ],
)
def test_values_keep_their_spelling(key, text, expected):
    assert values(key, text) == expected


def test_a_sweep_is_tables_by_variants_by_seeds():
    _, cells = bench_cells(["budget.seconds=5", "optimizer=s,e", "-m", "seed=range(2)"])
    found = {(c.table, c.variant, c.settings.optimizer.name, c.settings.seed) for c in cells}
    assert len(cells) == 12
    assert found == {
        (table, f"optimizer={name}", name, seed)
        for table in ("breast_cancer", "wine", "diabetes")
        for name in "se"
        for seed in (0, 1)
    }
    assert {(c.settings.budget.seconds, c.settings.jobs) for c in cells} == {(5, 1)}


def test_a_swept_metric_makes_two_problems_and_not_two_variants():
    _, cells = bench_cells(["suite=wine", "-m", "metric=accuracy,log_loss"])
    assert [cell.problem for cell in cells] == ["wine (accuracy)", "wine (log_loss)"]
    assert {cell.variant for cell in cells} == {"spio"}


@pytest.mark.parametrize("name", ready_ablations())
def test_each_ready_ablations_variants_differ(name):
    _, cells = bench_cells([f"ablation={name}", "tables=wine", "llm=manual"])
    assert len({repr((cell.system, cell.settings)) for cell in cells}) == len(cells) > 1


def test_fit_sweeps_cards_as_tables():
    keys, cells = fit_cells(["-m", "dataset=wine,diabetes", "seed=3", "out=there"])
    assert keys.out == "there"
    assert [(c.card.sklearn, c.settings.seed, c.tested) for c in cells] == [
        ("wine", 3, False),
        ("diabetes", 3, False),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suit=small", "Did you mean 'suite'"),
        ("suite=smal", "Did you mean 'small'"),
        ("tables=vine", "Did you mean 'wine'"),
        ("ablation=module", "Did you mean 'modules'"),
        ("system=xgbost", "Did you mean 'xgboost'"),
        ("seed=0,1", "Add -m"),
        ("-m seed=0,,1", "empty value"),
        ("-m seed=0,-1", "seed must be"),
        ("-m budget.seconds=interval(1,5)", "Cannot sweep"),
        ("-m budget.seconds=5,soon", "must be a number"),
        ("-m seed=range(1000000000)", "Split it up"),
        ("system=zero_shot", "needs an LLM"),
        ("ablation=planner", "needs an LLM"),
        ("ablation=k optimizer.k=2", "set twice"),
        ("data.path=a.csv", "List the file in a suite"),
        ("llm=manual review=true", "cannot ask"),
        ("peers=nowhere", "neither a Python environment"),
        ("launcher=ray", "takes dask, local"),
        ("jobs=9999", "more than the sweep's"),
        ("launcher.cores=9999", "this machine's"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(arguments, message, tmp_path):
    from spio.cli.commands.bench import run

    with pytest.raises(InputError, match=message):
        run([f"out={tmp_path / 'out'}", *arguments.split()])
    assert not (tmp_path / "out").exists()
