"""Proposals, approvals, re-import and share links in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.live_server import PASSWORD, TIMEOUT_MS, start_analysis, upload_collation, wait_for_result
from tests.stemmaweb.reviews.team_driver import CSV_ROWS, build_csv


def click_element(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def invite_member(owner_page, page, name, role):
    click_element(owner_page, "Team", "link")
    owner_page.locator("[name=invitee]").fill(name)
    owner_page.locator("form:has([name=invitee]) select").select_option(label=role)
    click_element(owner_page, "Invite")
    page.goto(owner_page.get_by_label("Invitation link").input_value())
    page.get_by_label("Account name").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    click_element(page, "Create account and join")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    return page


def select_node(page, label):
    node = page.locator(f".node[value={label}]")
    node.click()
    expect(node).to_have_attribute("aria-pressed", "true")


def submit_proposal(page, initial_label, derived_label, reason):
    """Propose a local stemma. `page` must be on the passage page."""
    page.wait_for_load_state()
    select_node(page, initial_label)
    click_element(page, "✶ initial text")
    expect(page.locator("#state")).to_contain_text(f"{initial_label}: initial text")
    select_node(page, derived_label)
    click_element(page, f"From {initial_label}")
    click_element(page, "Propose…")
    page.get_by_label("Your reason").fill(reason)
    click_element(page, "Put it to the team")


def locate_proposal(page, number):
    return page.get_by_role("article", name=f"Proposal {number}")


def test_review_workflow_accepts_proposal_and_shares_result(editor_page, page_factory, tmp_path):
    owner_page, csv_path = editor_page, tmp_path / "genesis.csv"
    csv_path.write_bytes(build_csv(CSV_ROWS))
    upload_collation(owner_page, csv_path)
    tradition_url = owner_page.url
    owner_page.set_default_timeout(TIMEOUT_MS)
    second_editor_page, reviewer_page = (
        invite_member(owner_page, page_factory(), *account)
        for account in (("berta", "Editor"), ("clara", "Reviewer"))
    )
    click_element(owner_page, "Review", "link")
    owner_page.get_by_label("Approvals needed").fill("1")
    click_element(owner_page, "Set")
    expect(owner_page.locator(".live-bar")).to_contain_text("only with 1 approval")

    reviewer_page.goto(f"{tradition_url}stemmata/passage/?key=3")
    expect(reviewer_page.get_by_role("button", name="Save")).to_have_count(0)
    submit_proposal(reviewer_page, "a", "b", "<b>Quod</b> is older.")
    expect(locate_proposal(reviewer_page, 1)).to_contain_text("<b>Quod</b> is older.")
    expect(locate_proposal(reviewer_page, 1)).to_contain_text("a: initial text; b: from a")

    click_element(second_editor_page, "Review", "link")
    click_element(second_editor_page.locator(".passages"), "3", "link")
    locate_proposal(second_editor_page, 1).get_by_role("textbox").fill("The author writes quia.")
    click_element(locate_proposal(second_editor_page, 1), "Object")
    expect(second_editor_page.get_by_role("heading", level=1)).to_contain_text("disputed")
    click_element(second_editor_page, "Offer a rival", "link")
    submit_proposal(second_editor_page, "b", "a", "It is the author's habit.")
    expect(locate_proposal(second_editor_page, 2).get_by_role("button", name="Accept")).to_be_disabled()

    reviewer_page.reload()
    click_element(locate_proposal(reviewer_page, 2), "Approve")
    expect(locate_proposal(reviewer_page, 2)).to_contain_text("1 of 1 approval")
    owner_page.goto(reviewer_page.url)
    click_element(locate_proposal(owner_page, 2), "Accept")
    expect(owner_page.get_by_role("heading", level=1)).to_contain_text("agreed")

    start_analysis(owner_page, "Agreement tables")
    wait_for_result(owner_page)
    owner_page.get_by_label("For", exact=True).fill("A referee")
    click_element(owner_page, "Make a link")
    referee_page = page_factory()
    share_url = owner_page.get_by_role("link", name="A referee").evaluate("link => link.href")
    # Fetch only the HTML: rendering figures is slow, and other tests cover it.
    shared_html = referee_page.request.get(share_url).text()
    assert "Agreement tables" in shared_html
    assert "berta" not in shared_html

    # Insert a unit, and swap the reading labels of the agreed passage.
    csv_path.write_bytes(
        build_csv(["et,et,ac,ac,ac", *CSV_ROWS[:2], "quia,quia,quod,quod,quia", CSV_ROWS[3]])
    )
    click_element(second_editor_page, "History", "link")
    click_element(second_editor_page, "Upload a corrected collation", "link")
    second_editor_page.wait_for_load_state()
    second_editor_page.locator("input[type=file]").set_input_files(csv_path)
    expect(second_editor_page.locator("main")).to_contain_text("relettered: a is now b", timeout=TIMEOUT_MS)
    click_element(second_editor_page, "Keep this collation")
    expect(second_editor_page.get_by_role("heading", name="1 of 5 passages agreed")).to_be_visible(
        timeout=TIMEOUT_MS
    )
    reviewer_page.reload()
    expect(reviewer_page.get_by_role("heading", level=1)).to_contain_text("4 agreed")
    initial_reading = reviewer_page.locator(".settled").get_by_role("button", name="initial text")
    expect(initial_reading).to_have_accessible_name(re.compile(r"a \(\d+\) quia initial text"))

    # The revert needs approval like any other change.
    click_element(second_editor_page, "History", "link")
    click_element(second_editor_page, "Revision 2", "link")
    second_editor_page.get_by_label("Reason").fill("We had not seen P.")
    click_element(second_editor_page, "Revert this change")
    expect(second_editor_page.get_by_role("alert")).to_contain_text("the earlier ones are proposed")
    reviewer_page.reload()
    click_element(locate_proposal(reviewer_page, 3), "Approve")
    expect(locate_proposal(reviewer_page, 3)).to_contain_text("1 of 1 approval")
    second_editor_page.goto(reviewer_page.url)
    click_element(locate_proposal(second_editor_page, 3), "Accept")
    expect(second_editor_page.get_by_role("heading", level=1)).to_contain_text("unassessed")

    assert referee_page.request.get(share_url).status == 200
    owner_page.once("dialog", lambda dialog: dialog.accept())
    click_element(owner_page, "Revoke")
    expect(owner_page.get_by_role("link", name="A referee")).to_have_count(0, timeout=TIMEOUT_MS)
    assert referee_page.request.get(share_url).status in (404, 410)
