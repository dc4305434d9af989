"""Column names: made unique, and found again however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ..phrases import did_you_mean, listed, quoted

UNNAMED = re.compile(r"column_\d+")
_FILLER = re.compile(r"[\s_.\-]+|^# ")


def clean_name(name: object) -> str:
    if isinstance(name, tuple):
        name = " ".join(map(str, name))
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())


def name_key(name: str) -> str:
    """
    >>> name_key("Sale Price") == name_key("sale_price") == name_key("SalePrice")
    True
    """
    return _FILLER.sub("", unicodedata.normalize("NFKC", name).casefold()) or name


def name_words(name: str) -> list[str]:
    """
    >>> name_words("CustomerID"), name_words("row_no.")
    (['customer', 'id'], ['row', 'no'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def unique_names(header: Iterable[object]) -> tuple[list[str], list[str]]:
    """The names, and a warning if any repeat. Repeats are numbered as pandas numbers them."""
    given = [clean_name(name) or f"column_{place}" for place, name in enumerate(header, 1)]
    taken, seen = set(given), Counter[str]()
    names, renamed = [], []
    for name in given:
        new = name
        if seen[name]:
            while (new := f"{name}.{seen[name]}") in taken:
                seen[name] += 1
            taken.add(new)
            renamed.append(new)
        seen[name] += 1
        names.append(new)
    if not renamed:
        return names, []
    repeated = listed(name for name, count in seen.items() if count > 1)
    return names, [
        f"Several columns are named {repeated}. They are told apart by their order: the later "
        f"ones are now {listed(renamed)}."
    ]


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name the column spelled so, or else the only free one spelled alike."""
    wanted, exact = list(wanted), set(present)
    found = {name: clean_name(name) for name in wanted if clean_name(name) in exact}
    if len(found) == len(wanted):
        return found
    taken = set(found.values())
    alike: dict[str, list[str]] = {}
    for name in present:
        if name not in taken:
            alike.setdefault(name_key(name), []).append(name)
    for name in wanted:
        if name not in found and len(alike.get(name_key(name), ())) == 1:
            found[name] = alike.pop(name_key(name))[0]
    return found


def suggestion(name: str, present: Sequence[str]) -> str:
    """A sentence for an error about a column that is not there."""
    if close := did_you_mean(name, present, name_key):
        return close.strip()
    if len(present) == 1:
        return f"Its only column is {quoted(present[0])}; if it has more, set data.separator."
    return f"Its columns are {listed(present, 12)}; if those are not the names, set data.header."
