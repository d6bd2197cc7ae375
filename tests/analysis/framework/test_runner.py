import subprocess
import sys

BLOCKING_SCRIPT = """
import time
from types import SimpleNamespace
from analysis.framework import runner
from analysis.framework.declaration import Partitioning, Round

def run_part(problem, part, monitor):
    print("working", flush=True)
    time.sleep(90)

partitioning = Partitioning(lambda problem, outcomes: Round([{}, {}], 1), run_part)
analysis = SimpleNamespace(name="endless", check_problem=None, warm_up=None, partitioning=partitioning)
runner.find_analysis = lambda name: analysis
runner.solve_problem(analysis, None, jobs=2)
"""


def test_pool_exits_when_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", BLOCKING_SCRIPT], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"working")
        process.kill()
        # The pipe closes only when the last worker has exited.
        process.communicate(timeout=30)
