"""The analysis `agreement`: counts and significance tests for every pair, and the majority text."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from analysis.agreement import probability
from analysis.agreement.clustering import compute_classical_scaling, compute_distances, find_clusters
from analysis.agreement.counting import AgreementCounts, compute_majority_text, count_non_majority
from analysis.agreement.pair_tests import compute_pair_tests
from analysis.agreement.probability import Confidence, compute_alpha, format_confidence, serialize_probability
from analysis.agreement.relatives import KinshipOptions, Relatedness, check_comparable, compute_relatedness
from analysis.agreement.serialization import PackedArray, to_records
from analysis.core.arrays import BoolArray, FloatArray, Int64Array
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem, TerminologyResult

CORRECTION_LABELS = {"holm": "Holm", "benjamini-hochberg": "Benjamini–Hochberg"}
INDEPENDENCE_CAVEAT = (
    "The test takes units as independent; where one change spans several, as in a word-by-word alignment, "
    "it overstates significance."
)
MAX_JSON_WITNESSES = 700
_ROWS_PER_BLOCK = 20_000
_PAIR_COLUMNS = (
    *("w1", "w2", "shared", "agree", "p_value", "percent", "percent_low", "percent_high", "expected"),
    *("threshold", "log10_p", "p_corrected", "significant", "non_majority_agree", "fragmentary"),
)


class AgreementOptions(KinshipOptions):
    confidence: Confidence = 0.95
    correction: Literal["holm", "benjamini-hochberg"] = Field(
        "holm",
        title="Correction for testing many pairs",
        description="Holm's guards against even one false finding. Benjamini and Hochberg's finds more, "
        "and limits the expected share of false ones.",
        json_schema_extra={"labels": {**CORRECTION_LABELS}, "advanced": True},
    )


class _LazyRows(Sequence[Any]):
    """Builds rows on demand, one block at a time: two million pairs would take gigabytes."""

    def __init__(self, length: int, build_rows: Callable[[Int64Array], list[Any]]) -> None:
        self._indices, self._build_rows = np.arange(length), build_rows

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int | slice) -> Any:
        rows = self._build_rows(np.atleast_1d(self._indices[index]))
        return rows if isinstance(index, slice) else rows[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _ROWS_PER_BLOCK):
            yield from self[start : start + _ROWS_PER_BLOCK]


class AgreementResult(TerminologyResult):
    sigla: tuple[str, ...]
    confidence: float
    correction: str
    fragment_below: int
    # The index of each unit's majority reading; negative where there is none.
    majority: PackedArray
    # [agree or shared, witness] and [agree or shared, witness, witness], as in `AgreementCounts`.
    with_majority: PackedArray
    pairs: PackedArray
    non_majority: PackedArray
    # These four have a value for each pair, in the order of `numpy.triu_indices`.
    expected: PackedArray
    threshold: PackedArray
    log_p: PackedArray
    log_corrected: PackedArray
    # The non-fragment witnesses in cluster order, and their coordinates on the map.
    order: tuple[int, ...]
    places: tuple[tuple[float, float], ...]
    map_share: float

    @cached_property
    def relatedness(self) -> Relatedness:
        return Relatedness(
            AgreementCounts(*self.pairs.array),
            AgreementCounts(*self.with_majority.array),
            self.fragment_below,
        )

    @cached_property
    def pair_indices(self) -> tuple[Int64Array, Int64Array]:
        first, second = np.triu_indices(len(self.sigla), 1)
        return first, second

    @cached_property
    def pair_counts(self) -> AgreementCounts:
        return AgreementCounts(*(counts[self.pair_indices] for counts in self.relatedness.pair_counts))

    @cached_property
    def is_significant(self) -> BoolArray:
        return self.log_corrected.array <= math.log10(compute_alpha(self.confidence))

    @property
    def confidence_label(self) -> str:
        return format_confidence(self.confidence)

    def get_pair_index(self, witness: int, other_witness: int) -> int:
        first, second = sorted((witness, other_witness))
        return first * (2 * len(self.sigla) - first - 3) // 2 + second - 1

    def format_summary(self) -> list[str]:
        tested_count = int((self.pair_counts.shared > 0).sum())
        sentences = [
            f"{len(self.sigla):,} witnesses were compared, each pair at the units where both are extant.",
            f"Pairs that agree more than chance explains: {int(self.is_significant.sum()):,} "
            f"of {tested_count:,} ({self.confidence_label} confidence, corrected for testing them all).",
        ]
        if untested_count := len(self.is_significant) - tested_count:
            sentences.append(f"Pairs that share no unit cannot be tested: {untested_count:,} more.")
        if fragment_count := int(self.relatedness.is_fragment.sum()):
            sentences.append(
                f"Fragments, extant at fewer than {self.fragment_below:,} units, "
                f"are flagged: {fragment_count:,}."
            )
        return self.translate_sentences(
            *sentences, "Agreement shows kinship, not which came first.", INDEPENDENCE_CAVEAT
        )

    def describe_pair(self, witness: int, other_witness: int) -> str:
        """Explain in plain language what the agreement of two witnesses shows."""
        pair_index = self.get_pair_index(witness, other_witness)
        agree_count, shared_count = (
            int(self.pair_counts.agree[pair_index]),
            int(self.pair_counts.shared[pair_index]),
        )
        threshold = int(self.threshold.array[pair_index])
        if not shared_count:
            return "They are never extant at the same unit, so nothing can be said."
        message = f"They agree at {agree_count:,} of {shared_count:,} units"
        if threshold > shared_count:
            return (
                f"{message}. That shows nothing: "
                f"here even {shared_count:,} of {shared_count:,} could be chance."
            )
        message += f", where unrelated witnesses would agree at about {self.expected.array[pair_index]:,.1f}."
        if agree_count < threshold:
            message += f" The count alone shows no kinship: it would take {threshold:,} to be significant."
            if (
                self.relatedness.is_close_relative[witness, other_witness]
                and not self.relatedness.has_low_overlap[witness, other_witness]
            ):
                message += (
                    " Yet they are nearer to each other than to the majority text. Witnesses that often leave"
                    " the majority can be akin and still fall short, so see their agreements against it."
                )
            return message
        if not self.is_significant[pair_index]:
            return (
                f"{message} For a pair chosen beforehand that would be significant, "
                "but among so many pairs chance produces some as good."
            )
        caveat = (
            " It rests on few units, and speaks for those alone."
            if shared_count < self.fragment_below
            else ""
        )
        return f"{message} That is more than chance explains, even among so many pairs.{caveat}"

    def _build_pair_rows(self, indices: Int64Array) -> list[Any]:
        first, second = (witnesses[indices] for witnesses in self.pair_indices)
        agree_counts, shared_counts = (counts[indices] for counts in self.pair_counts)
        threshold, log_p = self.threshold.array[indices], self.log_p.array[indices]
        trials = np.maximum(shared_counts, 1)
        fractions = (
            agree_counts / trials,
            *probability.compute_wilson_interval(agree_counts, trials, self.confidence),
        )

        def mask_values(mask: BoolArray, values: Any) -> list[Any]:
            return np.where(mask, np.asarray(values, dtype=object), np.array(None)).tolist()

        def serialize_probabilities(logarithms: FloatArray) -> list[Any]:
            unique_values, inverse_indices = np.unique(logarithms, return_inverse=True)
            values = np.array(
                [serialize_probability(value) for value in unique_values.tolist()], dtype=object
            )
            return mask_values(shared_counts > 0, values[inverse_indices])

        columns = (
            *([self.sigla[index] for index in witnesses.tolist()] for witnesses in (first, second)),
            shared_counts.tolist(),
            agree_counts.tolist(),
            serialize_probabilities(log_p),
            *(mask_values(shared_counts > 0, np.round(100 * fraction, 3)) for fraction in fractions),
            mask_values(shared_counts > 0, self.expected.array[indices].round(2)),
            mask_values(threshold <= shared_counts, threshold),
            mask_values(shared_counts > 0, log_p.round(6) + 0.0),
            serialize_probabilities(self.log_corrected.array[indices]),
            mask_values(shared_counts > 0, self.is_significant[indices]),
            self.non_majority.array[0][first, second].tolist(),
            (shared_counts < self.fragment_below).tolist(),
        )
        return list(zip(*columns, strict=True))

    def to_table(self) -> Table:
        return Table(_PAIR_COLUMNS, _LazyRows(len(self.is_significant), self._build_pair_rows))

    def find_nearest_witness(self, witness: int) -> int | None:
        """Return the best agreeing witness among those that share enough units with `witness`, or None."""
        relatedness = self.relatedness
        candidates = np.flatnonzero(
            ~relatedness.has_low_overlap[witness] & (np.arange(len(self.sigla)) != witness)
        )
        fractions = (
            relatedness.pair_counts.agree[witness, candidates]
            / relatedness.pair_counts.shared[witness, candidates]
        )
        return int(candidates[fractions.argmax()]) if len(candidates) else None

    def build_witness_table(self) -> Table:
        relatedness, rows = self.relatedness, []
        for witness, siglum in enumerate(self.sigla):
            nearest_witness = self.find_nearest_witness(witness)
            rows.append(
                (
                    siglum,
                    int(relatedness.pair_counts.shared[witness, witness]),
                    bool(relatedness.is_fragment[witness]),
                    *(int(counts[witness]) for counts in relatedness.majority_counts),
                    None if nearest_witness is None else self.sigla[nearest_witness],
                    *(
                        None if nearest_witness is None else int(counts[witness, nearest_witness])
                        for counts in relatedness.pair_counts
                    ),
                )
            )
        header = ("witness", "extant", "fragment", "majority_agree", "majority_shared")
        return Table((*header, "nearest", "agree", "shared"), rows)

    def build_report(self) -> list[str | Table]:
        return [self.build_witness_table(), "For every pair and its test, add --csv."]

    def as_json(self) -> Json:
        if len(self.sigla) > MAX_JSON_WITNESSES:
            raise InputError(f"JSON holds the pairs of at most {MAX_JSON_WITNESSES} witnesses. Choose CSV.")
        return {
            **self.model_dump(
                mode="json", include={"confidence", "correction", "fragment_below", "map_share"}
            ),
            "witnesses": to_records(self.build_witness_table()),
            "pairs": to_records(self.to_table()),
            "majority": [state if state >= 0 else None for state in self.majority.array.tolist()],
            "map": {self.sigla[index]: point for index, point in zip(self.order, self.places, strict=True)},
        }


def _build_result(
    problem: Problem[AgreementOptions], outcomes: Sequence[Json], monitor: Monitor
) -> AgreementResult:
    matrix, options = problem.matrix, problem.parameters
    majority = compute_majority_text(matrix, options.majority_of)
    relatedness = compute_relatedness(matrix, majority, options.fragment_below)
    probabilities = probability.compute_agreement_probabilities(matrix.attestation)
    tests = compute_pair_tests(
        matrix.states >= 0, probabilities, relatedness.pair_counts, options.confidence, monitor
    )
    is_tested = relatedness.pair_counts.shared[np.triu_indices(len(matrix.sigla), 1)] > 0
    adjust_p_values = (
        probability.adjust_holm if options.correction == "holm" else probability.adjust_benjamini_hochberg
    )
    adjusted_log_p = np.zeros_like(tests.log_p)
    adjusted_log_p[is_tested] = adjust_p_values(tests.log_p[is_tested])

    non_fragments = np.flatnonzero(~relatedness.is_fragment)
    distances = compute_distances(
        AgreementCounts(*(counts[np.ix_(non_fragments, non_fragments)] for counts in relatedness.pair_counts))
    )
    order = [member for cluster in find_clusters(distances) for member in cluster]
    coordinates, explained_variance = compute_classical_scaling(distances)
    return AgreementResult(
        kind=matrix.collation.kind,
        sigla=matrix.sigla,
        confidence=options.confidence,
        correction=options.correction,
        fragment_below=relatedness.fragment_threshold,
        majority=PackedArray.from_array(majority),
        with_majority=PackedArray.from_array(relatedness.majority_counts),
        pairs=PackedArray.from_array(relatedness.pair_counts),
        non_majority=PackedArray.from_array(count_non_majority(matrix.states, majority)),
        expected=PackedArray.from_array(tests.expected.astype(np.float32)),
        threshold=PackedArray.from_array(tests.threshold),
        log_p=PackedArray.from_array(tests.log_p),
        log_corrected=PackedArray.from_array(adjusted_log_p),
        order=non_fragments[order].tolist(),
        places=coordinates[order].round(5).tolist(),
        map_share=explained_variance,
    )


def _describe_methods(options: AgreementOptions, result: AgreementResult) -> str:
    return (
        "Agreement was counted over the units where both witnesses have one certain reading, each unit "
        f"counting once. {options.describe_majority()} Relatives follow Spencer, Wachtel and Howe (2002). "
        "Each pair was tested on its own shared units against Finney's model of unrelated witnesses, which "
        "draw each reading with its share of the attesting witnesses, by the exact one-sided "
        f"Poisson-binomial test with the {CORRECTION_LABELS[options.correction]} correction. Intervals are "
        f"Wilson's, at {result.confidence_label}. The heatmap is ordered by average linkage and the map "
        "is a classical scaling, both of the witnesses extant at "
        f"{result.fragment_below:,} units or more."
    )


ANALYSIS = Analysis(
    name="agreement",
    title="Agreement tables",
    purpose="How often does each witness agree with each other, and is that more than chance?",
    parameters=AgreementOptions,
    result=AgreementResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=check_comparable,
)
