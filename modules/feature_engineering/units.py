"""What the units in a column come to. Pint converts them here, so a plan holds only factors."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

MULTIPLES = {
    **dict.fromkeys(("k", "thousand"), 1e3),
    **dict.fromkeys(("l", "lac", "lakh"), 1e5),
    **dict.fromkeys(("m", "mm", "mn", "mil", "mio", "million"), 1e6),
    **dict.fromkeys(("cr", "crore"), 1e7),
    **dict.fromkeys(("b", "bn", "billion"), 1e9),
    **dict.fromkeys(("t", "tn", "trillion"), 1e12),
}
# Everyday spellings, by kind. Pint knows more, but would also make a unit of "am" or "a".
_KINDS = (
    "s sec second ms m=min min minute h hr hour d day w=week wk=week week mo=month month "
    "y=year yr year",
    "mm cm m km meter metre '=ft \"=in ft foot feet in inch inche=in yd yard mi mile",
    "sqm=m**2 m2=m**2 m²=m**2 sqmeter=m**2 sqmetre=m**2 km2=km**2 km²=km**2 sqkm=km**2 "
    "sqft=ft**2 sqfeet=ft**2 ft²=ft**2 sqyd=yd**2 sqyard=yd**2 sqmi=mi**2 acre ha hectare",
    "ml cl l liter litre cc m3=m**3 m³=m**3 gal gallon cup tsp tbsp",
    "mcg=ug µg mg g gram kg kilogram oz ounce lb pound st=stone stone t tonne",
    "b=B byte kb=kB mb=MB gb=GB tb=TB pb=PB kib=KiB mib=MiB gib=GiB tib=TiB",
    "hz=Hz khz=kHz mhz=MHz ghz=GHz",
    "w=W watt kw=kW hp bhp=hp ps=metric_horsepower",
    "wh=Wh kwh=kWh mwh=MWh kj=kJ kcal",
    "km/h kmh=km/h kph kmph=km/h mph m/s knot",
    "kbps=kbit/s mbps=Mbit/s gbps=Gbit/s",
    "nm=N*m kgm=kgf*m",
    "°c=degC °f=degF c=degC f=degF",
)


@dataclass(frozen=True)
class Family:
    """Spellings that measure one thing, in terms of the commonest."""

    unit: str
    sizes: dict[str, float]
    zeros: dict[str, float]  # where a scale has another zero


def families(counts: Mapping[str, int]) -> Iterator[Family]:
    """The everyday units among these, grouped. An "m" goes with those that account for most cells.

    >>> [(f.unit, round(f.sizes["m"], 3)) for f in families({"m": 5, "h": 9, "rooms": 2})]
    [('h', 0.017)]
    """
    left = Counter(counts)
    while True:
        names = max(map(_names, _KINDS), key=lambda names: sum(left[name] for name in names))
        if not (seen := [name for name, _ in left.most_common() if name in names]):
            return
        unit = seen[0]
        zeros, ones = (
            {name: _convert(value, names[name], names[unit]) for name in names} for value in (0, 1)
        )
        # A letter that the column never used may mean something else when it comes.
        known = [name for name in names if name in seen or (name not in counts and len(name) > 1)]
        sizes = {name: float(f"{ones[name] - zeros[name]:.8g}") for name in known}
        yield Family(unit, sizes, {name: round(zeros[name], 6) for name in known if zeros[name]})
        for name in seen:
            del left[name]


@cache
def _names(kind: str) -> dict[str, str]:
    """Pint's name for each spelling."""
    return {word.split("=")[0]: word.split("=")[-1] for word in kind.split()}


def _convert(value: float, unit: str, into: str) -> float:
    return float(_registry().Quantity(value, unit).to(into).magnitude)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
