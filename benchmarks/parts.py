"""Measure each analysis's step granularity, which bounds queueing and cancellation latency.

    python -m benchmarks.parts [--sizes 200x8000,600x400] [--features parsimony,bremer] [--budget 30]

Each analysis runs in its own process, and all times are CPU seconds, so the machine need not be idle.
A step is planning a round, running a part or building the result. "Silence" is the longest gap between two
calls of the monitor. "Lock held" is the longest that a second thread, such as a worker's heartbeat, waited
for the GIL. A run that exceeds the budget is stopped, and its total is estimated from its progress.
It needs Linux or macOS.
"""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

# Limit BLAS to one core. numpy reads this on import.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from analysis.errors import InputError
from analysis.framework.declaration import Problem
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from analysis.framework.runner import solve_problem
from analysis.model.matrix import apply_selection
from benchmarks.inputs import (
    Dataset,
    add_arguments,
    build_required_parameters,
    load_datasets,
    print_markdown_table,
)


class BudgetExceededError(Exception):
    pass


class StepProfiler:
    def __init__(self, budget_seconds: float) -> None:
        self.budget_seconds, self.start_time = budget_seconds, time.process_time()
        self.last_report_time, self.progress, self.step_name = self.start_time, 0.0, "check"
        self.longest_step = self.longest_report_gap = self.longest_gil_hold = (0.0, "")
        threading.Thread(target=self._sample_gil_latency, daemon=True).start()

    def _sample_gil_latency(self) -> None:
        while True:
            start_time, step_name = time.process_time(), self.step_name
            time.sleep(0.05)
            self.longest_gil_hold = max(self.longest_gil_hold, (time.process_time() - start_time, step_name))

    def record_report(self) -> None:
        now = time.process_time()
        self.longest_report_gap, self.last_report_time = (
            max(self.longest_report_gap, (now - self.last_report_time, self.step_name)),
            now,
        )

    def __call__(self, fraction: float, **_: object) -> None:
        self.record_report()
        self.progress = max(self.progress, fraction)
        if self.last_report_time - self.start_time > self.budget_seconds:
            raise BudgetExceededError

    def instrument_step(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run_step(problem: Problem[Any], *arguments: Any) -> Any:
            self.record_report()
            self.step_name = arguments[0].get("stage", name) if name == "part" else name
            start_time = time.process_time()
            try:
                output = function(problem, *arguments)
                # Include serialization, because the site stores each step's output.
                output.model_dump_json() if name == "conclude" else json.dumps(output)
                return output
            finally:
                self.record_report()
                self.longest_step = max(
                    self.longest_step, (self.last_report_time - start_time, self.step_name)
                )

        return run_step


def profile_analysis(name: str, dataset: Dataset, budget_seconds: float) -> list[str]:
    analysis, matrix = find_analysis(name), apply_selection(dataset.collation)
    problem = Problem(matrix, analysis.parameters.from_values(build_required_parameters(name, matrix)), 1)
    if analysis.warm_up:
        analysis.warm_up()
    profiler = StepProfiler(budget_seconds)
    partitioning = analysis.partitioning and replace(
        analysis.partitioning,
        plan_round=profiler.instrument_step("plan", analysis.partitioning.plan_round),
        run_part=profiler.instrument_step("part", analysis.partitioning.run_part),
    )
    instrumented_analysis = replace(
        analysis,
        partitioning=partitioning,
        build_result=profiler.instrument_step("conclude", analysis.build_result),
    )
    try:
        solve_problem(instrumented_analysis, problem, monitor=profiler)
        total_text = f"{profiler.last_report_time - profiler.start_time:.1f}"
    except BudgetExceededError:
        elapsed_seconds = profiler.last_report_time - profiler.start_time
        total_text = (
            f"about {elapsed_seconds / profiler.progress:,.0f}"
            if profiler.progress
            else f"over {elapsed_seconds:.0f}"
        )
    except InputError:
        total_text = f"refused in {time.process_time() - profiler.start_time:.1f}"
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    maxima = (profiler.longest_step, profiler.longest_report_gap, profiler.longest_gil_hold)
    return [
        name,
        dataset.name,
        total_text,
        *(f"{seconds:.1f} {step_name}" for seconds, step_name in maxima),
        str(peak_megabytes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser, list(ANALYSIS_MODULES), "200x8000,600x400")
    parser.add_argument("--budget", type=float, default=30, help="CPU seconds for each analysis")
    args = parser.parse_args()

    def generate_rows() -> Iterator[list[str]]:
        for dataset in load_datasets(args):
            for name in args.features:
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    yield pool.apply(profile_analysis, (name, dataset, args.budget))

    print_markdown_table(
        ["Analysis", "Input", "Total", "Longest step", "Silence", "Lock held", "MB"], generate_rows()
    )


if __name__ == "__main__":
    main()
