"""From rows to a pandas frame, by way of columns that are small enough to cache.

Most cells repeat, so a column is its distinct values and, for each row, the place of its value
among them. This is known as dictionary encoding.
"""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.columns import DTYPES
from harness.records.store import natural

Columns = tuple[tuple[list[Any], bytes], ...]
"""For each column, its values and their places, which are an array of `_PLACE`."""

_PLACE = np.dtype("<u4")


class _Frame(pd.DataFrame):
    """A frame in which Jupyter does not read "$5 and $6" as a formula."""

    @property
    def _constructor(self) -> type:  # pandas makes filtered and sorted copies with this.
        return _Frame

    def _repr_html_(self) -> Any:
        with pd.option_context("display.html.use_mathjax", False):
            return super()._repr_html_()  # type: ignore[misc]


def columns_type(kind: type) -> Any:
    """The exact type of `pack(kind, ...)`. Points are often of the type int."""
    types = [tuple[list[each.type | int], bytes] for each in fields(kind)]  # type: ignore
    return tuple[*types]  # type: ignore[valid-type]


def pack(kind: type, rows: Sequence[Any]) -> Columns:
    """The columns of `rows`, which are of the class `kind`."""
    columns = []
    for column in fields(kind):
        values: dict[object, int] = {}
        cells = map(attrgetter(column.name), rows)
        places = [values.setdefault(cell, len(values)) for cell in cells]
        columns.append((list(values), np.array(places, _PLACE).tobytes()))
    return tuple(columns)


def unpack(kind: type, parts: Sequence[Columns]) -> pd.DataFrame:
    """One frame of all the parts' rows. Its rounds sort by number."""
    frame = {}
    for number, column in enumerate(fields(kind)):
        values: list[Any] = []
        places = [np.empty(0, _PLACE)]
        for part in parts:
            own_values, own_places = part[number]
            places.append(np.frombuffer(own_places, _PLACE) + len(values))
            values += own_values
        dtype: Any = DTYPES.get(column.type)
        if column.name == "round":
            dtype = pd.CategoricalDtype(sorted(set(values), key=natural), ordered=True)
        cells = pd.Series(values, dtype=dtype).take(np.concatenate(places))
        frame[column.name] = cells.reset_index(drop=True)
    return _Frame(frame)
