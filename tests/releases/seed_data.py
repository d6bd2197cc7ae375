"""Seeds a new site with rows of every model. All data are fictitious or simulated."""

from django.test import Client
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from analysis.coherence.editing import Edit, apply_edit, get_passage
from analysis.formats import tei
from analysis.formats.import_types import Source
from analysis.framework.registry import find_analysis
from analysis.model.collation import MissingReason
from analysis.model.edits import correct_cell
from analysis.model.selection import Selection
from analysis.simulate import Simulation, simulate
from stemmaweb.accounts.models import User
from stemmaweb.api.models import Token
from stemmaweb.jobs import queue
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.models import Job, State, Worker
from stemmaweb.local_stemmata.models import Acceptance
from stemmaweb.local_stemmata.persistence import save_passages
from stemmaweb.reviews import activity, proposals
from stemmaweb.runs.services import start_run
from stemmaweb.traditions import uploads
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.revisions import create_revision
from tests.releases.fixture_files import PASSWORD, USERNAME
from tests.stemmaweb.teams.scenario import Scenario

WORKER_NAME = "worker.example:1"


def run_pending_jobs():
    while execute_next_part():
        pass


def seed_database():
    """Return the tradition to archive, the run to bundle, and an API token."""
    autodiscover_modules("work")
    editor = User.objects.create_user(USERNAME, password=PASSWORD)
    scenario = Scenario(run_pending_jobs, text_prefix="𝔓 ")
    scenario.tradition.memberships.create(user=editor, role=Role.EDITOR)
    scenario.run_all_analyses()
    scenario.create_route_arguments()
    _create_edit_history(scenario.tradition, editor, scenario.users["reviewer"])
    run = _create_simulated_run(editor)
    Client(SERVER_NAME="localhost").post("/sign-in/", {"username": USERNAME, "password": "wrong"})
    _create_temporary_rows(run)
    _create_unfinished_run(run)
    return scenario.tradition, run, Token.issue_secret(editor, "A notebook")


def _create_edit_history(tradition, editor, reviewer):
    def build_passage_change(unit_key):
        original_passage = get_passage(load_collation(tradition.get_current_revision()), unit_key)
        return original_passage, apply_edit(original_passage, Edit(action="initial", reading="b"))

    save_passages(tradition, editor, [build_passage_change("u4")], reason="Lectio difficilior")
    proposal = proposals.create_proposal(
        tradition, reviewer, tradition.head, build_passage_change("u5")[1], "Ἡ βραχυτέρα"
    )
    proposals.accept_proposal(proposal, editor, tradition.head)
    create_revision(
        tradition,
        editor,
        "Corrected a cell",
        lambda previous_collation: correct_cell(
            previous_collation, "u6", previous_collation.sigla[0], MissingReason.LACUNA
        ),
    )
    activity.mark_activity_read(tradition, editor, 2, 1)


def _create_simulated_run(editor):
    collation = simulate(Simulation(witnesses=8, units=20), 1).collation
    upload = uploads.register_upload(editor, [Source("simulated.xml", tei.write_tei(collation))])
    run_pending_jobs()
    uploads.confirm_upload(upload, "A simulated tradition")
    run_pending_jobs()
    upload.refresh_from_db()
    # A key order and a number format that PostgreSQL's jsonb would not preserve.
    weights = {collation.units[12].name: 2.0, collation.units[1].name: 1e-05}
    analysis = find_analysis("agreement")
    run = start_run(editor, upload.revision, analysis, analysis.parameters(), Selection(unit_weights=weights))
    run_pending_jobs()
    run.refresh_from_db()
    return run


def _create_temporary_rows(run):
    """Create the rows that normally exist only for large traditions."""
    file_job, acceptance_job = (Job.objects.create(kind="archived", state=State.DONE) for _ in range(2))
    run.files.create(name="table.csv", job=file_job, content=b"w1,w2\n")
    Acceptance.objects.create(seen=run.revision, author=run.author, choices={}, job=acceptance_job)


def _create_unfinished_run(run):
    unfinished_run = start_run(run.author, run.revision, run.analysis, run.parameters, run.selection)
    Worker.objects.create(name=WORKER_NAME, seen_at=timezone.now())
    assert queue.claim_part(unfinished_run.job_id, WORKER_NAME)
