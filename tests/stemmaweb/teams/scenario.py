"""A tradition with an instance of every related model, and a link crawler."""

import re
from contextlib import contextmanager
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

from django.db import transaction
from django.http import QueryDict
from django.utils import timezone
from lxml import html

from analysis.agreement.significance import SignificanceOptions
from analysis.coherence.editing import Edit, apply_edit, get_passage
from analysis.formats.import_types import Source
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from analysis.model.collation import Arc, Collation, LocalStemma
from analysis.model.selection import Selection
from stemmaweb.accounts.links import create_password_reset_path
from stemmaweb.accounts.models import SignUpLink, User
from stemmaweb.exports.services import start_export
from stemmaweb.jobs import queue
from stemmaweb.jobs.models import Job, State
from stemmaweb.local_stemmata.models import Acceptance
from stemmaweb.reviews import history, progress, proposals
from stemmaweb.runs.files import get_or_create_prepared_file
from stemmaweb.runs.models import CountsRun
from stemmaweb.runs.services import start_run
from stemmaweb.teams import team
from stemmaweb.teams.models import Transfer
from stemmaweb.traditions import uploads
from stemmaweb.traditions.models import Policy, Role
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation

READINGS_BY_SIGLUM = {
    "A": "aaaaaaaaaaaa",
    "B": "aaaaabaaaaaa",
    "C": "aaaaabaaaaab",
    "D": "bbaaaabbbbaa",
    "E": "bbba?abbbbaa",
    "F": "bbbbbabbbbaa",
    "G": "bbbbbbbbbbba",
}
# Every member's username and e-mail address contains this marker, so that one search detects any leak.
PRIVATE_MARKER = "zq-private"


def get_fast_parameters(analysis_name, sigla):
    """Return parameters for analyses that are slow by default or have required options."""
    quoted_sigla = ",".join("'" + siglum.replace("'", "''") + "'" for siglum in sigla)
    return {
        "significance": {"pairs": 1000},
        "bootstrap": {"replicates": 10},
        "jackknife": {"replicates": 10},
        "bayesian": {"effort": "quick", "runs": 2},
        "score": {"stemma": f"({quoted_sigla});"},
    }.get(analysis_name, {})


def build_sample_collation(text_prefix=""):
    """Build a collation with `text_prefix` prepended to every user-supplied string."""
    base_collation = build_collation(
        {text_prefix + siglum: row for siglum, row in READINGS_BY_SIGLUM.items()}
    )
    stemma = LocalStemma(("a", "b"), (Arc("a", "b"),), "a", note=f"{text_prefix}why")
    units = (
        unit._replace(
            name=text_prefix + unit.name,
            lemma=f"{text_prefix}word a",
            note=f"{text_prefix}note",
            section=f"{text_prefix}chapter",
            readings=tuple(
                reading._replace(text=f"{text_prefix}word {reading.label}") for reading in unit.readings
            ),
            stemma=stemma if row else None,
        )
        for row, unit in enumerate(base_collation.units)
    )
    return Collation(
        base_collation.witnesses, tuple(units), base_collation.cells, title=f"{text_prefix}title"
    )


class Scenario:
    def __init__(self, run_pending_jobs, text_prefix=""):
        self.run_pending_jobs = run_pending_jobs
        self.users = {
            name: User.objects.create_user(f"{PRIVATE_MARKER}-{name}", f"{name}@{PRIVATE_MARKER}.example")
            for name in ("owner", "editor", "reviewer", "reader")
        } | {"outsider": User.objects.create_user("outsider")}
        self.owner, self.collation = self.users["owner"], build_sample_collation(text_prefix)
        sigla = self.collation.sigla
        self.revision = create_tradition(
            self.owner, f"{text_prefix}Work", self.collation, f"By {PRIVATE_MARKER}"
        )
        self.tradition = tradition = self.revision.tradition
        for role in (Role.EDITOR, Role.REVIEWER, Role.READER):
            self.membership = tradition.memberships.create(user=self.users[role.name.lower()], role=role)
        self.group = tradition.groups.create(name=f"{text_prefix}Kindred", sigla=sigla[:3])
        values = Selection(exclude=(sigla[-1],)).model_dump(mode="json")
        self.selection = tradition.selections.create(name=f"{text_prefix}Choice", values=values)
        self.invitation, self.invitation_token = team.create_invitation(
            tradition, self.owner, Role.READER, f"{text_prefix}{PRIVATE_MARKER}"
        )
        self.create_review_records(f"{text_prefix}{PRIVATE_MARKER}")
        source = Source(f"{text_prefix}file.csv", b"unit,A,B,C\nu1,a,b,a\nu2,a,a,b\n")
        self.upload, confirmed_upload = (uploads.register_upload(self.owner, [source]) for _ in range(2))
        self.export = start_export(self.revision, "csv", None, None)
        self.run = self.run_analysis("agreement")
        self.share_link = self.run.share_links.create(label=f"{text_prefix}Journal")
        confirmed_upload.revision = self.revision
        confirmed_upload.save(update_fields=["revision"])

    def create_review_records(self, text):
        tradition, reviewer = self.tradition, self.users["reviewer"]
        proposed_passage = apply_edit(get_passage(self.collation, "u2"), Edit(action="initial", reading="b"))
        proposals.cast_vote(
            proposals.create_proposal(tradition, reviewer, 1, proposed_passage, text),
            self.owner,
            "object",
            text,
        )
        progress.set_status(tradition, self.owner, "u3", "agreed", 1, text)
        progress.assign_range(tradition, self.owner, reviewer.pk, "", "")
        history.create_milestone(self.revision, self.owner, text[-100:])
        tradition.rechecks.create(key="u2", name=text, before=1, cause=text)
        tradition.corrections.create(key="u2", siglum=self.collation.sigla[0], in_file=text)
        Policy.objects.create(tradition=tradition)

    def run_analysis(self, analysis_name):
        analysis, selection = find_analysis(analysis_name), self.selection.selection
        parameters = analysis.parameters.from_values(
            get_fast_parameters(analysis_name, self.collation.sigla[:-1])
        )
        run = start_run(
            self.owner,
            self.revision,
            analysis,
            parameters,
            selection,
            selection_name=self.selection.name,
            seed=5,
        )
        self.run_pending_jobs()
        run.refresh_from_db()
        assert run.job.is_done, run.job.error
        return run

    def run_all_analyses(self):
        return [self.run_analysis(name) for name in ANALYSIS_MODULES]

    def create_route_arguments(self):
        """Return URL arguments by route prefix. Those of a longer prefix extend those of a shorter one."""
        deleted_tradition = create_tradition(self.owner, "Gone", self.collation, "").tradition
        deleted_tradition.deleted_at = timezone.now()
        deleted_tradition.save()
        counts_run = CountsRun.objects.create(
            author=self.owner,
            name="Counts",
            counts=[[3, 2]] * 5,
            parameter_values=SignificanceOptions(pairs=1000).model_dump(),
            job=queue.submit_job("counts", None),
        )
        job = queue.submit_job(Transfer.EXPORT_JOB_KIND, None)
        transfer = Transfer.objects.create(user=self.owner, tradition=self.tradition, job=job)
        file = get_or_create_prepared_file(self.run, "table.csv", QueryDict(), self.owner)
        job = Job.objects.create(kind="acceptance", state=State.CANCELLED)
        acceptance = Acceptance.objects.create(seen=self.revision, author=self.owner, choices={}, job=job)
        self.run_pending_jobs()
        uidb64, token = create_password_reset_path("outsider").split("/")[2:4]
        return {
            "api/": {"endpoint": "traditions"},
            "welcome/": {"token": SignUpLink.issue_token()},
            "join/": {"token": self.invitation_token},
            "password/": {"uidb64": uidb64, "token": token},
            "uploads/": {"key": self.upload.key},
            "t/": {"key": self.tradition.key, "name": "agreement", "export_key": self.export.key},
            "t/<key>/groups/": {"number": self.group.pk},
            "t/<key>/selections/": {"number": self.selection.pk},
            "t/<key>/team/": {"number": self.membership.pk},
            "t/<key>/invitations/": {"number": self.invitation.pk},
            "r/": {"key": self.run.key, "name": "table.csv", "file_key": file.key},
            "t/<key>/stemmata/drafts/": {"acceptance_key": acceptance.key},
            "chance/": {"key": counts_run.key, "name": "table.csv"},
            "deleted/": {"key": deleted_tradition.key},
            "archives/": {"key": transfer.key},
        }


@contextmanager
def roll_back_on_exit():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def read_response_body(response):
    return response.getvalue() if response.streaming else response.content


def crawl_links(client, start_url, *, include_downloads=True):
    """Yield (url, response) for one link of each distinct combination of path and parameter."""
    pending_urls, visited_keys = [start_url], set()
    while pending_urls:
        url = pending_urls.pop()
        url_parts = urlsplit(url)
        query = parse_qs(url_parts.query)
        # Lowercase words select a view. Sigla and numbers only select data within a view.
        view_names = {
            value for values in query.values() for value in values if re.fullmatch("[a-z]{3,}", value)
        }
        link_keys = {(url_parts.path, name) for name in {"", *query, *view_names}}
        if url_parts.path.endswith(".pdf"):
            link_keys = {url_parts.path}
        if link_keys <= visited_keys or url_parts.netloc or url_parts.path.startswith("/static/"):
            continue
        if "/download/" in url_parts.path and not include_downloads:
            continue
        visited_keys |= link_keys
        response = client.get(url, follow=True)
        yield url, response
        if response.headers.get("Content-Type", "").startswith("text/html") and response.content:
            links = html.fromstring(response.text).xpath("//a/@href | //@data-source | //img/@src")
            pending_urls += [
                urldefrag(urljoin(url, link)).url for link in links if not link.startswith("data:")
            ]
