"""Fuzzes the API with Schemathesis, from its OpenAPI document. Set STEMMARIUM_API_CASES=50 for a long run."""

import copy
import os
from collections import Counter
from contextlib import suppress

import pytest
import schemathesis
from django.core import signals
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from stemmaweb.wsgi import application
from tests.stemmaweb.api.client import build_path_parameters
from tests.stemmaweb.api.test_access import ENDPOINT_RULES, MULTIPART_BODY
from tests.stemmaweb.teams.scenario import roll_back_on_exit

pytestmark = pytest.mark.database

# The number of valid requests per endpoint, and also of invalid ones.
CASES_PER_ENDPOINT = int(os.environ.get("STEMMARIUM_API_CASES", "4"))
# The in-process WSGI transport does not decompress responses.
IDENTITY_ENCODING_HEADERS = {"Accept-Encoding": "identity"}
RESPONSE_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def openapi_schema(db):
    """As in Django's test client, a request must not close the connection of the test's transaction."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/openapi.json", application)
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def build_start_run_operation(openapi_schema):
    """Return `start_run` with each analysis's parameter schema, which the OpenAPI document omits."""
    body_schemas = [
        {
            "type": "object",
            "required": ["analysis", "parameters"],
            "properties": {"analysis": {"const": analysis["name"]}, "parameters": analysis["parameters"]},
        }
        for analysis in openapi_schema["/api/analyses"]["GET"]
        .Case()
        .call(headers=IDENTITY_ENCODING_HEADERS)
        .json()
    ]
    raw_schema = copy.deepcopy(openapi_schema.raw_schema)
    raw_schema["components"]["schemas"]["RunWanted"] = {"anyOf": body_schemas}
    specialized_schema = schemathesis.openapi.from_dict(raw_schema)
    specialized_schema.app = application
    return specialized_schema["/api/traditions/{key}/runs"]["POST"]


def substitute_existing_keys(case, path_parameters, choose_value):
    """Replace most generated keys with existing ones, because random keys only produce 404.

    The first choice passed to `choose_value` is always the valid one.
    """
    existing_keys = path_parameters.get(case.path.split("/")[2], {})
    for values, valid_values in (
        (case.path_parameters, existing_keys),
        (case.query, {"unit": "u3", "revision": 1}),
    ):
        for name in sorted(valid_values.keys() & (values or {}).keys()):
            values[name] = choose_value([valid_values[name]] * 7 + [values[name]])
    body = ENDPOINT_RULES[case.operation.definition.raw["operationId"]][1]
    if isinstance(case.body, dict) and body not in (None, MULTIPART_BODY):
        # Merge some generated fields into a valid body, so that each field's validation is reached.
        generated_fields = {
            name: value for name, value in sorted(case.body.items()) if choose_value([False, False, True])
        }
        case.body = choose_value([body | generated_fields, case.body])


def test_generated_requests_get_schema_conformant_responses(
    scenario, api_client, openapi_schema, monkeypatch
):
    path_parameters, status_counts, successful_operations = build_path_parameters(scenario), Counter(), set()
    headers = IDENTITY_ENCODING_HEADERS | {"Authorization": f"Bearer {api_client.secret}"}
    monkeypatch.setattr(
        "stemmaweb.api.endpoints.runs.fetch_with_long_poll", lambda fetch_instance, *_: fetch_instance()
    )
    operations = [
        (operation_result.ok(), CASES_PER_ENDPOINT)
        for operation_result in openapi_schema.get_all_operations()
    ]
    for operation, case_count in (
        *operations,
        (build_start_run_operation(openapi_schema), 10 * CASES_PER_ENDPOINT),
    ):
        for mode in schemathesis.GenerationMode:

            @settings(
                max_examples=case_count, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
            )
            @given(operation.as_strategy(mode), st.data())
            def send_case(case, data):
                def choose_value(choices):
                    drawn_value = data.draw(st.sampled_from(choices))
                    return drawn_value if case.operation.label in successful_operations else choices[0]

                substitute_existing_keys(case, path_parameters, choose_value)
                with roll_back_on_exit():
                    response = case.call(headers=headers)
                case.validate_response(response, checks=RESPONSE_CHECKS)
                status_counts[response.status_code] += 1
                if response.status_code < 300:
                    successful_operations.add(case.operation.label)

            # An endpoint whose only input is a key has no invalid requests.
            with suppress(Unsatisfiable):
                send_case()
    print(f"{status_counts.total():,} cases: {sorted(status_counts.items())}")  # noqa: T201
    assert len(successful_operations) >= 0.8 * len(ENDPOINT_RULES), (
        f"Too few operations succeeded: {successful_operations}."
    )
