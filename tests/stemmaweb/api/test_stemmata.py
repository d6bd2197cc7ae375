"""API endpoints for local stemmata and proposals."""

import pytest

from stemmaweb.reviews.audit_log import set_required_approvals

REVERSED_ARC_BODY = {"base_revision": 1, "sources": {"a": ["b"], "b": []}, "initial": "b", "reason": "Harder"}


@pytest.fixture
def patch_stemma(api_client, tradition_path):
    def send_patch(unit="u3", **body):
        return api_client.request_json(
            "PATCH",
            f"{tradition_path}/stemma?unit={unit}",
            {"base_revision": api_client.get_json(tradition_path)["revision"]} | body,
        )

    return send_patch


def test_arc_reversal_preserves_other_fields(api_client, tradition_path, patch_stemma):
    stemma = patch_stemma(**REVERSED_ARC_BODY)["stemma"]
    assert (stemma["initial"], stemma["sources"], stemma["note"]) == (
        "b",
        REVERSED_ARC_BODY["sources"],
        "why",
    )
    assert api_client.get_json(f"{tradition_path}/unit?unit=u3")["stemma"] == stemma
    assert api_client.get_json(f"{tradition_path}/revisions")["items"][0]["summary"].endswith(
        "Reason: Harder"
    )


@pytest.mark.parametrize("unit", ["u1", "u3"])
def test_unchanged_patch_is_no_op(api_client, tradition_path, patch_stemma, unit):
    original_unit = api_client.get_json(f"{tradition_path}/unit?unit={unit}")
    assert (
        patch_stemma(
            unit, **{name: value for name, value in original_unit["stemma"].items() if name != "assessed"}
        )
        == original_unit
    )


def test_patch_splits_joins_and_clears(patch_stemma):
    unit = patch_stemma(split=[{"reading": "b", "witnesses": ["G"]}], sources={"b2": ["a"]}, connectivity=3)
    assert {reading["label"]: reading["witnesses"] for reading in unit["readings"]} == {
        "a": [*"ABCD"],
        "b": ["E", "F"],
        "b2": ["G"],
    }
    assert (unit["stemma"]["sources"]["b2"], unit["stemma"]["connectivity"]) == (["a"], 3)
    stemma = patch_stemma(join=["b2"], initial=None, connectivity=None)["stemma"]
    assert (stemma["initial"], stemma["connectivity"], stemma["sources"]) == (
        None,
        None,
        {"a": [], "b": ["a"]},
    )
    assert not patch_stemma(clear=True)["stemma"]["assessed"]


def test_stale_patch_conflicts_only_in_same_unit(api_client, tradition_path, patch_stemma):
    patch_stemma(**REVERSED_ARC_BODY)
    # The second change equals the state in revision 1, and must conflict instead of being a no-op.
    for stale_change in ({"note": "mine"}, {"initial": "a"}):
        message = api_client.request_error(
            409, "PATCH", f"{tradition_path}/stemma?unit=u3", {"base_revision": 1} | stale_change
        )
        assert "revision 2" in message
    assert patch_stemma("u4", **REVERSED_ARC_BODY)["revision"] == 3


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"sources": {"a": ["b"]}}, "cycle"),
        ({"sources": {"z": []}}, "no reading “z”"),
        ({"initial": "b", "sources": {"b": ["a"]}}, "both"),
        ({"base_revision": 2}, "no revision 2"),
    ],
)
def test_invalid_patch_returns_422(api_client, tradition_path, body, expected_message):
    assert expected_message in api_client.request_error(
        422, "PATCH", f"{tradition_path}/stemma?unit=u3", {"base_revision": 1} | body
    )


def test_approval_policy_requires_approved_proposal(scenario, api_client_factory, tradition_path):
    set_required_approvals(scenario.tradition, scenario.owner, 1)
    editor_client, reviewer_client, owner_client = map(api_client_factory, ("editor", "reviewer", "owner"))
    assert "needs 1 approval" in owner_client.request_error(
        422, "PATCH", f"{tradition_path}/stemma?unit=u3", REVERSED_ARC_BODY
    )
    proposal = editor_client.request_json("POST", f"{tradition_path}/proposals?unit=u3", REVERSED_ARC_BODY)
    assert proposal["changes"] == ["a: from b", "b: initial text"]
    editor_client.request_error(409, "POST", f"{tradition_path}/proposals?unit=u3", REVERSED_ARC_BODY)
    decisions_url, accept_body = f"{proposal['url']}/decisions", {"action": "accept", "base_revision": 1}
    assert "for the others" in editor_client.request_error(422, "POST", decisions_url, {"action": "approve"})
    assert "1 more approval" in editor_client.request_error(422, "POST", decisions_url, accept_body)
    reviewer_client.request_json("POST", f"{proposal['url']}/comments", {"text": "Yes"})
    assert reviewer_client.request_json("POST", decisions_url, {"action": "approve"})["approving"] == [
        "zq-private-reviewer"
    ]
    reviewer_client.request_error(403, "POST", decisions_url, accept_body)
    assert "base_revision" in editor_client.request_error(422, "POST", decisions_url, {"action": "accept"})
    accepted_proposal = editor_client.request_json("POST", decisions_url, accept_body)
    assert [remark["kind"] for remark in accepted_proposal["remarks"]] == [
        "propose",
        "comment",
        "approve",
        "accept",
    ]
    assert owner_client.get_json(f"{tradition_path}/unit?unit=u3")["stemma"] == proposal["stemma"]
    owner_client.request_error(409, "POST", decisions_url, {"action": "reject"})
    assert [
        item["id"]
        for item in owner_client.get_json(f"{tradition_path}/proposals?state=accepted&unit=u3")["items"]
    ] == [proposal["id"]]


def test_proposal_rejects_stale_accept_and_non_author_withdrawal(
    api_client, api_client_factory, tradition_path, patch_stemma
):
    reviewer_client = api_client_factory("reviewer")
    assert "nothing to propose" in reviewer_client.request_error(
        422, "POST", f"{tradition_path}/proposals?unit=u1", {"base_revision": 1}
    )
    decisions_url = (
        reviewer_client.request_json("POST", f"{tradition_path}/proposals?unit=u3", REVERSED_ARC_BODY)["url"]
        + "/decisions"
    )
    patch_stemma(note="Meanwhile")
    api_client.request_error(409, "POST", decisions_url, {"action": "accept", "base_revision": 1})
    assert "author" in api_client.request_error(422, "POST", decisions_url, {"action": "withdraw"})
    assert reviewer_client.request_json("POST", decisions_url, {"action": "withdraw"})["state"] == "withdrawn"
