"""The `exemplars` analysis: significant changes of each witness's nearest relative along the text."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.contamination.changepoints import (
    MAX_CHANGES,
    Segmentation,
    SegmentedText,
    compute_gains,
    compute_votes,
    standardize_gains,
)
from analysis.contamination.exemplars_result import ExemplarChange, ExemplarsResult, Finding
from analysis.contamination.permutation import (
    ShuffleOptions,
    compute_p_value,
    generate_permutations,
    select_ordered_rows,
)
from analysis.core.arrays import FloatArray, IndexArray
from analysis.core.progress import Monitor
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.model.matrix import Matrix
from analysis.trees.distance.pipeline import validate_witnesses

MAX_WITNESSES = 1000
MIN_UNITS = 4
# Lacunae make segments not exactly exchangeable, so the null maxima are multiplied by this factor.
LACUNA_SAFETY_FACTOR = 1.05


def _select_rows(matrix: Matrix) -> IndexArray:
    return select_ordered_rows(matrix, np.ones(len(matrix.units), dtype=bool))


def _validate_problem(problem: Problem[ShuffleOptions]) -> None:
    matrix, vocabulary = problem.matrix, VOCABULARIES[problem.matrix.collation.kind]
    validate_witnesses(matrix, 3)
    if len(matrix.sigla) > MAX_WITNESSES:
        raise InputError(
            f"This test takes at most {MAX_WITNESSES:,} {vocabulary.witnesses}, and this selection has "
            f"{len(matrix.sigla):,}. Select fewer."
        )
    if len(_select_rows(matrix)) < MIN_UNITS:
        raise InputError(f"This test needs at least {MIN_UNITS} {vocabulary.units}.")


def _list_changes(
    matrix: Matrix, rows: IndexArray, segmented_text: SegmentedText, witness: int, segmentation: Segmentation
) -> tuple[ExemplarChange, ...]:
    changes = []
    for index, (previous_relative, next_relative) in enumerate(pairwise(segmentation.relatives)):
        start, change_index, stop = segmentation.bounds[index : index + 3]
        votes = compute_votes(segmented_text.states, witness, previous_relative, next_relative)
        unit = matrix.units[rows[change_index]]
        votes_before, votes_after = (
            (int((side_votes > 0).sum()), int((side_votes < 0).sum()))
            for side_votes in (votes[start:change_index], -votes[change_index:stop])
        )
        changes.append(
            ExemplarChange(
                change_index,
                unit.key,
                unit.name,
                matrix.sigla[previous_relative],
                matrix.sigla[next_relative],
                votes_before,
                votes_after,
            )
        )
    return tuple(changes)


def _build_result(
    problem: Problem[ShuffleOptions], outcomes: Sequence[Json], monitor: Monitor
) -> ExemplarsResult:
    matrix, options, rows = problem.matrix, problem.parameters, _select_rows(problem.matrix)
    segmented_text = SegmentedText(matrix.states[rows], monitor)
    permutations = generate_permutations(len(segmented_text.bounds) - 1, options.permutations, problem.seed)

    def evaluate_witness(
        witness: int, excluded_witnesses: Sequence[int] = ()
    ) -> tuple[FloatArray, float, Segmentation] | None:
        """Return the best z-score per [permutation], and the observed gain and segmentation."""
        relatives, costs = segmented_text.compute_costs(witness, excluded_witnesses)
        if len(relatives) < 2:
            return None
        z_scores = standardize_gains(gain := compute_gains(costs, permutations))
        best_index = int(z_scores[:, 0].argmax())
        return (
            z_scores.max(axis=0),
            float(gain[best_index, 0]),
            segmented_text.find_segmentation(witness, relatives, costs, best_index + 1),
        )

    evaluations = {}
    for witness in range(len(matrix.sigla)):
        monitor(witness / len(matrix.sigla))
        if evaluation := evaluate_witness(witness):
            evaluations[witness] = evaluation
    # Westfall and Young (1993): compare each witness with the maximum over all witnesses per permutation.
    witness_z_scores = [z_scores for z_scores, _, _ in evaluations.values()]
    null_maxima = np.max([np.zeros(len(permutations)), *witness_z_scores], axis=0)[1:]
    null_maxima *= LACUNA_SAFETY_FACTOR
    findings, changed_witnesses = [], list[int]()
    candidates = [
        witness
        for witness in evaluations
        if compute_p_value(evaluations[witness][0][0], null_maxima) <= options.level
    ]

    def get_priority_key(witness: int) -> tuple[bool, bool, float]:
        """Sort first the candidates that are significant without the other candidates, by largest gain."""
        monitor(0.99)
        isolated_evaluation = evaluate_witness(witness, candidates) if witness in candidates else None
        is_significant = (
            isolated_evaluation is not None
            and compute_p_value(isolated_evaluation[0][0], null_maxima) <= options.level
        )
        return witness not in candidates, not is_significant, -evaluations[witness][1]

    for witness in sorted(evaluations, key=get_priority_key):
        z_scores, gain, segmentation = evaluations[witness]
        if set(changed_witnesses) & set(segmentation.relatives):
            # Exclude the witnesses already found to change, or their relatives would appear to change too.
            monitor(0.99)
            if not (reevaluation := evaluate_witness(witness, changed_witnesses)):
                continue
            z_scores, gain, segmentation = np.minimum(z_scores, reevaluation[0]), *reevaluation[1:]
        if len(segmentation.relatives) > 1:
            changes = _list_changes(matrix, rows, segmented_text, witness, segmentation)
            findings.append(
                Finding(matrix.sigla[witness], compute_p_value(z_scores[0], null_maxima), gain, changes)
            )
            changed_witnesses += [witness] * (findings[-1].p_value <= options.level)
    return ExemplarsResult(
        kind=matrix.collation.kind,
        level=options.level,
        witnesses=len(evaluations),
        stretches=len(segmented_text.bounds) - 1,
        rows=tuple(rows.tolist()),
        findings=tuple(sorted(findings, key=lambda finding: finding.p_value)),
        untested=tuple(siglum for column, siglum in enumerate(matrix.sigla) if column not in evaluations),
    )


def _describe_methods(options: ShuffleOptions, result: ExemplarsResult) -> str:
    vocabulary = VOCABULARIES[result.kind]
    return (
        f"The {len(result.rows):,} {vocabulary.units}, of equal weight, were cut into {result.stretches} "
        f"stretches. For each of {result.witnesses:,} {vocabulary.witnesses} we found how many differences "
        f"from its nearest relative are spared if that relative may change up to {MAX_CHANGES} times. The "
        f"gain was standardised over {options.permutations:,} permutations of the stretches, and compared "
        f"with the greatest of any {vocabulary.witness} in each permutation (Westfall and Young 1993), for "
        f"a family-wise error rate of {options.level:g}. A {vocabulary.witness} found to change was not "
        "used as a relative of weaker cases. The permuted maxima were multiplied by "
        f"{LACUNA_SAFETY_FACTOR:g}, as a margin for lacunae."
    )


ANALYSIS = Analysis(
    name="exemplars",
    title="Changes of exemplar",
    purpose="Does any witness follow one exemplar for part of the text, and another for the rest?",
    parameters=ShuffleOptions,
    result=ExemplarsResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_validate_problem,
    seeded=True,
)
