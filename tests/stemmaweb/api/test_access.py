"""Access control of every API endpoint, for every role."""

import pytest
from django.db import connection
from django.utils import timezone

from stemmaweb.api.application import api
from tests.stemmaweb.api.client import ApiClient, build_path_parameters, make_uploaded_file
from tests.stemmaweb.teams.access_rules import (
    ALL_ROLES,
    AUTHENTICATED_ROLES,
    CREATOR_ROLES,
    EDITOR_ROLES,
    MEMBER_ROLES,
    OWNER_ROLES,
    PUBLIC_ROLES,
    REVIEWER_ROLES,
)
from tests.stemmaweb.teams.scenario import PRIVATE_MARKER, roll_back_on_exit
from tests.stemmaweb.teams.test_access import WRITE_SQL_PATTERN

MULTIPART_BODY = "files"
SELECTION_BODY = {"name": "New", "settings": {}}
STEMMA_CHANGE_BODY = {"base_revision": 1, "initial": "b", "reason": "Hm"}
# Operation id -> (allowed roles, a valid request body).
ENDPOINT_RULES = {
    "list_traditions": (AUTHENTICATED_ROLES, None),
    "create_tradition": (AUTHENTICATED_ROLES, MULTIPART_BODY),
    "get_tradition": (PUBLIC_ROLES, None),
    "delete_tradition": (OWNER_ROLES, None),
    "list_revisions": (PUBLIC_ROLES, None),
    "list_witnesses": (PUBLIC_ROLES, None),
    "list_units": (PUBLIC_ROLES, None),
    "get_unit": (PUBLIC_ROLES, None),
    "list_uploads": (AUTHENTICATED_ROLES, None),
    "create_upload": (AUTHENTICATED_ROLES, MULTIPART_BODY),
    "upload_correction": (EDITOR_ROLES, MULTIPART_BODY),
    "get_upload": (CREATOR_ROLES, None),
    "discard_upload": (CREATOR_ROLES, None),
    "answer_questions": (CREATOR_ROLES, {"answers": {}}),
    "keep_upload": (CREATOR_ROLES, {}),
    "list_selections": (PUBLIC_ROLES, None),
    "create_selection": (EDITOR_ROLES, SELECTION_BODY),
    "get_selection": (PUBLIC_ROLES, None),
    "replace_selection": (EDITOR_ROLES, SELECTION_BODY),
    "delete_selection": (EDITOR_ROLES, None),
    "create_export": (PUBLIC_ROLES, {"format": "nexus"}),
    "get_export": (PUBLIC_ROLES, None),
    "fetch_export": (PUBLIC_ROLES, None),
    "list_analyses": (ALL_ROLES, None),
    "get_analysis": (ALL_ROLES, None),
    "list_runs": (PUBLIC_ROLES, None),
    "start_run": (REVIEWER_ROLES, {"analysis": "agreement"}),
    "get_run": (PUBLIC_ROLES, None),
    "cancel_run": (REVIEWER_ROLES, None),
    "retry_run": (REVIEWER_ROLES, None),
    "get_result": (PUBLIC_ROLES, None),
    "get_result_table": (PUBLIC_ROLES, None),
    "download_result": (PUBLIC_ROLES, None),
    "change_stemma": (EDITOR_ROLES, STEMMA_CHANGE_BODY),
    "list_proposals": (MEMBER_ROLES, None),
    "create_proposal": (REVIEWER_ROLES, STEMMA_CHANGE_BODY),
    "get_proposal": (MEMBER_ROLES, None),
    "comment_on_proposal": (REVIEWER_ROLES, {"text": "Hm"}),
    "decide_on_proposal": (EDITOR_ROLES, {"action": "reject"}),
}
OPERATIONS = {
    operation["operationId"]: (method.upper(), path.removeprefix("/api/"), operation)
    for path, methods in api.get_openapi_schema()["paths"].items()
    for method, operation in methods.items()
}


def send_with_rollback(api_client, operation_id, path_parameters):
    """Call an endpoint and roll back. Return (response, whether it wrote to the database)."""
    (method, path, operation), body = OPERATIONS[operation_id], ENDPOINT_RULES[operation_id][1]
    url = path.format(**path_parameters.get(path.split("/")[0], {}))
    if any(parameter["name"] == "unit" and parameter["required"] for parameter in operation["parameters"]):
        url += "?unit=u3"
    statements = []

    def record_statement(execute, sql, *args):
        statements.append(sql)
        return execute(sql, *args)

    with roll_back_on_exit(), connection.execute_wrapper(record_statement):
        response = api_client.send_request(
            method, url, body, form={MULTIPART_BODY: make_uploaded_file()} if body == MULTIPART_BODY else None
        )
    return response, any(WRITE_SQL_PATTERN.match(sql) and "api_token" not in sql for sql in statements)


def test_access_rules_match_openapi_security():
    assert set(OPERATIONS) == set(ENDPOINT_RULES)
    for operation_id, (allowed_roles, _) in ENDPOINT_RULES.items():
        assert ({} in OPERATIONS[operation_id][2]["security"]) == (
            allowed_roles in (PUBLIC_ROLES, ALL_ROLES)
        ), operation_id


@pytest.mark.parametrize("state", ["private", "published", "deleted"])
def test_endpoints_enforce_access_rules(scenario, api_client_factory, state):
    path_parameters = build_path_parameters(scenario)
    scenario.tradition.published = state != "private"
    scenario.tradition.deleted_at = timezone.now() if state == "deleted" else None
    scenario.tradition.save()
    for role in sorted(ALL_ROLES - {"link"}) if state == "private" else ("anonymous", "outsider", "owner"):
        api_client = api_client_factory(role)
        for operation_id, (allowed_roles, _) in ENDPOINT_RULES.items():
            is_tradition_scoped = OPERATIONS[operation_id][1].startswith(("traditions/", "runs/"))
            if state != "private" and not is_tradition_scoped:
                continue
            response, has_written = send_with_rollback(api_client, operation_id, path_parameters)
            failure_context = f"{role}: {operation_id}: {response.content[:200]}"
            if state != "deleted" and (
                role in allowed_roles or (state == "published" and allowed_roles == PUBLIC_ROLES)
            ):
                assert response.status_code < 300, failure_context
            else:
                is_visible = role in MEMBER_ROLES and is_tradition_scoped and state != "deleted"
                assert response.status_code == (401 if role == "anonymous" else 403 if is_visible else 404)
                assert not has_written, failure_context
            assert role in MEMBER_ROLES or PRIVATE_MARKER.encode() not in response.content, failure_context


def test_session_cookie_does_not_authenticate(scenario):
    cookie_client = ApiClient()
    cookie_client.client.force_login(scenario.owner)
    for operation_id in (
        operation_id
        for operation_id, (allowed_roles, _) in ENDPOINT_RULES.items()
        if allowed_roles != ALL_ROLES
    ):
        response, has_written = send_with_rollback(
            cookie_client, operation_id, build_path_parameters(scenario)
        )
        assert (response.status_code, has_written) == (401, False), operation_id


def test_private_and_missing_resources_return_same_error(scenario, api_client_factory, tradition_path):
    for role, expected_status in (("outsider", 404), ("anonymous", 401)):
        urls = (
            tradition_path,
            "traditions/none",
            f"runs/{scenario.run.key}",
            "runs/none",
            f"runs/{scenario.share_link.token}",
        )
        assert len({api_client_factory(role).request_error(expected_status, "GET", url) for url in urls}) == 1
    assert api_client_factory("outsider").get_json("traditions")["items"] == []


def test_resource_ids_are_scoped_to_tradition(scenario, api_client_factory):
    outsider_api_client, path_parameters = (
        api_client_factory("outsider"),
        build_path_parameters(scenario)["traditions"],
    )
    outsider_tradition_path = (
        "traditions/"
        + outsider_api_client.request_json("POST", "traditions", form={"files": make_uploaded_file()})[
            "tradition"
        ]
    )
    for resource_type in ("selection", "export", "proposal"):
        outsider_api_client.request_error(
            404, "GET", f"{outsider_tradition_path}/{resource_type}s/{path_parameters[resource_type]}"
        )
    body = {"analysis": "agreement", "selection_id": path_parameters["selection"]}
    assert "no selection" in outsider_api_client.request_error(
        422, "POST", f"{outsider_tradition_path}/runs", body
    )
