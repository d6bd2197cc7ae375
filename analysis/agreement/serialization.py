"""Converts tables and arrays to JSON-compatible data."""

import base64
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.core.options import FrozenModel
from analysis.core.table import Table
from analysis.framework.declaration import Json


def to_records(table: Table) -> list[Json]:
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


class PackedArray(FrozenModel):
    """An array stored as base64, because 180,000 pairs load slowly as JSON lists."""

    # A numpy type string, such as "<i2".
    dtype: str
    shape: tuple[int, ...]
    base64: str

    @classmethod
    def from_array(cls, values: ArrayLike) -> Self:
        array = np.asarray(values)
        is_integer = array.dtype.kind == "i"
        dtype = f"<i{2 if array.max(initial=0) < 2**15 else 4}" if is_integer else f"<f{array.itemsize}"
        content = base64.b64encode(array.astype(dtype).tobytes()).decode()
        return cls(dtype=dtype, shape=array.shape, base64=content)

    @cached_property
    def array(self) -> NDArray[Any]:
        array = np.frombuffer(base64.b64decode(self.base64), self.dtype).reshape(self.shape)
        return array.astype(np.int64 if array.dtype.kind == "i" else np.float64)
