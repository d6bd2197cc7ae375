"""The global stemma diagram in a browser."""

from playwright.sync_api import expect

from analysis.formats.writer import write_matrix
from analysis.model.matrix import apply_selection
from tests.analysis.coherence.samples import CONTAMINATED_ROWS, build_assessed_collation
from tests.browser.live_server import start_analysis, upload_collation, wait_for_result


def test_global_stemma_opens_witness_and_scores_custom_substemma(editor_page, tmp_path):
    (tmp_path / "mixed.xml").write_bytes(
        write_matrix(apply_selection(build_assessed_collation(CONTAMINATED_ROWS)), "tei")
    )
    upload_collation(editor_page, tmp_path / "mixed.xml")
    start_analysis(editor_page, "Global stemma")
    wait_for_result(editor_page)
    labels = editor_page.locator(".diagram .textpoint text")
    expect(labels).to_have_text(list(CONTAMINATED_ROWS))

    labels.filter(has_text="M").hover(force=True)
    expect(editor_page.locator(".diagram .shapelayer path")).to_have_count(1)
    labels.filter(has_text="M").click(force=True)
    expect(editor_page.get_by_role("heading", name="The ancestry of M")).to_be_visible()
    expect(labels).to_have_count(3)

    editor_page.get_by_label("Your own combination").fill("B, C")
    editor_page.get_by_role("button", name="Score it").click()
    expect(editor_page.get_by_role("row", name="B, C 2 5 0 your choice")).to_be_visible()
