"""Discrete gamma distribution of rates, with mean 1 and four equiprobable categories (Yang 1994)."""

import math
from functools import cache

import numpy as np

from analysis.core.arrays import FloatArray

CATEGORY_COUNT = 4
MIN_SHAPE, MAX_SHAPE = 1e-3, 50.0

_GRID_POINTS = 1024
_SERIES_TERMS = 80


def interpolate_rates(shape: float) -> FloatArray:
    """Return the mean rate per [category], to five decimals. Interpolated, as a chain calls this often."""
    table = _build_rate_table()
    grid_position = math.log(shape / MIN_SHAPE) / math.log(MAX_SHAPE / MIN_SHAPE) * (_GRID_POINTS - 1)
    row = min(int(grid_position), _GRID_POINTS - 2)
    return table[row] + (grid_position - row) * (table[row + 1] - table[row])


@cache
def _build_rate_table() -> FloatArray:
    shapes = np.geomspace(MIN_SHAPE, MAX_SHAPE, _GRID_POINTS)[:, None]
    log_gamma = np.array([[math.lgamma(shape + 1)] for shape in shapes[:, 0]])
    quantiles = np.arange(1, CATEGORY_COUNT) / CATEGORY_COUNT
    # The log of the distribution function is concave in log x, so Newton's method converges from below.
    log_cut_points = (np.log(quantiles) + log_gamma) / shapes
    for _ in range(12):
        cut_points = np.exp(log_cut_points)
        terms = np.cumprod(cut_points[..., None] / (shapes[..., None] + np.arange(1, _SERIES_TERMS)), axis=2)
        series, log_first_term = 1 + terms.sum(axis=2), shapes * log_cut_points - cut_points - log_gamma
        log_cut_points -= (log_first_term + np.log(series / quantiles)) * series / shapes
    partial_means = np.exp(log_first_term) * (series - 1)
    return CATEGORY_COUNT * np.diff(partial_means, prepend=0, append=1)
