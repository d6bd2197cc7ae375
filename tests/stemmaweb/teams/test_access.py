"""Access control of every route, for every role and tradition state."""

import copy
import re

import pytest
from django.db import connection
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from lxml import html

from tests.stemmaweb.teams.access_rules import ACCESS_RULES, ALL_ROLES, POST_DATA_BY_ROUTE
from tests.stemmaweb.teams.scenario import PRIVATE_MARKER, crawl_links, read_response_body, roll_back_on_exit

QUERY_STRING = "?key=u2&siglum=A&witness=A&other=B"
ROLES_BY_STATE = {
    "private": sorted(ALL_ROLES),
    "published": ["anonymous", "link", "outsider", "reader"],
    "deleted": ["anonymous", "link", "owner"],
}
WRITE_SQL_PATTERN = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!django_session)')


def iter_routes(patterns=None, prefix=""):
    for url_pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(url_pattern, URLResolver):
            yield from iter_routes(url_pattern.url_patterns, prefix + str(url_pattern.pattern))
        else:
            yield prefix + str(url_pattern.pattern)


def build_route_url(route, route_arguments):
    values = {}
    for route_prefix in sorted(route_arguments, key=len):
        if route.startswith(route_prefix):
            values |= route_arguments[route_prefix]
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(values[match[1]]), route) + QUERY_STRING


def send_with_rollback(client, method, url, form):
    """Send a request and roll it back. Return the response and whether it wrote to the database."""
    statements, cookies = [], copy.deepcopy(client.cookies)

    def record_statement(execute, sql, *args):
        statements.append(sql)
        return execute(sql, *args)

    with roll_back_on_exit(), connection.execute_wrapper(record_statement):
        response = client.get(url) if method == "GET" else client.post(url, form)
    client.cookies = cookies
    return response, any(map(WRITE_SQL_PATTERN.match, statements))


def is_access_denied(response):
    return response.status_code in (401, 403, 404, 405) or response.get("Location", "").startswith(
        "/sign-in/"
    )


def test_every_route_has_access_rule():
    assert set(iter_routes()) == set(ACCESS_RULES), (
        "Add an access rule to tests/stemmaweb/teams/access_rules.py."
    )


@pytest.mark.parametrize("state", ROLES_BY_STATE)
def test_routes_enforce_access_rules(scenario, client_factory, state):
    route_arguments = scenario.create_route_arguments()
    scenario.tradition.published = state != "private"
    scenario.tradition.deleted_at = timezone.now() if state == "deleted" else None
    scenario.tradition.save()
    failures = []
    for role in ROLES_BY_STATE[state]:
        client = client_factory(scenario.users[role]) if role in scenario.users else Client()
        share_link_arguments = {"r/<key>/": {"key": scenario.share_link.token}} if role == "link" else {}
        for route, rule in ACCESS_RULES.items():
            is_tradition_scoped = "t/<key>/" in route or route.startswith(("r/", "archives/<"))
            if state != "private" and not is_tradition_scoped:
                continue
            is_public = state == "published" and not (share_link_arguments and route.startswith("r/"))
            is_read_only = not isinstance(rule, tuple)
            for method, allowed_roles in zip(
                ("GET", "POST"), (rule, rule) if is_read_only else rule, strict=True
            ):
                url = build_route_url(route, route_arguments | share_link_arguments)
                response, has_written = send_with_rollback(
                    client, method, url, POST_DATA_BY_ROUTE.get(route, {})
                )
                is_allowed = state != "deleted" and (
                    role in allowed_roles or (is_public and "published" in allowed_roles)
                )
                is_rejected_post = is_read_only and method == "POST" and response.status_code in (403, 405)
                failure_context = f"{role}: {method} {route}"
                if is_allowed == is_access_denied(response) and not is_rejected_post:
                    failures.append(f"{failure_context} returned {response.status_code}")
                if has_written and (is_read_only or not is_allowed):
                    failures.append(f"{failure_context} wrote to the database")
                if role in ("anonymous", "link", "outsider") and is_tradition_scoped:
                    if PRIVATE_MARKER.encode() in read_response_body(response):
                        failures.append(f"{failure_context} leaks member data")
                    if response.status_code == 403 and state == "private":
                        failures.append(f"{failure_context} reveals that the tradition exists")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("role", ["anonymous", "reader", "reviewer", "editor"])
def test_pages_contain_only_permitted_links_and_forms(scenario, client_factory, role):
    scenario.tradition.published = True
    scenario.tradition.save()
    if role == "anonymous":
        scenario.run_all_analyses()
    client = client_factory(scenario.users[role]) if role in scenario.users else Client()
    failures, submitted_urls = [], set()
    for url, response in crawl_links(client, scenario.tradition.get_absolute_url(), include_downloads=False):
        if response.status_code != 200:
            failures.append(f"{url} returned {response.status_code}")
        elif role == "anonymous" and PRIVATE_MARKER.encode() in read_response_body(response):
            failures.append(f"{url} leaks member data")
        elif response["Content-Type"].startswith("text/html"):
            for form in html.fromstring(response.text).xpath("//main//form[@method='post'][.//button]"):
                action_url = form.get("action") or (response.redirect_chain or [(url,)])[-1][0]
                if action_url not in submitted_urls and is_access_denied(
                    send_with_rollback(client, "POST", action_url, dict(form.form_values()))[0]
                ):
                    failures.append(f"{url} has a form for {action_url}")
                submitted_urls.add(action_url)
    assert not failures, "\n".join(failures)
