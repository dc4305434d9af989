"""Clocks, lists, places, history and words, from the raw table through the agent's proposal."""

import numpy as np
import pandas as pd
import pytest

from spio.modules.feature_engineering import text_ideas


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_time_between_clocks_passes_midnight(made_of):
    calls = {"end": ["00:10:00", "1:30 PM", "09:20 10 Jun"], "start": ["23:40", "1pm", "9:05"]}
    features, _ = made_of(pd.concat([pd.DataFrame(calls)] * 20), "clocks")
    np.testing.assert_allclose(features["hours from start to end"][:3], [0.5, 0.5, 0.25])
    np.testing.assert_allclose(features["end as number"][:3], [1 / 6, 13.5, 9 + 1 / 3])


def test_whole_numbers_can_be_clocks(made_of, rng):
    start = rng.integers(1440, size=400)
    minutes = {"off": start, "on": (start + 90) % 1440}
    features, _ = made_of(
        pd.DataFrame({n: m // 60 * 100 + m % 60 for n, m in minutes.items()}), "clocks"
    )
    np.testing.assert_allclose(features["hours from off to on"], 1.5)
    assert (
        made_of(pd.DataFrame(rng.integers(2400, size=(400, 2)), columns=["a", "b"]), "clocks")
        is None
    )


def test_months_and_weekdays_get_their_order(made_of):
    cells = {
        "month": ["jun", "January", "Sept."],
        "day": [16, 1, 30],
        "on": ["Sun", "mon", "Friday"],
    }
    features, _ = made_of(pd.concat([pd.DataFrame(cells)] * 20), "clocks")
    assert features["month in the year"][:3].tolist() == [6.5, 1 + 1 / 32, 9 + 30 / 32]
    assert features["on as number"][:3].tolist() == [7, 1, 5]


@pytest.mark.parametrize("write", [", ".join, "|".join, str], ids=["commas", "bars", "python"])
def test_a_list_is_a_set(made_of, rng, write):
    tags = ["Wifi", "Free parking", "Pool", "Gym", "Pets"]
    lists = [rng.permutation(tags)[:count].tolist() for count in rng.integers(1, 5, 200)]
    features, new = made_of(pd.DataFrame({"tags": map(write, lists)}), "lists")
    assert features["tags items"].tolist() == list(map(len, lists))
    assert features["tags has free parking"].tolist() == ["Free parking" in each for each in lists]
    row = new(pd.DataFrame({"tags": [write(["Sauna", "Pool"]), None]}))
    assert row[["tags items", "tags has pool", "tags has gym"]].values.tolist() == [
        [2, 1, 0],
        [0] * 3,
    ]


def test_names_with_a_comma_are_no_lists(made_of):
    names = [f"Family{n % 90}, Given{n % 70}" for n in range(300)]
    assert made_of(pd.DataFrame({"name": names}), "lists") is None


def test_neighbours_tell_the_target_and_two_places_their_distance(made_of, rng):
    north, east = rng.uniform(50, 51, (2, 1500))
    y = np.sin(12 * north) * np.sin(12 * east)
    table = pd.DataFrame({"pickup_lat": north, "pickup_lng": east, "y": y})
    table = (
        table.assign(dropLatitude=north + 1, dropLongitude=east)
        .mask(table.index.to_series() < 3, axis=0)
        .assign(y=y)
    )
    features, _ = made_of(table, "places")
    assert features["pickup_lat target of 6 nearest"].corr(table.y) > 0.95
    distance = features.filter(like="km from").iloc[:, 0]
    np.testing.assert_allclose(distance, [np.nan] * 3 + [111.195] * 1497, 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_history_counts_stored_rows_from_strictly_earlier(made_of, seed):
    rng = np.random.default_rng(seed)

    def visits(count, days):
        when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(days, size=count), "D")
        return pd.DataFrame(
            {"when": when, "who": [f"p{n}" for n in rng.integers(days, size=count)]}
        )

    train, later = visits(200, 30), visits(60, 40)
    features, new = made_of(train, "history", time="when")
    for rows, found in ((train, features), (later, new(later))):
        ages = [
            (row.when - train.when[(train.who == row.who) & (train.when < row.when)]).dt.days
            for row in rows.itertuples()
        ]
        np.testing.assert_array_equal(found["who earlier rows"], list(map(len, ages)))
        np.testing.assert_array_equal(found["who time since last"], [age.min() for age in ages])
        np.testing.assert_array_equal(found["who time since first"], [age.max() for age in ages])


@pytest.mark.parametrize("time", ["when", None])
def test_in_order_of_time_a_training_row_is_not_told_who_comes_back(made_of, rng, time):
    visits = pd.DataFrame(
        {"when": range(600), "who": [f"p{n}" for n in rng.integers(60, size=600)]}
    )
    others = visits.assign(who=visits["who"].mask(visits["when"] >= 590, "p0"))
    first, second = (made_of(frame, "structure", time=time)[0][:500] for frame in (visits, others))
    assert "who target mean" in first
    assert first.select_dtypes("number").equals(second.select_dtypes("number")) == bool(time)
    assert ("who count" in first) != bool(time)


def test_quantities_that_go_together_are_contrasted(made_of, rng):
    loan, share = rng.lognormal(10, 1, 300), rng.uniform(0.5, 1, 300)
    features, _ = made_of(pd.DataFrame({"loan": loan, "guaranteed": share * loan}), "contrasts")
    np.testing.assert_allclose(features["loan against guaranteed"], 1 / (1 + share))


def test_the_linear_model_adds_up_words_items_and_labels(made_of, rng):
    words, items, shops = (
        rng.integers(60, size=(1500, 4)),
        rng.integers(30, size=(1500, 3)),
        rng.integers(40, size=1500),
    )
    worth = rng.normal(size=(3, 60))
    lists = [sorted(set(row[: 1 + n % 3])) for n, row in enumerate(items)]
    of_words, of_items = worth[0][words].sum(axis=1), [worth[1][row].sum() for row in lists]
    letters = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(60)]
    table = pd.DataFrame(
        {
            "title": [" ".join(letters[n] for n in row) for row in words],
            "tags": ["; ".join(f"tag{n}" for n in row) for row in lists],
            "shop": [f"s{n}" for n in shops],
            "y": of_words + of_items + worth[2][shops],
        }
    )
    features, new = made_of(table, "linear")
    for found in (features, new(table)):
        assert found["linear score"].corr(table.y) > 0.95
        assert found["tags adds"].corr(pd.Series(of_items)) > 0.95
        assert found["title adds"].corr(pd.Series(of_words)) > 0.9


def test_the_search_finds_a_cross_of_three_columns(made_of, rng):
    codes = rng.integers(6, size=(3000, 7))
    y = rng.normal(size=(6, 6, 6))[codes[:, 1], codes[:, 3], codes[:, 6]]
    table = pd.DataFrame(np.array(list("uvwxyz"))[codes], columns=list("abcdefg")).assign(y=y)
    features, new = made_of(table, "crosses")
    for found in (features, new(table)):
        assert found["b & d & g target mean"].corr(table.y) > 0.95
        assert found["groups' effect"].corr(table.y) > 0.7


def test_a_word_far_into_a_long_text_is_learnt(made_of, rng, monkeypatch):
    monkeypatch.setattr(text_ideas, "_BYTES_A_SECOND", 50_000)
    words, y = np.array([f"word{n}" for n in range(50)]), rng.integers(2, size=300)
    cells = [
        " ".join(rng.choice(words, 500)) + (" Refund!" if label else " Thanks.") for label in y
    ]
    features, _ = made_of(pd.DataFrame({"text": cells, "y": y}), "text", keep=["text"])
    assert "text capitals" not in features  # there was time for single words only
    assert features["text score 0"].corr(pd.Series(y)) > 0.8
