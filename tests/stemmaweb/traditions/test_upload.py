"""Uploading, previewing and confirming a collation."""

from dataclasses import replace
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.core import limits
from analysis.errors import InputError
from analysis.formats.reader import read_files
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import SourceFile, Tradition, Upload
from stemmaweb.traditions.revisions import create_revision
from tests.import_helpers import REAL_FILES

pytestmark = pytest.mark.database

NEXUS = b"#NEXUS\nbegin data; dimensions ntax=3 nchar=3; matrix\n01 001\n1 011\n'<b>' 1?1\n; end;"


@pytest.fixture
def upload_file(owner_client, run_pending_jobs):
    def post_file(content, name="three.nex"):
        url = owner_client.post("/uploads/", {"files": SimpleUploadedFile(name, content)}).url
        run_pending_jobs()
        return url

    return post_file


def test_upload_requires_idempotent_confirmation(owner_client, upload_file, run_pending_jobs):
    url = upload_file(NEXUS)
    page = owner_client.get(url).text
    assert "What was read" in page and "&lt;b&gt;" in page and "<b>" not in page
    assert not Tradition.objects.exists()
    for _ in range(3):
        owner_client.post(url, {"keep": "", "name": "Three"})
        owner_client.post(url, {"keep": "", "name": "Three"})
        run_pending_jobs()
    tradition = Tradition.objects.get(name="Three")
    assert load_collation(tradition.get_current_revision()).sigla == ("01", "1", "<b>")
    assert owner_client.get(url).url == tradition.get_absolute_url()


def test_invalid_file_reports_location_and_stores_nothing(owner_client, upload_file, run_pending_jobs):
    url = upload_file(NEXUS.replace(b"1?1", b"1?"))
    assert "three.nex, line" in owner_client.get(url).text
    owner_client.post(url, {"keep": "", "name": "Broken"})
    run_pending_jobs()
    owner_client.post(url, {"discard": ""})
    assert not (Tradition.objects.exists() or Upload.objects.exists() or SourceFile.objects.exists())


def test_changed_answer_requires_new_preview(owner_client, upload_file, run_pending_jobs):
    url = upload_file(b",A,B,C\nD,a,a,b\nE,a,b,b\nF,b,a,b\n", "square.csv")
    question = Upload.objects.get().preview["questions"][0]
    alternative_answer = next(value for value, _ in question["answers"] if value != question["chosen"])
    owner_client.post(url, {"keep": "", f"answer-{question['key']}": alternative_answer})
    run_pending_jobs()
    assert not Tradition.objects.exists()
    assert Upload.objects.get().preview["questions"][0]["chosen"] == alternative_answer


def test_misdetected_layout_can_be_overridden(owner_client, upload_file, run_pending_jobs):
    url = upload_file(b",A,B,A\n1,a,a,b\n2,a,b,b\n", "turned.csv")
    page = owner_client.get(url).text
    assert "is already that of" in page and 'name="answer-layout"' in page
    owner_client.post(url, {"again": "", "answer-layout": "rows"})
    run_pending_jobs()
    assert Upload.objects.get().preview["sample"]["sigla"] == ["1", "2"]


def test_ordered_characters_require_answer(owner_client, upload_file, run_pending_jobs):
    url = upload_file(b"xread 2 3 A 00 B 11 C 21; ccode + .;", "ordered.tnt")
    page = owner_client.get(url).text
    assert "counts every change as one step" in page and 'name="answer-ordered"' in page
    assert "leaves a choice to you" in page and "answers is wrong" not in page
    owner_client.post(url, {"again": "", "answer-ordered": "omit"})
    run_pending_jobs()
    owner_client.post(url, {"keep": ""})
    run_pending_jobs()
    assert Tradition.objects.get().get_current_revision().unit_count == 1


def test_preview_accepts_group_members(owner_client, upload_file, run_pending_jobs):
    url = upload_file('<TEI><app><rdg wit="A B">x</rdg></app><app><rdg wit="Ω">y</rdg></app></TEI>'.encode())
    for members, sigla in (("A, B", ["A", "B"]), ("", ["A", "B", "Ω"])):
        owner_client.post(url, {"again": "", "answer-group:Ω": members})
        run_pending_jobs()
        assert Upload.objects.get().preview["sample"]["sigla"] == sigla


def test_nul_character_is_never_stored(owner_client, upload_file, run_pending_jobs, owner):
    owner_client.post(upload_file(NEXUS), {"keep": "", "name": "a\0b"})
    run_pending_jobs()
    tradition = Tradition.objects.get(name="a�b")
    for text in ("\0", "\ud800"):
        units = tuple(
            unit._replace(types=(text,)) for unit in load_collation(tradition.get_current_revision()).units
        )
        with pytest.raises(InputError, match="cannot be stored"):
            create_revision(tradition, owner, "Edit", partial(replace, units=units))


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_file_upload_round_trips(owner_client, upload_file, run_pending_jobs, shared_directory, name):
    path = shared_directory / "data" / name
    url = upload_file(path.read_bytes(), path.name)
    assert "What was read" in owner_client.get(url).text
    owner_client.post(url, {"keep": "", "name": name})
    run_pending_jobs()
    assert owner_client.get(url, follow=True).status_code == 200
    revision = Tradition.objects.get(name=name).get_current_revision()
    assert (revision.witness_count, revision.unit_count) == REAL_FILES[name]
    actual, expected = load_collation(revision), read_files([path]).collation
    assert (actual.witnesses, actual.units) == (expected.witnesses, expected.units)
    assert (actual.cells == expected.cells).all()


def test_oversized_upload_is_rejected(owner_client, upload_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10)
    assert "which is the limit" in owner_client.get(upload_file(NEXUS)).text
    assert not Upload.objects.exists()


def test_upload_returns_404_for_other_users(outsider_client, client, upload_file):
    url = upload_file(NEXUS)
    assert {other_client.get(url).status_code for other_client in (outsider_client, client)} == {404}


def test_example_is_labelled_simulated(owner_client):
    assert "simulated data" in owner_client.post("/example/", follow=True).text
