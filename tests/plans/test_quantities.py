"""Quantities in cells, from the raw table through the agent's proposal to the numbers."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spio.modules.feature_engineering.plans.quantities import quantity
from spio.modules.feature_engineering.plans.terms import terms_of
from spio.modules.feature_engineering.units import _KINDS, _names, families

# The commonest unit comes first, and the others are read in it.
FORMS = {
    "bytes": {"8GB": 8, "16 GB": 16, "500gb": 500, "1.2 TB": 1200, "512MB": 0.512},
    "money": {"$3.4M": 3.4e6, "$550K": 550e3, "$900": 900, "-$1.5M": -1.5e6, "$1,200K": 1.2e6},
    "millions": {"€110.5M": 110.5e6, "€2M": 2e6, "€0": 0, "€1.1B": 1.1e9},
    "lakhs": {"₹5.5 Lakh": 5.5e5, "₹12 Lakh": 12e5, "₹1.2 Cr": 1.2e7, "₹95,000": 95e3},
    "durations": {"2h 50m": 2 + 50 / 60, "19h": 19, "1h5m": 1 + 5 / 60, "3h": 3, "45m": 0.75},
    "ages": {"3 weeks": 3, "1 week": 1, "5 weeks": 5, "14 days": 2, "1 year": 365.25 / 7},
    "heights": {"6'1\"": 6 + 1 / 12, "5'11": 5 + 11 / 12, "5\u20326\u2033": 5.5, "6'": 6},
    "metres": {"1.8m": 1.8, "2 m": 2, "1.55m": 1.55, "175cm": 1.75, "0.5 km": 500},
    "ranges": {"900 - 1200": 1050, "1500": 1500, "10 to 20": 15, "7\u20139": 8, "1,000+": 1000},
    "salaries": {"$53K-$91K (est.)": 72e3, "$10-20K": 15e3, "$900-1.1K": 1000, "$70K": 70e3},
    "rooms": {"4 rooms": 4, "1 room": 1, "2 BHK": 2, "3-bedroom": 3},
    "bounds": {"10+ years": 10, "< 1 year": 1, "3 years": 3, "6 months": 0.5},
    "screens": {"1920x1080": 1920 * 1080, "1366 x 768": 1366 * 768, "800\u00d7600": 480_000},
    "commas": {"1,5 kg": 1.5, "2,25 kg": 2.25, "1.200 kg": 1200, "750 g": 0.75},
    "areas": {"1000 sq ft": 1000, "850 sqft": 850, "90 sq. ft": 90, "100 m²": 1076.391},
    "heat": {"20°C": 20, "-5 °C": -5, "31°C": 31, "212°F": 100},
}


def table(cells, repeats=20):
    return pd.DataFrame({"cell": list(cells) * repeats})


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_cells_become_their_quantities(made_of, form):
    features, _ = made_of(table(form), "quantities")
    np.testing.assert_allclose(features["cell as number"][: len(form)], list(form.values()), 1e-5)


def test_the_parts_of_a_cell_get_columns_of_their_own(made_of):
    drives = ["128GB SSD + 1TB HDD", "256GB SSD", "500GB HDD", "64GB SSD"]
    features, _ = made_of(table(drives), "quantities")
    assert features["cell of ssd"][:4].tolist() == [128, 256, 0, 64]
    assert features["cell of hdd"][:4].tolist() == [1000, 0, 500, 0]
    features, _ = made_of(
        table(["Full HD 1920x1080", "IPS 1366x768", "4K 3840x2160"]), "quantities"
    )
    assert features["cell side 1"][:3].tolist() == [1920, 1366, 3840]
    features, _ = made_of(table(FORMS["ranges"]), "quantities")
    assert features["cell width"][:3].tolist() == [300, 0, 10]


@pytest.mark.parametrize(
    ("usual", "strays"),
    [
        ("{}GB", {"512MB": 0.512, "2 TB": 2000}),
        ("{}", {"900 - 1200": 1050, "3.4M": 3.4e6}),
        ("{} M", {"900 K": 0.9, "2 B": 2000}),
        ("{} rooms", {"1 room": 1, "2-3 rooms": 2.5}),
    ],
)
def test_cells_that_reading_left_blank_are_mended(made_of, usual, strays):
    cells = [*strays, *(usual.format(n) for n in range(2, 300))]
    features, new = made_of(table(cells, 1), "quantities")
    np.testing.assert_allclose(features["cell"][:3], [*strays.values(), 2])
    np.testing.assert_allclose(new(table(strays))["cell"][:2], list(strays.values()))


def test_a_unit_that_training_never_had_is_converted_and_a_word_is_blank(made_of):
    _, new = made_of(table(["250 g", "500g", "1 kg", "900 g"]), "quantities")
    found = new(pd.DataFrame({"cell": ["2 lbs", "unknown", None]}))["cell as number"]
    np.testing.assert_allclose(found, [907.18474, np.nan, np.nan])


@pytest.mark.parametrize(
    "cells",
    [["red", "green", "blue"], ["07:10", "18:55", "21:10"], ["ID_39", "ID_67", "ID_16"]],
)
def test_other_cells_call_for_no_plan(made_of, cells):
    assert made_of(table(cells), "quantities") is None


@pytest.mark.parametrize("kind", _KINDS)
def test_pint_knows_every_spelling_and_cells_can_have_it(kind):
    (family,) = families(dict.fromkeys(_names(kind), 1))
    assert family.sizes.keys() == _names(kind).keys()
    assert all(terms_of(f"2 {unit}")[0].unit == unit for unit in family.sizes)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("0123456789.,-+ xhmK$'\"to²\u0663"), st.sampled_from(".,"))
def test_any_cell_gives_a_number_or_a_blank(cell, mark):
    terms = terms_of(cell, mark)
    assert bool(terms) == any(character.isdecimal() for character in cell)
    assert math.isnan(quantity(terms, {"*": 1.0}, "first")) == (not terms)
