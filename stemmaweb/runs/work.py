"""Job handlers for analysis runs, result files and significance tests on counts."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial

from django.http import QueryDict

from analysis.agreement import significance
from analysis.core.progress import Monitor
from analysis.framework.declaration import COMPILING_MESSAGE, Json, Round
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from stemmaweb.core.compression import compress_gzip
from stemmaweb.core.process_locks import hold_process_lock
from stemmaweb.jobs.models import Job
from stemmaweb.jobs.prepared_downloads import delete_expired_downloads
from stemmaweb.jobs.work import JobHandler, NotReadyError
from stemmaweb.runs import files
from stemmaweb.runs.models import CountsRun, PreparedFile, Run
from stemmaweb.runs.services import load_problem, prepare_result_storage


@cache
def _start_warm_up_thread(name: str) -> threading.Thread:
    """Compile the kernels of analysis `name` in a thread. If that fails, the job raises the same error."""

    def compile_under_lock() -> None:
        # One worker compiles; the others wait, and then load from numba's cache.
        with hold_process_lock(f"compiling-{name}"):
            if compile_kernels := find_analysis(name).warm_up:
                compile_kernels()

    thread = threading.Thread(target=compile_under_lock, daemon=True)
    thread.start()
    return thread


class AnalysisWork(JobHandler, kind="run"):
    def __init__(self, job: Job, monitor: Monitor) -> None:
        super().__init__(job, monitor)
        self.run = Run.objects.select_related("revision__tradition").get(job=job)
        self.analysis = self.run.analysis
        warm_up_thread = _start_warm_up_thread(self.analysis.name)
        warm_up_thread.join(timeout=1)
        if warm_up_thread.is_alive():
            raise NotReadyError(COMPILING_MESSAGE)
        self.problem = load_problem(self.run)

    @classmethod
    def preload_resources(cls) -> None:
        for name in ANALYSIS_MODULES:
            _start_warm_up_thread(name).join()

    def plan_round(self, outcomes: Sequence[Json]) -> Round | None:
        return (
            self.analysis.partitioning.plan_round(self.problem, outcomes)
            if self.analysis.partitioning
            else None
        )

    def execute_part(self, instructions: Json) -> Json:
        assert self.analysis.partitioning
        return self.analysis.partitioning.run_part(self.problem, instructions, self.monitor)

    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        result = self.analysis.build_result(self.problem, outcomes, self.monitor)
        store_result, self.result_size = prepare_result_storage(self.run, result)
        return store_result


class ResultFileWork(JobHandler, kind=files.JOB_KIND):
    @classmethod
    def delete_expired_data(cls) -> None:
        delete_expired_downloads(files.JOB_KIND)

    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        file = PreparedFile.objects.select_related("run__revision__tradition").get(job=self.job)
        self.monitor(0.2, note="Writing the file.")
        content = files.render_file_content(file.run, file.name, QueryDict(file.query))
        return partial(file.save_content, compress_gzip(content))


class CountsWork(JobHandler, kind="counts"):
    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        run = CountsRun.objects.get(job=self.job)
        options = significance.SignificanceOptions.model_validate(run.parameter_values)
        result = significance.compute_significance(run.counts, options, run.seed, self.monitor)
        run.result, run.methods = (
            result.model_dump(mode="json"),
            significance.describe_methods(options, result),
        )
        return run.save
