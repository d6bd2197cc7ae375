"""Measure time and peak memory from upload to a browsable tradition on a live server (Linux).

python -m benchmarks.upload [UNITS...]
"""

import re
import shutil
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from playwright.sync_api import Page, sync_playwright

from analysis.formats.writer import FORMATS, write_matrix
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate
from tests.browser.live_server import LiveServer, sign_up

WITNESS_COUNT = 200


def list_process_paths(server: LiveServer) -> list[Path]:
    pid = server.web_process.pid
    child_pids = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [Path(f"/proc/{process_id}") for process_id in (pid, *child_pids.split())]


def sample_memory(server: LiveServer, samples: list[float], stop_event: Event) -> None:
    """Append the total RSS of the server's processes, in megabytes, to `samples` every 20 ms."""
    process_paths = list_process_paths(server)
    while not stop_event.wait(0.02):
        statuses = " ".join((process / "status").read_text() for process in process_paths)
        samples.append(sum(map(int, re.findall(r"VmRSS:\s*(\d+)", statuses))) / 1000)


def get_cpu_seconds(server: LiveServer) -> float:
    fields = (
        (process / "stat").read_text().rpartition(")")[2].split() for process in list_process_paths(server)
    )
    return sum(int(stat_fields[11]) + int(stat_fields[12]) for stat_fields in fields) / 100


def benchmark_upload(server: LiveServer, page: Page, path: Path) -> str:
    page.goto(server.url)
    memory_samples: list[float] = []
    stop_event = Event()
    Thread(target=sample_memory, args=(server, memory_samples, stop_event), daemon=True).start()
    cpu_seconds, timestamps = get_cpu_seconds(server), [time.perf_counter()]
    page.locator("input[type=file]").set_input_files(path)
    keep_button = page.get_by_role("button", name="Keep this collation")
    keep_button.wait_for()
    timestamps.append(time.perf_counter())
    keep_button.click()
    page.get_by_role("heading", name="Overview").wait_for()
    timestamps.append(time.perf_counter())
    page.get_by_role("link", name="Apparatus", exact=True).first.click()
    page.get_by_text("there stood a small abbey").first.wait_for(timeout=20_000)
    timestamps.append(time.perf_counter())
    stop_event.set()
    step_durations = [end_time - start_time for start_time, end_time in pairwise(timestamps)]
    durations = [*step_durations, sum(step_durations), get_cpu_seconds(server) - cpu_seconds]
    return (
        f"{path.name:>10}"
        + "".join(f"{duration:>10.1f}" for duration in durations)
        + f"{max(memory_samples):>10.0f}"
    )


def main() -> None:
    with TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = LiveServer(Path(directory))
        server.start_services()
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(120_000)
            sign_up(page, server.create_invitation(), "editor")
            # Wait until the workers have compiled their kernels and are idle.
            cpu_seconds = -1.0
            while get_cpu_seconds(server) - cpu_seconds > 0.2:
                cpu_seconds = get_cpu_seconds(server)
                time.sleep(1)
            print(f"Seconds for {WITNESS_COUNT} witnesses, and megabytes for the site with two workers")
            print("      file   preview      keep    browse     total processor      peak")
            for unit_count in map(int, sys.argv[1:] or ["800", "8000"]):
                matrix = apply_selection(
                    simulate(Simulation(witnesses=WITNESS_COUNT, units=unit_count), seed=1).collation
                )
                for format_name in ("tei", "csv"):
                    path = Path(directory) / f"{unit_count}{FORMATS[format_name].suffix}"
                    # Strip Stemmarium's marker attribute, so that the file is parsed as third-party TEI.
                    path.write_bytes(write_matrix(matrix, format_name).replace(b' st:kind="text"', b""))
                    print(benchmark_upload(server, page, path), flush=True)
        finally:
            server.stop_services()


if __name__ == "__main__":
    main()
