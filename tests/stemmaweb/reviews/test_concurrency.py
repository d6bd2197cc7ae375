"""Concurrent edits by many editors."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from django.db import connection

from analysis.coherence.editing import Edit, apply_edit
from stemmaweb.accounts.models import User
from stemmaweb.local_stemmata.persistence import ConflictError, save_passages
from stemmaweb.traditions.loader import load_collation, load_passage
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation
from tests.stemmaweb.local_stemmata.page_objects import build_page_url

pytestmark = pytest.mark.database

EDITOR_COUNT = 20


@pytest.mark.django_db(transaction=True)
def test_concurrent_editors_lose_no_updates(owner, client_factory):
    """Each editor edits a separate unit, then appends their username to the note of one shared unit."""
    rows = {"A": "a" * 21, "B": "b" * 21, "C": "ab" * 10 + "a"}
    tradition = create_tradition(owner, "Busy", build_collation(rows), "").tradition
    usernames = [f"editor{number}" for number in range(1, EDITOR_COUNT + 1)]
    members = [
        tradition.memberships.create(user=User.objects.create_user(name), role=Role.EDITOR)
        for name in usernames
    ]
    clients, barrier = [client_factory(member.user) for member in members], Barrier(EDITOR_COUNT, timeout=60)

    def save_note(client, key, note):
        form = {"do": "save", "seen": 1, "note": note}
        return client.post(build_page_url("passage", tradition, key=key), form).status_code

    def append_to_note(user):
        original = load_passage(tradition.revisions.order_by("number").last(), "u21")
        updated = apply_edit(original, Edit(action="note", note=f"{original.unit.stemma.note} {user}"))
        with suppress(ConflictError):
            return save_passages(tradition, user, [(original, updated)])

    def run_editor(client, member, key):
        try:
            barrier.wait()
            assert save_note(client, key, member.user.username) == 200
            barrier.wait()
            status = save_note(client, "u21", member.user.username)
            while status == 409 and not append_to_note(member.user):
                time.sleep(random.uniform(0, 1))
            client.post(
                build_page_url("discussion", tradition, key="u21"), {"do": "comment", "text": member.user}
            )
            return status
        finally:
            connection.close()

    with ThreadPoolExecutor(EDITOR_COUNT) as pool:
        statuses = pool.map(run_editor, clients, members, [f"u{row + 1}" for row in range(EDITOR_COUNT)])
        assert sorted(statuses) == [200] + [409] * (EDITOR_COUNT - 1)
    tradition.refresh_from_db()
    *per_editor_notes, shared_note = (
        unit.stemma.note for unit in load_collation(tradition.get_current_revision()).units
    )
    assert (per_editor_notes, sorted(shared_note.split()), tradition.head) == (
        usernames,
        sorted(usernames),
        1 + 2 * EDITOR_COUNT,
    )
    assert sorted(tradition.remarks.values_list("text", flat=True)) == sorted(usernames)
