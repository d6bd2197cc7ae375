"""Drives a tradition with one member per role. It is imported from a CSV whose unit names are row numbers."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from lxml import html

from analysis.coherence.editing import describe_origin, get_passage
from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from stemmaweb.accounts.models import User
from stemmaweb.reviews.progress import ReviewState
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.revisions import create_tradition
from tests.stemmaweb.local_stemmata.page_objects import build_page_url

CSV_ROWS = [
    "deus,dominus,dominus,dominus,creator",
    "lux,lumen,lumen,lumen,lumen",
    "quod,quia,quod,quod,quia",
    "terra,terra,tellus,tellus,tellus",
]


def build_csv(rows):
    return "\n".join(["unit,P,R,T,V,Y", *(f"{number},{row}" for number, row in enumerate(rows, 1))]).encode()


def extract_text(response):
    return " ".join(html.fromstring(response.text).text_content().split())


def build_edits_json(initial_label, *arcs):
    return json.dumps([{"action": "draft", "reading": initial_label, "arcs": [list(arc) for arc in arcs]}])


class TeamDriver:
    def __init__(self, client_factory, run_jobs):
        self.run_jobs = run_jobs
        self.users = {role.name.lower(): User.objects.create_user(role.name.lower()) for role in Role}
        self.clients = {name: client_factory(user) for name, user in self.users.items()}
        collation = read_sources([Source("t.csv", build_csv(CSV_ROWS))]).collation
        self.tradition = create_tradition(self.users["owner"], "Genesis", collation, "Imported").tradition
        for role in (Role.EDITOR, Role.REVIEWER, Role.READER):
            self.tradition.memberships.create(user=self.users[role.name.lower()], role=role)

    @property
    def head(self):
        self.tradition.refresh_from_db()
        return self.tradition.head

    @property
    def collation(self):
        return load_collation(self.tradition.revisions.get(number=self.head))

    def get_origins(self, key):
        unit = get_passage(self.collation, key).unit
        return (
            {reading.label: describe_origin(unit, reading.label) for reading in unit.readings}
            if unit.stemma
            else None
        )

    def get_status(self, key):
        unit = get_passage(self.collation, key).unit
        return ReviewState(self.tradition).get_status(unit)

    def get_page(self, username, url_name, **query):
        response = self.clients[username].get(build_page_url(url_name, self.tradition, **query))
        assert response.status_code == 200
        return extract_text(response)

    def post_form(self, username, url_name, key="", /, **form):
        url = build_page_url(url_name, self.tradition, key=key)
        return extract_text(self.clients[username].post(url, {"seen": self.head} | form, follow=True))

    def save_stemma(self, key, *stemma, username="editor"):
        return self.post_form(username, "passage", key, do="save", edits=build_edits_json(*stemma))

    def propose_stemma(self, username, key, *stemma, reason="The harder reading"):
        return self.post_form(username, "propose", key, edits=build_edits_json(*stemma), reason=reason)

    def review_proposal(self, username, key, proposal_number, action, text="", **form):
        return self.post_form(
            username, "discussion", key, proposal=proposal_number, do=action, text=text, **form
        )

    def upload_file(self, content, filename="t.csv"):
        """Upload `content` as a re-import, run the preview job, and return the preview URL."""
        files = {"files": SimpleUploadedFile(filename, content)}
        url = self.clients["editor"].post(build_page_url("reupload", self.tradition), files).url
        self.run_jobs()
        return url

    def get_preview(self, url):
        return extract_text(self.clients["editor"].get(url))

    def confirm_upload(self, url, **answers):
        """Confirm the upload. With `answers` it posts twice, because they trigger a new preview."""
        head = self.head
        for _ in range(1 + bool(answers)):
            assert self.head == head
            form = {f"answer-whose-{question}": answer for question, answer in answers.items()}
            self.clients["editor"].post(url, {"keep": "", **form})
            self.run_jobs()
        assert self.head == head + 1
