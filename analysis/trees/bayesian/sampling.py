"""Independent runs, continued in rounds until they converge or reach the round limit."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem, Round
from analysis.trees.bayesian.binary_encoding import encode_binary_columns
from analysis.trees.bayesian.convergence import TRACE_VARIABLES, ConvergenceDiagnostics, assess_convergence
from analysis.trees.bayesian.options import BayesianOptions
from analysis.trees.distance.measuring import distance_matrix, resample_units
from analysis.trees.store import TreeCodes, pack_array, unpack_array
lazy from analysis.trees.bayesian.chain import MarkovChain
lazy from analysis.trees.distance.clustering import build_distance_tree

MAX_ROUNDS_BY_EFFORT = {"quick": 4, "normal": 30, "thorough": 200}
# Witnesses times patterns times cycles; about two seconds of work.
_WORK_PER_PART = 16_000_000
_OVERHEAD_PATTERN_COUNT = 30
_CYCLES_PER_PART_RANGE = 4, 500
_MAX_SAMPLES_PER_PART = 250

get_cached_columns = lru_cache(maxsize=1)(encode_binary_columns)


class PosteriorSamples(NamedTuple):
    """The samples that all runs have drawn so far."""

    # [run, sample, variable], including the burn-in.
    traces: FloatArray
    # [run, sample, position], without the burn-in.
    codes: TreeCodes
    burn_in: int

    def compute_convergence(self) -> ConvergenceDiagnostics:
        return assess_convergence(self.traces[:, self.burn_in :], list(self.codes))


def compute_sampling_schedule(problem: Problem[BayesianOptions]) -> tuple[int, int]:
    """Return the number of samples per part and the thinning interval in cycles."""
    pattern_count, witness_count = get_cached_columns(problem.matrix).patterns.shape
    cycle_count = int(
        np.clip(
            _WORK_PER_PART // (witness_count * (pattern_count + _OVERHEAD_PATTERN_COUNT)),
            *_CYCLES_PER_PART_RANGE,
        )
    )
    thinning_interval = -(-cycle_count // _MAX_SAMPLES_PER_PART)
    return cycle_count // thinning_interval, thinning_interval


def stack_by_run(outcomes: Sequence[Json], run_count: int, name: str, dtype: str, width: int) -> np.ndarray:
    """Unpack `outcome[name]` from each outcome, and return the rows as [run, sample, width]."""
    parts = [unpack_array(outcome[name], dtype, width) for outcome in outcomes]
    return np.array([np.vstack(parts[run::run_count]) for run in range(run_count)])


def collect_samples(problem: Problem[BayesianOptions], outcomes: Sequence[Json]) -> PosteriorSamples:
    options = problem.parameters
    traces = stack_by_run(outcomes, options.runs, "trace", "<f8", len(TRACE_VARIABLES))
    codes = stack_by_run(outcomes, options.runs, "codes", "<i2", 2 * len(problem.matrix.sigla) - 3)
    burn_in = traces.shape[1] * options.burn_in // 100
    return PosteriorSamples(traces, codes[:, burn_in:], burn_in)


def plan_round(problem: Problem[BayesianOptions], outcomes: Sequence[Json]) -> Round | None:
    options = problem.parameters
    completed_rounds, max_rounds = len(outcomes) // options.runs, MAX_ROUNDS_BY_EFFORT[options.effort]
    if completed_rounds == max_rounds or (
        completed_rounds
        and options.until_converged
        and collect_samples(problem, outcomes).compute_convergence().has_converged
    ):
        return None
    states = [outcome["state"] for outcome in outcomes[-options.runs :]] or [None] * options.runs
    parts = [{"run": run, "round": completed_rounds, "state": state} for run, state in enumerate(states)]
    return Round(parts, 0.98 * (completed_rounds + 1) / max_rounds)


def run_part(problem: Problem[BayesianOptions], part: Json, monitor: Monitor) -> Json:
    matrix, columns = problem.matrix, get_cached_columns(problem.matrix)
    rng = np.random.default_rng([problem.seed, part["run"], part["round"]])
    if state := part["state"]:
        code, lengths, shape = np.array(state["code"]), np.array(state["lengths"]), state["shape"]
    else:
        # Raw distances cause long-branch attraction, a local optimum that a chain may never leave.
        distances = distance_matrix(matrix, corrected=True, rows=resample_units(matrix, rng))
        code, differences = build_distance_tree(distances.values)
        # A difference at one unit changes two of its binary columns.
        column_scale = 2 * len(matrix.units) / columns.column_count
        lengths = np.maximum(differences * column_scale, 0.1 / columns.column_count) * rng.uniform(0.5, 2)
        shape = rng.uniform(0.3, 3)
    chain = MarkovChain(columns, code, lengths, shape, rng)
    sample_count, thinning_interval = compute_sampling_schedule(problem)
    trace, trees = [], []
    for sample_index in range(sample_count):
        monitor(sample_index / sample_count)
        for _ in range(thinning_interval):
            chain.run_cycle()
        trace.append((chain.log_likelihood, chain.tree_length, chain.shape))
        trees.append(chain.encode_tree())
    codes, all_lengths = map(np.array, zip(*trees, strict=True))
    return {
        "trace": pack_array(np.array(trace), "<f8"),
        "codes": pack_array(codes, "<i2"),
        "lengths": pack_array(all_lengths, "<f4"),
        "state": {"code": codes[-1].tolist(), "lengths": all_lengths[-1].tolist(), "shape": chain.shape},
    }
