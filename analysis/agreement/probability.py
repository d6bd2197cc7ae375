"""Distributions of chance agreement. Probabilities are stored as base-10 logarithms to avoid underflow."""

import math
from statistics import NormalDist
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from analysis.core.arrays import FloatArray, Int64Array
from analysis.core.progress import Monitor, ignore_progress

Confidence = Annotated[
    float,
    Field(
        ge=0.5,
        le=0.999999,
        title="Confidence level",
        description="0.95 calls an agreement significant when chance reaches it at most 5 times in 100.",
    ),
]
_MAX_UNMONITORED_UNITS = 1000
# Smaller terms are truncated, which keeps every probability above 1e-120 fully accurate.
_MIN_PROBABILITY = 1e-150
_MIN_FLOAT_EXPONENT = -300


def compute_alpha(confidence: float) -> float:
    """Return 1 - `confidence` plus a rounding tolerance, so that a p-value equal to alpha is significant."""
    return (1 - confidence) * (1 + 1e-9)


def format_confidence(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def format_probability(log_p: float, digits: int = 3) -> str:
    """Format 10**`log_p` with `digits` significant digits and no underflow: "0.0241", "3.2e-412"."""
    if log_p > _MIN_FLOAT_EXPONENT:
        return f"{10**log_p:.{digits}g}"
    exponent = math.floor(log_p)
    mantissa, _, carry = f"{10 ** (log_p - exponent):.{digits - 1}e}".partition("e")
    return f"{float(mantissa):.{digits}g}e{exponent + int(carry)}"


def serialize_probability(log_p: float) -> float | str:
    """Return 10**`log_p` as a float, or as a string if a float would underflow."""
    text = format_probability(log_p, 7)
    return float(text) if log_p > _MIN_FLOAT_EXPONENT else text


class Distribution(NamedTuple):
    """The probabilities of `min_count`, `min_count + 1`, ... agreements. Other counts are negligible."""

    min_count: int
    log_pmf: FloatArray

    @property
    def log_tail(self) -> FloatArray:
        natural_logs = np.logaddexp.accumulate(self.log_pmf[::-1] * math.log(10))[::-1]
        return np.minimum(natural_logs / math.log(10), 0)

    def compute_threshold(self, confidence: float) -> int:
        """Return the smallest significant agreement count, which exceeds the unit count if there is none."""
        return self.min_count + int((self.log_tail > math.log10(compute_alpha(confidence))).sum())


def compute_binomial(unit_count: int, probability: float) -> Distribution:
    log_factorial = np.array([math.lgamma(count + 1) for count in range(unit_count + 1)])
    agreement_counts = np.arange(unit_count + 1)
    log_coefficients = log_factorial[-1] - log_factorial - log_factorial[::-1]
    natural_logs = (
        log_coefficients
        + agreement_counts * math.log(probability)
        + (unit_count - agreement_counts) * math.log1p(-probability)
    )
    return Distribution(0, natural_logs / math.log(10))


def compute_poisson_binomial(probabilities: FloatArray, monitor: Monitor = ignore_progress) -> Distribution:
    """Return the distribution of the agreement count, given each unit's probability of agreement."""

    def convolve_pmfs(subset: FloatArray) -> tuple[int, FloatArray]:
        if len(subset) > _MAX_UNMONITORED_UNITS:
            monitor(0)
        if len(subset) == 1:
            min_count, pmf = 0, np.array([1 - subset[0], subset[0]])
        else:
            (left_offset, left), (right_offset, right) = (
                convolve_pmfs(subset[: len(subset) // 2]),
                convolve_pmfs(subset[len(subset) // 2 :]),
            )
            min_count, pmf = left_offset + right_offset, np.convolve(left, right)
        support = np.flatnonzero(pmf > _MIN_PROBABILITY)
        return min_count + int(support[0]), pmf[support[0] : support[-1] + 1]

    min_count, pmf = convolve_pmfs(probabilities)
    return Distribution(min_count, np.log10(pmf))


def compute_agreement_probabilities(attestation: Int64Array) -> FloatArray:
    """Return each unit's sum of squared reading frequencies, or 1 if no witness is extant.

    `attestation` is [unit, state].
    """
    counts = attestation.astype(np.float64)
    totals = counts.sum(axis=1)
    return np.divide((counts**2).sum(axis=1), totals**2, out=np.ones(len(counts)), where=totals > 0)


def compute_wilson_interval(successes: Any, trials: Any, confidence: float) -> tuple[Any, Any]:
    """Return Wilson's score interval (low, high), for scalars or arrays. `trials` must be positive."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (successes + z * z / 2) / (trials + z * z)
    half_width = z * np.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def adjust_holm(log_p: FloatArray) -> FloatArray:
    order = np.argsort(log_p)
    adjusted_log_p = np.empty_like(log_p)
    adjusted_log_p[order] = np.maximum.accumulate(log_p[order] + np.log10(np.arange(len(order), 0, -1)))
    return np.minimum(adjusted_log_p, 0)


def adjust_benjamini_hochberg(log_p: FloatArray) -> FloatArray:
    order = np.argsort(-log_p)
    adjusted_log_p = np.empty_like(log_p)
    adjusted_log_p[order] = np.minimum.accumulate(
        log_p[order] + np.log10(len(order) / np.arange(len(order), 0, -1))
    )
    return np.minimum(adjusted_log_p, 0)
