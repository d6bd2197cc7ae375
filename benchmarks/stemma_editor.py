"""Time the local stemma pages with a live server and a browser, on a simulated tradition.

python -m benchmarks.stemma_editor [WITNESSES UNITS]
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright

from analysis.coherence.comparison import compare
from analysis.coherence.drafts import build_draft, compute_similarity, group_columns_by_reading
from analysis.formats.writer import write_matrix
from analysis.model.collation import Collation
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate
from benchmarks.installation import drop_every_fourth_stemma
from tests.browser.live_server import LiveServer, sign_up, upload_collation

REPEAT_COUNT = 12
# From the click until the new form has been painted.
TIMED_CLICK_SCRIPT = """control => new Promise(resolve => {
  const start = performance.now();
  const finish = () => resolve(performance.now() - start);
  new MutationObserver(() => requestAnimationFrame(() => setTimeout(finish)))
    .observe(document.getElementById("main"), { childList: true });
  control.click();
})"""


def time_click(page: Page, selector: str) -> float:
    return page.locator(selector).first.evaluate(TIMED_CLICK_SCRIPT)


def measure_milliseconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return 1000 * (time.perf_counter() - start_time)


def benchmark_editor(page: Page, collation: Collation) -> dict[str, list[float]]:
    base_url = page.url + "stemmata/"
    durations_by_action: dict[str, list[float]] = {}

    def record_duration(name: str, milliseconds: float) -> None:
        durations_by_action.setdefault(name, []).append(milliseconds)

    def visit_page(name: str, path: str) -> None:
        record_duration(name, measure_milliseconds(lambda: page.goto(base_url + path)))

    visit_page("first visit, with the comparison of all pairs", "passage/")
    keys = [
        unit.key
        for unit, cells in zip(collation.units, collation.cells, strict=True)
        if unit.stemma
        and len(witnesses_by_reading := group_columns_by_reading(unit, cells)) > 2
        and len(witnesses_by_reading.get(unit.stemma.initial or "", ())) > 2
    ]
    for key in keys[:: max(len(keys) // REPEAT_COUNT, 1)][:REPEAT_COUNT]:
        visit_page("open a passage", "passage/?" + urlencode({"key": key}))
        page.locator("[name=parted]").first.evaluate("box => box.checked = true")
        record_duration("split, with its what-if", time_click(page, "[value=split]"))
        record_duration("save a split", time_click(page, "[value=save]"))
        record_duration("change a source, with its what-if", time_click(page, ".source:not(.derived)"))
        record_duration("save a stemma", time_click(page, "[value=save]"))
        assert "Saved in revision" in page.locator("#state").inner_text()
        visit_page("relatives of a witness", "relatives/?" + urlencode({"siglum": collation.sigla[1]}))
        visit_page("conflicts, after an edit", "conflicts/")
        visit_page("list of passages", "")
    visit_page("first ancestors of all witnesses", "relatives/")
    visit_page("drafts", "drafts/")
    page.on("dialog", lambda dialog: dialog.accept())
    accept_button = page.get_by_role("button", name="Accept the suggestions")
    record_duration(
        accept_button.inner_text().lower(),
        measure_milliseconds(
            lambda: (accept_button.click(), page.get_by_role("button", name="Undo").wait_for())
        ),
    )
    return durations_by_action


def report_draft_accuracy(collation: Collation) -> None:
    """Print how often a draft finds the true source, given the true initial reading."""
    similarity = compute_similarity(compare(apply_selection(collation)).tables)
    for strategy in ("coherence", "base"):
        matches = []
        for unit, cells in zip(collation.units, collation.cells, strict=True):
            witnesses_by_reading, stemma = group_columns_by_reading(unit, cells), unit.stemma
            if (
                stemma
                and stemma.initial
                and stemma.initial in witnesses_by_reading
                and len(witnesses_by_reading) > 2
            ):
                true_arcs = {arc[:2] for arc in stemma.arcs}
                matches += [
                    arc in true_arcs
                    for arc in build_draft(
                        unit._replace(stemma=None), stemma.initial, witnesses_by_reading, similarity, strategy
                    ).arcs
                ]
        print(f"drafts by {strategy}: {sum(matches):,} of {len(matches):,} sources right")


def main(witness_count: int = 200, unit_count: int = 8000) -> None:
    true_collation = simulate(Simulation(witnesses=witness_count, units=unit_count), 1).collation
    report_draft_accuracy(true_collation)
    collation = drop_every_fourth_stemma(true_collation)
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(directory) / "simulated.xml"
        path.write_bytes(write_matrix(apply_selection(collation), "tei"))
        server = LiveServer(Path(directory))
        server.start_services(worker_count=1)
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            sign_up(page, server.create_invitation(), "editor")
            upload_collation(page, path)
            for name, durations in benchmark_editor(page, collation).items():
                print(
                    f"{name:48} median {statistics.median(durations):6.0f} ms, worst {max(durations):6.0f} ms"
                )
        finally:
            server.stop_services()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
