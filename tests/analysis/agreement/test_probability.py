import math
from collections import Counter
from itertools import combinations

import mpmath
import numpy as np
import pytest

from analysis.agreement.counting import count_pairs
from analysis.agreement.pair_tests import compute_pair_tests
from analysis.agreement.probability import (
    adjust_benjamini_hochberg,
    adjust_holm,
    compute_agreement_probabilities,
    compute_binomial,
    compute_poisson_binomial,
    compute_wilson_interval,
    format_probability,
    serialize_probability,
)
from analysis.agreement.significance import SignificanceOptions, compute_significance
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from tests.builders import build_collation


def compute_exact_log_tails(probabilities):
    """The oracle: log10 P(k or more) for k from 0 to n, to 30 digits."""
    with mpmath.workdps(30):
        terms = [mpmath.mpf(1)]
        for probability, count in Counter(probabilities).items():
            q = mpmath.mpf(probability)
            factor = [math.comb(count, k) * q**k * (1 - q) ** (count - k) for k in range(count + 1)]
            terms = np.convolve(np.array(terms, dtype=object), np.array(factor, dtype=object))
        return [float(mpmath.log10(tail)) for tail in np.cumsum(terms[::-1])[::-1]]


@pytest.mark.parametrize(("unit_count", "threshold"), [(10, 9), (44, 28), (20, 15), (100, 59), (4, 5)])
def test_binomial_thresholds_match_known_values(unit_count, threshold):
    assert compute_binomial(unit_count, 0.5).compute_threshold(0.95) == threshold


def test_binomial_probabilities_match_closed_form():
    assert 10 ** compute_binomial(10, 0.5).log_pmf == pytest.approx(
        [math.comb(10, k) / 1024 for k in range(11)]
    )
    assert compute_binomial(2, 0.5).compute_threshold(0.75) == 2
    assert format_probability(compute_binomial(2000, 0.5).log_tail[-1]) == "8.71e-603"


def test_tiny_probability_formats_as_nonzero():
    assert (format_probability(-400.00001), serialize_probability(-1000.5), serialize_probability(-2.0)) == (
        "1e-400",
        "3.162278e-1001",
        0.01,
    )


def test_poisson_binomial_tail_matches_oracle():
    probabilities = np.random.default_rng(1).uniform(0.1, 0.6, 220)
    actual = compute_poisson_binomial(probabilities)
    assert actual.log_tail[-1] < -100
    assert actual.log_tail == pytest.approx(
        compute_exact_log_tails(probabilities.tolist())[actual.min_count :], abs=1e-9
    )


@pytest.mark.parametrize(
    ("unit_count", "distinct_count", "log_p_bound"),
    [(6, 6, 0), (60, 60, -5), (200, 200, -50), (700, 5, -308)],
)
def test_pair_tests_match_oracle(unit_count, distinct_count, log_p_bound):
    rng = np.random.default_rng(unit_count)
    base_probabilities = [0.5, 1.0, 0.02, 0.03, 0.99, *rng.uniform(0.05, 0.999, distinct_count - 5)]
    probabilities = np.resize(base_probabilities, unit_count)
    states = np.where(rng.random((unit_count, 6)) < [0, 0, 0.02, 0.2, 0.5, 0.9], np.arange(6), 0)
    states[rng.random((unit_count, 6)) < [0, 0.1, 0.2, 0.2, 0.9, 0.4]] = -1
    # Where agreement is certain, there is only one reading.
    states[(probabilities == 1)[:, None] & (states > 0)] = 0
    counts = count_pairs(states.astype(np.int16))
    actual = compute_pair_tests(states >= 0, probabilities, counts, 0.95)
    for pair, (first, second) in enumerate(combinations(range(6), 2)):
        pair_probabilities = probabilities[(states[:, first] >= 0) & (states[:, second] >= 0)]
        tails = compute_exact_log_tails(pair_probabilities.tolist())
        assert actual.log_p[pair] == pytest.approx(tails[counts.agree[first, second]], abs=1e-7)
        assert actual.threshold[pair] == sum(tail > math.log10(0.05) + 1e-9 for tail in tails)
        assert actual.expected[pair] == pytest.approx(pair_probabilities.sum())
    assert actual.log_p.min() < log_p_bound


def test_p_value_corrections_match_known_values():
    log_p = np.log10([0.01, 0.04, 0.03, 0.005, 0.9])
    assert 10 ** adjust_holm(log_p) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert 10 ** adjust_benjamini_hochberg(log_p) == pytest.approx([0.025, 0.05, 0.05, 0.025, 0.9])


def test_wilson_interval_and_probabilities_match_known_values():
    assert compute_wilson_interval(8, 8, 0.95) == pytest.approx((8 / (8 + 1.959964**2), 1))
    assert compute_agreement_probabilities(np.array([[3, 1], [0, 0], [4, 0]])).tolist() == [10 / 16, 1, 1]


def test_monte_carlo_matches_exact_distribution():
    rng = np.random.default_rng(2)
    counts = [rng.integers(1, 40, rng.integers(1, 7)).tolist() for _ in range(150)]
    result = compute_significance(counts, SignificanceOptions(pairs=110_000), seed=3)
    assert sum(level.virtual_pairs for level in result.levels) == 110_000
    distance = max(
        abs(result.tail_counts[level.agreements] / result.pairs - 10**level.log_at_least)
        for level in result.levels
    )
    # Kolmogorov's bound at 1%.
    assert distance < 1.63 / math.sqrt(result.pairs)
    assert result.monte_carlo_range[0] <= result.threshold <= result.monte_carlo_range[1]
    assert result == compute_significance(counts, SignificanceOptions(pairs=110_000), seed=3)
    assert result != compute_significance(counts, SignificanceOptions(pairs=110_000), seed=4)


def test_threshold_is_none_for_few_units():
    result = compute_significance([[9, 1]] * 8, SignificanceOptions(pairs=1000), seed=1)
    assert (result.threshold, result.monte_carlo_threshold) == (None, None)
    assert "not even complete agreement" in result.format_summary()[1]


def test_false_positive_rate_is_at_most_alpha():
    rng = np.random.default_rng(5)
    rates, familywise_error_count = [], 0
    for _ in range(40):
        columns = [rng.choice(list("abc"), 50, p=rng.dirichlet([4, 1, 1])) for _ in range(120)]
        cells = np.where(rng.random((120, 50)) < 0.2, "?", columns).T
        result = run_analysis(
            "agreement", apply_selection(build_collation({f"W{i}": row for i, row in enumerate(cells)}))
        )
        rates.append((result.log_p.array <= math.log10(0.05)).mean())
        familywise_error_count += result.is_significant.any()
    assert 0.01 < np.mean(rates) <= 0.05
    assert familywise_error_count <= 0.05 * 40
