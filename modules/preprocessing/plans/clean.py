"""Passes the table on nearly as it is: the models handle blanks and categories themselves."""

from typing import Any

from .tidy import DropConstant


def build(task: Any) -> DropConstant:
    return DropConstant()
