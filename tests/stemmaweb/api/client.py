"""A test client that calls the API with a bearer token."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from stemmaweb.api.models import Token

SAMPLE_CSV = b"unit,A,B,C,D\nu1,a,b,a,b\nu2,a,a,b,b\nu3,a,a,a,b\n"


def make_uploaded_file(content=SAMPLE_CSV, filename="four.csv"):
    return SimpleUploadedFile(filename, content)


class ApiClient:
    def __init__(self, user=None):
        self.secret = user and Token.issue_secret(user, "Test")
        headers = {"Authorization": f"Bearer {self.secret}"} if user else {}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def send_request(self, method, url, body=None, *, form=None):
        url = url if url.startswith("http") else f"/api/{url}"
        if form is not None:
            return self.client.post(url, form)
        content = body if isinstance(body, bytes) else "" if body is None else json.dumps(body)
        return self.client.generic(method, url, content, "application/json")

    def request_json(self, method, url, body=None, *, form=None):
        response = self.send_request(method, url, body, form=form)
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    def get_json(self, url):
        return self.request_json("GET", url)

    def request_error(self, expected_status, method, url, body=None, *, form=None):
        response = self.send_request(method, url, body, form=form)
        assert response.status_code == expected_status, response.text
        assert list(response.json()) == ["detail"]
        return response.json()["detail"]


def build_path_parameters(scenario):
    """Return valid path parameters for `scenario`, keyed by the first segment of the endpoint's path."""
    tradition = scenario.tradition
    return {
        "traditions": {
            "key": tradition.key,
            "selection": scenario.selection.pk,
            "export": scenario.export.key,
            "proposal": tradition.proposals.first().pk,
        },
        "uploads": {"key": scenario.upload.key},
        "runs": {"key": scenario.run.key, "name": "table.csv"},
        "analyses": {"name": "nj"},
    }
