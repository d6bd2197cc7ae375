"""Fills the kernel cache before a test run: python -m tests.compile_kernels

Otherwise every worker of every test server compiles the same kernels at the same time.
"""

from concurrent.futures import ProcessPoolExecutor

from analysis.framework.registry import ANALYSIS_MODULES, find_analysis


def compile_kernels(analysis_names):
    for name in analysis_names:
        if warm_up := find_analysis(name).warm_up:
            warm_up()


if __name__ == "__main__":
    # The processes start from opposite ends, so each finds the other's half in the cache.
    with ProcessPoolExecutor(2) as executor:
        list(executor.map(compile_kernels, [list(ANALYSIS_MODULES), list(reversed(ANALYSIS_MODULES))]))
