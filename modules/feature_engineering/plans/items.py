"""The items of a list that is written in one cell."""


def items_in(cell: str, separator: str) -> list[str]:
    """
    >>> items_in("['Wifi', 'Free parking', 'wifi']", ",")
    ['wifi', 'free parking']
    """
    items = (item.strip("[]{}'\" \t").lower() for item in cell.split(separator))
    return list(dict.fromkeys(filter(None, items)))
