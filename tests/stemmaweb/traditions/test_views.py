"""The apparatus, unit, witness and selection pages."""

from dataclasses import replace

import pytest

from analysis.model.collation import MissingReason
from analysis.model.edits import get_cell_value
from stemmaweb.accounts.models import User
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation
from tests.import_helpers import import_content

PAGE_PATHS = ["", "apparatus/", "unit/?key=u1", "witnesses/", "witness/?siglum=01", "selections/", "export/"]


@pytest.fixture
def page_url(tradition):
    return lambda page: tradition.get_absolute_url() + page


@pytest.fixture
def post_correction(owner_client, page_url):
    return lambda base_revision_number, **form: owner_client.post(
        page_url(f"unit/?key=u1&revision={base_revision_number}"), form
    )


def get_current_label(tradition, siglum):
    tradition.refresh_from_db()
    return get_cell_value(load_collation(tradition.get_current_revision()), "u1", siglum).label


def test_pages_return_404_for_non_members(owner_client, outsider_client, page_url):
    assert {owner_client.get(page_url(page)).status_code for page in PAGE_PATHS} == {200}
    assert {outsider_client.get(page_url(page)).status_code for page in PAGE_PATHS} == {404}


def test_reader_post_returns_403(client_factory, tradition, page_url):
    reader = User.objects.create_user("reader")
    tradition.memberships.create(user=reader, role=Role.READER)
    client = client_factory(reader)
    assert "Save the correction" not in client.get(page_url("unit/?key=u1")).text
    for page in ("unit/?key=u1", "rename/", "selections/new/"):
        assert (
            client.post(page_url(page), {"name": "x", "siglum": "01", "value": "reading:b"}).status_code
            == 403
        )


def test_search_accepts_sigla_and_groups(owner_client, tradition, page_url):
    tradition.groups.create(name="The late ones", sigla=["33", "L5"])

    def search_units(**query):
        return [
            entry["unit"].name for entry in owner_client.get(page_url("apparatus/"), query).context["entries"]
        ]

    assert search_units(agree="The late ones", against="A 01, P46") == ["u4", "u5"]
    assert search_units(agree="01 L5", alone="on") == ["u6"]
    assert "no witness or group “X”" in owner_client.get(page_url("apparatus/?agree=X")).text


def test_apparatus_link_resolves_unit_page(owner_client, owner):
    tradition = create_tradition(owner, "Long", build_collation({"A": "a" * 90, "B": "b" * 90}), "").tradition
    assert owner_client.get(tradition.get_absolute_url() + "apparatus/?at=u81").context["page"].number == 3


def test_correction_preserves_previous_revision(owner_client, tradition, page_url, post_correction):
    assert post_correction(1, siglum="01", value="missing:LACUNA").status_code == 302
    new_response, old_response = (
        owner_client.get(page_url(f"unit/?key=u1&revision={number}")) for number in (2, 1)
    )
    assert new_response.context["entry"].missing == [(MissingReason.LACUNA, ["01"])]
    assert old_response.context["entry"].missing == []
    assert "This is revision 1" in old_response.text


def test_stale_edit_returns_409_with_reason(tradition, post_correction):
    post_correction(1, siglum="01", value="reading:b")
    for form in ({"siglum": "01", "wording": "c"}, {"merge": "", "source": "b", "target": "a"}):
        response = post_correction(1, **form)
        assert response.status_code == 409
        assert "01 has been changed from a to b" in response.text
    assert (get_current_label(tradition, "01"), tradition.head) == ("b", 2)
    assert post_correction(1, siglum="33", value="reading:a").status_code == 302
    assert (get_current_label(tradition, "01"), get_current_label(tradition, "33")) == ("b", "a")


def test_stale_edit_does_not_restore_merged_reading(tradition, post_correction):
    post_correction(1, merge="", source="b", target="a")
    assert "changed or merged" in post_correction(1, siglum="01", value="reading:b").text
    assert get_current_label(tradition, "33") == "a"


def test_rename_saves_name_and_rejects_blank(owner_client, tradition, page_url):
    owner_client.post(page_url("rename/"), {"name": "Jude"})
    assert owner_client.post(page_url("rename/"), {"name": " "}).status_code == 400
    tradition.refresh_from_db()
    assert tradition.name == "Jude"


def test_language_collation_uses_linguistic_terminology(owner_client, owner):
    collation = replace(build_collation({"Latin": "ab", "Oscan": "aa"}), kind="languages")
    url = create_tradition(owner, "Italic", collation, "").tradition.get_absolute_url()
    witness_page = owner_client.get(url + "witness/?siglum=Latin").text
    assert "at 2 of 2 characters" in " ".join(witness_page.split())
    assert "Leave out characters" in owner_client.get(url + "selections/new/").text


def test_apparatus_sets_rtl_and_escapes_html(owner_client, owner):
    collation = import_content("unit,A,<b>B,C\n1,ברא אלהים,ברא יהוה,ברא אלהים\n2,d<i>xit,ait,ait\n").collation
    url = create_tradition(owner, "Mixed", collation, "").tradition.get_absolute_url()
    page = owner_client.get(url + "apparatus/").text
    assert 'id="u0" dir="rtl"' in page
    assert 'id="u1" dir="ltr"' in page
    assert "d&lt;i&gt;xit" in page
    assert "<b>" not in page


def test_invalid_selection_is_not_saved(owner_client, tradition, page_url):
    response = owner_client.post(page_url("selections/new/"), {"name": "None", "min_extant": 99})
    assert "leaves no witness" in response.text
    assert not tradition.selections.exists()
