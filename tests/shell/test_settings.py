"""From `key=value` arguments, or Python values, to settings."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from spio.cli import dispatch
from spio.cli.config import fit_settings
from spio.core.settings import Settings
from spio.core.settings.files import config_text, settings_from
from spio.core.settings.keys import build
from spio.core.settings.limits import check_settings
from spio.runtime.errors import InputError

AWKWARD = [
    *("données (1).csv", "price[usd]", "~/a.csv", "year=2024/a.csv", r"\\srv\share", "1e3"),
    *("true", "???", "${oc.env:HOME}", "a,b", "#1 & {x}", "it's", " padded "),
]


def test_no_arguments_give_the_defaults():
    assert fit_settings([]) == settings_from({}) == Settings()


@pytest.mark.parametrize("text", AWKWARD)
def test_paths_and_names_arrive_as_typed(text):
    data = fit_settings([f"data.path={text}", f"data.target={text}"]).data
    assert (data.path, data.target) == (text, text)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text(min_size=1).filter(lambda text: text[0] not in "'\""))
def test_any_name_survives_the_arguments_and_config_yaml(name):
    given_settings = fit_settings([f"data.target={name}"])
    assert given_settings.data.target == name
    assert build(Settings, yaml.safe_load(config_text(given_settings))) == given_settings


def test_lists_and_column_kinds():
    data = fit_settings(["data.drop=[a b,'c,d',1]", "data.keep=e", "data.types.x.y z=text"]).data
    assert (data.drop, data.keep, data.types) == (["a b", "c,d", "1"], ["e"], {"x.y z": "text"})


def test_the_later_of_two_wins():
    chosen = fit_settings(["seed=1", "optimizer=s", "seed=2", "optimizer=e"])
    assert (chosen.seed, chosen.optimizer.name) == (2, "e")


@pytest.mark.parametrize(
    "values",
    [
        {"optimizer": "s", "budget.seconds": 7.5, "refit": True},
        {"optimizer.k": 3, "preset": "paper", "llm": "manual"},
        {"llm.share": "schema", "llm": "openai", "modules.tuning.enabled": False},
    ],
)
def test_python_values_mean_what_arguments_do(values):
    assert settings_from(values) == fit_settings([f"{k}={v}" for k, v in values.items()])
    assert settings_from(values) != Settings()


def test_numpy_values_and_paths_become_plain_ones():
    values = {"seed": np.int64(3), "jobs": 2.0, "budget.seconds": np.float32(5), "out": Path("a")}
    chosen = settings_from(values | {"data.drop": np.str_("id")})
    arguments = ["seed=3", "jobs=2", "budget.seconds=5", "out=a", "data.drop=id"]
    assert config_text(chosen) == config_text(fit_settings(arguments))


def test_a_name_or_a_label_may_be_a_number():
    data = settings_from({"data.drop": [2022, "a"], "data.time": 3, "data.positive": np.True_}).data
    assert (data.drop, data.time, data.positive) == (["2022", "a"], "3", "True")


def test_hydras_folder_is_out():
    assert fit_settings(["out=a", "hydra.run.dir=b c"]).out == "b c"
    assert re.fullmatch(r"runs/\d{4}", fit_settings(["hydra.run.dir=runs/${now:%Y}"]).out)


@pytest.mark.parametrize("flags", ["--cfg job", "--cfg=job --resolve", "-c job"])
def test_cfg_job_prints_the_settings_and_fits_nothing(flags, tmp_path, capsys):
    keys = ["optimizer=s", f"out={tmp_path / 'run'}"]
    assert dispatch(["fit", keys[0], *flags.split(), keys[1]]) == 0
    assert build(Settings, yaml.safe_load(capsys.readouterr().out)) == fit_settings(keys)
    assert not (tmp_path / "run").exists()


def test_limits_hold_for_settings_made_in_python():
    with pytest.raises(InputError, match="jobs must be a whole number from 1"):
        check_settings(Settings(jobs=0))


def test_a_key_overrides_the_preset():
    chosen = fit_settings(["optimizer.k=3", "preset=paper", "llm=manual"])
    assert (chosen.optimizer.k, chosen.search.rounds, chosen.preset) == (3, 1, "paper")


def test_a_config_file_gives_all_but_the_folder(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(config_text(fit_settings(["seed=5", "jobs=1", "out=old"])))
    chosen = fit_settings([f"config={file}", "jobs=2"])
    assert (chosen.seed, chosen.jobs, chosen.out) == (5, 2, None)


def test_config_yaml_holds_no_secret_of_the_address():
    text = config_text(fit_settings(["llm.base_url=http://me:secret@localhost:1/v1?key=secret"]))
    assert "secret" not in text
    assert "http://localhost:1/v1" in text


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("budget.second=5", "Did you mean 'budget.seconds'"),
        ("target=y", "Did you mean 'data.target'"),
        ("optimizer=x", "it takes e, s"),
        ("llm=antropic", "Did you mean 'anthropic'"),
        ("budget.seconds=soon", "must be a number"),
        ("budget.seconds=0", "more than 0"),
        ("budget.seconds=nan", "must be a number"),
        ("budget.seconds=1,5", "several values"),
        ("budget=10", "through its own keys"),
        ("jobs=1.5", "whole number"),
        ("jobs=0", "jobs must be a whole number from 1, not 0"),
        ("jobs=true", "whole number"),
        ("seed=-1", "from 0 to 2147483647"),
        ("budget.usd=inf", "a number from 0"),
        ("llm.timeout=0", "more than 0"),
        ("data.types=text", "a mapping"),
        ("refit=maybe", "true or false"),
        ("optimizer.k=0", "auto or a whole number"),
        ("data.holdout=20", "share of the rows"),
        ("resume=true", "needs out="),
        ("preset=paper", "needs an LLM"),
        ("--seed=1", "write seed=1"),
        ("hydra.run.dir=${seed}", "can be filled in"),
        ("train.csv", "Expected key=value"),
        ("config=absent.yaml", "Cannot read the settings"),
    ],
)
def test_a_bad_argument_is_explained(argument, message):
    with pytest.raises(InputError, match=message):
        fit_settings([argument])
