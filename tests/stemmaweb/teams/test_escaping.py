"""User input is escaped in pages, figures, e-mails and downloads."""

import csv
import io
import json
import re
import zipfile

from django.core import mail
from lxml import etree, html

from tests.stemmaweb.teams.scenario import Scenario, crawl_links, read_response_body

INJECTED_TAG = "<x-m>"
INJECTION_PAYLOAD = f"""={INJECTED_TAG}"'&amp;"""
# Figure attributes that plotly displays, and in which it interprets HTML tags.
PLOTLY_TEXT_KEYS = {
    "text",
    "hovertext",
    "hovertemplate",
    "ticktext",
    "name",
    "title",
    "x",
    "y",
    "label",
    "labels",
}


def iter_rendered_strings(value, key=""):
    if isinstance(value, dict):
        uses_custom_data = "customdata" in str(value.get("hovertemplate", ""))
        for name, item in value.items():
            yield from iter_rendered_strings(
                item, "text" if name == "customdata" and uses_custom_data else name
            )
    elif isinstance(value, list):
        for item in value:
            yield from iter_rendered_strings(item, key)
    elif isinstance(value, str) and key in PLOTLY_TEXT_KEYS:
        yield value


def find_page_violations(text):
    if INJECTED_TAG in text:
        yield f"markup in …{text[max(text.index(INJECTED_TAG) - 60, 0) :][:90]}"
    page = html.fromstring(text)
    for script in page.xpath("//script[@type='application/json']"):
        figure = json.loads(script.text)
        if "layout" in figure and any(INJECTED_TAG in item for item in iter_rendered_strings(figure)):
            yield "markup in a figure"
        script.drop_tree()
    if "&lt;x-m" in page.text_content():
        yield "text escaped twice"


def find_file_violations(filename, content):
    if filename.endswith((".svg", ".xml", ".graphml")):
        root = etree.fromstring(content)
        if root.xpath("//*[local-name()='x-m']"):
            yield "markup"
        if "&lt;x-m" in "".join(root.itertext()):
            yield "text escaped twice"
    elif filename.endswith(".csv"):
        rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
        if any(cell.startswith("=") for row in rows for cell in row):
            yield "a formula"
    elif filename.endswith((".xlsx", ".zip")):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from find_file_violations(member, archive.read(member))
                if member.startswith("xl/worksheets/") and b"<f>" in archive.read(member):
                    yield "a formula"


def find_response_violations(response):
    if response.status_code != 200:
        return [f"status {response.status_code}"]
    if response["Content-Type"].startswith("text/html"):
        return list(find_page_violations(response.text))
    if response["Content-Type"] == "image/svg+xml":
        return list(find_file_violations(".svg", read_response_body(response)))
    extension_match = re.search(r"\.\w+(?=\"?$)", response.get("Content-Disposition", ""))
    return (
        list(find_file_violations(extension_match[0], read_response_body(response)))
        if extension_match
        else []
    )


def test_violation_checks_detect_markup():
    figure = json.dumps({"layout": {}, "data": [{"text": [INJECTION_PAYLOAD]}]}).replace("<", r"\u003C")
    assert list(find_page_violations(f"<p>{INJECTION_PAYLOAD}</p>"))
    assert list(find_page_violations(f"<p>a<script type='application/json'>{figure}</script></p>"))
    assert list(find_file_violations("a.csv", b"a,=1"))


def test_user_input_is_escaped_in_pages_and_downloads(run_pending_jobs, client_factory, client):
    scenario = Scenario(run_pending_jobs, INJECTION_PAYLOAD)
    scenario.run_all_analyses()
    owner_client, tradition_url = client_factory(scenario.owner), scenario.tradition.get_absolute_url()
    responses = dict(crawl_links(owner_client, "/"))
    assert len(responses) > 80
    assert INJECTION_PAYLOAD in html.fromstring(responses[f"{tradition_url}apparatus/"].text).text_content()
    for format_name in ("tei", "csv", "xlsx"):
        responses[format_name] = owner_client.post(f"{tradition_url}export/", {"format": format_name})
    responses["invitation"] = client.get(f"/join/{scenario.invitation_token}/")
    responses["deleted"] = owner_client.post(f"{tradition_url}delete/", {"delete": ""}, follow=True)
    violations = [
        f"{url}: {violation}"
        for url, response in responses.items()
        for violation in find_response_violations(response)
    ]
    assert not violations, "\n".join(violations)


def test_invitation_email_is_unescaped_plain_text(owner_client, tradition, settings):
    settings.SENDS_EMAIL = True
    tradition.name = f"{INJECTION_PAYLOAD}\nBcc: someone"
    tradition.save()
    owner_client.post(f"{tradition.get_absolute_url()}invitations/", {"role": 10, "invitee": "a@example.org"})
    [email] = mail.outbox
    assert email.message().get_content_type() == "text/plain"
    assert email.recipients() == ["a@example.org"]
    assert f"{INJECTION_PAYLOAD} Bcc: someone" in email.subject
    assert INJECTION_PAYLOAD in email.body
