"""Page objects that drive the local stemma pages through the test client."""

import json
from urllib.parse import urlencode

from django.urls import reverse
from lxml import html


def build_page_url(url_name, tradition, **query):
    return f"{reverse(url_name, args=[tradition.key])}?{urlencode(query)}"


class PassagePage:
    """Simulates a browser on the passage page: each action posts the form from the previous response."""

    def __init__(self, client, tradition, key, **query):
        self.client, self.url = client, build_page_url("passage", tradition, key=key, **query)
        self._load_response(client.get(self.url))

    def _load_response(self, response):
        self.response = response
        self.document = html.fromstring(response.content.decode() or "<p/>")
        self.text = " ".join(self.document.text_content().split())
        return self

    def submit_form(self, **fields):
        form = self.document.get_element_by_id("passage-form")
        values = {name: value.removeprefix("\n") for name, value in form.form_values()}
        return self._load_response(self.client.post(self.url, values | fields))

    def submit_edit(self, action, reading="", *names):
        return self.submit_form(edit=json.dumps({"action": action, "reading": reading, "names": names}))

    def click_button(self, label):
        (button,) = self.document.xpath("//button[normalize-space()=$label]", label=label)
        return self.submit_form(**{button.get("name"): button.get("value")})
