"""Exports of a revision, and downloads of its original files."""

import io
import zipfile
from dataclasses import replace

import pytest

from analysis.formats.export import export_collation
from analysis.formats.writer import FORMATS
from analysis.model.collation import Witness
from analysis.model.selection import Selection
from analysis.simulate import simulate_example
from stemmaweb.cli import main
from stemmaweb.exports import services
from stemmaweb.jobs import prepared_downloads
from stemmaweb.jobs.models import Job
from stemmaweb.traditions.models import Upload
from stemmaweb.traditions.revisions import create_tradition
from tests.import_helpers import import_content, read_cells

pytestmark = pytest.mark.database


def test_default_tei_export_is_lossless(owner_client, owner, tmp_path):
    collation = simulate_example().collation
    cells = collation.cells.copy()
    cells[1:, -1], cells[:, -2] = -1, -2
    corrector = Witness(collation.sigla[0] + "C*", collation.sigla[0], "C*", layer=True)
    collation = replace(collation, witnesses=(*collation.witnesses[:-1], corrector), cells=cells)
    url = create_tradition(owner, "Whole", collation, "").tradition.get_absolute_url()
    (tmp_path / "in.xml").write_bytes(export_collation(collation, "tei"))
    main(["convert", str(tmp_path / "in.xml"), "-o", str(tmp_path / "out.xml")])
    downloaded_content = owner_client.post(url + "export/", {"format": "tei"}).getvalue()
    for content in (downloaded_content, (tmp_path / "out.xml").read_bytes()):
        reimported_collation = import_content(content).collation
        assert reimported_collation.witnesses == collation.witnesses
        assert (reimported_collation.cells == collation.cells).all()
        assert [unit.stemma for unit in reimported_collation.units] == [
            unit.stemma for unit in collation.units
        ]


@pytest.mark.parametrize("format_name", FORMATS)
def test_export_applies_selection_in_every_format(owner_client, tradition, format_name):
    saved_selection = tradition.selections.create(name="Few", values={"exclude": ["L5"], "to_unit": "u4"})
    form_data = {"format": format_name, "selection": saved_selection.pk}
    response = owner_client.post(tradition.get_absolute_url() + "export/", form_data)
    assert response.filename == "six-witnesses-r1" + FORMATS[format_name].suffix
    assert import_content(response.getvalue()).collation.cells.shape == (4, 5)


def test_slow_export_runs_as_job(owner_client, outsider_client, tradition, run_pending_jobs, monkeypatch):
    monkeypatch.setattr(services, "XLSX_CELLS_PER_SECOND", 100)
    url = owner_client.post(tradition.get_absolute_url() + "export/", {"format": "xlsx"}).url
    assert owner_client.get(url + "file/").status_code == 404
    run_pending_jobs()
    assert "Download" in owner_client.get(url).text
    assert read_cells(owner_client.get(url + "file/").getvalue())["01"] == list("aaaaab")
    assert outsider_client.get(url + "file/").status_code == 404


def test_retained_export_count_is_limited(tradition, run_pending_jobs, monkeypatch):
    monkeypatch.setattr(prepared_downloads, "MAX_RETAINED_COUNT", 2)
    revision, exports = tradition.get_current_revision(), []
    for min_extant in range(5):
        exports.append(services.start_export(revision, "csv", Selection(min_extant=min_extant), None))
        run_pending_jobs()
    assert set(revision.exports.all()) == set(exports[-3:])


def test_original_download_matches_uploaded_bytes(owner_client, outsider_client, owner, tradition):
    upload = Upload.objects.create(
        owner=owner, job=Job.objects.create(), revision=tradition.get_current_revision()
    )
    url = tradition.get_absolute_url() + "export/original/?revision=1"
    upload.files.create(name="One.csv", content=b"\xff\xfe1")
    assert owner_client.get(url).getvalue() == b"\xff\xfe1"
    upload.files.create(name="Two.csv", content=b"2")
    assert zipfile.ZipFile(io.BytesIO(owner_client.get(url).getvalue())).read("Two.csv") == b"2"
    assert outsider_client.get(url).status_code == 404
