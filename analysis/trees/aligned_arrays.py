"""Cache-line-aligned arrays: vector instructions are slower when they span two cache lines."""

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE_BYTES = 64


def allocate_aligned_zeros(row_count: int, column_count: int, dtype: DTypeLike) -> np.ndarray:
    byte_count = row_count * column_count * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, dtype=np.uint8)
    return (
        buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][:byte_count]
        .view(dtype)
        .reshape(row_count, column_count)
    )
