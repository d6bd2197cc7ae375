"""The analysis `significance`: Finney's Monte Carlo test, beside the exact distribution that it estimates."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
from pydantic import Field

from analysis.agreement.counts_file import is_counts_table, read_counts
from analysis.agreement.probability import (
    Confidence,
    compute_agreement_probabilities,
    compute_alpha,
    compute_poisson_binomial,
    compute_wilson_interval,
    format_confidence,
    serialize_probability,
)
from analysis.agreement.serialization import to_records
from analysis.agreement.tables import INDEPENDENCE_CAVEAT
from analysis.core.arrays import Int64Array
from analysis.core.options import FrozenModel, Options
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.table import Table
from analysis.core.text import decode_text
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem, TerminologyResult

MAX_DRAWS = 10**11
# Small enough for the processor's cache. The random numbers that a seed gives depend on it.
_BLOCK_PAIRS = 25_000
_BLOCK_UNITS = 1000
_SAMPLING_CONFIDENCE = 0.95
_MIN_LISTED_EXPONENT = -120


class SignificanceOptions(Options):
    confidence: Confidence = 0.95
    pairs: int = Field(
        100_000,
        ge=100,
        le=10_000_000,
        title="Pairs of virtual witnesses",
        description="More pairs narrow the uncertainty of the Monte Carlo estimate.",
    )


class AgreementLevel(FrozenModel):
    """One agreement count and its probability under chance."""

    agreements: int
    log_exactly: float
    log_at_least: float
    virtual_pairs: int


class SignificanceResult(TerminologyResult):
    units: int
    confidence: float
    pairs: int
    mean: float
    monte_carlo_mean: float
    # The fewest agreements that are significant. None where not even complete agreement is.
    threshold: int | None
    monte_carlo_threshold: int | None
    # The thresholds that the sample cannot rule out, at 95%.
    monte_carlo_range: tuple[int | None, int | None]
    levels: tuple[AgreementLevel, ...]

    @cached_property
    def tail_counts(self) -> dict[int, int]:
        """Agreement count -> the number of virtual pairs with at least that count."""
        tail = np.cumsum([level.virtual_pairs for level in self.levels][::-1])[::-1]
        return {level.agreements: count for level, count in zip(self.levels, tail.tolist(), strict=True)}

    def compute_sampling_interval(self, level: AgreementLevel) -> tuple[float, float]:
        low, high = compute_wilson_interval(
            self.tail_counts[level.agreements], self.pairs, _SAMPLING_CONFIDENCE
        )
        return float(low), float(high)

    def list_likely_levels(self, min_exponent: float = -5) -> list[AgreementLevel]:
        """Return the levels above probability 10**`min_exponent`, sampled, or next to the threshold."""
        return [
            level
            for level in self.levels
            if level.log_exactly > min_exponent
            or level.virtual_pairs
            or abs(level.agreements - (self.threshold or self.units)) < 2
        ]

    def format_summary(self) -> list[str]:
        confidence = format_confidence(self.confidence)
        threshold_sentence = (
            f"At {confidence} confidence not even complete agreement is significant."
            if self.threshold is None
            else f"At {confidence} confidence, agreement is significant from {self.threshold:,} of "
            f"{self.units:,} ({self.threshold / self.units:.1%}) upwards."
        )
        estimate, low, high = (
            "no threshold" if level is None else f"{level:,}"
            for level in (self.monte_carlo_threshold, *self.monte_carlo_range)
        )
        uncertainty_text = (
            "and is large enough to settle it"
            if low == high
            else f"but a sample of this size leaves anything from {low} to {high} open"
        )
        return self.translate_sentences(
            f"Two unrelated witnesses would agree by chance at {self.mean:,.1f} of {self.units:,} units "
            f"({self.mean / self.units:.1%}) on average.",
            threshold_sentence,
            f"That is exact; a sample of {self.pairs:,} virtual pairs gives {estimate}, {uncertainty_text}.",
            "The threshold holds for one pair, chosen beforehand and extant at all these units.",
            INDEPENDENCE_CAVEAT,
        )

    def _build_level_table(self, levels: Sequence[AgreementLevel]) -> Table:
        header = ("agreements", "p_exactly", "p_at_least", "virtual_pairs")
        rows = [
            (
                level.agreements,
                serialize_probability(level.log_exactly),
                serialize_probability(level.log_at_least),
                level.virtual_pairs,
                self.tail_counts[level.agreements] / self.pairs,
                *(round(bound, 9) for bound in self.compute_sampling_interval(level)),
            )
            for level in levels
        ]
        return Table((*header, "monte_carlo_at_least", "monte_carlo_low", "monte_carlo_high"), rows)

    def to_table(self) -> Table:
        return self._build_level_table(self.levels)

    def build_report(self) -> list[str | Table]:
        return [self._build_level_table(self.list_likely_levels(-4))]

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude={"kind", "levels"}) | {
            "levels": to_records(self.to_table())
        }


def simulate_agreements(
    counts: Sequence[Sequence[int]], pair_count: int, seed: int, monitor: Monitor = ignore_progress
) -> Int64Array:
    """Sample independent pairs of virtual witnesses, two new witnesses for each pair.

    Args:
        counts: For each unit, the witness count of each reading.
        pair_count: The number of pairs to sample.
        seed: The random seed.
        monitor: Receives the progress.

    Returns:
        A histogram, [agreement count]: the number of pairs.
    """
    bit_generator = np.random.SFC64(seed)
    # Each witness draws a 32-bit integer. The interval between thresholds that contains it is the reading.
    thresholds_by_unit = []
    for unit in counts:
        cumulative_counts = np.cumsum([count for count in unit if count])
        if len(cumulative_counts) > 1:
            thresholds_by_unit.append(
                (cumulative_counts[:-1] / cumulative_counts[-1] * 2**32).astype(np.uint32)
            )
    histogram = np.zeros(len(counts) + 1, dtype=np.int64)
    for start in range(0, pair_count, _BLOCK_PAIRS):
        size = min(_BLOCK_PAIRS, pair_count - start)
        differences = np.zeros(size, dtype=np.uint32)
        for index, thresholds in enumerate(thresholds_by_unit):
            draws = bit_generator.random_raw(size).astype("<u8", copy=False).view("<u4")
            is_different = np.zeros(size, dtype=np.bool_)
            for threshold in thresholds:
                is_below = draws < threshold
                is_different |= is_below[:size] ^ is_below[size:]
            differences += is_different
            if index % _BLOCK_UNITS == 0:
                monitor((start + size * index / len(thresholds_by_unit)) / pair_count)
        histogram += np.bincount(len(counts) - differences, minlength=len(histogram))
    return histogram


def check_counts(counts: Sequence[Sequence[int]], options: SignificanceOptions) -> None:
    if not counts:
        raise InputError("No unit has a certain reading in any witness.")
    if (reading_count := sum(map(len, counts))) * options.pairs > MAX_DRAWS:
        raise InputError(
            f"With {reading_count:,} readings, the limit is {MAX_DRAWS // reading_count:,} "
            "pairs of virtual witnesses."
        )


def compute_significance(
    counts: Sequence[Sequence[int]],
    options: SignificanceOptions,
    seed: int,
    monitor: Monitor = ignore_progress,
) -> SignificanceResult:
    """Compute the exact and the sampled distribution. `counts` is [unit][reading] witness counts."""
    check_counts(counts, options)
    batches = (counts[start : start + _BLOCK_UNITS] for start in range(0, len(counts), _BLOCK_UNITS))
    tables = (np.array([*zip_longest(*batch, fillvalue=0)]).T for batch in batches)
    probabilities = np.concatenate([*map(compute_agreement_probabilities, tables)])
    distribution = compute_poisson_binomial(probabilities, monitor)
    histogram = simulate_agreements(counts, options.pairs, seed, monitor)
    tail_counts = histogram[::-1].cumsum()[::-1]

    def bound_threshold(level: int) -> int | None:
        return level if level <= len(counts) else None

    low, estimate, high = (
        bound_threshold(int((tail > compute_alpha(options.confidence)).sum()))
        for lower, upper in [compute_wilson_interval(tail_counts, options.pairs, _SAMPLING_CONFIDENCE)]
        for tail in (lower, tail_counts / options.pairs, upper)
    )
    logarithms = zip(distribution.log_pmf.tolist(), distribution.log_tail.tolist(), strict=True)
    return SignificanceResult(
        units=len(counts),
        confidence=options.confidence,
        pairs=options.pairs,
        mean=float(probabilities.sum()),
        monte_carlo_mean=float(histogram @ np.arange(len(histogram)) / options.pairs),
        threshold=bound_threshold(distribution.compute_threshold(options.confidence)),
        monte_carlo_threshold=estimate,
        monte_carlo_range=(low, high),
        levels=tuple(
            AgreementLevel(
                agreements=level,
                log_exactly=log_pmf,
                log_at_least=log_tail,
                virtual_pairs=int(histogram[level]),
            )
            for level, (log_pmf, log_tail) in enumerate(logarithms, start=distribution.min_count)
            if log_pmf > _MIN_LISTED_EXPONENT
        ),
    )


def _extract_counts(problem: Problem[SignificanceOptions]) -> list[list[int]]:
    units = (unit[unit > 0].tolist() for unit in problem.matrix.attestation)
    return [unit for unit in units if unit]


def _build_result(
    problem: Problem[SignificanceOptions], outcomes: Sequence[Json], monitor: Monitor
) -> SignificanceResult:
    result = compute_significance(_extract_counts(problem), problem.parameters, problem.seed, monitor)
    return result.model_copy(update={"kind": problem.matrix.collation.kind})


def _analyse_counts_file(
    content: bytes, answers: dict[str, str], options: SignificanceOptions, seed: int, monitor: Monitor
) -> SignificanceResult | None:
    answer = answers.pop("counts", None)
    if answer not in (None, "yes", "no"):
        raise InputError("Write --choose counts=yes or --choose counts=no.")
    if answer == "no" or (answer is None and content.lstrip()[:1] in (b"<", b"{")):
        return None
    try:
        text = decode_text(content)
    except InputError:
        if answer:
            raise
        return None
    return (
        compute_significance(read_counts(text), options, seed, monitor)
        if answer or is_counts_table(text)
        else None
    )


def describe_methods(options: SignificanceOptions, result: SignificanceResult) -> str:
    return (
        f"Following Finney, {options.pairs:,} independent pairs of virtual witnesses drew a reading at each "
        f"of {result.units:,} units, each reading with its share of the attesting witnesses. The exact "
        "distribution of their agreements is the Poisson-binomial of the units' sums of squared shares. "
        "The threshold is the smallest number of agreements that chance reaches with a probability of at "
        f"most {1 - options.confidence:.6g}. Sampling uncertainty is given by Wilson's 95% interval."
    )


ANALYSIS = Analysis(
    name="significance",
    title="Agreement by chance",
    purpose="How much would two unrelated witnesses agree, and from what level is agreement significant?",
    parameters=SignificanceOptions,
    result=SignificanceResult,
    build_result=_build_result,
    describe_methods=describe_methods,
    check_problem=lambda problem: check_counts(_extract_counts(problem), problem.parameters),
    seeded=True,
    from_file=_analyse_counts_file,
)
