"""Seeded random tables, saved in random ways, come back as they were."""

import csv
import io
import math
import random
from datetime import datetime, timedelta

import pandas as pd
import pytest

from spio.runtime.errors import InputError
from spio.runtime.io.dates import read_dates
from spio.runtime.io.numerals import to_number
from spio.runtime.io.options import Spelling
from spio.runtime.io.writing import write_table

WORDS = [
    "oak",
    "São",
    "a,b",
    "x;y",
    'say "hi"',
    "tab\there",
    "two\nlines",
    "o'er",
    "50%",
    "a|b",
    "€",
]
DATE_FORMS = ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y, %H:%M:%S"]


def spell(number, mark, thousands):
    return f"{number:,}".translate({ord(","): thousands, ord("."): mark})


@pytest.mark.parametrize("seed", range(60))
def test_any_dialect_round_trips(seed, saved, prepared):
    rng = random.Random(seed)
    rows, mark = rng.randint(25, 60), rng.choice(".,")
    thousands = rng.choice(["", "\xa0", "'", "," if mark == "." else "."])
    blank, form = rng.choice(["", "NA", "null", "?", "#N/A"]), rng.choice(DATE_FORMS)
    labels = rng.choice([["007", "010"], ["1.0", "2.50"], ["TRUE", "FALSE"], ["é, a", "None"]])
    start = datetime(2001, 1, 1)
    makers = {
        "price [€]": lambda: round(rng.uniform(-1, 1) * 10 ** rng.randint(1, 7), 2),
        "count; all": lambda: rng.randint(0, 5000),
        'the "word"': lambda: rng.choice(WORDS),
        "when, local": lambda: start + timedelta(minutes=rng.randrange(10**7)),
    }
    table = {
        name: [None if rng.random() < 0.1 else make() for _ in range(rows)]
        for name, make in rng.sample(sorted(makers.items()), len(makers))
    }
    table["label"] = [rng.choice(labels) for _ in range(rows)]

    def cell(value):
        if isinstance(value, datetime):
            return value.strftime(form)
        if isinstance(value, int | float):
            return spell(value, mark, thousands)
        return blank if value is None else value

    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    writer.writerows([["Report"], []][: rng.randint(0, 2)])
    writer.writerow(table)
    writer.writerows(map(cell, row) for row in zip(*table.values(), strict=True))
    path = saved(stream.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))

    data = prepared(path, "label", keep=["*"])
    for X in (data.table.X, data.schema.conform(data.schema.read(path))[0]):
        for name in makers:
            assert [None if pd.isna(value) else value for value in X[name]] == table[name]
    out = path.with_name("out.csv")
    write_table(data.schema.predictions_frame(None, data.table.y), out)
    with out.open(encoding="utf-8", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["label", *table["label"]]


def test_damage_is_read_or_refused_but_never_crashes(orchard, saved, prepared):
    rng, clean = random.Random(0), orchard.head(12).to_csv(index=False).encode()
    schema, outcomes = prepared(orchard).schema, set()
    for _ in range(100):
        content = bytearray(clean[: rng.choice([len(clean), rng.randrange(len(clean))])])
        for _ in range(rng.randint(0, 6)):
            place = rng.randint(0, len(content))
            content[place : place + rng.randint(0, 9)] = bytes(
                [rng.choice(b',;"\n\r\t \0\xff\\-e')]
            )
        path = saved(bytes(content))
        for attempt in (prepared, lambda file: schema.labelled(schema.read(file))):
            try:
                attempt(path)
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("1,23,456.5", 123456.5), ("1 234,5 €", 1234.5), ("(12.50)", -12.5), ("12-", -12)],
        *[("-$5", -5), ("7,5 %", 0.075), ("1,5E+3", 1500), ("1.234.567", 1234567), (",5", 0.5)],
        *[(text, None) for text in ["0001_01", "1,2,3", "1.2.3", "12 34", "3+", "A5", "1-2"]],
    ],
)
def test_numbers(text, number):
    assert math.isnan(to_number(text)) if number is None else to_number(text) == number


@pytest.mark.parametrize(
    "text",
    [
        *["2024-03-15T01:00:00+01:00", "2024-03-14 19:00 -0500", "2024/3/15", "20240315T000000"],
        *["15. März 2024", "15 de marzo de 2024", "15-Mar-24", "15MAR2024", "2024年3月15日"],
        *["Fri, 15 Mar 2024 00:00:00 GMT", "March 15th, 2024", "3/15/2024 12:00 AM"],
    ],
)
def test_dates(text):
    values = read_dates(["2020-01-01T05:00:00+05:00", text, "2021-01-01"], Spelling()).values
    assert values.tolist() == [datetime(2020, 1, 1), datetime(2024, 3, 15), datetime(2021, 1, 1)]
