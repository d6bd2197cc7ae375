"""Runs an analysis in this process or a local process pool, for the command line and notebooks."""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Any

from analysis.core.options import Options
from analysis.core.progress import Monitor, ignore_progress
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Result
from analysis.framework.registry import find_analysis
from analysis.model.matrix import Matrix

_REPORT_INTERVAL_SECONDS = 0.1
# Linux defaults to forkserver, whose workers would each import numba and re-run the caller's script.
_PROCESS_CONTEXT = (
    multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context()
)


def run_analysis(name: str, matrix: Matrix, *, seed: int = 1, jobs: int = 1, **parameters: Any) -> Any:
    """Run the registered analysis `name` with `parameters` and return its result."""
    analysis = find_analysis(name)
    return solve_problem(
        analysis, Problem(matrix, analysis.parameters.from_values(parameters), seed), jobs=jobs
    )


def solve_problem[P: Options, R: Result](
    analysis: Analysis[P, R], problem: Problem[P], *, jobs: int = 1, monitor: Monitor = ignore_progress
) -> R:
    """Check the problem, run all rounds of parts, and return the result.

    Args:
        analysis: The analysis to run.
        problem: Its matrix, parameters and seed.
        jobs: The number of worker processes. With 1, all parts run in this process.
        monitor: Receives the overall progress.
    """
    if analysis.check_problem:
        analysis.check_problem(problem)
    outcomes: list[Json] = []
    progress = 0.0
    with ExitStack() as stack:
        pool = None
        while analysis.partitioning and (next_round := analysis.partitioning.plan_round(problem, outcomes)):
            progress_span = (next_round.progress - progress) / len(next_round.parts)
            if jobs > 1 and len(next_round.parts) > 1:
                pool = pool or stack.enter_context(closing(_WorkerPool(jobs, analysis, problem)))
                round_outcomes = pool.run_parts(next_round.parts, monitor, progress, progress_span)
            else:
                round_outcomes = _run_parts_serially(
                    analysis.partitioning, problem, next_round.parts, monitor, progress, progress_span
                )
            with closing(round_outcomes):
                for outcome in round_outcomes:
                    outcomes.append(outcome)
                    progress += progress_span
                    monitor(progress)
                    if analysis.partitioning.ends_round(outcome):
                        break
            progress = next_round.progress
    return analysis.build_result(problem, outcomes, _scale_monitor(monitor, progress, 1 - progress))


def _scale_monitor(monitor: Monitor, start: float, progress_span: float) -> Monitor:
    def report_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
        monitor(start + progress_span * fraction, best=best, note=note)

    return report_progress


def _run_parts_serially[P: Options](
    partitioning: Partitioning[P],
    problem: Problem[P],
    parts: Sequence[Json],
    monitor: Monitor,
    start: float,
    progress_span: float,
) -> Generator[Json]:
    for index, part in enumerate(parts):
        yield partitioning.run_part(
            problem, part, _scale_monitor(monitor, start + index * progress_span, progress_span)
        )


class _SharedState:
    """State shared by a pool's processes: the best score and the number of the current round."""

    def __init__(self) -> None:
        self.best_score = _PROCESS_CONTEXT.Value("d", math.inf)
        self.round_number = _PROCESS_CONTEXT.RawValue("q", 0)


class _WorkerPool:
    def __init__(self, jobs: int, analysis: Analysis[Any, Any], problem: Problem[Any]) -> None:
        if analysis.warm_up and _PROCESS_CONTEXT.get_start_method() == "fork":
            # Forked workers inherit the kernels, and so do not each load or compile them.
            analysis.warm_up()
        self._analysis_name, self._shared_state = analysis.name, _SharedState()
        self._executor = ProcessPoolExecutor(
            jobs, _PROCESS_CONTEXT, initializer=_initialize_worker, initargs=(problem, self._shared_state)
        )

    def run_parts(
        self, parts: Sequence[Json], monitor: Monitor, start: float, progress_span: float
    ) -> Generator[Json]:
        """Yield the outcomes in order. Closing the generator cancels the remaining parts."""
        shared_state = self._shared_state
        futures = [
            self._executor.submit(
                _run_part_in_worker, self._analysis_name, part, shared_state.round_number.value
            )
            for part in parts
        ]
        try:
            for index, future in enumerate(futures):
                is_done = False
                while not is_done:
                    is_done = bool(wait([future], _REPORT_INTERVAL_SECONDS).done)
                    best_score = shared_state.best_score.value
                    monitor(start + index * progress_span, best=best_score if best_score < math.inf else None)
                yield future.result()
        finally:
            shared_state.round_number.value += 1
            for future in futures:
                future.cancel()

    def close(self) -> None:
        self._executor.shutdown()


class _PartCancelledError(Exception):
    """Raised in a worker when its part's round has ended."""


_worker_state: tuple[Problem[Any], _SharedState]


def _initialize_worker(problem: Problem[Any], shared_state: _SharedState) -> None:
    global _worker_state
    _worker_state = problem, shared_state
    # The main process handles Ctrl-C and cancels the parts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit when the parent does, because a killed parent cannot shut down its pool."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run_part_in_worker(name: str, part: Json, round_number: int) -> Json:
    problem, shared_state = _worker_state

    def report_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
        if shared_state.round_number.value != round_number:
            raise _PartCancelledError
        if best is not None:
            with shared_state.best_score.get_lock():
                shared_state.best_score.value = min(shared_state.best_score.value, best)

    partitioning = find_analysis(name).partitioning
    assert partitioning
    report_progress(0)
    return partitioning.run_part(problem, part, report_progress)
